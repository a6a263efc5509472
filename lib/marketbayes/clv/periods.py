"""An order log's calibration and holdout periods, and the account of what a summary left out."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from marketbayes.dates import DAY, day
from marketbayes.errors import DataError
from marketbayes.tables import Array

EPOCH = pd.Timestamp("1970-01-01")
NO_ID = ["", "guest", "anonymous", "unknown", "none", "null", "nan", "n/a", "#n/a", "-"]
"""What exports write, in any letter case, for an order with no customer."""
PLACEHOLDERS = {f"{id_}{tail}": id_ for id_ in [0, -1, *(10**k - 1 for k in range(3, 13))] for tail in ("", ".0")}
"""Ids that may mean the same, or may be real: as text, and as numbers."""


class Tally(NamedTuple):
    """The rows of an order log: all, those with no customer, those used, and the refunds among the last."""

    rows: int
    guests: int
    used: int
    refunds: int


@dataclass(frozen=True)
class Periods:
    """The last days of the two periods, beside the `days` on which there were orders, counted from 1970."""

    days: Array
    end: pd.Timestamp
    holdout_end: pd.Timestamp | None

    @classmethod
    def of(cls, days: Array, end: Any, holdout_end: Any) -> Self:
        """Read the user's two dates."""
        last = EPOCH + int(days.max()) * DAY if end is None else day(end, "end")
        held = None if holdout_end is None else day(holdout_end, "holdout_end")
        if held is not None and held <= last:
            raise DataError(f"`holdout_end` must come after `end`, which is {last.date()}. Pass an earlier `end`.")
        return cls(days, last, held)

    @property
    def close(self) -> int:
        """The number of the calibration period's last day."""
        return (self.end - EPOCH).days

    @property
    def final(self) -> int:
        """The number of the last day that is used."""
        return ((self.holdout_end or self.end) - EPOCH).days

    def notes(self, tally: Tally, found: dict[str, float], customer: str, moment: str) -> tuple[str, ...]:
        """Count what was merged or left out, given `query.counts`. Refuse a summary with nobody in it."""
        if tally.guests == tally.rows:
            raise DataError(f"Column {customer!r} is blank in every row. Orders need a customer id.")
        if found["unknown"] == found["customers"]:
            first = (EPOCH + int(self.days.min()) * DAY).date()
            raise DataError(f"No customer has a purchase left by `end`, {self.end.date()}. The log starts on {first}.")
        if found["placeholder"] > 3 * found["busiest"] + 10 and found["customers"] > 20:
            raise DataError(
                f"In column {customer!r}, an id such as 0, -1 or 9999 has {found['placeholder']:,.0f} repeat "
                f"purchases, and no other has over {found['busiest']:,.0f}. If it stands for guests, blank it. "
                "If not, change it."
            )
        counts = {
            f"Orders merged with another of the same {moment}": tally.used - tally.refunds - found["bought"],
            "Refunds netted against earlier purchases": tally.refunds,
            "Purchases that they canceled": found["bought"] - found["purchases"],
            "Customers left with none": found["emptied"],
            f"Refunds with too little to cancel, whose excess of {found['excess']:,.2f} is dropped": found["excessive"],
            "Rows with no customer id, left out": tally.guests,
            f"Rows after {(EPOCH + self.final * DAY).date()}, left out": tally.rows - tally.guests - tally.used,
            "Customers first seen in the holdout, left out": found["unknown"] - found["emptied"],
        }
        return (*(f"{what}: {count:,.0f}." for what, count in counts.items() if count), *self._silence())

    def _silence(self) -> list[str]:
        """Point out an end date that comes after the last order by more than any recent gap in the log."""
        last = int(self.days.max())
        if self.final <= last or self.final - last <= np.diff(np.unique(self.days[self.days > last - 180])).max(
            initial=1
        ):
            return []
        return [
            f"The last order is on {(EPOCH + last * DAY).date()}, and {self.final - last} days of silence follow. If "
            "the log simply stops there, end on that day: false silence makes customers look as if they had left."
        ]
