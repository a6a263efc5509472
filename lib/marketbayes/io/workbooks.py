"""Result tables to a workbook, with users' labels kept as text."""

import io
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from marketbayes.errors import DataError
from marketbayes.io.arguments import kind_of
from marketbayes.io.writing import replacing

_SHEET_ROWS, _SHEET_COLUMNS = 1_048_000, 16_384
_TITLE_LENGTH = 31
_CELL_LENGTH = 32_767
_DIGITS = 15
"""A spreadsheet rounds a number to this many."""


def write_tables(tables: Mapping[str, pd.DataFrame | pd.Series], path: str | Path) -> Path:
    """Write named tables as the sheets of an Excel workbook, and return its path.

    A label such as "=SUM(A1)" stays text, and never becomes a formula or a link. What a spreadsheet cannot hold
    becomes text: ids of over 15 digits, and times with a zone. A long name is shortened so that it still differs
    from the others. A table too long for one sheet continues on the next. An existing file is replaced only
    once the new one is whole.
    """
    if Path(path).suffix.lower() != ".xlsx" or not isinstance(tables, Mapping) or not tables:
        raise DataError(f"Give a dict of tables by name, and a file name that ends in .xlsx, not {Path(path).name!r}.")
    sheets: list[tuple[str, pd.DataFrame]] = []
    for name, table in tables.items():
        table = _for_spreadsheet(name, table)
        sheets += [(str(name), table.iloc[at : at + _SHEET_ROWS]) for at in range(0, len(table) or 1, _SHEET_ROWS)]
    with replacing(path) as scratch:
        content = io.BytesIO()
        # In memory, no copy of the tables is left among the temporary files if the disk fills.
        with pd.ExcelWriter(content, engine="xlsxwriter", engine_kwargs={"options": {"in_memory": True}}) as writer:
            for title, (_, table) in zip(_titles([name for name, _ in sheets]), sheets, strict=True):
                sheet = writer.book.add_worksheet(title)
                sheet.add_write_handler(str, _write_text)
                sheet.set_column(0, 30, 18)
                table.to_excel(writer, sheet_name=title, merge_cells=False)
        scratch.write_bytes(content.getbuffer())
    return Path(path)


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
    if len(text) > _CELL_LENGTH:
        raise DataError(f"Row {row + 1} of sheet {sheet.name!r} has text of over {_CELL_LENGTH:,} characters. Cut it.")
    return sheet.write_string(row, column, text, *style) if text else None


def _for_spreadsheet(name: str, table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame | pd.Series):
        raise DataError(f"Table {name!r} must be a pandas DataFrame or Series, not {kind_of(table)}.")
    table = pd.DataFrame(table).copy(deep=False)
    if table.shape[1] + table.index.nlevels > _SHEET_COLUMNS:
        raise DataError(f"Table {name!r} has more than a sheet's {_SHEET_COLUMNS:,} columns. Transpose it.")
    for k in range(table.shape[1]):
        if _needs_text(column := table.iloc[:, k]):
            table.isetitem(k, _as_text(column))
    return table.set_axis(_safe_labels(table.index), axis=0).set_axis(_safe_labels(table.columns), axis=1)


def _safe_labels(labels: pd.Index) -> pd.Index:
    levels = [labels.get_level_values(k) for k in range(labels.nlevels)]
    levels = [_as_text(level) if _needs_text(level) else level for level in levels]
    return pd.MultiIndex.from_arrays(levels) if labels.nlevels > 1 else levels[0]


def _as_text(values: Any) -> Any:
    return values.astype(object).map(str, na_action="ignore")


def _needs_text(values: pd.Series | pd.Index) -> bool:
    if values.dtype.kind in "iu":
        return bool(((values >= 10**_DIGITS) | (values <= -(10**_DIGITS))).any())
    if values.dtype.kind in "bf" or isinstance(values.dtype, pd.StringDtype):
        return False
    return any(
        getattr(value, "tzinfo", None) is not None
        or (isinstance(value, int | Decimal) and value == value and abs(value) >= 10**_DIGITS)
        for value in values.dropna().tolist()
    )


def _titles(names: Sequence[str]) -> list[str]:
    """Make names fit for sheets: short, without the forbidden signs, and all different."""
    plain = [re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", name).strip() or "table" for name in names]
    titles: list[str] = []
    for name in plain:
        title, copies = _shortened(name, plain), 1
        while title.casefold() in ["history", *map(str.casefold, titles)]:  # Excel keeps "History" for itself.
            copies += 1
            title = f"{_shortened(name, plain, _TITLE_LENGTH - 4)} {copies}"
        titles.append(title)
    return titles


def _shortened(name: str, names: Sequence[str], length: int = _TITLE_LENGTH) -> str:
    """Cut the middle out of a long name, keeping its end or the part where it differs from a look-alike."""
    if len(name) <= length:
        return name
    head = length // 3
    tail = length - head - 1
    alike = [other for other in names if other != name and (other[:head], other[-tail:]) == (name[:head], name[-tail:])]
    start = len(name) - tail
    if alike:
        shared = max(k for other in alike for k in range(len(name)) if other.startswith(name[:k]))
        start = min(max(name.rfind(" ", 0, shared) + 1, shared - tail // 2), start)
    return f"{name[:head]}…{name[start : start + tail]}"
