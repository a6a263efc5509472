"""Giving each column of a file its type. The file is read twice, a block at a time, so that it need not fit in memory.

The first reading gathers `Evidence` on each column, and the second converts the cells.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.dates import DATE, OFFSET, FieldOrder, dates, field_order, one_of_each_day
from marketbayes.io.reading.cells import CURRENCY, Cells, is_number, number_pattern

Blocks: TypeAlias = Callable[[], Iterable[list[Cells]]]
"""Starts a reading of the file: its blocks of rows, each as a list of columns."""

_Converter: TypeAlias = Callable[[Cells], Any]

_MOST_LEVELS = 50


@dataclass
class Evidence:
    """What the cells of a column have shown so far."""

    name: str
    rows: int = 0
    absent: int = 0
    is_empty: bool = True
    placeholders: Counter[str] = field(default_factory=Counter)
    """How often words such as "N/A" stand where a value might."""
    few_values: set[str] = field(default_factory=set)
    """The distinct values, until there are too many for them to be levels."""

    marks: set[str] = field(default_factory=lambda: {".", ","})
    """The decimal marks with which every cell is a number."""
    decisive: int = 0
    """Cells that are numbers with only one of the marks, such as 12.50."""
    doubtful: int = 0
    """Cells that are different numbers with the two marks, such as 1.250."""
    example: str = ""
    doubtful_commas: bool = False
    currencies: set[str] = field(default_factory=set)
    all_digits: bool = True
    longest: int = 0

    days: list[pd.Series] | None = field(default_factory=list)
    """A cell for each day, or None if the column is not dates."""

    def add(self, cells: Cells, date_format: str | None) -> None:
        """Take in another stretch of the column."""
        self.rows += len(cells.codes)
        self.absent += int(cells.counts[cells.absent].sum())
        self.is_empty &= bool((cells.text == "").all())
        stand_in = cells.absent & ~cells.missing
        for word, count in zip(cells.text[stand_in], cells.counts[stand_in], strict=True):
            self.placeholders[word] += int(count)
        present = cells.text[~cells.absent]
        if len(self.few_values) <= _MOST_LEVELS:
            self.few_values.update(present.head(_MOST_LEVELS + 1))
        self.all_digits = self.all_digits and bool(present.str.fullmatch("[0-9]+").all())
        if self.marks:
            self._add_numbers(cells)
        if self.days is not None:
            self._add_dates(present, date_format)

    def _add_numbers(self, cells: Cells) -> None:
        lengths = cells.written.str.len()
        maybe_codes = cells.written[(lengths > 18) | cells.written.str.startswith("0")]
        if maybe_codes.str.fullmatch(r"0\d+|\d{19,}").any():
            self.marks = set()
        elif self.all_digits:
            self.longest = max(self.longest, int(lengths.to_numpy().max(initial=0)))
        elif is_number(cells.written.head(50)).all():
            self._add_marks(cells)
        else:
            self.marks = set()

    def _add_marks(self, cells: Cells) -> None:
        bare = cells.bare
        fits = {mark: bare.str.fullmatch(number_pattern(mark)) for mark in ".,"}
        self.marks &= {mark for mark in fits if fits[mark].all()}
        doubtful = bare[fits["."] & fits[","] & ~bare.str.isdigit()]
        doubtful = doubtful[doubtful.str.contains("[.,]")]
        self.decisive += int(cells.counts[bare.index[fits["."] != fits[","]]].sum())
        self.doubtful += int(cells.counts[doubtful.index].sum())
        self.example = self.example or next(iter(doubtful), "")
        self.doubtful_commas |= bool(doubtful.str.contains(",").any())
        signs = cells.written[bare != cells.written].str.replace(r"\d+", "", regex=True).drop_duplicates()
        self.currencies.update(signs.str.findall(CURRENCY).explode().dropna())
        if len(self.currencies) > 1:
            self.marks = set()

    def _add_dates(self, present: pd.Series, date_format: str | None) -> None:
        # Times with a zone stay text, for `tz` to convert.
        if (
            not present.head(50).str.contains(r"\d" if date_format else DATE).all()
            or present.str.contains(OFFSET).any()
        ):
            self.days = None
        elif self.days is not None and not date_format:
            self.days.append(one_of_each_day(present))

    @property
    def sure_mark(self) -> str | None:
        """The decimal mark, if more than a stray cell or two show it."""
        shown = len(self.marks) == 1 and self.decisive >= max(2, self.doubtful / 10, (self.rows - self.absent) / 100)
        return next(iter(self.marks)) if shown else None


def typed(
    names: Sequence[str], blocks: Blocks, decimal: str | None, date_format: str | None, comma_separated: bool
) -> pd.DataFrame:
    """Return the table, with columns of numbers, dates or text. Nameless empty columns are dropped.

    `attrs["placeholders"]` remembers the word, such as "N/A", behind the blanks in a column of a few numbers.
    """
    columns = [Evidence(name or f"column {k + 1}") for k, name in enumerate(names)]
    for block in blocks():
        for column, cells in zip(columns, block, strict=True):
            column.add(cells, date_format)
    kept = {k: column for k, column in enumerate(columns) if names[k] or not column.is_empty}
    if not kept or not columns[0].rows:
        return pd.DataFrame()

    converters = {k: _converter(column, columns, decimal, date_format, comma_separated) for k, column in kept.items()}
    values, not_dates = _converted(blocks, converters, columns[0].rows)
    if not_dates:
        values |= _converted(blocks, {k: partial(_words, columns[k]) for k in not_dates}, columns[0].rows)[0]
    table = pd.DataFrame({column.name: whole_if_possible(values.pop(k)) for k, column in kept.items()}, copy=False)
    placeholders = {
        column.name: column.placeholders.most_common(1)[0]
        for column in kept.values()
        if len(column.placeholders) == 1 and len(column.few_values) <= _MOST_LEVELS and table[column.name].hasnans
    }
    table.attrs = {"placeholders": placeholders} if placeholders else {}
    return table


def whole_if_possible(values: Any) -> Any:
    """Turn floats that are all whole numbers into integers."""
    # The first rows rule out most columns, with no copy of the rest.
    if values.dtype.kind != "f" or not all(np.all(np.floor(part) == part) for part in (values[:1000], values)):
        return values
    return values.astype("int64") if max(values.max(), -values.min()) < 2**53 else values


def _converted(blocks: Blocks, converters: dict[int, _Converter], rows: int) -> tuple[dict[int, Any], set[int]]:
    """Convert some columns. Also return those that turned out not to be all dates."""
    arrays: dict[int, Array] = {}
    texts: dict[int, list[pd.Series]] = {}
    not_dates: set[int] = set()
    start = 0
    for block in blocks():
        stop = start + len(block[0].codes)
        for k in converters.keys() - not_dates:
            try:
                part = converters[k](block[k])
            except DataError:
                not_dates.add(k)
                continue
            if isinstance(part, pd.Series):
                texts.setdefault(k, []).append(part)
            else:
                if k not in arrays:
                    arrays[k] = np.empty(rows, part.dtype)
                arrays[k][start:stop] = part
        start = stop
    return arrays | {k: pd.concat(parts, ignore_index=True) for k, parts in texts.items()}, not_dates


def _converter(
    column: Evidence, columns: list[Evidence], decimal: str | None, date_format: str | None, comma_separated: bool
) -> _Converter:
    if column.marks and column.all_digits and not column.absent:
        return _integers
    if column.marks and column.all_digits and column.longest > 15:  # Long ids would not survive as floats.
        return partial(_words, column)
    lone_comma = comma_separated and not decimal and column.marks == {","} and not column.sure_mark
    if lone_comma and not column.doubtful and any(other.doubtful or other.marks == {"."} for other in columns):
        return partial(_words, column)  # Beside decimal points, "1,2" is a list.
    if column.marks:
        others = {other.sure_mark for other in columns if other is not column} - {None}
        return partial(_numbers, _decimal_mark(column, decimal, others, comma_separated))
    if column.days is None:
        return partial(_words, column)
    try:
        order = field_order(pd.concat(column.days)) if column.days else None
    except DataError:  # Ambiguous dates stay text, until they are used.
        return partial(_words, column)
    return partial(_dates, date_format, order)


def _decimal_mark(column: Evidence, decimal: str | None, others: set[str | None], comma_separated: bool) -> str:
    """Settle a column's decimal mark from its own cells, or else from the marks that `others` are sure of."""
    if not column.decisive and not column.doubtful:
        return "."
    if decimal and decimal not in column.marks:
        raise DataError(f"Column {column.name!r} does not have {decimal!r} as its decimal mark. Check `decimal`.")
    if decimal:
        return decimal
    # Between commas, a lone point is a decimal point unless something says otherwise.
    usual = comma_separated and not column.doubtful_commas
    if len(column.marks) == 1:
        (own,) = column.marks
        outnumbered = column.doubtful > (1 if usual else 10) * column.decisive and not column.sure_mark
        if not outnumbered or (own == "." and comma_separated) or others == {own}:
            return own
    elif usual and "," not in others:
        return "."
    elif len(others) == 1 and not (comma_separated and others == {","}):
        return str(next(iter(others)))
    raise DataError(
        f"Column {column.name!r} is ambiguous: in {column.example!r} the mark could set off decimals or thousands. "
        "Pass `decimal='.'` or `decimal=','` to say which is the decimal mark."
    )


def _numbers(decimal: str, cells: Cells) -> Array:
    plain = cells.bare
    for needless in "_%+" + ("," if decimal == "." else "."):
        plain = plain.str.replace(needless, "")
    values = plain.str.replace(",", ".").astype("float64[pyarrow]").astype(float)
    values /= np.where(cells.bare.str.endswith("%"), 100, 1)
    return cells.stored.fillna(values).to_numpy(dtype=float)[cells.codes]


def _integers(cells: Cells) -> Array:
    return cells.text.astype("int64[pyarrow]").to_numpy("int64")[cells.codes]


def _dates(date_format: str | None, order: FieldOrder | None, cells: Cells) -> Array:
    times = dates(cells.text[~cells.absent], date_format, order=order)
    return times.reindex(cells.text.index).to_numpy(dtype="datetime64[us]")[cells.codes]


def _words(column: Evidence, cells: Cells) -> pd.Series:
    return pd.Series(cells.text.mask(cells.absent if column.all_digits else cells.missing).array.take(cells.codes))
