"""How many subscribers will stay."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.scorer import Options
from marketbayes.clv.data.subscribers import Subscribers, checked_subscribers
from marketbayes.clv.models.population import Population
from marketbayes.clv.models.sbg import RenewalFormulas
from marketbayes.clv.results.fits import Fitted, population_of
from marketbayes.clv.results.scoring import refuse_actual, summary
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe
from marketbayes.io.arguments import within


@dataclass(frozen=True)
class ActiveCohorts:
    """The subscribers who are left: columns of how often each cohort has `renewed`, and how many are `active`."""

    index: pd.Index
    renewed: Array
    active: Array

    @classmethod
    def of(cls, subscribers: object, unit: str) -> Self:
        """Take subscribers who renew in a fit's unit, or for None one new subscriber."""
        data = (
            Subscribers(pd.DataFrame([1], ["new"]), unit) if subscribers is None else checked_subscribers(subscribers)
        )
        if data.unit != unit:
            raise DataError(
                f"The fit renews each {unit} and the subscribers each {data.unit}: that cannot be converted."
            )
        table = data.active
        return cls(table.index, table[["renewals"]].to_numpy(), table[["active"]].to_numpy())

    def table(self, quantities: dict[str, Array], options: Options, has_intervals: bool) -> pd.DataFrame:
        """Summarize quantities by cohort and draw, or their totals."""
        if not has_intervals:
            refuse_actual(options)
        index, quantities = self.index, {"active": self.active} | quantities
        if options.total:
            index = pd.Index(["total"])
            quantities = {name: values.sum(axis=0, keepdims=True) for name, values in quantities.items()}
        active = quantities.pop("active")[:, 0]
        return pd.DataFrame({"active": active} | summary(quantities, options.level, has_intervals), index=index)


def predict_renewals(
    population: Population[RenewalFormulas], subscribers: object, horizon: float | None, options: Options
) -> pd.DataFrame:
    """Tabulate each cohort's renewals over a whole number of periods, and those remaining after them."""
    within("horizon", horizon, 0, 10_000, whole=True)
    model, params, periods = population.model, population.params, int(horizon or 0)
    cohorts = ActiveCohorts.of(subscribers, population.unit)
    if options.by is not None:
        raise DataError("Subscribers are already grouped by cohort. Use `total`, not `by`.")
    quantities = {
        "remaining": cohorts.active * model.survival(params, cohorts.renewed, periods),
        "renewals": cohorts.active * model.renewals(params, cohorts.renewed, periods, 0.0),
    }
    if options.actual:
        rng = np.random.default_rng(options.seed)
        quantities["actual"], _ = model.draw_cohorts(params, cohorts.renewed, cohorts.active, periods, 0.0, rng)
    return cohorts.table(quantities, options, has_intervals=population.draws > 1)


def retention_curve(fit: Fitted, periods: int, level: float = 0.9) -> pd.DataFrame:
    """Tabulate a new cohort's expected `survival` and `retention` at each renewal date.

    Survival is the share of the starters who are left. Retention is the share of those facing a date who
    renew at it. The columns have two levels: the measure, then `mean` (and for a posterior `lower`, `upper`).
    """
    within("periods", periods, 1, 10_000, whole=True)
    population = population_of(fit, RenewalFormulas)
    retention = population.model.retention(population.params, np.arange(periods)[:, None]).T
    curves = {"survival": retention.cumprod(axis=1), "retention": retention}
    dates = pd.RangeIndex(1, periods + 1, name="renewal")
    return pd.concat({name: describe(draws, dates, level) for name, draws in curves.items()}, axis=1)
