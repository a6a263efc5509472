"""What the user says of an order log: its columns, and how to read them."""

from dataclasses import dataclass
from typing import Any

from marketbayes.errors import DataError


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
