"""Observed purchases beside simulated ones, measured in the same way."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.fit import CustomerFit
from marketbayes.clv.simulation.orders import simulate_histories
from marketbayes.display.summaries import Shown
from marketbayes.inference.draws import describe
from marketbayes.io.dates import DAY, day

QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9, 0.99)
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Shown):
    """Some statistics of the observed data, and the same statistics of each simulation.

    Attributes
    ----------
    observed : pandas.Series
        By statistic.
    simulated : pandas.DataFrame
        One row per simulation, one column per statistic.
    """

    observed: pd.Series
    simulated: pd.DataFrame

    def table(self, level: float = 0.9) -> pd.DataFrame:
        """Return `observed`, the simulations' `mean`, `lower` and `upper`, `p_above`, and `inside`.

        `p_above` is the share of simulations above the observed value, with ties counted as half.
        """
        table = describe(self.simulated.to_numpy(), self.observed.index, level)
        table.insert(0, "observed", self.observed)
        table["p_above"] = (np.sign(self.simulated - self.observed).mean() + 1) / 2
        table["inside"] = table["observed"].between(table["lower"], table["upper"])
        return table

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        return [f"Observed, against {len(self.simulated)} simulations (90% intervals)"], self.table()


@dataclass(frozen=True, repr=False, eq=False)
class SimulationCheck(Shown):
    """The repeat purchases of one set of customers over one period, observed and simulated.

    Attributes
    ----------
    observed, simulated : pandas.DataFrame
        `customer` and `date` of each purchase. Simulated ones also have `draw`.
    ids : pandas.Index
        All the customers, whether or not they bought.
    draws : int
        The number of simulations.
    """

    observed: pd.DataFrame
    simulated: pd.DataFrame
    ids: pd.Index
    draws: int

    def compare(self, statistic: Callable[[pd.DataFrame], float | pd.Series]) -> Comparison:
        """Apply one function, which takes purchases and returns a number or a Series, to both sides."""
        positions = self.simulated.groupby("draw").indices
        simulated = [pd.Series(statistic(self.simulated.iloc[positions.get(k, [])])) for k in range(self.draws)]
        observed = pd.Series(statistic(self.observed))
        return Comparison(observed, pd.DataFrame(simulated).reindex(columns=observed.index))

    def counts(self) -> Comparison:
        """Compare the customers who bought, their purchases, and quantiles of purchases per customer."""

        def measure(purchases: pd.DataFrame) -> pd.Series:
            each = np.bincount(self.ids.get_indexer(purchases["customer"]), minlength=len(self.ids))
            quantiles = np.quantile(each, QUANTILES, method="inverted_cdf")
            names = ["buyers", "purchases", *(f"{q:.0%} quantile" for q in QUANTILES)]
            return pd.Series([(each > 0).sum(), each.sum(), *quantiles], index=names)

        return self.compare(measure)

    def months(self) -> Comparison:
        """Compare the purchases in each calendar month."""
        months = self._months()
        return self.compare(lambda purchases: pd.Series(self._tally(purchases, months).sum(axis=1), index=months))

    def weekdays(self, by_month: bool = False) -> Comparison:
        """Compare each weekday's share of the purchases, overall or within each calendar month."""
        months = self._months()
        names = pd.MultiIndex.from_product([months, WEEKDAYS], names=["month", "weekday"]) if by_month else WEEKDAYS

        def measure(purchases: pd.DataFrame) -> pd.Series:
            counts = self._tally(purchases, months)
            counts = counts if by_month else counts.sum(axis=0, keepdims=True)
            return pd.Series((counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).ravel(), index=names)

        return self.compare(measure)

    def _months(self) -> pd.DatetimeIndex:
        both = pd.concat([self.observed["date"], self.simulated["date"]])
        return pd.date_range(both.min().normalize().replace(day=1), both.max(), freq="MS", name="month")

    @staticmethod
    def _tally(purchases: pd.DataFrame, months: pd.DatetimeIndex) -> Array:
        """Count purchases by month and weekday."""
        month = months.searchsorted(purchases["date"], side="right") - 1
        cell = 7 * month + purchases["date"].dt.day_of_week
        return np.bincount(cell, minlength=7 * len(months)).reshape(-1, 7)

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        return self.counts()._show()


def simulation_check(
    fit: CustomerFit, period: str = "calibration", *, draws: int = 200, seed: int | None = None
) -> SimulationCheck:
    """Set simulated histories beside the same customers' observed ones.

    The arguments are those of `simulate_histories`. Both sides leave out first purchases, and both
    count the customers who bought nothing.
    """
    simulated = simulate_histories(fit, period, draws=draws, seed=seed)
    log = fit.customers.log()
    held = log["date"] >= day(fit.customers.end, "end") + DAY
    observed = log[held] if period == "holdout" else log[~held & log["customer"].duplicated()]
    return SimulationCheck(observed[["customer", "date"]], simulated, fit.customers.table.index, draws)
