"""Grouped steps of the query. A pandas log comes sorted by customer and time, so its groups are runs of rows."""

from collections.abc import Sequence

import narwhals as nw
import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.orders.tables import Table


def _runs(frame: Table, keys: Sequence[str]) -> tuple[Array, Array]:
    """Return each group's first row, and each row's group."""
    new = np.zeros(len(table := frame.to_native()), dtype=bool)
    for key in (table[name].to_numpy() for name in keys):
        new[1:] |= key[1:] != key[:-1]
    new[:1] = True
    return np.flatnonzero(new), new.cumsum() - 1


def _by_run(how: str, values: Array, starts: Array, group: Array) -> Array:
    # Runs are short, so this is over twice as fast as `reduceat`.
    found = np.zeros(len(starts), values.dtype) if how == "sum" else values[starts]
    {"sum": np.add, "min": np.fmin, "max": np.fmax}[how].at(found, group, values)
    return found


def reduced(frame: Table, keys: Sequence[str], count: str, **columns: Sequence[str]) -> Table:
    """Return one row for each group, with its number of rows named `count`, and the `sum` or `max` of some columns."""
    if not frame.implementation.is_pandas():
        totals = [getattr(nw.col(*names), how)() for how, names in columns.items()]
        return frame.group_by(keys).agg(nw.len().alias(count), *totals)
    table, (starts, group) = frame.to_native(), _runs(frame, keys)
    found = {name: table[name].to_numpy()[starts] for name in keys}
    found[count] = np.diff(starts, append=len(table))
    for how, names in columns.items():
        found |= {name: _by_run(how, table[name].to_numpy(), starts, group) for name in names}
    return nw.from_native(pd.DataFrame(found, copy=False))


def least_by_customer(frame: Table, name: str) -> Table:
    """Replace a column by each customer's least value."""
    if not frame.implementation.is_pandas():
        return frame.with_columns(nw.col(name).min().over("customer"))
    table, (starts, group) = frame.to_native(), _runs(frame, ["customer"])
    return nw.from_native(table.assign(**{name: _by_run("min", table[name].to_numpy(), starts, group)[group]}))


def in_time(frame: Table, expression: nw.Expr) -> nw.Expr:
    """Run a cumulative expression through each customer's calibration period, and through her holdout."""
    return expression.over("customer", "held", order_by=None if frame.implementation.is_pandas() else "time")
