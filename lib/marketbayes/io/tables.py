"""Checks on users' tables, with messages that name the column and the rows."""

import difflib
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import kind_of, listed, spelled


def _fold(name: Hashable) -> str:
    return " ".join(str(name).split()).casefold()


def among(present: Iterable[Hashable], column: Hashable) -> bool:
    """Say whether an optional column is present, whatever its letter case and spacing."""
    return _fold(column) in map(_fold, present)


def spellings(present: Sequence[Hashable], columns: Sequence[Hashable], what: str) -> dict[Hashable, Hashable]:
    """Find each column among those present, whatever its letter case and spacing. Map found to wanted."""
    found: dict[Hashable, Hashable] = {}
    for column in columns:
        exact = [name for name in present if name == column]
        matches = exact or [name for name in present if _fold(name) == _fold(column)]
        if not matches:
            folded = {_fold(name): name for name in present}
            near = [folded[name] for name in difflib.get_close_matches(_fold(column), folded)]
            near += [name for key, name in folded.items() if name not in near and _fold(column) in key.split()]
            hint = f"Did you mean {listed(near)}?" if near else f"It has {listed(present, 20)}."
            raise DataError(f"The {what} has no column {column!r}. {hint}")
        if len(matches) > 1:
            raise DataError(f"The {what} has several columns named {column!r}. Keep one of them.")
        if matches[0] in found:
            raise DataError(f"Column {column!r} is given more than one role. Name it once.")
        found[matches[0]] = column
    return found


def require(table: pd.DataFrame, columns: Sequence[Hashable], what: str = "table") -> pd.DataFrame:
    """Check that a frame has rows and these columns. Return it with them spelled as they were asked for."""
    if not isinstance(table, pd.DataFrame):
        raise DataError(f"The {what} must be a pandas DataFrame, not {kind_of(table)}.")
    table = _with_index_as_columns(table, columns)
    respelled = {old: new for old, new in spellings(list(table.columns), columns, what).items() if old != new}
    if not len(table):
        raise DataError(f"The {what} has no rows.")
    return table.rename(columns=respelled) if respelled else table


def _with_index_as_columns(table: pd.DataFrame, columns: Sequence[Hashable]) -> pd.DataFrame:
    """Copy a wanted column out of the index, if that is where it is, so that `set_index` changes nothing."""
    for level, name in enumerate(table.index.names):
        if name is not None and among(columns, name) and not among(table.columns, name):
            table = table.copy(deep=False)
            table[name] = table.index.get_level_values(level)
    return table


def reading_notes(table: pd.DataFrame) -> tuple[str, ...]:
    """Return the counts of the rows that `read_table` left out of a table."""
    notes = table.attrs.get("notes")
    return notes if isinstance(notes, tuple) else ()


def refuse(bad: Any, column: pd.Series, problem: str, remedy: str, row: str = "row") -> None:
    """Raise a `DataError` that names the column and its first bad rows, if there are any."""
    bad = np.asarray(bad, dtype=bool)
    if bad.any():
        raise refusal(bad, column, problem, remedy, row)


def refusal(bad: Array, column: pd.Series, problem: str, remedy: str, row: str = "row") -> DataError:
    """Return the error that `refuse` raises."""
    rows = column[bad]
    values = "" if rows.isna().all() else f" (found {listed(rows.iloc[:3])})"
    where = f"{row}{'s' if len(rows) > 1 else ''} {listed(rows.index)}"
    return DataError(f"Column {spelled(column.name)} {problem} in {where}{values}. {remedy}")


def blank(column: pd.Series) -> Array:
    """Mark missing values, and text with nothing in it."""
    if column.dtype.kind in "biufmM":
        return column.isna().to_numpy()
    codes, values = pd.factorize(column)
    empty = [isinstance(value, str) and not value.strip() for value in values.tolist()]
    return np.array([*empty, True])[codes]


def numbers(column: pd.Series, *, blanks: bool = False, row: str = "row") -> Array:
    """Return a column as finite floats. Blanks are refused, or with `blanks` become NaN."""
    missing = blank(column)
    if not blanks:
        refuse(missing, column, "is blank", "Fill it in: a blank is never taken for zero.", row)
    refuse(~missing & (column.dtype.kind in "mM"), column, "holds dates or durations", "Give numbers.", row)
    plain = column if column.dtype.kind in "biuf" else pd.to_numeric(column.astype(object), errors="coerce")
    values = plain.to_numpy(dtype=float, na_value=np.nan)
    if (bad := ~np.isfinite(values) & ~missing).any():
        # One word keeps a whole column such as "$1,200" as text, so that word is the one to name.
        words = bad & ~column.astype(str).str.contains(r"\d").to_numpy(dtype=bool)
        raise refusal(words if words.any() else bad, column, "is not a finite number", "Give plain numbers.", row)
    return values


def flags(column: pd.Series) -> Array:
    """Return a column of 0 and 1, true and false, or yes and no as booleans."""
    codes, values = pd.factorize(column)
    words = dict.fromkeys(["1", "1.0", "true", "yes"], 1) | dict.fromkeys(["0", "0.0", "false", "no"], 0)
    read = np.array([*(words.get(str(value).strip().casefold(), -1) for value in values.tolist()), -1])[codes]
    refuse(read < 0, column, "is not 0 or 1", "Write 1 for yes and 0 for no.")
    return read == 1
