"""Comparing purchase models by their forecasts from several past dates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.customers import Customers
from marketbayes.clv.data.orders.log import CHECKS
from marketbayes.clv.data.summary import summarize
from marketbayes.clv.model.purchases import PoissonModel
from marketbayes.clv.models.poisson import PoissonFormulas
from marketbayes.clv.models.population import Population
from marketbayes.clv.results.fits import population_of, purchase_rows
from marketbayes.clv.results.scoring import chunks
from marketbayes.display.progress import progress
from marketbayes.display.summaries import Shown
from marketbayes.errors import DataError
from marketbayes.inference.draws import interval
from marketbayes.io.arguments import several, within
from marketbayes.io.dates import DAY, DAYS, day
from marketbayes.io.tables import require

_DRAWS = 400


@dataclass(frozen=True, repr=False, eq=False)
class Backtest(Shown):
    """Forecasts of purchases against what happened.

    Attributes
    ----------
    table : pandas.DataFrame
        By cut-off and model. For all `customers` together: `observed`, `predicted`, and the `lower` and
        `upper` of what would really happen. Per customer: `rmse`, `coverage` and `crps`.
    scores : pandas.DataFrame
        Each model's CRPS, by cut-off and customer.
    """

    table: pd.DataFrame
    scores: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """Compare the models over all cut-offs, best first.

        Returns
        -------
        pandas.DataFrame
            `total_error`: the mean error of the total, as a share of it. `total_covered`: the share of
            cut-offs whose interval held the total. `rmse`: the error per customer. `coverage`: the share of
            customers inside their own interval, where a count on the edge is inside only in part, so that
            a true model gets the stated level. `crps`: the ranked probability score, a proper score in
            purchases, lower being better. `crps_gap`, `gap_se`: the distance from the best model, and its
            standard error across customers.
        """
        table = self.table
        measures = pd.DataFrame(
            {
                "total_error": (table["predicted"] - table["observed"]).abs() / table["observed"].clip(lower=1),
                "total_covered": table["observed"].between(table["lower"], table["upper"]),
            }
        )
        found = measures.join(table[["rmse", "coverage"]]).groupby("model").mean()
        found["crps"] = self.scores.mean()
        gaps = self.scores.sub(self.scores[found["crps"].idxmin()], axis=0)
        found["crps_gap"] = gaps.mean()
        # A customer's forecasts from different dates are not independent, so add them up first.
        by_customer = (gaps - gaps.mean()).groupby(level=1).sum()
        found["gap_se"] = np.sqrt((by_customer**2).sum()) / len(gaps)
        return found.sort_values("crps")

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        return [f"Backtest from {len(self.table.index.unique('cutoff'))} cut-offs"], self.summary()


def backtest(
    models: Mapping[str, PoissonModel] | Sequence[PoissonModel],
    orders: pd.DataFrame,
    *,
    cutoffs: Sequence[Any],
    horizon: float,
    unit: str = "day",
    traits: pd.DataFrame | None = None,
    level: float = 0.9,
    seed: int | None = None,
    **columns: Any,
) -> Backtest:
    """Fit each model to the orders up to each cut-off, and score its forecast of what followed.

    Parameters
    ----------
    models
        A list of models, or a dict that names them.
    orders
        The order log.
    cutoffs
        The last day of each calibration period.
    horizon, unit
        How far to forecast, rounded to whole days. The log must reach that far past every cut-off.
    traits
        Covariates, as `Customers.join` takes them.
    level
        The probability inside the intervals.
    seed
        The same seed gives the same scores.
    **columns
        Passed to `summarize`: `customer`, `date` and so on.
    """
    named = list(models.items()) if isinstance(models, Mapping) else [(one.title, one) for one in several(models)]
    ends = sorted({day(cutoff, "cutoffs") for cutoff in several(cutoffs)})
    if not named or not ends or len(dict(named)) < len(named):
        raise DataError("Give at least one cut-off and one model. Name models of the same kind in a dict.")
    last = day(summarize(require(orders, [], "order log"), unit=unit, **columns).end, "end")
    within("horizon", horizon, 1 / DAYS[unit])
    ahead = round(horizon * DAYS[unit]) * DAY
    if ends[-1] + ahead > last:
        raise DataError(f"The log ends on {last.date()}, so the last cut-off can be {(last - ahead).date()}.")
    # The whole log has passed its checks, which a short part of it need not. Its ids must be read alike, though.
    columns["trust"] = [name for name in CHECKS if name != "ids" or name in several(columns.get("trust"))]

    rng = np.random.default_rng(seed)
    rows, scores = {}, {}
    for end in progress("Backtest", ends):
        customers = summarize(orders, end=end, holdout_end=end + ahead, unit=unit, **columns)
        if traits is not None:
            customers = customers.join(traits)
        scores[end] = pd.DataFrame(index=customers.table.index)
        for name, model in named:
            fit = model.fit(customers, seed=int(rng.integers(2**31)))
            population = population_of(fit, PoissonFormulas, _DRAWS)
            rows[end, name], scores[end][name] = _score(population, customers, level, rng)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["cutoff", "model"])
    return Backtest(table, pd.concat(scores, names=["cutoff"]))


def _score(
    population: Population[PoissonFormulas], customers: Customers, level: float, rng: np.random.Generator
) -> tuple[dict[str, float], Array]:
    """Return the measures of one forecast of the holdout, and each customer's CRPS."""
    rows = purchase_rows(population, customers.histories())
    observed = customers.table["holdout_x"].to_numpy()
    total = np.zeros(_DRAWS)
    mean, crps, covered = np.empty((3, len(rows)))
    for chunk in chunks(len(rows), _DRAWS):
        part = rows[chunk]
        drawn = population.model.draw_future(population.individual(part), part, customers.holdout_length, rng)
        total += drawn.sum(axis=0)
        mean[chunk] = drawn.mean(axis=1)
        crps[chunk] = ranked_probability_score(drawn, observed[chunk, None])
        covered[chunk] = coverage(drawn, observed[chunk, None], level)
    lower, upper = interval(total, level)
    measures = {
        "customers": len(rows),
        "observed": observed.sum(),
        "predicted": mean.sum(),
        "lower": lower,
        "upper": upper,
        "rmse": np.sqrt(np.mean((mean - observed) ** 2)),
        "coverage": covered.mean(),
        "crps": crps.mean(),
    }
    return measures, crps


def ranked_probability_score(drawn: Array, observed: Array) -> Array:
    """Return each row's mean distance from its observed value, less half the mean distance between two draws."""
    draws = drawn.shape[1]
    half_spread = np.sort(drawn) @ (2 * np.arange(draws) - draws + 1) / (draws * (draws - 1))
    return np.abs(drawn - observed).mean(axis=1) - half_spread


def coverage(drawn: Array, observed: Array, level: float) -> Array:
    """Return how far each observed count is inside its interval. It ranks anywhere among its ties."""
    ranks = drawn.shape[1] + 1
    lowest = (drawn < observed).sum(axis=1) / ranks
    highest = ((drawn <= observed).sum(axis=1) + 1) / ranks
    lower, upper = (1 - level) / 2, (1 + level) / 2
    return (np.clip(highest, lower, upper) - np.clip(lowest, lower, upper)) / (highest - lowest)
