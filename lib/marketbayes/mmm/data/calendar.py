"""Regular dates: days, weeks or months with none missing."""

import datetime
import re
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.dates import DAY, dates
from marketbayes.io.tables import among, require

DateLike: TypeAlias = str | datetime.date | np.datetime64


def is_dated(table: pd.DataFrame, date: str) -> bool:
    """Say whether a table has dates, in a column or as its index."""
    return among([*table.columns, *table.index.names], date) or table.index.dtype.kind == "M"


def by_date(table: pd.DataFrame, date: str, date_format: str | None = None) -> pd.DataFrame:
    """Index a table by its date column, or by its dates if that is its index already, in order."""
    if isinstance(table, pd.DataFrame) and table.index.dtype.kind == "M" and not among(table.columns, date):
        table = table.rename_axis(date)
    table = require(table, [date])
    # The index is about to be replaced, and may hold other columns.
    others = [name for name in table.index.names if name is not None and not among([date], name)]
    table = require(table, others)
    index = pd.DatetimeIndex(dates(table[date], date_format).to_numpy()).normalize().as_unit("us").rename(date)
    if index.has_duplicates:
        twice = listed(index[index.duplicated()].unique())
        raise DataError(f"Column {date!r} has several rows for {twice}. Give one row a period, for one market.")
    return table.drop(columns=date).set_axis(index).sort_index()


def unit_of(index: pd.DatetimeIndex) -> str:
    """Tell days, weeks and months apart by the usual step between dates."""
    if len(index) < 2:
        raise DataError(f"Column {index.name!r} needs at least two dates.")
    step = np.quantile(np.diff(index) / DAY, 0.5, method="lower")
    for unit, low, high in ("day", 1, 1), ("week", 7, 7), ("month", 28, 31):
        if low <= step <= high:
            return unit
    raise DataError(f"The dates in column {index.name!r} are {step:.0f} days apart. Give days, weeks or months.")


def span(index: pd.DatetimeIndex, unit: str, start: int, stop: int) -> pd.DatetimeIndex:
    """Return the dates of periods `start` to `stop - 1`, counted from the first of `index`."""
    first, steps = index[0], range(start, stop)
    if unit != "month":
        days = np.arange(start, stop) * (7 if unit == "week" else 1)
        return (first + pd.to_timedelta(days, "D")).rename(index.name)
    if index.is_month_end.all():
        return pd.DatetimeIndex([first + pd.offsets.MonthEnd(k) for k in steps], name=index.name)
    return pd.DatetimeIndex([first + pd.DateOffset(months=k) for k in steps], name=index.name)


def check_regular(index: pd.DatetimeIndex, unit: str) -> None:
    """Refuse dates that skip a period or fall between two."""
    regular = span(index, unit, 0, int(period_of(index, unit, index[-1:])[0]) + 1)
    if len(odd := index.difference(regular)):
        raise DataError(
            f"Column {index.name!r} has {listed(odd)}, out of step with the {unit}s from {index[0].date()}."
        )
    if len(missing := regular.difference(index)):
        raise DataError(
            f"Column {index.name!r} has no row for the {unit} of {listed(missing)}. "
            "Add it with its spend; its sales may be blank."
        )


def period_of(index: pd.DatetimeIndex, unit: str, when: pd.DatetimeIndex, week_dates: str | None = None) -> Array:
    """Return the number of the period that holds each date. A week starts on its date, unless that is its "end"."""
    if unit == "month":
        return np.asarray(12 * (when.year - index[0].year) + when.month - index[0].month)
    days = np.asarray((when - index[0]).days)
    if unit == "day":
        return days
    days_before_date = 6 if week_dates == "end" else 0
    return (days + days_before_date) // 7


def week_dates_of(index: pd.DatetimeIndex) -> str | None:
    """Say whether weeks are dated by their "start" or "end", if the column's name or a Monday makes that plain."""
    words = re.findall(r"[a-z/]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(index.name)).lower())
    if {"end", "ending", "ended", "ends", "weekend", "weekending", "we", "w/e"}.intersection(words):
        return "end"
    starts = {"start", "starting", "strt", "weekstart", "begin", "beginning", "commencing", "wc", "w/c"}
    return "start" if starts.intersection(words) or index[0].day_name() == "Monday" else None


def settle_week_dates(index: pd.DatetimeIndex, holidays: Mapping[str, pd.DatetimeIndex]) -> str:
    """Return "start" or "end". If the dates leave that open, refuse holidays whose week depends on it."""
    found, weekday = week_dates_of(index), index[0].day_name()
    between_dates = [name for name, when in holidays.items() if (when.day_name() != weekday).any()]
    if found is None and between_dates:
        raise DataError(
            f"The weeks in column {index.name!r} are dated on {weekday}s, which could be their first "
            f"days or their last, and that decides which week holds {listed(between_dates)}. "
            "Pass week_dates='start' or week_dates='end'."
        )
    return found or "start"


def holiday_dates(name: str, when: DateLike | Iterable[DateLike]) -> pd.DatetimeIndex:
    """Read a holiday's one date, or several."""
    return pd.DatetimeIndex(dates(pd.Series(np.atleast_1d(np.asarray(when)), name=name)))
