"""Telling a file's data from what people put around it: titles, the header, units, totals and footnotes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.reading.cells import CURRENCY, PADDING, as_text, kinds, tidied, usual_kinds
from marketbayes.io.reading.column_types import whole_if_possible

PREVIEW = 200
"""The rows that the layout is judged by."""

_MARGIN = 10
"""The most rows of units, totals or notes that are looked for at each end."""

_TOTAL_WORDS = r"totals?|totale|totaal|totalt|sum|summe|summa|somme|gesamt\w*|overall|all$"
TOTAL = rf"(?i)^(?:\W*(?:grand |sub-? ?)?(?:{_TOTAL_WORDS})\b|合計|合计|总计|итого)"
_UNIT = rf"^(?:(?:{CURRENCY}) ?(?:'?000s?|[kKmM])?|'?000s|%|[(\[]\D+[)\]]|in \w+)$"
_UNITS = "Rows of units or labels under the header"
_VALUES = ["number", "date"]


class Header(NamedTuple):
    """Which row of a file holds the names, or None if none does, and where the data start."""

    row: int | None
    data_start: int


def find_header(rows: pd.DataFrame, widths: Sequence[int], header_row: int | None, file_name: str) -> Header:
    """Find the header among a file's first rows, unless `header_row` gives it.

    `widths` counts each row's cells, blank ones included.
    """
    filled = rows.apply(lambda column: tidied(column) != "").to_numpy(dtype=bool)
    if not filled.any():
        raise DataError(f"{file_name} is empty.")
    if header_row is None:
        return _FirstRows(rows, filled, widths).header()
    if header_row > len(rows):
        raise DataError(f"{file_name} is empty from `header_row` on.")
    return Header(header_row - 1 if header_row else None, header_row)


class _FirstRows:
    """The top of a file, where titles, names and data have to be told apart."""

    def __init__(self, rows: pd.DataFrame, filled: Array, widths: Sequence[int]) -> None:
        self.rows, self.filled, self.widths = rows, filled, widths
        self.counts = filled.sum(axis=1)
        self.usual_count = Counter(self.counts[self.counts > 0].tolist()).most_common(1)[0][0]
        # A title is shorter than the usual row. A header is not, though it may lack its first name.
        lacks_first = (self.counts > 1) & ~filled[:, 0]
        self.first_full = int(np.argmax(self.counts + lacks_first >= self.usual_count))
        self.kinds = kinds(rows).to_numpy()
        self.column_kinds = usual_kinds(pd.DataFrame(self.kinds[self.first_full + 1 :])).to_numpy()
        self.has_values = np.isin(self.column_kinds, _VALUES)

    def header(self) -> Header:
        """Take the first full row for the names, unless it is data. Then they stand above it, or nowhere."""
        first = self.first_full
        if self.has_values.any() and not self._is_data(first):
            return Header(first, first + 1)
        data_start, candidates = self._look_above()
        if candidates:
            fullest = max(candidates, key=lambda row: self.counts[row])
            return Header(fullest, fullest + 1)
        only_numbers = "word" not in self.kinds[first] and self.filled[first, 0]
        if self._is_data(first) and ("date" in self.kinds[first] or only_numbers):
            return Header(None, data_start)
        return Header(first, first + 1)

    def _look_above(self) -> tuple[int, list[int]]:
        """Climb from the first full row, past sparse data and then past rows that could be names."""
        data_start = self.first_full
        candidates: list[int] = []
        for row in np.flatnonzero(self.counts[: self.first_full])[::-1].tolist():
            if not candidates and self._is_data(row):
                data_start = row
            elif self._could_be_names(row, data_start):
                candidates.append(row)
            else:
                break
        return data_start, candidates

    def _is_data(self, row: int) -> bool:
        own = self.kinds[row, self.has_values]
        alike = own == self.column_kinds[self.has_values]
        return bool(alike.any() and (alike | (own == "blank")).all()) and not _counts_up(self.rows.iloc[row])

    def _could_be_names(self, row: int, data_start: int) -> bool:
        if np.isin(self.kinds[row], _VALUES).any():
            return False
        if not self.has_values.any():  # Over nothing but words, only naming the last column tells it from a title.
            return bool(self.counts[row] > 1 and self.filled[row, self.usual_count - 1])
        spans_the_data = row == data_start - 1 and self.widths[row] >= self.widths[self.first_full]
        return bool(self.counts[row] > 1 or spans_the_data)


def _counts_up(row: pd.Series) -> bool:
    """Say whether a row's numbers are names, such as the years 2021, 2022, 2023 or the renewals 0, 1, 2."""
    numbers = pd.to_numeric(row.iloc[1:], errors="coerce").dropna()
    if len(numbers) < 2 or not (np.diff(numbers) == 1).all():
        return False
    return bool(numbers.iloc[0] <= 1 or numbers.iloc[0] >= 1900)


class Trimmer:
    """Takes the rows that are not data out of a file's blocks of cells.

    Attributes
    ----------
    left_out : Counter
        The rows of each kind that the last reading left out. Empty rows are not counted.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.left_out: Counter[str] = Counter()

    def __call__(self, blocks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Yield the data. A block is held back until the next shows that it is not the last."""
        self.left_out.clear()
        held, at_top = None, True
        for block in blocks:
            headers = _rows_equal_to(block, self.names) if any(self.names) else block.index[:0]
            self.left_out["Repeats of the header"] += len(headers)
            if len(not_data := headers.union(_rows_equal_to(block, [""] * len(self.names)))):
                block = block.drop(not_data)
            if held is not None and min(len(held), len(block)) > PREVIEW:
                yield self._without_margins(held, top=at_top, bottom=False)
                held, at_top = None, False
            held = block if held is None else pd.concat([held, block])
        if held is not None and len(held):
            yield self._without_margins(held, top=at_top, bottom=True)

    def _without_margins(self, block: pd.DataFrame, top: bool, bottom: bool) -> pd.DataFrame:
        if top:
            block = block.iloc[self._margin(block.iloc[:PREVIEW], at_top=True) :]
        if bottom:
            block = block.iloc[: len(block) - self._margin(block.iloc[: -PREVIEW - 1 : -1], at_top=False)]
        return block

    def _margin(self, rows: pd.DataFrame, at_top: bool) -> int:
        """Count the rows that are plainly not data, among some that run inward from one end."""
        cell_kinds = kinds(rows)
        for k in range(min(_MARGIN, len(rows) - 1)):
            what = _what_else(tidied(rows.iloc[k]), cell_kinds.iloc[k], cell_kinds.iloc[k + 1 :], at_top)
            if what is None:
                return k
            self.left_out[what] += 1
        return min(_MARGIN, len(rows) - 1)


def _rows_equal_to(block: pd.DataFrame, cells: Sequence[str]) -> pd.Index:
    for k, wanted in enumerate(cells):
        if not block.empty:
            block = block[as_text(block.iloc[:, k]).str.strip(PADDING) == wanted]
    return block.index


def _what_else(row: pd.Series, row_kinds: pd.Series, inner_kinds: pd.DataFrame, at_top: bool) -> str | None:
    """Say what a row at one end of the table is, if it is plainly not data like the rows further in."""
    column_kinds = usual_kinds(inner_kinds)
    valued, words = column_kinds.isin(_VALUES), row_kinds == "word"
    misplaced = words & valued
    dated = (row_kinds == "date").any()
    lacks_date = (column_kinds == "date").any() and not dated
    first = row[row != ""].head(1)
    if first.str.contains(TOTAL).any() and not dated and (lacks_date or misplaced[first.index].any()):
        return "Rows of totals"
    is_units = row[valued & (row != "")].str.match(_UNIT)
    if at_top and len(is_units) and is_units.all():
        return _UNITS
    if row_kinds.isin(_VALUES).any() and (row != "").sum() > 1:
        return None
    if at_top and not row_kinds.isin(_VALUES).any() and (misplaced.sum() > 1 or lacks_date):
        return _UNITS
    is_sentence = (row != "").sum() == 1 and len(row) > 1 and first.str.contains(" ").all()
    if not at_top and is_sentence and valued.any():
        return "Notes under the table"
    return None


def without_sums(table: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Drop a first or last row that only adds up the others, and say how many went."""
    if len(table) < 3:
        return table, 0
    numeric = [name for name, kind in table.dtypes.items() if kind.kind in "if"]
    for end, others in (-1, table.iloc[:-1]), (0, table.iloc[1:]):
        row = table.iloc[end]
        words = row.drop(numeric).dropna().astype(str)
        if not words.str.contains(TOTAL).all():
            continue
        sums = sum(_is_sum(row[name], others[name]) for name in numeric)
        lacks_a_key = any(pd.isna(row[name]) and not others[name].hasnans for name in table)
        if (sums and lacks_a_key) or (len(words) and sums > row[numeric].count() / 2):
            rest = others.reset_index(drop=True)
            return rest.assign(**{name: whole_if_possible(rest[name]) for name in numeric}), 1
    return table, 0


def _is_sum(value: float, parts: pd.Series) -> bool:
    # The parts may have been rounded after they were added up.
    return (parts.fillna(0) != 0).sum() > 1 and value != 0 and bool(np.isclose(value, parts.sum(), rtol=1e-3, atol=0))
