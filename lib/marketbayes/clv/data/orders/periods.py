"""An order log's calibration and holdout periods."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.orders.activity import Activity
from marketbayes.clv.data.orders.arguments import LogColumns
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.dates import day

EPOCH = pd.Timestamp("1970-01-01")


class Tally(NamedTuple):
    """What became of an order log's rows."""

    guests: int
    late: int
    used: int
    refunds: int
    """Among those used."""
    blank: int
    """Those used that have no amount."""
    further_lines: int = 0


class DatedLog(Protocol):
    """What the checks on dates need of an order log."""

    columns: LogColumns
    last_day: int
    """The day of the last row of any kind, counted from 1970."""

    def where_dated(self, days: Array) -> str:
        """Name the rows of some days for a message, as " (rows 3, 4)", if rows have names."""


def date_of(number: int) -> pd.Timestamp:
    """Return the day that has this number, counted from 1970."""
    return pd.Timestamp(np.datetime64(int(number), "D")).as_unit("us")


def number_of(date: pd.Timestamp) -> int:
    """Return a day's number, counted from 1970."""
    return int(date.to_datetime64().astype("datetime64[D]").astype("int64"))


@dataclass(frozen=True)
class Periods:
    """The last days of the two periods, beside the log's orders by day."""

    activity: Activity
    end: pd.Timestamp
    holdout_end: pd.Timestamp | None

    @classmethod
    def of(cls, activity: Activity, last_day: int, end: Any, holdout_end: Any) -> Self:
        """Read the user's two dates."""
        if not len(activity.days):
            raise DataError("Every customer's row is a refund. Purchases need positive amounts.")
        last = date_of(last_day) if end is None else day(end, "end")
        held = None if holdout_end is None else day(holdout_end, "holdout_end")
        if held is not None and held <= last:
            raise DataError(f"`holdout_end` must come after `end`, which is {last.date()}. Pass an earlier `end`.")
        return cls(activity, last, held)

    @property
    def has_holdout(self) -> bool:
        """Whether there is a holdout period."""
        return self.holdout_end is not None

    @property
    def start(self) -> pd.Timestamp:
        """The day of the first order."""
        return date_of(self.activity.days[0])

    @property
    def close(self) -> int:
        """The number of the calibration period's last day."""
        return number_of(self.end)

    @property
    def final(self) -> int:
        """The number of the last day that is used."""
        return number_of(self.holdout_end or self.end)

    def refuse_false_silence(self, log: DatedLog, trust: tuple[str, ...]) -> None:
        """Refuse dates that would make customers look silent for longer than they were."""
        activity, argument = self.activity, "holdout_end" if self.has_holdout else "end"
        if "dates" not in trust:
            if len(early := activity.early_strays()):
                first = date_of(activity.days[len(early)]).date()
                raise DataError(
                    f"{self._strays(log, early)}, long before all the others, which start on {first}. "
                    "Correct or delete them or, if the dates are right, pass trust='dates'."
                )
            late = activity.late_strays()
            activity = activity.up_to(late[0] - 1) if len(late) else activity
            if len(late) and late[0] <= self.final:
                last = date_of(activity.days[-1]).date()
                raise DataError(
                    f"{self._strays(log, late)}, long after all the others, which stop on {last}. Every customer would "
                    f"look silent in between. Correct them, or pass {argument}='{last}' to leave them out. "
                    "If the dates are right, pass trust='dates'."
                )
        silence = self.final - activity.days[-1]
        if "end" not in trust and activity.is_false_silence(silence):
            last = date_of(activity.days[-1]).date()
            only_others = " Only refunds and guests' orders come later." if log.last_day == self.final else ""
            raise DataError(
                f"The orders in column {log.columns.date!r} stop on {last}, {silence:,} days before the `{argument}` "
                f"of {date_of(self.final).date()}.{only_others} False silence makes customers look as if they had "
                f"left. Pass {argument}='{last}' or, if nobody really bought in that time, trust='end'."
            )

    def _strays(self, log: DatedLog, days: Array) -> str:
        count = int(self.activity.orders[np.isin(self.activity.days, days)].sum())
        return (
            f"Column {log.columns.date!r} has {count:,} order{'s' * (count > 1)} "
            f"dated {listed(map(date_of, days), 3)}{log.where_dated(days)}"
        )

    def silence_notes(self) -> list[str]:
        """Point out an end date that comes after the last order by more than any recent gap in the log."""
        days = self.activity.days
        silence = self.final - days[-1]
        if silence <= np.diff(days[days > days[-1] - 180]).max(initial=1):
            return []
        return [
            f"The last order is on {date_of(days[-1]).date()}, and {silence} days of silence follow. If "
            "the log simply stops there, end on that day: false silence makes customers look as if they had left."
        ]
