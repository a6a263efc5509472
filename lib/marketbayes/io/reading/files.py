"""Tables from files, as people really save them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa

from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, one_of, within
from marketbayes.io.reading.cells import PADDING, Cells
from marketbayes.io.reading.column_types import typed
from marketbayes.io.reading.delimited import DelimitedFile, encoding_of, opened_text
from marketbayes.io.reading.layout import PREVIEW, Trimmer, find_header, without_sums

MAX_FILE_BYTES = 2_000_000_000
_SMALL_FILE_BYTES = 2_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_Read = TypeVar("_Read")


def read_table(
    path: str | Path,
    *,
    sheet: str | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file. The options are only for a file that could be read two ways.

    Titles above the header, empty rows and stray spaces are dropped. So are rows that are plainly totals, units,
    footnotes or repeats of the header: `attrs["notes"]` counts them, and so does the summary of any data object
    made from the table. Numbers lose their currency signs and thousands separators, and dates are parsed. Ids
    with leading zeros stay text. A column that is not all numbers or all dates stays text too, and its odd rows
    are named if you use it as one. A column with no name is called by its position, as in "column 2".

    Parameters
    ----------
    path
        The file.
    sheet
        Which sheet, if a workbook has data on several.
    header_row
        The line or row that holds the column names, counted from 1. 0 says that there is none.
    separator
        The character between values. A space stands for any run of spaces.
    decimal : {".", ","}
        The decimal mark, if values such as 1.234 leave it open.
    date_format
        A `strftime` pattern, if dates such as 03/04/2024 leave the order open.
    encoding
        Such as "cp1251", for text that is neither Unicode nor Western European.
    """
    path = Path(path).expanduser()
    one_of("decimal", decimal, [None, ".", ","])
    if header_row is not None:
        within("header_row", header_row, 0, whole=True)
    if separator is not None and len(separator) != 1:
        raise DataError(f"`separator` must be one character, such as ';' or '\\t', not {separator!r}.")
    if path.suffix.lower() in (".parquet", ".pq"):
        return _opened(path, "Parquet", pd.read_parquet).rename(columns=_tidy)
    if path.suffix.lower() in _WORKBOOKS:
        header, cells = _sheet(path, sheet, header_row)
        table = _table(path, header, lambda: [cells], decimal, date_format, comma_separated=False)
    else:
        file = _opened(path, "text", lambda path: DelimitedFile(path, encoding, separator, header_row))
        table = _table(path, file.header, file.blocks, decimal, date_format, comma_separated=file.separator == ",")
    if date_format and "%z" not in date_format.lower() and not any(kind.kind == "M" for kind in table.dtypes):
        raise DataError(
            f"No column of {path.name} matches `date_format` {date_format!r} in every row. Check its marks."
        )
    return table


def read_text(path: Path) -> str:
    """Return a file's text, with plain line ends."""
    with opened_text(path, _opened(path, "text", encoding_of)) as file:
        return file.read().rstrip("\x1a")


def _table(
    path: Path,
    header: Iterable[Any],
    raw_blocks: Callable[[], Iterable[pd.DataFrame]],
    decimal: str | None,
    date_format: str | None,
    comma_separated: bool,
) -> pd.DataFrame:
    names = [_tidy(name) for name in header]
    shown = [name or f"column {k + 1}" for k, name in enumerate(names)]
    if twice := [name for name, count in Counter(shown).items() if count > 1]:
        raise DataError(f"{path.name} has several columns named {listed(twice)}. Rename them, or pass `header_row`.")
    trimmer = Trimmer(names)

    def streamed() -> Iterator[list[Cells]]:
        for block in trimmer(raw_blocks()):
            yield [Cells(column) for _, column in block.items()]

    small = path.stat().st_size < _SMALL_FILE_BYTES or path.suffix.lower() in _WORKBOOKS
    blocks = cache(lambda: list(streamed())) if small else streamed
    with _memory_returned_at_once():
        table = typed(names, blocks, decimal, date_format, comma_separated)
    if table.empty:
        raise DataError(f"{path.name} has no rows under its header.")
    table, sums = without_sums(table)
    left_out = trimmer.left_out + Counter({"Rows of totals": sums})
    if left_out:
        table.attrs["notes"] = tuple(f"{what}, left out: {count:,}." for what, count in left_out.items())
    return table


@contextmanager
def _memory_returned_at_once() -> Iterator[None]:
    """Use the system's allocator for Arrow, whose own holds on to tens of megabytes between blocks."""
    usual = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        yield
    finally:
        pa.set_memory_pool(usual)


def _tidy(name: Any) -> str:
    return " ".join(str(name).strip(PADDING).split())


def _opened(path: Path, kind: str, read: Callable[[Path], _Read]) -> _Read:
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DataError(f"{path.name} is over 2 GB. Open it with Polars or DuckDB, which `clv.summarize` accepts.")
    try:
        return read(path)
    except DataError:
        raise
    except Exception as error:  # Each file library has its own errors.
        raise DataError(f"{path.name} cannot be read as {kind}: {error}") from error


def _sheet(path: Path, sheet: str | None, header_row: int | None) -> tuple[list[Any], pd.DataFrame]:
    """Return the header of a workbook's sheet, and the cells under it."""
    options = {"sheet_name": None, "header": None, "dtype": object, "na_filter": False, "engine": "calamine"}
    sheets = _opened(path, "a workbook", lambda file: pd.read_excel(file, **options))
    filled = [name for name, cells in sheets.items() if not cells.empty]
    if sheet is None and len(filled) != 1:
        raise DataError(f"{path.name} has data on {len(filled)} sheets. Pass `sheet`, one of {listed(sheets, 20)}.")
    one_of("sheet", sheet or filled[0], sheets)
    cells = sheets[sheet or filled[0]].fillna("")
    top, first = find_header(cells.head(PREVIEW + (header_row or 0)), [cells.shape[1]] * PREVIEW, header_row, path.name)
    return [""] * cells.shape[1] if top is None else cells.iloc[top].tolist(), cells.iloc[first:]
