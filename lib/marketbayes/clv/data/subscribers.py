"""Cohorts of subscribers, counted at each renewal date."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.data.units import UNITS
from marketbayes.display.summaries import Shown
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, one_of, trusted
from marketbayes.io.reading.layout import TOTAL
from marketbayes.io.tables import numbers, reading_notes, refuse, require

_IMPLAUSIBLE = np.log(1e-4)
"""The log of a chance too small to believe in."""


@dataclass(frozen=True, repr=False, eq=False)
class Subscribers(Shown):
    """How many of each cohort are left after each renewal date.

    Parameters
    ----------
    table : pandas.DataFrame or list
        A row per cohort, and columns 0, 1, 2, ...: the starting size, then those left after each
        renewal date. Dates still to come are blank, or 0 in a triangle. A list is one cohort.
    unit : {"year", "month", "week", "day", "period"}
        The time between renewals.
    trust : {"counts"}, optional
        Take every count as it stands, even where it seems to fill in for a date still to come.
    """

    table: Any
    unit: str
    _: KW_ONLY
    trust: str | Sequence[str] = ()
    notes: tuple[str, ...] = field(init=False, default=())

    def __post_init__(self) -> None:
        one_of("unit", self.unit, UNITS)
        table = self.table if isinstance(self.table, pd.DataFrame) else pd.DataFrame([list(self.table)], ["cohort"])
        notes = reading_notes(table)
        table = _counts(require(table, [], "table of subscribers"))
        if not trusted(self.trust, ["counts"]):
            to_come = _zeros_to_come(table)
            table = table.mask(to_come)
            if to_come.any():
                notes += (f"Zeros for dates still to come, read as blanks: {to_come.sum():,}.",)
            _refuse_counts_carried_forward(table)
        self.__dict__.update(table=table, notes=notes)

    @property
    def active(self) -> pd.DataFrame:
        """Each cohort's count of `renewals` dates so far, and its subscribers still `active`."""
        return pd.DataFrame({"renewals": self.table.count(axis=1) - 1, "active": self.table.min(axis=1).astype(int)})

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        return [f"{self.table[0].sum():,.0f} subscribers, renewing each {self.unit}", *self.notes], self.table


def checked_subscribers(data: object) -> Subscribers:
    """Check that an argument is subscribers."""
    if not isinstance(data, Subscribers):
        raise DataError("sBG takes `clv.Subscribers(table, unit)`: each cohort's size after each renewal date.")
    return data


def renewal_rows(subscribers: Subscribers) -> Rows:
    """Count those who renewed on x of T dates. T is x + 1 for those who canceled, and x for those still active."""
    canceled = -subscribers.table.diff(axis=1).sum().to_numpy()[1:]
    renewals_before_canceling = np.arange(len(canceled))
    active = subscribers.active
    return Rows.of(
        np.append(renewals_before_canceling, active["renewals"]),
        age=np.append(renewals_before_canceling + 1, active["renewals"]),
        weight=np.append(canceled, active["active"]),
    )


def _counts(table: pd.DataFrame) -> pd.DataFrame:
    """Check that a table holds counts that never rise, and put it in order."""
    ages = pd.to_numeric(pd.Series(table.columns, dtype=object), errors="coerce")
    if sorted(ages) != list(range(len(ages))):
        raise DataError(
            f"The columns must be the renewals 0, 1, 2, ... in full, not {listed(table.columns)}. "
            "Put the cohorts' names in the index."
        )
    if table.index.has_duplicates:
        raise DataError(f"Cohort {listed(table.index[table.index.duplicated()])} has several rows. Add them up.")
    if len(table) > 1 and (totals := table.index.map(str).str.contains(rf"{TOTAL}\W*$")).any():
        raise DataError(f"Row {listed(table.index[totals])} adds up the cohorts. Leave it out.")
    table = table.set_axis(ages.astype(int), axis=1).sort_index(axis=1).sort_index()
    before = np.full(len(table), np.inf)
    for age, column in list(table.items()):
        table[age] = left = numbers(column, blanks=age > 0, row="cohort")
        refuse((left < 0) | (left % 1 > 0), column, "is not a count", "Give numbers of people.", "cohort")
        rises = (left > before) | (np.isnan(before) & ~np.isnan(left))
        refuse(rises, column, "follows a blank or a smaller count", "Count only those who never left.", "cohort")
        before = left
    return table


def _churn(counts: Array) -> tuple[float, Array]:
    """Return the share who cancel at a renewal date: over all dates, and at each. Blanks are ignored."""
    facing = np.where(np.isnan(counts[:, 1:]), 0, np.nan_to_num(counts[:, :-1])).sum(axis=0)
    lost = np.nansum(counts[:, :-1] - counts[:, 1:], axis=0)
    return (lost.sum() + 1) / (facing.sum() + 2), lost / np.maximum(facing, 1)


def _is_staircase(filler: Array) -> bool:
    """Say whether the marked cells are those that a triangle has not reached: one more in each later cohort."""
    steps = np.sort(filler.sum(axis=1)[filler.any(axis=1)])
    starts_right = len(steps) == len(filler) or 1 in steps
    return len(filler) > 1 and starts_right and bool(np.all(np.diff(steps) == 1))


def _zeros_to_come(table: pd.DataFrame) -> Array:
    """Mark zeros that plainly stand for dates still to come. Refuse any others that are too sudden to be real."""
    counts = table.to_numpy()
    zeros = (counts == 0) & (counts[:, :1] > 0)
    if not zeros.any():
        return zeros
    cohorts = np.flatnonzero(zeros.any(axis=1))
    last_age = zeros[cohorts].argmax(axis=1) - 1
    overall, by_age = _churn(np.where(zeros, np.nan, counts))
    log_chance_all_leave = counts[cohorts, last_age] * np.log(np.maximum(overall, by_age[last_age]))
    if _is_staircase(zeros) and log_chance_all_leave.sum() < _IMPLAUSIBLE:
        return zeros
    if (sudden := log_chance_all_leave < _IMPLAUSIBLE).any():
        first, age = cohorts[sudden][0], last_age[sudden][0]
        raise DataError(
            f"Cohort {listed(table.index[cohorts[sudden]])} drops to 0 all at once, as from {counts[first, age]:,.0f} "
            f"at renewal {age + 1}. Leave dates still to come blank. If everyone did cancel, pass trust='counts'."
        )
    return np.zeros_like(zeros)


def _refuse_counts_carried_forward(table: pd.DataFrame) -> None:
    """Refuse a triangle whose dates still to come repeat the last count, as when it is built from cancellations."""
    counts = table.to_numpy()
    repeated = np.zeros(counts.shape, dtype=bool)
    repeated[:, 1:] = (counts[:, :-1] == counts[:, -1:]) & (counts[:, -1:] > 0)
    # A cohort may have lost nobody at its last real date, so the steps need only be mostly different.
    steps = repeated.sum(axis=1)[repeated.any(axis=1)]
    if len(set(steps)) < max(2, 0.7 * len(steps)):
        return
    _, by_age = _churn(np.where(repeated, np.nan, counts))
    log_chance_none_leave = np.nansum(counts[:, 1:] * repeated[:, 1:] * np.log1p(-by_age.clip(max=0.99)), axis=1)
    if (log_chance_none_leave < 3 * _IMPLAUSIBLE).sum() >= max(2, len(steps) / 2):
        raise DataError(
            f"Cohort {listed(table.index[repeated.any(axis=1)])} repeats its last count to the end of the table. "
            "Leave dates still to come blank. If nobody did cancel, pass trust='counts'."
        )
