"""Dates as people write them, read without guessing."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from marketbayes.errors import DataError
from marketbayes.tables import blank, refuse

DAYS = {"day": 1.0, "week": 7.0, "month": 365.25 / 12, "year": 365.25}
"""The length of each time unit, in days."""

DAY = pd.Timedelta(days=1)

_SECONDS, _ZONE = r":\d\d(?:\.\d+)?", r"\s*(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$"
OFFSET = _SECONDS + _ZONE
"""Matches a time that carries a zone."""

_SERIAL = r"[2-5]\d{4}(?:\.\d+)?"  # A spreadsheet's count of days, from 1954 to 2064.
_DAY_AND_MONTH = r"^(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}\b"
# dateutil fills in whatever is missing from today's date, so only whole dates may reach it.
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_WHOLE = rf"^\d{{8}}$|^\d{{4}}[./-]\d{{1,2}}\b|\b{_MONTH}[ ,/-].*\d{{4}}|^\d{{1,2}}[ /-]?{_MONTH}[ /-]?\d\d"
DATE = rf"{_WHOLE}|^\d{{1,2}}[./-]\d{{1,2}}[./-]\d\d"
"""Matches text that looks like a date."""


def dates(column: pd.Series, date_format: str | None = None, tz: str | None = None) -> pd.Series:
    """Return a column as times on the local clock.

    Parameters
    ----------
    column
        Dates, as text or as any date type.
    date_format
        A `strftime` pattern. Needed when the day and the month cannot be told apart.
    tz
        The zone to convert to. Without it, each time is read on the clock it was written in.
        Times that carry no zone are taken to be local already.
    """
    refuse(blank(column), column, "is blank", "Give every row a date, and delete any row of totals or notes.")
    if column.dtype.kind == "M":
        return _local(column if isinstance(column.dtype, np.dtype) else pd.to_datetime(column), tz)
    codes, found = pd.factorize(column)
    text = pd.Series(found.astype(str)).str.strip()
    if column.dtype.kind == "f":
        text = text.str.removesuffix(".0")
    if date_format and "%z" not in date_format.lower():
        read = pd.to_datetime(text, format=date_format, errors="coerce")
    else:
        zoned = text.str.contains(OFFSET)
        pattern = date_format and date_format.replace("%z", "").replace("%Z", "").strip()
        read = _parse(text.str.replace(f"({_SECONDS}){_ZONE}", r"\1", regex=True), pattern, column)
        if tz and zoned.any():
            read = read.mask(zoned, _local(_parse(text[zoned], date_format, column, utc=True), tz))
    remedy = "Correct it, delete it if it is a row of totals, or pass `date_format`, such as '%d/%m/%Y'."
    refuse(read.isna().to_numpy()[codes], column, "is not a date", remedy)
    return pd.Series(read.to_numpy()[codes], index=column.index, name=column.name)


def day(value: Any, name: str) -> pd.Timestamp:
    """Read an argument such as `end` as a calendar day."""
    try:
        return dates(pd.Series([value], name=name)).iloc[0].normalize()
    except DataError:
        raise DataError(f"`{name}` must be a date such as '2024-12-31', not {value!r}.") from None


def _local(times: pd.Series, tz: str | None) -> pd.Series:
    if times.dt.tz is None:
        return times
    try:
        return (times.dt.tz_convert(tz) if tz else times).dt.tz_localize(None)
    except (KeyError, ValueError):
        raise DataError(f"`tz` must be a time zone such as 'America/New_York', not {tz!r}.") from None


def _parse(text: pd.Series, pattern: str | None, column: pd.Series, utc: bool = False) -> pd.Series:
    def read(part: pd.Series, form: str, dayfirst: bool = False) -> pd.Series:
        return pd.to_datetime(part, format=form, dayfirst=dayfirst, errors="coerce", utc=utc).dt.as_unit("us")

    if pattern:
        return read(text, pattern)
    if text.str.fullmatch(_SERIAL).all():
        return pd.to_datetime(text.astype(float), unit="D", origin="1899-12-30", utc=utc).dt.round("s").dt.as_unit("us")
    result = read(text.where(text.str.len() > 5), "ISO8601")
    rest = text[result.isna()]
    pairs = rest.str.extract(_DAY_AND_MONTH).dropna().astype(int)
    numeric = rest.index.isin(pairs.index)
    spelled = rest[~numeric & rest.str.contains(_WHOLE)]
    for part, dayfirst in (rest[numeric], _day_first(pairs, text, column)), (spelled, False):
        if part.empty:
            continue
        with warnings.catch_warnings(action="ignore"):
            guess = guess_datetime_format(part.iloc[0], dayfirst=dayfirst)
            # One pattern for the whole column is a hundred times as fast as a guess for each value.
            quick = read(part, guess or "mixed", dayfirst)
            result = result.fillna(quick).fillna(read(part[quick.isna()], "mixed", dayfirst))
    return result


def _day_first(pairs: pd.DataFrame, text: pd.Series, column: pd.Series) -> bool:
    first, second = pairs[0], pairs[1]
    day_first, month_first = first.between(13, 31) & (second <= 12), second.between(13, 31) & (first <= 12)
    if day_first.any() and month_first.any():
        raise DataError(
            f"Column {column.name!r} has dates with the day first ({text[day_first.idxmax()]!r}) and with "
            f"the month first ({text[month_first.idxmax()]!r}). Write them all one way."
        )
    unclear = (first != second) & (np.maximum(first, second) <= 12)
    if unclear.any() and not (day_first.any() or month_first.any()):
        example = text[unclear.idxmax()]
        mark, year = re.findall(r"^\d+(.)\d+.(\d+)", example)[0]
        rest = (
            f"{mark}%{'Y' if len(year) == 4 else 'y'}" + " %H:%M" * (":" in example) + ":%S" * (example.count(":") > 1)
        )
        raise DataError(
            f"Column {column.name!r} is ambiguous: {example!r} could have the day or the month first. "
            f"Pass `date_format`: '%d{mark}%m{rest}' for day first, or '%m{mark}%d{rest}'. "
            "If this call has no such argument, read the column with `pd.to_datetime` first."
        )
    return bool(day_first.any())
