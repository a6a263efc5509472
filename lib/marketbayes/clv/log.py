"""What an order log offers, whether it is in pandas or in an engine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

from marketbayes.arrays import Array
from marketbayes.clv.activity import Activity
from marketbayes.errors import DataError

if TYPE_CHECKING:
    from marketbayes.clv.periods import Periods, Tally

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


@dataclass(frozen=True)
class LogColumns:
    """The names of an order log's columns: see `summarize`."""

    customer: str
    date: str
    amount: str | None
    quantity: str | None
    price: str | None
    order: str | None

    def __post_init__(self) -> None:
        if (self.quantity is None) != (self.price is None) or None not in (self.amount, self.price):
            raise DataError("Pass `amount`, or else both `quantity` and `price`, the price of one unit.")

    @property
    def money(self) -> list[str]:
        """The columns whose product is a row's amount."""
        return [name for name in (self.amount, self.quantity, self.price) if name is not None]

    @property
    def has_money(self) -> bool:
        """Whether the rows have amounts."""
        return bool(self.money)

    @property
    def used(self) -> list[str]:
        """All the columns that were named."""
        return [self.customer, self.date, *self.money, *([] if self.order is None else [self.order])]


@dataclass(frozen=True)
class Reading:
    """How to read an order log: see `summarize`."""

    tz: str | None
    date_format: str | None
    exact_times: bool
    guests: tuple[Any, ...]
    trust: tuple[str, ...]


class OrderLog(Protocol):
    """A log whose ids and dates have been read. Its tables are Narwhals frames, in the log's own engine.

    Attributes
    ----------
    activity
        The orders of named customers, by day.
    last_day
        The day of the last row of any kind, counted from 1970.
    notes
        What was mended or left out in reading it.
    """

    columns: LogColumns
    activity: Activity
    last_day: int
    notes: tuple[str, ...]

    def rows(self, periods: Periods) -> tuple[Any, Tally]:
        """Return named customers' rows in the periods: `customer`, `time`, `held`, `amount` and any `order`."""

    def kept(self, table: Any) -> Any:
        """Compute a table that will be used several times."""

    def ids(self, customers: Sequence[Any]) -> list[Any]:
        """Return the user's ids for some values of `customer`."""

    def where_dated(self, days: Array) -> str:
        """Name the rows of some days for a message, as " (rows 3, 4)", if rows have names."""

    def where_largest(self, customer: Any) -> str:
        """Name the row of a customer's largest amount in the same way."""

    def refuse_blank_amounts(self, blank: Any) -> NoReturn:
        """Raise a `DataError` that names these of the `rows`."""

    def customers(self, table: Any, purchases: Any, unit: str, periods: Periods, notes: tuple[str, ...]) -> Any:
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
