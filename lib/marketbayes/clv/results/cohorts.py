"""How many new customers will arrive each month."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.customers import Customers, pandas_customers
from marketbayes.clv.models.arrivals import seasonal_means
from marketbayes.display.summaries import Shown
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe
from marketbayes.io.arguments import one_of, within
from marketbayes.io.dates import DAY, day

_MONTHS_IN_SEASON = {"month": 1, "quarter": 3, None: 12}


@dataclass(frozen=True, repr=False, eq=False)
class CohortForecast(Shown):
    """New customers per month: a level that holds for good, with a yearly pattern.

    Attributes
    ----------
    history : pandas.DataFrame
        By month: `observed` new customers and, for the months that were used, the `fitted` mean.
    means : pandas.Series
        The expected new customers in each calendar month, 1 to 12.
    draws : numpy.ndarray
        Posterior draws of `means`, one row each.
    """

    history: pd.DataFrame
    means: pd.Series
    draws: Array

    def predict(self, months: int = 24, level: float = 0.9) -> pd.DataFrame:
        """Return the expected new customers in the months after the data, with that expectation's interval."""
        within("months", months, 1, 1200, whole=True)
        when = pd.date_range(self.history.index[-1], periods=months + 1, freq="MS", name="month")[1:]
        return describe(self.draws[:, when.month - 1], when, level).assign(mean=self.means.to_numpy()[when.month - 1])

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        used = self.history.dropna().index
        lines = [
            f"{self.means.sum():,.0f} new customers a year",
            f"Fitted to {used[0]:%B %Y} through {used[-1]:%B %Y}.",
        ]
        return lines, self.means.to_frame().T


def new_customers(customers: Customers) -> pd.Series:
    """Count first purchases in each calendar month up to `end`."""
    if "first_date" not in pandas_customers(customers).table or customers.end is None:
        raise DataError("This needs the dates of first purchases. Make the customers with `clv.summarize`.")
    months = customers.table["first_date"].dt.to_period("M")
    counts = months.value_counts().reindex(pd.period_range(months.min(), customers.end, freq="M"), fill_value=0)
    return counts.to_timestamp().rename("new customers").rename_axis("month")


def forecast_cohorts(
    customers: Customers, *, start: Any = None, season: str | None = "month", part_month: str = "drop", seed: int = 0
) -> CohortForecast:
    """Forecast new customers from their mean in each season. There is no trend.

    The level's uncertainty comes from how much whole years differ, since good months come in runs.

    Parameters
    ----------
    customers
        From `summarize`.
    start
        Use the months from this one on. Choose it after any early growth, and after the months in which
        existing customers first show up in the log and so look new.
    season : {"month", "quarter", None}
        What gets a mean of its own. Each season must have been seen for at least two months.
    part_month : {"drop", "count"}
        Whether a last month that the data do not finish is left out, or counted as if it were whole.
    seed
        For the posterior draws.
    """
    one_of("season", season, _MONTHS_IN_SEASON)
    one_of("part_month", part_month, ["drop", "count"])
    observed = new_customers(customers)
    first = customers.table["first_date"].min().normalize() if start is None else day(start, "start").replace(day=1)
    used = observed[observed.index >= first]
    ends_mid_month = (day(customers.end, "end") + DAY).day != 1
    if part_month == "drop" and ends_mid_month:
        used = used.iloc[:-1]

    width = _MONTHS_IN_SEASON[season]
    seasons = (used.index.month.to_numpy() - 1) // width
    counts = used.to_numpy(dtype=float)
    months_seen = np.bincount(seasons, minlength=12 // width)
    if months_seen.min() < 2 or len(used) < 3 or not counts.any():
        raise DataError(
            f"{len(used)} whole months with {counts.sum():.0f} new customers are too few for season={season!r}. "
            "Each season needs two months, and the level three. Try an earlier `start`, 'quarter' or None."
        )
    means, draws = seasonal_means(counts, seasons, np.random.default_rng(seed))
    history = pd.DataFrame({"observed": observed, "fitted": pd.Series(means[seasons], index=used.index)})
    by_month = pd.Series(np.repeat(means, width), index=pd.RangeIndex(1, 13, name="month"), name="new customers")
    return CohortForecast(history, by_month, np.repeat(draws, width, axis=1))
