"""One checked row per customer: what every customer model is fitted to."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from marketbayes.clv.data.histories import Histories
from marketbayes.clv.data.scorer import Scorer
from marketbayes.clv.data.units import UNITS
from marketbayes.display.summaries import Shown
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, one_of, several, within
from marketbayes.io.dates import DAY, DAYS
from marketbayes.io.labels import labels, positions, rows_for
from marketbayes.io.saved.registry import storable
from marketbayes.io.tables import among, numbers, reading_notes, refuse, require

_SUMMARY = ("x", "t_x", "T", "mean_spend", "first_spend", "first_date", "holdout_x", "holdout_mean_spend")


class CustomerSource(Shown):
    """Customers in pandas or in an engine. Fitting and scoring use only these methods."""

    def histories(self, covariates: Sequence[str] = ()) -> Histories:
        """Return what a purchase model is fitted to, with at least these covariates."""
        raise NotImplementedError

    def spenders(self) -> Histories:
        """Return what a spend model is fitted to."""
        raise NotImplementedError

    def scored(self, scorer: Scorer) -> Any:
        """Return each customer's scores, in a table of the customers' own kind, or else totals in pandas."""
        raise NotImplementedError

    def in_pandas(self) -> "Customers":
        """Return the customers for work that needs every row in Python, or explain why they are not there."""
        raise NotImplementedError


@storable(
    "clv.customers", ["table", "unit", "end", "holdout_end", "purchases", "exact_times", "holdout_periods", "notes"]
)
@dataclass(frozen=True, repr=False, eq=False)
class Customers(CustomerSource):
    """A summary of each customer's purchases. `summarize` makes one from an order log.

    Parameters
    ----------
    table : pandas.DataFrame
        Indexed by customer id, with `x` (repeat purchases), `t_x` (time from the first purchase to the
        last) and `T` (time from the first purchase to the end of the data). Spend models need `mean_spend`,
        the mean of the repeat purchases. Other columns are kept, and can serve as covariates or groups.
    unit : {"day", "week", "month", "year", "period"}
        The unit of `t_x` and `T`. A "period" has no length, so it converts to no other unit.

    Attributes
    ----------
    end, holdout_end : pandas.Timestamp or None
        The last days of the calibration and holdout periods.
    purchases : pandas.DataFrame or None
        The purchases behind the summary (`customer`, `date`, `amount`), after merging and refunds.
    exact_times : bool
        Whether times of day were kept, instead of merging each day's orders.
    holdout_periods : int or None
        The length of the holdout, for customers counted `by_period`.
    notes : tuple of str
        What was left out or merged on the way from the order log, with counts.
    """

    table: pd.DataFrame
    unit: str
    _: KW_ONLY
    end: pd.Timestamp | None = None
    holdout_end: pd.Timestamp | None = None
    purchases: pd.DataFrame | None = None
    exact_times: bool = False
    holdout_periods: int | None = None
    notes: tuple[str, ...] = field(default=())

    def __post_init__(self) -> None:
        one_of("unit", self.unit, UNITS)
        notes = reading_notes(require(self.table, [], "customer table"))
        self.__dict__.update(table=_tidied(self.table), notes=(*notes, *self.notes))

    def __len__(self) -> int:
        return len(self.table)

    @property
    def holdout_length(self) -> float:
        """The length of the holdout period, in `unit`."""
        if self.holdout_periods is not None:
            return self.holdout_periods
        if self.end is None or self.holdout_end is None:
            raise DataError(
                "These customers have no dates for their holdout. Compare `holdout_x` with `fit.predict`."
                if "holdout_x" in self.table
                else "These customers have no holdout period. Pass `holdout_end` to `summarize`."
            )
        return (self.holdout_end - self.end) / DAY / DAYS[self.unit]

    def log(self) -> pd.DataFrame:
        """Return `purchases`, or explain why there are none."""
        if self.purchases is None:
            raise DataError("This needs the dates of purchases. Make the customers with `clv.summarize`.")
        return self.purchases

    def select(self, ids: object) -> Self:
        """Return only the customers with these ids."""
        wanted = pd.Index(several(ids), dtype=object)
        found = positions(self.table.index, wanted)
        if (found < 0).any():
            raise DataError(f"There is no customer {listed(wanted[found < 0])}.")
        table, log = self.table.iloc[found], self.purchases
        kept = None if log is None else log[log["customer"].isin(table.index)]
        return replace(self, table=table, purchases=kept, notes=(f"Selected from {len(self):,} customers.",))

    def sample(self, n: int, seed: int | None = None) -> Self:
        """Return `n` customers chosen at random."""
        within("n", n, 1, len(self), whole=True)
        return self.select(self.table.index[np.random.default_rng(seed).choice(len(self), n, replace=False)])

    def join(self, traits: pd.DataFrame | pd.Series, on: str | None = None) -> Self:
        """Add columns, such as covariates or segments, matched by customer id.

        Parameters
        ----------
        traits
            One row for each customer. Rows for other people are ignored.
        on
            The column of ids. By default it is the one named as in the order log, or else the index.
        """
        traits = traits.to_frame() if isinstance(traits, pd.Series) else traits
        matched = rows_for(self.table.index, traits, "table of traits", "customer", on)
        if clash := [name for name in matched.columns if name in self.table.columns]:
            raise DataError(f"The customers already have {listed(clash)}. Rename or drop the new columns.")
        return replace(self, table=pd.concat([self.table, matched], axis=1))

    def with_only(self, covariates: Iterable[str]) -> Self:
        """Return the customers with their summary and some covariates, and with nothing else that was joined."""
        wanted = [*_SUMMARY, *covariates]
        return replace(self, table=self.table[[name for name in self.table.columns if among(wanted, name)]])

    def histories(self, covariates: Sequence[str] = ()) -> Histories:
        """Return every customer's row."""
        return Histories(self.table, self.unit)

    def spenders(self) -> Histories:
        """Return every customer's row."""
        return self.histories()

    def scored(self, scorer: Scorer) -> pd.DataFrame:
        """Return the scores by customer id, or their totals by group."""
        return scorer.table(self.histories())

    def in_pandas(self) -> Self:
        """Return the customers as they are."""
        return self

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        x = self.table["x"]
        until = "" if self.end is None else f" up to {self.end.date()}"
        lines = [
            f"{len(self):,} customers, time in {self.unit}s",
            f"{(x > 0).sum():,} of them ({(x > 0).mean():.1%}) made {x.sum():,} repeat purchases{until}.",
        ]
        if self.holdout_end is not None:
            lines.append(f"Held out: {self.table['holdout_x'].sum():,} purchases up to {self.holdout_end.date()}.")
        return [*lines, *self.notes], None


def any_customers(customers: object) -> CustomerSource:
    """Check that an argument is customers, wherever they are held."""
    if not isinstance(customers, CustomerSource):
        raise DataError("Pass `Customers`, from `clv.summarize(orders, ...)` or `clv.Customers(table, unit)`.")
    return customers


def pandas_customers(customers: object) -> Customers:
    """Check that an argument is customers held in Python."""
    return any_customers(customers).in_pandas()


def _tidied(table: pd.DataFrame) -> pd.DataFrame:
    """Check that every history is possible, and put the rows in the order of their ids."""
    table = require(table, ["x", "t_x", "T"], "customer table")
    table = require(table, [name for name in ("mean_spend", "first_spend") if among(table, name)], "customer table")
    codes, ids = labels(table.index.to_series())
    if (codes < 0).any():
        raise DataError(f"The customer table has no id in row {listed(np.flatnonzero(codes < 0))}.")
    if len(ids) < len(table):
        raise DataError(f"Customer {listed(ids[np.bincount(codes) > 1])} has several rows. Give each one row.")
    table = table.iloc[np.argsort(codes)].set_axis(ids.rename(table.index.name or "customer"))

    def rule(bad: object, column: str, problem: str, remedy: str) -> None:
        refuse(bad, table[column], problem, remedy, "customer")

    x, t_x, age = (numbers(table[name], row="customer") for name in ("x", "t_x", "T"))
    rule((x < 0) | (np.floor(x) != x), "x", "is not a count", "x is the number of purchases after the first.")
    rule(age < 0, "T", "is negative", "T is the time since the first purchase.")
    meaning = "t_x is the time from the first purchase to the last."
    rule(t_x < 0, "t_x", "is negative", meaning)
    rule(t_x > age * (1 + 1e-12), "t_x", "is above T", meaning)
    rule((x == 0) & (t_x > 0), "t_x", "is positive while x is 0", meaning)
    rule((x > 0) & (t_x == 0), "t_x", "is 0 while x is positive", f"x leaves out the first purchase. {meaning}")
    table = table.assign(x=x.astype("int64"), t_x=np.minimum(t_x, age), T=age)
    if "mean_spend" in table:
        spend = numbers(table["mean_spend"], blanks=True, row="customer")
        rule((x > 0) & ~(spend >= 0), "mean_spend", "is blank or negative", "Give the mean repeat purchase.")
        table["mean_spend"] = np.where(x > 0, spend, np.nan)
    table.attrs = {}
    return table
