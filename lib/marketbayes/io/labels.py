"""Ids and levels: coding them, and matching them by name whatever their order, dtype or letter case."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.tables import among, require

BLANKS = " \t\n\r\u00a0\u200b\ufeff"
"""What may stand around a label, or between its words."""
CASED_CODE = (r"[a-z][0-9]*[A-Z]", r"[0-9]", r"^[A-Za-z0-9_+/=-]+$")
"""A generated code such as "0035g00000XyZab", in which letter case tells ids apart, matches all of these."""
CASED_SHARE = 0.2
"""Ids are taken to be such codes if more than this share look like one."""
NEEDLESS_DECIMAL = r"^(\d+)\.0$"
"""Matches what becomes of a whole number that has passed through a column of floats."""


def labels(column: pd.Series, *, any_case: bool = False) -> tuple[Array, pd.Index]:
    """Code ids or levels as positions in their sorted values, whatever the dtype. Blanks are -1.

    With `any_case`, spellings such as "Ann@x.example" and "ann@x.example" are one label.
    """
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i" and len(column) > 0:
        raw, low = column.to_numpy(dtype="int64"), int(column.min())
        if int(column.max()) - low < 4 * len(raw):  # Ids that are nearly consecutive need no hashing.
            seen = np.bincount(raw - low) > 0
            return (seen.cumsum() - 1)[raw - low], pd.Index(np.flatnonzero(seen) + low)
    codes, found = pd.factorize(column)
    values = pd.Index(found if isinstance(found.dtype, pd.StringDtype) else np.asarray(found))
    if isinstance(values.dtype, pd.StringDtype):
        values = (stripped := values.astype(str).str.strip(BLANKS)).where(stripped != "")
    elif values.dtype.kind not in "biufM" and not isinstance(values, pd.IntervalIndex):
        kept = [value.strip(BLANKS) or None if isinstance(value, str) else value for value in values.tolist()]
        if len({isinstance(value, str) for value in kept if value is not None}) > 1:
            kept = [value if value is None else str(value) for value in kept]
        values = pd.Index(kept)
    recoded, values = pd.factorize(values, sort=True)
    if values.dtype.kind == "f" and np.all(np.abs(values) < 2**53) and np.all(values % 1 == 0):
        values = values.astype("int64")  # One blank turns a column of whole numbers into floats.
    codes, values = np.append(recoded, -1)[codes], values.infer_objects()
    return one_spelling(codes, values) if any_case else (codes, values)


def one_spelling(codes: Array, values: pd.Index) -> tuple[Array, pd.Index]:
    """Merge sorted labels that differ only in letter case, under their commonest spelling, or the last."""
    if values.inferred_type != "string":
        return codes, values
    keys = _folded(values)
    if np.all(keys[1:] > keys[:-1]):  # They are still in order, so none repeats.
        return codes, values
    by_use = np.argsort(np.bincount(codes + 1, minlength=len(keys) + 1)[1:], kind="stable")
    kept = np.sort(by_use[~keys[by_use].duplicated(keep="last")])
    return np.append(keys[kept].get_indexer(keys), -1)[codes], values[kept]


def _folded(text: pd.Index) -> pd.Index:
    """Return what is the same in every spelling of a label."""
    plain = text.str.replace(NEEDLESS_DECIMAL, r"\1", regex=True) if text.str.endswith(".0").any() else text
    plain = plain.str.replace(f"[{BLANKS}]+", " ", regex=True)
    codes = text
    for pattern in CASED_CODE:
        codes = codes[codes.str.contains(pattern)]
    return plain if len(codes) > CASED_SHARE * len(text) else plain.str.lower()


def positions(known: pd.Index, wanted: Iterable[Any]) -> Array:
    """Find labels among known ones, or -1. The number 7 is the text "7", and "east" is "East" if need be."""
    codes, values = labels(pd.Series(wanted if isinstance(wanted, pd.Index | pd.Series) else list(wanted)))
    if not known.is_unique:
        raise DataError(f"There are several rows for {listed(known[known.duplicated()].unique())}. Give each one row.")
    if _sort_of(known) != _sort_of(values):
        known, values = known.astype(str), values.astype(str)
    found = known.astype(object).get_indexer(values.astype(object)) if _is_bins(known) else known.get_indexer(values)
    if (found < 0).any() and known.inferred_type == values.inferred_type == "string":
        keys = _folded(known.append(values[found < 0]))
        known_keys, wanted_keys = keys[: len(known)], keys[len(known) :]
        unmistakable = np.flatnonzero(~known_keys.duplicated(keep=False))
        found[found < 0] = np.append(unmistakable, -1)[known_keys[unmistakable].get_indexer(wanted_keys)]
    return np.append(found, -1)[codes]


def _sort_of(values: pd.Index) -> tuple[bool, bool]:
    return values.dtype.kind in "iuf", values.inferred_type == "string"


def _is_bins(values: pd.Index) -> bool:
    # An `IntervalIndex` matches by what a bin holds, and refuses to match at all if its bins overlap.
    return isinstance(values, pd.IntervalIndex)


def with_placeholder(column: pd.Series, needed: Array, source: pd.DataFrame) -> pd.Series:
    """Put back a level such as "N/A" that `read_table` took for a blank, because the other levels are numbers."""
    placeholders = source.attrs.get("placeholders", {})
    word, count = next((found for name, found in placeholders.items() if among([name], column.name)), ("", 0))
    missing = column.isna().to_numpy() & needed
    if not 0 < missing.sum() <= count:
        return column
    codes, levels = labels(column)
    return pd.Series(np.array([*levels.astype(str), word])[codes], column.index).where(needed | (codes >= 0))


def rows_for(ids: pd.Index, table: pd.DataFrame, what: str, who: str, on: Hashable | None = None) -> pd.DataFrame:
    """Return a table's one row for each id, indexed by those ids.

    The table's ids are in the column `on`, or in the one named as the `ids` are, or else in its index.
    """
    table = require(table, [], what)
    if on is None and ids.name is not None and among(table.columns, ids.name) and table.index.name != ids.name:
        on = ids.name
    if on is None:
        _refuse_row_numbers(ids, table, what, who)
        keys = table.index.to_series()
        table = table.drop(columns=[table.index.name], errors="ignore")
    else:
        table = require(table, [on], what)
        keys, table = table[on], table.drop(columns=[on])
    codes, known = labels(keys)
    found = positions(known, ids)
    if (found < 0).any():  # An id may be there in two spellings, neither of them ours.
        codes, known = one_spelling(codes, known)
        found = positions(known, ids)
    rows = np.append(np.bincount(codes[codes >= 0], minlength=len(known)), 0)[found]
    for bad, problem in (rows == 0, "no row"), (rows > 1, "several rows"):
        if bad.any():
            raise DataError(
                f"The {what} has {problem} for {who} {listed(ids[bad])}. "
                f"Give each one row, with the ids as the index or in a column {ids.name!r}."
            )
    row_of = np.empty(len(known) + 1, dtype=int)
    row_of[codes] = np.arange(len(codes))
    return table.iloc[row_of[found]].set_axis(ids)


def _refuse_row_numbers(ids: pd.Index, table: pd.DataFrame, what: str, who: str) -> None:
    """Refuse an index that only counts the rows, and that would match numbered ids by accident."""
    index = table.index
    if index.name is not None and (index.name == ids.name or index.dtype.kind not in "iu"):
        return
    for name, column in table.items():
        if index.dtype.kind in "iu" and column.nunique() > 0.9 * len(column) > 4:
            found = positions(ids, column)
            holds_ids = (found >= 0).sum() > 0.9 * min(len(ids), len(column))
            if holds_ids and not np.array_equal(found, positions(ids, index)):
                raise DataError(
                    f"Column {name!r} of the {what} seems to hold the {who} ids, and its index does not. Pass "
                    f"`table.set_index({name!r})`. If the index does hold the ids, name it {ids.name!r}."
                )
    if is_row_numbers(index, ids):
        raise DataError(
            f"The {what} is indexed by row numbers (0, 1, 2, ...), not by {who} id. Index it by id with `set_index`. "
            f"If those numbers are the ids, name the index {ids.name!r}."
        )


def is_row_numbers(index: pd.Index, ids: pd.Index) -> bool:
    """Say whether an index is pandas' default, in any order, where the ids do not start at 0 as it does."""
    if index.name is not None or index.dtype.kind not in "iu" or index.empty:
        return False
    return bool(index.min() == 0 and index.max() == len(index) - 1 and positions(ids, [0])[0] < 0)
