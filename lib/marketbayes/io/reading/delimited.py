"""Text files of separated values, as blocks of cells."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa

from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.reading.cells import PADDING
from marketbayes.io.reading.layout import PREVIEW, find_header

_SEPARATORS = "\t;|,"
_ENCODINGS = ["utf-8", "cp1252"]
"""A fixed order, since statistical detectors take some valid UTF-8 tables for Windows text."""

_SAMPLE_BYTES = 1 << 20
_BLOCKS = 40
"""Cells being parsed take about ten times their length in memory, so a large file is read in this many blocks."""


def encoding_of(path: Path) -> str:
    """Name a file's encoding, judged by its first stretch that is not plain ASCII."""
    from bs4 import UnicodeDammit

    with path.open("rb") as file:
        sample = next((part for part in iter(lambda: file.read(_SAMPLE_BYTES), b"") if not part.isascii()), b"\n")
        if b"\0" not in sample:  # Finish the line, so that no character is cut in two.
            sample += file.readline(_SAMPLE_BYTES)
    return UnicodeDammit(sample, user_encodings=_ENCODINGS).original_encoding or "utf-8"


@contextmanager
def opened_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Open a file as text with plain line ends, past any byte-order mark."""
    try:
        with path.open(encoding=encoding) as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except (UnicodeError, LookupError) as error:
        raise DataError(
            f"{path.name} cannot be read as text ({error}). Pass its `encoding`, or save it as UTF-8 CSV."
        ) from error
    except (csv.Error, pd.errors.ParserError) as error:
        raise DataError(
            f"{path.name} is not a regular table: {str(error).strip()}. Check its quotes and `separator`."
        ) from error


class DelimitedFile:
    """A CSV file, or one like it.

    Attributes
    ----------
    separator : str
        The character between values.
    header : list of str
        A name for each column, which may be blank.
    """

    def __init__(self, path: Path, encoding: str | None, separator: str | None, header_row: int | None) -> None:
        self.path, self.encoding = path, encoding or encoding_of(path)
        with opened_text(path, self.encoding) as file:
            start = file.read(_SAMPLE_BYTES)
            if "\0" in start:
                raise DataError(
                    f"{path.name} is not text in a known encoding. Pass `encoding`, or save it as UTF-8 CSV."
                )
            self.separator = separator or _separator(start)
            rows, last_lines = _preview(start, self.separator, PREVIEW + (header_row or 0))
        widths = [len(row) for row in rows]
        padded = [row + [""] * (max(widths) - len(row)) for row in rows]
        top, first = find_header(pd.DataFrame(padded, dtype=object), widths, header_row, path.name)
        self._lines_above = last_lines[first - 1] if first else 0
        self._widest = max(len(row) for row in rows[first if top is None else top :])
        self.header = [""] * self._widest if top is None else _names(rows[top], rows[first:])
        size, line_length = path.stat().st_size, len(start) / (start.count("\n") + 1)
        self._block_rows = int(max(size / _BLOCKS, _SAMPLE_BYTES) / line_length) + PREVIEW

    def blocks(self) -> Iterator[pd.DataFrame]:
        """Yield the cells under the header, indexed by row."""
        width = len(self.header)
        with opened_text(self.path, self.encoding) as file:
            for _ in range(self._lines_above):
                file.readline()
            # Spare columns catch a value that an unquoted separator has pushed past the header.
            reader = pd.read_csv(
                file,
                sep=self.separator,
                names=range(self._widest + 1),
                index_col=False,
                dtype=pd.ArrowDtype(pa.string()),  # No Python object is made for each cell.
                na_filter=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                chunksize=self._block_rows,
            )
            for block in reader:
                block = block.fillna("")
                self._refuse_spare(block.iloc[:, width:])
                self._refuse_swallowed_rows(block.iloc[:, :width])
                yield block.iloc[:, :width]

    def _refuse_swallowed_rows(self, block: pd.DataFrame) -> None:
        """Refuse a cell that holds whole rows, as lies between two stray quote marks."""
        for _, column in block.items():
            for row, cell in column[column.str.contains("\n", regex=False)].items():
                lines = cell.count("\n")
                if lines > 1 and cell.count(self.separator) >= lines * max(block.shape[1] - 1, 2):
                    raise DataError(
                        f"A quote mark on about line {row + self._lines_above + 1} of {self.path.name} is not closed "
                        f"until {lines:,} lines later, so those rows would be lost. Delete it, at {cell[:30]!r}."
                    )

    def _refuse_spare(self, spare: pd.DataFrame) -> None:
        filled = [(column.str.strip(PADDING) != "").to_numpy(bool) for _, column in spare.items()]
        overflowing = spare.index[np.any(filled, axis=0)]
        if len(overflowing):
            raise DataError(
                f"Line {listed(overflowing + self._lines_above + 1)} of {self.path.name} has more values than the "
                f"header on line {self._lines_above} has names. "
                f"Quote values that hold {self.separator!r}, or pass `header_row` or `separator`."
            )


def _preview(text: str, separator: str, most: int = PREVIEW) -> tuple[list[list[str]], list[int]]:
    """Return the first rows, and the number of the line on which each ends."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    found = [(row, reader.line_num) for row in itertools.islice(reader, most)]
    return [row for row, _ in found], [line for _, line in found]


def _separator(text: str) -> str:
    """Choose the character that splits the most rows into the same number of values."""
    lines = [line for line in text.split("\n", PREVIEW)[:PREVIEW] if line.strip()]

    def agreeing(separator: str) -> int:
        widths = Counter(len(row) for row in _preview(text, separator)[0] if len(row) > 1)
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=agreeing)
    # Spaces also stand inside titles, names and times, so they separate only where nothing else does.
    words = Counter(len(line.split()) for line in lines)
    regular = len(words) == 1 and min(words) > 1 and any(map(str.isdigit, lines[-1]))
    if regular and best not in lines[0]:
        return " "
    wide = max((count for width, count in words.items() if width > 2), default=0)
    return " " if agreeing(best) <= 2 and agreeing(best) < len(lines) / 2 < wide else best


def _names(header: list[str], rows: list[list[str]]) -> list[str]:
    """Drop the blank names at the end of a header, unless they stand over columns of data."""
    named = max((k + 1 for k, name in enumerate(header) if name.strip()), default=0)
    if any(len(row) > len(header) for row in rows):
        return header[:named]
    used = max((k + 1 for row in rows for k, cell in enumerate(row) if cell.strip()), default=0)
    return header[: max(named, used)]
