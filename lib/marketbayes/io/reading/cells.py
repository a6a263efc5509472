"""What a file's cells say: nothing, a number, a date or a word."""

import re
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from marketbayes.io.dates import DATE

PADDING = " \t\n\u00a0\u200b\ufeff\x1a"
MISSING = ["", "null", "#n/a", "nan", "\\n"]
NO_VALUE = ["n/a", "na", "none", "-", "--", "\u2013", "\u2014", "."]
"""Missing only among numbers or dates: "None" and "N/A" can be levels, and "NA" a region."""

CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CAD|AUD|CHF|SEK|NOK|DKK|PLN|JPY|INR|kr\.?|zł"
_SPACES = "[ \u00a0\u202f\u2009'\u2019]"

Kind: TypeAlias = Literal["blank", "number", "date", "word"]


def number_pattern(decimal: str) -> str:
    """Match a `bare` number that has this decimal mark."""
    mark, group = re.escape(decimal), "[,_]" if decimal == "." else "[._]"
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{2}})*(?:{group}\d{{3}})+"
    return rf"[+-]?(?:(?:\d+|{grouped})(?:{mark}\d*)?|{mark}\d+|\d(?:{mark}\d+[eE][+-]?|[eE][+-])\d+)%?"


def as_text(values: pd.Series) -> pd.Series:
    """Return cells as pandas' own kind of text."""
    if isinstance(values.dtype, pd.ArrowDtype):  # Through Arrow, no text is copied.
        return pa.array(values).to_pandas().set_axis(values.index)
    return values.astype(str)


def tidied(values: pd.Series) -> pd.Series:
    """Return cells as text, without padding or the `="..."` that keeps a spreadsheet from converting them."""
    text = as_text(values).str.strip(PADDING)
    return text.str.replace(r'^="(.*)"$', r"\1", regex=True) if text.str.startswith("=").any() else text


def bare(text: pd.Series) -> pd.Series:
    """Strip currency signs, mark spaces between thousands with `_`, and put any minus in front."""
    if not text.str.contains(r"[^\d.,-]|.-").any():
        return text
    text = text.str.replace("_", "?").str.replace(rf"{_SPACES}*(?:{CURRENCY}){_SPACES}*", "", regex=True)
    text = text.str.replace("[\u2212\u2013]", "-", regex=True).str.replace(rf"{_SPACES}+%$", "%", regex=True)
    text = text.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace(r"^(.+)-$", r"-\1", regex=True)
    return text.str.replace(_SPACES, "_", regex=True)


def is_number(text: pd.Series) -> pd.Series:
    """Mark the cells that are numbers with either decimal mark."""
    return bare(text).str.fullmatch(f"(?:{number_pattern('.')}|{number_pattern(',')})")


def kinds(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the `Kind` of each cell in a few rows."""
    codes, distinct = pd.factorize(rows.fillna("").to_numpy(dtype=object).ravel())
    text = tidied(pd.Series(distinct, dtype=object))
    tests = [text.str.lower().isin(MISSING + NO_VALUE), is_number(text), text.str.contains(DATE)]
    found = np.select(tests, ["blank", "number", "date"], "word")
    return pd.DataFrame(found[codes].reshape(rows.shape), rows.index, rows.columns, dtype=object)


def usual_kinds(cell_kinds: pd.DataFrame) -> pd.Series:
    """Return each column's commonest kind of cell, other than blank."""
    counts = pd.DataFrame({kind: (cell_kinds == kind).sum() for kind in ("number", "date", "word")})
    return counts.idxmax(axis=1).where(counts.any(axis=1), "blank")


class Cells:
    """A stretch of one column, as its distinct values. Most work is then done once for each.

    Attributes
    ----------
    codes
        Each row's position among the distinct values.
    text
        The distinct values.
    stored
        Those that a spreadsheet stored as numbers, which no decimal mark can change. The rest are NaN.
    missing, absent
        Whether each is missing in any column, and in one of numbers or dates.
    """

    def __init__(self, column: pd.Series) -> None:
        self.codes, distinct = pd.factorize(column)
        values = pd.Series(distinct)
        self.text = tidied(values)
        self.stored = pd.Series(np.nan, values.index)
        if not isinstance(values.dtype, pd.ArrowDtype):
            numeric = values.astype(object).map(type).isin([int, float])
            self.stored[numeric] = values[numeric].astype(float)
        lower = self.text.str.lower()
        self.missing, self.absent = lower.isin(MISSING), lower.isin(MISSING + NO_VALUE)

    @cached_property
    def counts(self) -> pd.Series:
        """How many rows hold each distinct value."""
        return pd.Series(np.bincount(self.codes, minlength=len(self.text)))

    @cached_property
    def written(self) -> pd.Series:
        """The distinct values that are there, and are not stored numbers."""
        return self.text[~self.absent & self.stored.isna()]

    @cached_property
    def bare(self) -> pd.Series:
        """The `written` values, stripped as numbers."""
        return bare(self.written)
