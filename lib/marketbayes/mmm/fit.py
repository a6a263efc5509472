"""A fitted media mix model, and the questions that it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Generic, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from marketbayes.errors import DataError
from marketbayes.inference.draws import describe
from marketbayes.io.arguments import within
from marketbayes.io.saved.registry import storable
from marketbayes.mmm.data import periods
from marketbayes.mmm.data.calendar import DateLike
from marketbayes.mmm.data.lift import LiftTest
from marketbayes.mmm.data.media import MediaData
from marketbayes.mmm.decisions import planning
from marketbayes.mmm.decisions.bounds import GivenBounds
from marketbayes.mmm.decisions.plan import Plan
from marketbayes.mmm.models.baseline import Baseline
from marketbayes.mmm.models.specification import Specification, structure_of
from marketbayes.mmm.results import attribution, forecast, returns
from marketbayes.mmm.results.response import Response
from marketbayes.mmm.results.window import Window
from marketbayes.posterior import Fit

# A fit needs only its model's settings. Those who refit it know the model's class: `MediaFit[MMM]`.
Model = TypeVar("Model", bound=Specification, covariant=True)


@storable("mmm.fit", ["posterior", "model", "media", "kind", "baseline"])
@dataclass(frozen=True, repr=False, eq=False)
class MediaFit(Fit, Generic[Model]):
    """Draws of a media mix model, in the data's own units.

    Tables have `mean`, `lower` and `upper`, where the interval is for the expectation and holds `level`
    of the probability. Columns named `actual_*` bound what will really happen, noise included. A window
    runs from the period that holds `start` to the one that holds `end`; by default it is all the modeled
    periods.

    Attributes
    ----------
    posterior : xarray.Dataset
        By channel: `alpha`, `theta`, `K`, `S`, `beta`. For the baseline: `tau`, and `gamma` by term. For
        the errors: their standard deviation `sigma`, and their autocorrelation `rho`.
    model : MMM
        What was fitted.
    media : MediaData
        What it was fitted to.
    kind : {"posterior", "prior", "given values"}
        Where the draws came from.
    baseline : Baseline
        The terms that `gamma` belongs to, with what each is measured from. By default, the model's for these data.
    """

    model: Model
    media: MediaData
    kind: str = "posterior"
    baseline: Baseline = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        object.__setattr__(self, "baseline", structure_of(self.model, self.media, self.baseline).baseline)

    def _response(self) -> Response:
        structure = structure_of(self.model, self.media, self.baseline)
        return Response(self.posterior, structure, self.media, is_prior=self.kind == "prior")

    @property
    def lags(self) -> int:
        """How many periods an effect lasts."""
        return self.model.lags_for(self.media)

    @property
    def dates(self) -> pd.DatetimeIndex:
        """The modeled periods."""
        return periods.modeled_dates(self.media, self.lags)

    def _window(self, start: DateLike | None, end: DateLike | None) -> range:
        return periods.window(self.media, self.lags, start, end)

    def return_draws(
        self, start: DateLike | None = None, end: DateLike | None = None, change: float = -1.0
    ) -> pd.DataFrame:
        """Return, by draw, the sales per unit of spend when a channel's spend in a window changes by a share.

        -1 gives ROAS and 0.01 mROAS. A channel that spent nothing in the window has NaN.
        """
        within("change", change, -1)
        return returns.return_draws(self._response(), self._window(start, end), change)

    def roas(self, start: DateLike | None = None, end: DateLike | None = None, level: float = 0.9) -> pd.DataFrame:
        """Return the sales that a window's spend brought, its carryover included, per unit of that spend.

        Channels that move together also get a joint row, such as "tv + radio".
        """
        draws = self.return_draws(start, end)
        return describe(draws.to_numpy(), draws.columns, level)

    def mroas(self, start: DateLike | None = None, end: DateLike | None = None, level: float = 0.9) -> pd.DataFrame:
        """Return the marginal ROAS: that of spending 1% more throughout a window."""
        draws = self.return_draws(start, end, 0.01)
        return describe(draws.to_numpy(), draws.columns, level)

    def decomposition(self) -> pd.DataFrame:
        """Return the expected sales of the baseline and of each channel, by date. They add up to the fit.

        Under log sales, the channels share their joint uplift in proportion to their effects.
        """
        return attribution.decomposition(self._response())

    def contributions(
        self, start: DateLike | None = None, end: DateLike | None = None, level: float = 0.9
    ) -> pd.DataFrame:
        """Return the totals of `decomposition` over a window, with their `share` of its sales."""
        return attribution.contributions(self._response(), self._window(start, end), level)

    def media_share(self, level: float = 0.9) -> pd.Series:
        """Return the sales that media brought, as a share of the observed sales."""
        share = attribution.media_share(self._response())
        return describe(share[:, None], ["media share"], level).iloc[0]

    def fitted(self, level: float = 0.9, seed: int = 0) -> pd.DataFrame:
        """Return the `observed` sales beside the model's, by date."""
        return forecast.fitted(self._response(), level, seed)

    def carryover(self, channel: str, level: float = 0.9) -> pd.DataFrame:
        """Return the share of a channel's adstock that falls at each lag."""
        return returns.carryover(self._response(), channel, level)

    def response_curve(self, channel: str, spend: ArrayLike | None = None, level: float = 0.9) -> pd.DataFrame:
        """Return the sales per period that a steady spend per period brings.

        `spend` lists the levels; by default they run from zero to the channel's highest period. Under log
        sales, the baseline and the other channels are as they were in the modeled periods.
        """
        return returns.response_curve(self._response(), channel, spend, level)

    @property
    def recent_spend(self) -> pd.Series:
        """Each channel's mean spend per period over the last year of the data."""
        return periods.recent_spend(self.media)

    def lift(self, test: LiftTest, level: float = 0.9) -> pd.Series:
        """Return the lift that the model expects a test to measure."""
        lift = returns.expected_lift(self._response(), test)
        return describe(lift[:, None], ["lift"], level).iloc[0]

    def future(self, table: pd.DataFrame, starts_at: int | None = None) -> tuple[int, pd.DataFrame]:
        """Check that a table's dates carry on from the data. Return its first position, and it by date."""
        return periods.future(self.media, self.lags, table, starts_at)

    def predict(self, future: pd.DataFrame, level: float = 0.9, seed: int = 0) -> pd.DataFrame:
        """Forecast sales by date, with the carryover and the last error of the periods before.

        Parameters
        ----------
        future
            The date, channel and control columns, from the period after the data or from any modeled one.
            Without its exposure column, a channel buys exposure at its average past price.
        level
            The probability inside the intervals.
        seed
            For the noise behind `actual_lower` and `actual_upper`.

        Returns
        -------
        pandas.DataFrame
            Sales, and `extrapolated`: whether a channel passes its highest period, or run of `lags` periods.
        """
        return forecast.project(self._response(), future, seed).table(level)

    def scenarios(self, plans: Mapping[str, pd.DataFrame], level: float = 0.9, seed: int = 0) -> pd.DataFrame:
        """Total `predict` for several named tables, with each one's `gain` over the first on those dates."""
        return forecast.scenarios(self._response(), plans, level, seed)

    def optimize(
        self,
        budget: float | None = None,
        periods: int | None = None,
        *,
        margin: float | None = None,
        bounds: GivenBounds | None = None,
        flighting: planning.Flighting | None = None,
        extrapolate: bool = False,
        start: DateLike | None = None,
        end: DateLike | None = None,
    ) -> Plan:
        """Find the spend by channel with the highest expected sales, or profit.

        Carryover into the plan and out of it both count. For additive sales the optimum is global: dynamic
        programming over a grid, then a polish. For log sales it is the best of several starts.

        Parameters
        ----------
        budget
            The total to spend over all the periods.
        periods
            How many periods to plan, from the one after the data. Nothing is spent after them.
        margin
            The share of sales that is profit. With no `budget`, spend whatever gives the most profit.
        bounds
            The least and the most that some channels may get in total. `None` sets no bound.
        flighting
            Weights by period for how a total is spread: one list for all, or a frame with a column for each
            channel. By default it is spread evenly.
        extrapolate
            Allow spend levels that the data have not seen: any at all, or with no budget up to ten times.
        start, end
            In place of `periods`: plan past periods again, with their real flighting and by default their
            real budget.
        """
        if start is None and end is None:
            window, today = planning.next_periods(self._response(), periods, flighting)
        else:
            window, today = Window.past(self._response(), self._window(start, end))
            if periods is not None or flighting is not None:
                raise DataError(
                    "Past periods keep their own length and flighting. Leave out `periods` and `flighting`."
                )
            if budget is None and margin is None:
                budget = today.sum()
        return planning.best_plan(window, today, budget, margin, bounds or {}, extrapolate)

    def one_draw(self, number: int) -> Self:
        """Return one of the draws as a fit with known values."""
        chain, draw = divmod(number, self.posterior.sizes["draw"])
        return replace(self, posterior=self.posterior.isel(chain=[chain], draw=[draw]), kind="given values")

    def simulate(self, seed: int | None = None) -> MediaData:
        """Return the same market with sales simulated from one draw, chosen at random."""
        rng = np.random.default_rng(seed)
        one = self.one_draw(int(rng.integers(len(self.draws("tau")))))
        return self.media.with_sales(forecast.simulate_sales(one._response(), int(rng.integers(2**31))))

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        unit, skipped = self.media.unit, len(self.media) - len(self.dates)
        title = f"Media mix model, {self.kind}: ROAS over {len(self.dates)} {unit}s"
        lines = [title if self.is_point else f"{title}, with 90% intervals"]
        if skipped:
            lines.append(f"The first {skipped} {unit}s only feed the carryover.")
        return [*lines, *self.media.notes], self.roas()
