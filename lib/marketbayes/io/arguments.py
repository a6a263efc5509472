"""Checks on users' arguments, and the words for naming things in a message."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.errors import DataError


def listed(items: Iterable[Any], most: int = 5) -> str:
    """Spell out the first few items, and count the rest."""
    items = items if isinstance(items, pd.Index) else list(items)
    shown = ", ".join(spelled(item) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def spelled(item: Any) -> str:
    """Write one label for a message."""
    if isinstance(item, pd.Timestamp):
        return str(item).removesuffix(" 00:00:00")
    if isinstance(item, tuple):
        return f"({listed(item)})"
    return repr(str(item)) if isinstance(item, str) else str(item)


def several(value: Any) -> tuple[Any, ...]:
    """Take one name, id or level, or several, or None for none, as a tuple."""
    if value is None:
        return ()
    return tuple(value) if np.iterable(value) and not isinstance(value, str | bytes) else (value,)


def kind_of(value: Any) -> str:
    """Name an argument's type for a message, with a remedy if it is another library's table."""
    library, name = type(value).__module__.split(".")[0], type(value).__name__
    return f"a {library} {name}: use its `to_pandas()`" if hasattr(value, "to_pandas") else f"a {name}"


def one_of(name: str, value: Any, allowed: Iterable[Any]) -> None:
    """Check that an argument is one of a few choices."""
    if value not in list(allowed):
        raise DataError(f"`{name}` must be one of {listed(allowed, 20)}, not {value!r}.")


def trusted(trust: str | Iterable[str] | None, checks: Sequence[str]) -> tuple[str, ...]:
    """Read a `trust` argument: the checks for stray rows that the user overrules."""
    for name in (names := several(trust)):
        one_of("trust", name, checks)
    return names


def within(name: str, value: Any, low: float = 0, high: float = np.inf, *, whole: bool = False) -> None:
    """Check that an argument is a finite number in a closed range."""
    real = isinstance(value, int | np.integer) or (not whole and isinstance(value, float | np.floating))
    if not (real and low <= value <= high and np.isfinite(value)):
        span = f"of at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
        raise DataError(f"`{name}` must be a {'whole number' if whole else 'number'} {span}, not {value!r}.")
