"""A fitted media mix model, and the questions that it answers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe
from marketbayes.io.arguments import one_of, within
from marketbayes.io.dates import DAYS, day
from marketbayes.io.saved.registry import storable
from marketbayes.mmm import calendar, forecast, plan
from marketbayes.mmm.data import MediaData
from marketbayes.mmm.lift import LiftTest
from marketbayes.mmm.response import Response, Window
from marketbayes.posterior import Fit

if TYPE_CHECKING:
    from marketbayes.mmm.model import MMM


@storable("mmm.fit", ["posterior", "model", "media", "kind"])
@dataclass(frozen=True, repr=False, eq=False)
class MediaFit(Fit):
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
    """

    model: MMM
    media: MediaData
    kind: str = "posterior"

    @property
    def lags(self) -> int:
        """How many periods an effect lasts."""
        return self.model.lags_for(self.media)

    @property
    def dates(self) -> pd.DatetimeIndex:
        """The modeled periods."""
        return self.media.table.index[self.media.first_modeled(self.lags) :]

    @property
    def _channels(self) -> pd.Index:
        return pd.Index(self.media.channels, name="channel")

    def _span(self, start: Any, end: Any) -> tuple[int, int]:
        first, last = self.dates[[0, -1]]
        a, b = self.media.positions(
            [first if start is None else day(start, "start"), last if end is None else day(end, "end")]
        )
        if not len(self.media) - len(self.dates) <= a <= b < len(self.media):
            raise DataError(
                f"`start` and `end` must lie, in order, in the modeled periods: {first.date()} to {last.date()}. "
                "Earlier periods have unknown carryover, unless `earlier_spend` is given."
            )
        return a, b + 1

    def return_draws(self, start: Any = None, end: Any = None, change: float = -1.0) -> pd.DataFrame:
        """Return, by draw, the sales per unit of spend when a channel's spend in a window changes by a share.

        -1 gives ROAS and 0.01 mROAS. A channel that spent nothing in the window has NaN.
        """
        within("change", change, -1)
        window, totals = Window.past(Response(self), *self._span(start, end))
        moved = np.where(totals > 0, totals * change, np.nan)
        found = dict(
            zip(self.media.channels, window.changes(totals, totals * (1 + change)) / moved[:, None], strict=True)
        )
        for group in self.media.collinear:
            members = np.isin(self.media.channels, group)
            gain = window.sales(totals * (1 + change * members)) - window.sales(totals)
            found[" + ".join(group)] = gain / (np.nansum(moved[members]) or np.nan)
        return pd.DataFrame(found).rename_axis(columns="channel")

    def roas(self, start: Any = None, end: Any = None, level: float = 0.9) -> pd.DataFrame:
        """Return the sales that a window's spend brought, its carryover included, per unit of that spend.

        Channels that move together also get a joint row, such as "tv + radio".
        """
        draws = self.return_draws(start, end)
        return describe(draws.to_numpy(), draws.columns, level)

    def mroas(self, start: Any = None, end: Any = None, level: float = 0.9) -> pd.DataFrame:
        """Return the marginal ROAS: that of spending 1% more throughout a window."""
        draws = self.return_draws(start, end, 0.01)
        return describe(draws.to_numpy(), draws.columns, level)

    def _parts(self) -> Any:
        """Yield the baseline's sales and each channel's, by period and draw."""
        response = Response(self)
        baseline, media = response.parts
        yield "baseline", response.sales(baseline)
        scale: Any = 1.0
        if self.model.log_sales:
            scale = response.sales(baseline) * np.divide(
                np.expm1(media), media, out=np.ones_like(media), where=media > 0
            )
        for m, channel in enumerate(self.media.channels):
            yield channel, scale * response.history(m)

    def decomposition(self) -> pd.DataFrame:
        """Return the expected sales of the baseline and of each channel, by date. They add up to the fit.

        Under log sales, the channels share their joint uplift in proportion to their effects.
        """
        return pd.DataFrame({name: part.mean(axis=1) for name, part in self._parts()}, index=self.dates)

    def contributions(self, start: Any = None, end: Any = None, level: float = 0.9) -> pd.DataFrame:
        """Return the totals of `decomposition` over a window, with their `share` of its sales."""
        rows = slice(*(np.array(self._span(start, end)) - self._span(None, None)[0]))
        totals = pd.DataFrame({name: part[rows].sum(axis=0) for name, part in self._parts()})
        shares = totals.div(totals.sum(axis=1), axis=0).mean()
        return describe(totals.to_numpy(), totals.columns, level).assign(share=shares)

    def media_share(self, level: float = 0.9) -> pd.Series:
        """Return the sales that media brought, as a share of the observed sales."""
        response = Response(self)
        rows, media = response.errors[0] - response.first, response.parts[1]
        uplift = -np.expm1(-media[rows]) if self.model.log_sales else None
        sales = self.media.table[self.media.sales].to_numpy()[response.errors[0]]
        total = media[rows].sum(axis=0) if uplift is None else sales @ uplift
        return describe(total[:, None] / sales.sum(), ["media share"], level).iloc[0]

    def fitted(self, level: float = 0.9, seed: int = 0) -> pd.DataFrame:
        """Return the `observed` sales beside the model's, by date."""
        response = Response(self)
        middle = response.parts[0] + response.parts[1]
        actual = middle + response.sigma * np.random.default_rng(seed).standard_normal(middle.shape)
        table = forecast.sales_table(
            response.sales(middle), np.exp(actual) if self.model.log_sales else actual, self.dates, level
        )
        table.insert(0, "observed", self.media.table[self.media.sales])
        return table

    def carryover(self, channel: str, level: float = 0.9) -> pd.DataFrame:
        """Return the share of a channel's adstock that falls at each lag."""
        one_of("channel", channel, self.media.channels)
        weights = Response(self).weights[self._channels.get_loc(channel)]
        return describe(weights, pd.RangeIndex(self.lags, name="lag"), level)

    def response_curve(self, channel: str, spend: Any = None, level: float = 0.9) -> pd.DataFrame:
        """Return the sales per period that a steady spend per period brings.

        `spend` lists the levels; by default they run from zero to the channel's highest period. Under log
        sales, the baseline and the other channels are as they were in the modeled periods.
        """
        one_of("channel", channel, self.media.channels)
        m, response = self._channels.get_loc(channel), Response(self)
        spend = np.linspace(0, self.media.spend[:, m].max(), 101) if spend is None else np.atleast_1d(spend)
        within("spend", float(np.min(spend)))
        effect = response.shape(m, spend[:, None] * self.media.exposure_per_spend[m])
        if self.model.log_sales:
            effect = np.expm1(effect) * response.sales(sum(response.parts) - response.history(m)).mean(axis=0)
        return describe(effect.T, pd.Index(spend, name="spend"), level)

    @property
    def recent_spend(self) -> pd.Series:
        """Each channel's mean spend per period over the last year of the data."""
        whole = self.media.spend[~self.media.table.index.isin(self.media.incomplete)]
        return pd.Series(whole[-round(DAYS["year"] / DAYS[self.media.unit]) :].mean(axis=0), self._channels)

    def lift(self, test: LiftTest, level: float = 0.9) -> pd.Series:
        """Return the lift that the model expects a test to measure."""
        response, (m, read, arms) = Response(self), test.paths(self.media, self.lags)
        tested, control, real = response.effect(m, arms)[:, read]
        change = tested - control
        if self.model.log_sales:
            sales = self.media.table[self.media.sales]
            sales = sales.fillna(sales.iloc[response.errors[0]].mean()).to_numpy()[read, None]
            change = sales * (np.exp(tested - real) - np.exp(control - real))
        return describe(change.sum(axis=0)[:, None], ["lift"], level).iloc[0]

    def future(self, table: pd.DataFrame, starts_at: int | None = None) -> tuple[int, pd.DataFrame]:
        """Check that a table's dates carry on from the data. Return its first position, and it by date."""
        media, table = self.media, calendar.by_date(table, self.media.date)
        start = int(media.positions(table.index[:1])[0])
        if not len(media) - len(self.dates) <= start <= len(media) or starts_at not in (None, start):
            raise DataError(
                f"The dates start on {table.index[0].date()}. "
                f"Start on {media.dates(len(media), len(media) + 1)[0].date()}, "
                f"the {media.unit} after the data, so that the carryover is known."
            )
        calendar.check_regular(media.table.index[:start].append(table.index), media.unit)
        return start, table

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
        table, expected, actual, beyond = forecast.project(self, future, seed)
        return forecast.sales_table(expected, actual, table.index, level).assign(extrapolated=beyond)

    def scenarios(self, plans: Mapping[str, pd.DataFrame], level: float = 0.9, seed: int = 0) -> pd.DataFrame:
        """Total `predict` for several named tables, with each one's `gain` over the first on those dates."""
        return forecast.scenarios(self, plans, level, seed)

    def optimize(
        self,
        budget: float | None = None,
        periods: int | None = None,
        *,
        margin: float | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        flighting: Any = None,
        extrapolate: bool = False,
        start: Any = None,
        end: Any = None,
    ) -> plan.Plan:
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
        past = None if start is None and end is None else self._span(start, end)
        return plan.optimize(self, budget, periods, margin, bounds, flighting, extrapolate, past)

    def one_draw(self, number: int) -> MediaFit:
        """Return one of the draws as a fit with known values."""
        chain, draw = divmod(number, self.posterior.sizes["draw"])
        return MediaFit(self.posterior.isel(chain=[chain], draw=[draw]), self.model, self.media, "given values")

    def simulate(self, seed: int | None = None) -> MediaData:
        """Return the same market with sales simulated from one draw, chosen at random."""
        rng = np.random.default_rng(seed)
        one = self.one_draw(int(rng.integers(len(self.draws("tau")))))
        blank: Array = np.full(len(self.media), np.nan)
        unseen = MediaFit(one.posterior, self.model, self.media.with_sales(blank.copy()))
        simulated = forecast.project(unseen, self.media.table.loc[self.dates], int(rng.integers(2**31)))[2]
        blank[len(blank) - len(simulated) :] = simulated[:, 0]
        return self.media.with_sales(blank)

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        media, skipped = self.media, len(self.media) - len(self.dates)
        notes = [f"The first {skipped} {media.unit}s only feed the carryover."] * (skipped > 0)
        title = f"Media mix model, {self.kind}: ROAS over {len(self.dates)} {media.unit}s"
        return [title + ("" if self.is_point else ", with 90% intervals"), *notes, *media.notes], self.roas()
