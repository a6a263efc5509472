"""What an order log offers, whether it is in pandas or in an engine."""

from collections.abc import Hashable, Sequence
from typing import Any, NoReturn, Protocol

from marketbayes.clv.data.orders.activity import Activity
from marketbayes.clv.data.orders.periods import DatedLog, Periods, Tally
from marketbayes.clv.data.orders.tables import Table
from marketbayes.errors import DataError

CHECKS = ("dates", "end", "ids", "customers", "amounts")
"""What `trust` can name."""

NO_ID = [
    *("", "-", "--", "?", "none", "null", "nan", "na", "n/a", "n.a.", "#n/a", "(blank)", "(not set)", "undefined"),
    *("anonymous", "unknown", "no customer", "guest", "guest checkout", "guest customer", "cash customer"),
    *(f"walk{mark}in{noun}" for mark in ("-", " ", "_", "") for noun in ("", " customer")),
]
"""What exports write, in any letter case, for an order with no customer."""

BLANK_AMOUNT = (
    "A blank is never taken for zero: give the amount, or delete the row. If the rows are the lines of orders, "
    "and a total stands on only one of them, name the column of order ids with `order`."
)


class OrderLog(DatedLog, Protocol):
    """A log whose ids and dates have been read. Its tables are Narwhals frames, in the log's own engine.

    Attributes
    ----------
    activity
        The orders of named customers, by day.
    notes
        What was mended or left out in reading it.
    """

    activity: Activity
    notes: tuple[str, ...]

    def rows(self, periods: Periods) -> tuple[Table, Tally]:
        """Return named customers' rows in the periods: `customer`, `time`, `held`, `amount` and any `order`."""

    def kept(self, table: Table) -> Table:
        """Compute a table that will be used several times."""

    def ids(self, customers: Sequence[Hashable]) -> list[Hashable]:
        """Return the user's ids for some values of `customer`."""

    def where_largest(self, customer: Hashable) -> str:
        """Name the row of a customer's largest amount, as `where_dated` names those of days."""

    def refuse_blank_amounts(self, blank: Table) -> NoReturn:
        """Raise a `DataError` that names these of the `rows`."""

    def customers(self, table: Table, purchases: Table, unit: str, periods: Periods, notes: tuple[str, ...]) -> Any:
        """Return the finished summary."""


def rounded_ids(column: str) -> DataError:
    """Return the error for ids that are too long for the floats that hold them."""
    return DataError(
        f"Column {column!r} has ids of over 15 digits that were rounded, as in 1.23457E+17, so that different "
        "customers may share one. Export the log again with the ids as text, or pass trust='ids'."
    )


def no_customers(column: str) -> DataError:
    """Return the error for a log of guests only."""
    return DataError(f"Column {column!r} is blank in every row. Orders need a customer id.")


def respelled_note(count: int) -> tuple[str, ...]:
    """Count the ids that were merged with another spelling of themselves."""
    return (f"Ids merged with another spelling of the same id: {count:,}.",) if count else ()
