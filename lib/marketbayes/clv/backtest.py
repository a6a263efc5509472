"""Comparing purchase models by their forecasts from several past dates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.customers import Customers
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.log import CHECKS
from marketbayes.clv.orders import summarize
from marketbayes.clv.purchasing import PoissonModel, purchase_model
from marketbayes.clv.scoring import chunks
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
        found["gap_se"] = np.sqrt(((gaps - gaps.mean()).groupby(level=1).sum() ** 2).sum()) / len(gaps)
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
    models = models if isinstance(models, Mapping) else several(models)
    named = dict(models) if isinstance(models, Mapping) else {model.title: model for model in models}
    ends = sorted({day(cutoff, "cutoffs") for cutoff in several(cutoffs)})
    if not named or not ends or len(named) < len(models):
        raise DataError("Give at least one cut-off and one model. Name models of the same kind in a dict.")
    last = day(summarize(require(orders, [], "order log"), unit=unit, **columns).end, "end")
    within("horizon", horizon, 1 / DAYS[unit])
    ahead, rng = round(horizon * DAYS[unit]) * DAY, np.random.default_rng(seed)
    if ends[-1] + ahead > last:
        raise DataError(f"The log ends on {last.date()}, so the last cut-off can be {(last - ahead).date()}.")
    # The whole log has passed its checks, which a short part of it need not. Its ids must be read alike, though.
    columns["trust"] = [name for name in CHECKS if name != "ids" or name in several(columns.get("trust"))]
    rows, scores = {}, {}
    for end in progress("Backtest", ends):
        customers = summarize(orders, end=end, holdout_end=end + ahead, unit=unit, **columns)
        customers = customers if traits is None else customers.join(traits)
        scores[end] = pd.DataFrame(index=customers.table.index)
        for name, model in named.items():
            fit = model.fit(customers, seed=int(rng.integers(2**31)))
            rows[end, name], scores[end][name] = _score(fit, customers, level, rng)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["cutoff", "model"])
    return Backtest(table, pd.concat(scores, names=["cutoff"]))


def _score(fit: PopulationFit, customers: Customers, level: float, rng: np.random.Generator) -> tuple[Any, Array]:
    model, values, horizon = purchase_model(fit, PoissonModel), fit.values(_DRAWS), customers.holdout_length
    rows, observed = model.rows(fit, customers), customers.table["holdout_x"].to_numpy()
    total, (mean, crps, covered) = np.zeros(_DRAWS), np.empty((3, len(rows)))
    for chunk in chunks(len(rows), _DRAWS):
        part, seen = rows[chunk], observed[chunk, None]
        drawn = model.draw_future(model.individual(values, part, fit.terms), part, horizon, rng)
        total += drawn.sum(axis=0)
        mean[chunk] = drawn.mean(axis=1)
        half_gap = np.sort(drawn) @ (2 * np.arange(_DRAWS) - _DRAWS + 1) / (_DRAWS * (_DRAWS - 1))
        crps[chunk] = np.abs(drawn - seen).mean(axis=1) - half_gap
        # The observed count ranks anywhere among its ties, so it is covered for that share of those ranks.
        low, high = (drawn < seen).sum(axis=1) / (_DRAWS + 1), ((drawn <= seen).sum(axis=1) + 1) / (_DRAWS + 1)
        covered[chunk] = np.diff(np.clip([low, high], (1 - level) / 2, (1 + level) / 2), axis=0)[0] / (high - low)
    lower, upper = interval(total, level)
    return {
        "customers": len(rows),
        "observed": observed.sum(),
        "predicted": mean.sum(),
        "lower": lower,
        "upper": upper,
        "rmse": np.sqrt(np.mean((mean - observed) ** 2)),
        "coverage": covered.mean(),
        "crps": crps.mean(),
    }, crps
