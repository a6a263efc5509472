"""What a firm is worth: today's customers, plus those to come, less its costs."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.customers import Customers, pandas_customers
from marketbayes.clv.data.scorer import Options
from marketbayes.clv.decisions.value import valuation
from marketbayes.clv.models.gamma_gamma import SpendFormulas
from marketbayes.clv.models.purchasing import PurchaseFormulas
from marketbayes.clv.results.cohorts import CohortForecast
from marketbayes.clv.results.fits import Fitted, population_of
from marketbayes.clv.results.scoring import totals
from marketbayes.display.summaries import Shown
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe
from marketbayes.io.arguments import within
from marketbayes.io.tables import require


class _Revenue(NamedTuple):
    """Discounted repeat revenue by draw: of all today's customers, and of one new customer."""

    today: Array
    newcomer: Array


@dataclass(frozen=True, repr=False, eq=False)
class FirmValue(Shown):
    """A valuation, with the assumptions behind it. `firm_value` makes one and describes them."""

    purchases: Fitted
    spend: Fitted
    customers: Customers
    cohorts: CohortForecast
    annual_rate: float
    margin: float
    fixed_costs: float
    acquisition_cost: float
    first_spend: float
    first_spend_error: float
    arrivals: float = 1.0
    """A multiplier on the forecast of new customers."""

    def __post_init__(self) -> None:
        within("annual_rate", self.annual_rate, 1e-4, 1)
        within("margin", self.margin, 0, 1)
        for name in ("fixed_costs", "acquisition_cost", "first_spend", "arrivals"):
            within(name, getattr(self, name))

    @cached_property
    def _revenue(self) -> _Revenue:
        options = Options()
        buying = population_of(self.purchases, PurchaseFormulas, options.draws)
        paying = population_of(self.spend, SpendFormulas, options.draws)
        scoring = valuation(buying, paying, options, annual_rate=self.annual_rate)
        rows = scoring.rows_of(pandas_customers(self.customers).histories())
        average_newcomer = replace(rows.as_new(), weight=np.full(len(rows), 1 / len(rows)))
        today = totals(scoring.quantities, rows, scoring.draws)["value"]
        newcomer = totals(scoring.quantities, average_newcomer, scoring.draws)["value"]
        if scoring.has_intervals:
            return _Revenue(today, newcomer)
        return _Revenue(today.mean(keepdims=True), newcomer.mean(keepdims=True))

    @cached_property
    def draws(self) -> pd.DataFrame:
        """The present value of each part and of the `firm`, one row per posterior draw."""
        today, newcomer = self._revenue
        first_spend = np.array([self.first_spend])
        by_calendar_month = self.cohorts.means.to_numpy()[None]
        if len(today) > 1:
            first_spend = first_spend + self.first_spend_error * np.random.default_rng(0).standard_normal(len(today))
            by_calendar_month = self.cohorts.draws[: len(today)]

        months_ahead = np.arange(1, 13)
        calendar_months = (self.cohorts.history.index[-1].month + months_ahead - 1) % 12
        # The same twelve months come round for ever: a geometric series with ratio 1 / (1 + rate).
        present_value = (1 + self.annual_rate) ** (-months_ahead / 12) * (1 + self.annual_rate) / self.annual_rate
        discounted_arrivals = self.arrivals * by_calendar_month[:, calendar_months] @ present_value
        # Costs are taken from 0, since negating a cost of nothing would show as -0.
        parts = pd.DataFrame(
            {
                "today's customers": self.margin * today,
                "future customers": discounted_arrivals * self.margin * (first_spend + newcomer),
                "acquisition costs": 0 - discounted_arrivals * self.acquisition_cost,
                "fixed costs": 0 - self.fixed_costs / 12 * present_value.sum(),
            }
        )
        return parts.assign(firm=parts.sum(axis=1))

    @property
    def value(self) -> float:
        """The firm's expected value."""
        return float(self.draws["firm"].mean())

    @property
    def p_negative(self) -> float:
        """The posterior probability that the firm's expected value is below zero."""
        if len(self.draws) == 1:
            raise DataError("A point fit gives no probabilities. Fit both models as posteriors, the default method.")
        return float((self.draws["firm"] < 0).mean())

    def table(self, level: float = 0.9) -> pd.DataFrame:
        """Return each part's `mean` and, for posteriors, the `lower` and `upper` of that expectation."""
        return describe(self.draws.to_numpy(), self.draws.columns, level)

    def what_if(self, **changes: Any) -> Self:
        """Return the valuation with some arguments of `firm_value`, or the `arrivals` multiplier, changed."""
        if unknown := set(changes) - {field.name for field in fields(self)}:
            raise DataError(f"A valuation has no assumption named {unknown.pop()!r}.")
        if "first_spend" in changes:  # As in `firm_value`, one that is given is taken to be known.
            changes.setdefault("first_spend_error", 0.0)
        changed = replace(self, **changes)
        if not {"purchases", "spend", "customers", "annual_rate"} & set(changes):
            changed.__dict__["_revenue"] = self._revenue
        return changed

    def sensitivity(self, change: float = 0.1) -> pd.DataFrame:
        """Move each assumption `down` and `up` by a share of itself, and return the firm's expected value."""
        within("change", change, 0, 0.99)
        rows = {}
        for name in ("margin", "arrivals", "fixed_costs", "first_spend", "annual_rate", "acquisition_cost"):
            if assumed := getattr(self, name):
                rows[name] = [assumed, self._value_with(name, 1 - change), self._value_with(name, 1 + change)]
        table = pd.DataFrame.from_dict(rows, orient="index", columns=["assumed", "down", "up"])
        swing = (table["up"] - table["down"]).abs().to_numpy()
        return table.iloc[np.argsort(-swing)]

    def _value_with(self, name: str, factor: float) -> float:
        """Return the expected value with one assumption multiplied, as far as its range allows."""
        highest = 1 if name in ("margin", "annual_rate") else np.inf
        moved = {name: min(getattr(self, name) * factor, highest)}
        return self.what_if(**moved, first_spend_error=self.first_spend_error).value

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        notes = [] if len(self.draws) == 1 else [f"90% intervals. Chance that it is below zero: {self.p_negative:.1%}."]
        return [f"The firm's present value at {100 * self.annual_rate:g}% a year", *notes], self.table()


def firm_value(
    purchases: Fitted,
    spend: Fitted,
    customers: Customers,
    cohorts: CohortForecast,
    *,
    annual_rate: float,
    margin: float = 1.0,
    fixed_costs: float = 0.0,
    acquisition_cost: float = 0.0,
    first_spend: float | None = None,
) -> FirmValue:
    """Value a firm from its customers.

    New cohorts and fixed costs fall at the end of each month, the first a month after the data end.
    New customers have the covariates of today's. With posteriors, the result is a posterior that also holds
    the uncertainty of the forecast and of the mean first purchase.

    Parameters
    ----------
    purchases, spend
        Fits of a purchase model and of `GammaGamma`.
    customers
        Today's customers, one-time buyers included.
    cohorts
        From `forecast_cohorts`.
    annual_rate
        The discount rate per year: 0.15 for 15%.
    margin
        The share of an amount that is profit.
    fixed_costs
        Per year.
    acquisition_cost
        Per new customer.
    first_spend
        The mean amount of a first purchase. By default, that of today's customers.
    """
    error = 0.0
    if first_spend is None:
        require(pandas_customers(customers).table, ["first_spend"], "customer table")
        first_spend, error = customers.table["first_spend"].agg(["mean", "sem"]).fillna(0)
    return FirmValue(
        purchases,
        spend,
        customers,
        cohorts,
        annual_rate=annual_rate,
        margin=margin,
        fixed_costs=fixed_costs,
        acquisition_cost=acquisition_cost,
        first_spend=first_spend,
        first_spend_error=error,
    )
