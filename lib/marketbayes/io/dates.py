"""Dates as people write them, read without guessing."""

import re
import warnings
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from marketbayes.errors import DataError
from marketbayes.io.tables import blank, refuse

DAYS = {"day": 1.0, "week": 7.0, "month": 365.25 / 12, "year": 365.25}
"""The length of each time unit, in days."""

DAY = pd.Timedelta(days=1)

FieldOrder: TypeAlias = Literal["DMY", "MDY", "YMD"]
"""Which of the three numbers in a date such as 03/04/24 are the day, the month and the year."""

_SECONDS = r":\d\d(?:\.\d+)?(?:\s*[AaPp][Mm])?"
_ZONE = r"\s*(?:Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?)$"
OFFSET = _SECONDS + _ZONE
"""Matches a time that carries a zone."""

_SERIAL_DAYS = (20_000, 60_000)
"""A spreadsheet's count of days, from 1954 to 2064."""
_UNIX_SECONDS = (6e8, 2e9)
"""From 1989 to 2033. The top keeps out digits such as 2024010512, a date and an hour."""

_THREE_NUMBERS = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d\d)\b"
# dateutil fills in whatever is missing from today's date, so only whole dates may reach it.
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_WHOLE = rf"^\d{{8}}$|^\d{{4}}[./-]\d{{1,2}}\b|\b{_MONTH}[ ,/-].*\d{{4}}|^\d{{1,2}}[ /-]?{_MONTH}[ /-]?\d\d"
DATE = rf"{_WHOLE}|^\d{{1,2}}[./-]\d{{1,2}}[./-]\d\d"
"""Matches text that looks like a date."""

_REMEDY = "Correct it, delete it if it is a row of totals, or pass `date_format`, such as '%d/%m/%Y'."


def dates(
    column: pd.Series, date_format: str | None = None, tz: str | None = None, order: FieldOrder | None = None
) -> pd.Series:
    """Return a column as times on the local clock.

    Parameters
    ----------
    column
        Dates, as text, as any date type, as a spreadsheet's serial numbers or as Unix times.
    date_format
        A `strftime` pattern. Needed when the day, the month and the year cannot be told apart.
    tz
        The zone to convert to. Without it, each time is read on the clock it was written in, and a Unix
        time in UTC. Times that carry no zone are taken to be local already.
    order
        The `field_order` of a longer column that this one is part of.
    """
    refuse(blank(column), column, "is blank", "Give every row a date, and delete any row of totals or notes.")
    if column.dtype.kind == "M":
        return _local(column if isinstance(column.dtype, np.dtype) else pd.to_datetime(column), tz)
    codes, distinct = pd.factorize(column)
    values = pd.Series(distinct, name=column.name)
    times = None if date_format else _counted(values, tz)
    if times is None:
        text = values.astype(str).str.strip()
        if column.dtype.kind == "f":
            text = text.str.removesuffix(".0")
        times = _written(text, date_format, tz, order)
    refuse(times.isna().to_numpy()[codes], column, "is not a date", _REMEDY)
    return pd.Series(times.to_numpy()[codes], index=column.index, name=column.name)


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


def _counted(values: pd.Series, tz: str | None) -> pd.Series | None:
    """Read values that are mostly counts of days, of seconds or of their thousandths, and so on. Others give None."""
    if pd.to_numeric(values.head(20), errors="coerce").isna().all():
        return None
    counts = pd.to_numeric(values, errors="coerce").astype(float)
    serial = counts.between(*_SERIAL_DAYS)
    if serial.mean() >= 0.5:
        times = pd.to_datetime(counts.where(serial), unit="D", origin="1899-12-30")
        return times.dt.round("s").dt.as_unit("us")
    seconds = pd.Series(np.nan, counts.index)
    for per_second in 1, 1e3, 1e6, 1e9:
        seconds = seconds.mask((counts / per_second).between(*_UNIX_SECONDS), counts / per_second)
    if seconds.notna().mean() >= 0.5:
        return _local(pd.to_datetime((seconds * 1e3).round(), unit="ms", utc=True), tz).dt.as_unit("us")
    return None


def _written(text: pd.Series, date_format: str | None, tz: str | None, order: FieldOrder | None) -> pd.Series:
    if date_format and "%z" not in date_format.lower():
        return _in_format(text, date_format)
    on_own_clock = text.str.replace(f"({_SECONDS}){_ZONE}", r"\1", regex=True)
    zoned = text.str.contains(OFFSET)
    if date_format:
        times = _in_format(on_own_clock, date_format.replace("%z", "").replace("%Z", "").strip())
    else:
        order = order or field_order(text)
        times = _in_any_format(on_own_clock, order)
    if not (tz and zoned.any()):
        return times
    # dateutil would take "GMT+2" in the POSIX sense, as two hours west.
    with_zone = text[zoned].str.replace(r"(?:UTC|GMT)([+-])", r"\1", regex=True)
    instants = _in_format(with_zone, date_format, utc=True) if date_format else _in_any_format(with_zone, order, True)
    return times.mask(zoned, _local(instants, tz))


def _in_format(text: pd.Series, pattern: str, utc: bool = False) -> pd.Series:
    try:
        return pd.to_datetime(text, format=pattern, errors="coerce", utc=utc).dt.as_unit("us")
    except (ValueError, re.error) as error:
        raise DataError(f"Column {text.name!r} cannot be read with the date format {pattern!r}: {error}") from None


def _in_any_format(text: pd.Series, order: FieldOrder | None, utc: bool = False) -> pd.Series:
    text = _year_first(text, order) if order else text
    times = _in_format(text.where(text.str.len() > 5), "ISO8601", utc)
    rest = text[times.isna()]
    # dateutil would also swap an impossible month with the day.
    rest = rest[rest.str.contains(_WHOLE) & ~rest.str.contains(r"^\d{4}[./-](?:1[3-9]|[2-9]\d)\b")]
    if rest.empty:
        return times
    with warnings.catch_warnings(action="ignore"):
        # One pattern for the whole column is a hundred times as fast as a guess for each value.
        quick = _in_format(rest, guess_datetime_format(rest.iloc[0]) or "mixed", utc)
        return times.fillna(quick).fillna(_in_format(rest[quick.isna()], "mixed", utc))


def _year_first(text: pd.Series, order: FieldOrder) -> pd.Series:
    """Respell dates of three numbers as year, month and day, with the century as `strptime` takes it."""
    fields = {"DMY": r"\3-\2-\1", "MDY": r"\3-\1-\2", "YMD": r"\1-\2-\3"}[order]
    text = text.str.replace(_THREE_NUMBERS, fields, regex=True)
    text = text.str.replace(r"^([0-5]\d|6[0-8])(-\d\d?-)", r"20\1\2", regex=True)
    return text.str.replace(r"^(\d\d-\d\d?-)", r"19\1", regex=True)


def one_of_each_day(text: pd.Series) -> pd.Series:
    """Keep enough of a column for `field_order` to give the same answer."""
    return text[~text.str.replace(r"[ T]\d\d?[:.].*", "", regex=True).duplicated()]


def field_order(text: pd.Series) -> FieldOrder | None:
    """Tell the day, the month and the year apart in a column's dates of three numbers, if it has any."""
    text = one_of_each_day(text).reset_index(drop=True)
    numeric = text[text.str.match(_THREE_NUMBERS)]
    if numeric.empty:
        return None
    fields = numeric.str.extract(_THREE_NUMBERS)
    bare = fields[0] + "-" + fields[1] + "-" + fields[2]
    orders: list[FieldOrder] = ["DMY", "MDY"]
    if (fields[0].str.len() == 2).all() and (fields[2].str.len() == 2).all():
        orders.append("YMD")
    readings = pd.DataFrame({order: _in_format(_year_first(bare, order), "%Y-%m-%d") for order in orders})
    readings = readings.dropna(how="all")  # What is no date in any order is refused later, by its row.
    if readings.empty:
        return "DMY"
    possible = _without_far_fetched_years(readings)
    complete = possible.dropna(axis=1)
    nearly_complete = possible.loc[:, possible.isna().mean() <= 0.03]
    if len(complete.columns) and len(nearly_complete.columns) > 1:  # One stray cell does not settle a column.
        complete = nearly_complete.dropna()
    if complete.columns.empty:
        return _best_partial_order(possible, text)
    differ = complete.nunique(axis=1) > 1
    if differ.any():
        raise _ambiguity(text, differ.idxmax(), list(complete.columns))
    _refuse_swapped_days(text, readings)
    return complete.columns[0]


def _without_far_fetched_years(readings: pd.DataFrame) -> pd.DataFrame:
    """Drop an order that takes days for years, and so scatters the dates far more widely than another does."""
    usable = readings.loc[:, readings.notna().mean() >= 0.9]
    spans = (usable.quantile(0.95, interpolation="nearest") - usable.quantile(0.05, interpolation="nearest")) / DAY
    far_fetched = []
    for order, span in spans.items():
        rival = spans[(spans.index == "YMD") != (order == "YMD")].min()
        scattered = span > 20 * rival or (span > 3650 and span > 3 * rival)
        if scattered and not (usable[order].dt.day == 1).all():  # Months and years are honestly far apart.
            far_fetched.append(order)
    return readings.drop(columns=far_fetched)


def _best_partial_order(readings: pd.DataFrame, text: pd.Series) -> FieldOrder:
    """With no order that fits every date, refuse a mix of day first and month first, or return the nearest."""
    best = readings.count().idxmax()
    if best != "YMD" and {"DMY", "MDY"} <= set(readings):
        day_first = readings["DMY"].notna() & readings["MDY"].isna()
        month_first = readings["MDY"].notna() & readings["DMY"].isna()
        if day_first.any() and month_first.any():
            raise DataError(
                f"Column {text.name!r} has dates with the day first ({text[day_first.idxmax()]!r}) and with "
                f"the month first ({text[month_first.idxmax()]!r}). Write them all one way."
            )
    return best


def _ambiguity(text: pd.Series, row: int, orders: list[FieldOrder]) -> DataError:
    example = text[row]
    mark, last = re.findall(r"^\d+(.)\d+.(\d+)", example)[0]
    codes = {"D": "%d", "M": "%m", "Y": "%Y" if len(last) == 4 else "%y"}
    clock = _clock_format(example)
    firsts = [{"D": "day", "M": "month", "Y": "year"}[order[0]] for order in orders]
    patterns = [mark.join(codes[field] for field in order) + clock for order in orders]
    choices = ", or ".join(f"{pattern!r} for {first} first" for pattern, first in zip(patterns, firsts, strict=True))
    return DataError(
        f"Column {text.name!r} is ambiguous: {example!r} could have the {' or the '.join(firsts)} first. "
        f"Pass `date_format`: {choices}. "
        "If this call has no such argument, read the column with `pd.to_datetime` first."
    )


def _clock_format(example: str) -> str:
    if ":" not in example:
        return ""
    seconds = ":%S" if example.count(":") > 1 else ""
    half_day = re.search(r"(\s*)[AaPp][Mm]$", example)
    return f" %I:%M{seconds}{half_day[1]}%p" if half_day else f" %H:%M{seconds}"


def _refuse_swapped_days(text: pd.Series, readings: pd.DataFrame) -> None:
    """Catch a spreadsheet from another country, which swaps the dates that it can and leaves the rest as text."""
    converted = _in_format(text[text.str.match(r"\d{4}-\d\d-\d\d")].str[:10], "%Y-%m-%d").dropna()
    left_as_text = readings["DMY"].isna() | readings["MDY"].isna()
    if min(len(converted), len(readings)) >= 5 and (converted.dt.day <= 12).all() and left_as_text.all():
        raise DataError(
            f"Column {text.name!r} has dates such as {text[converted.index[0]]!r} up to the 12th of each month, and "
            f"text such as {text[readings.index[0]]!r} after it. A spreadsheet has probably swapped the day and the "
            "month of the first kind. Read the file as it was exported, or write all the dates one way."
        )
