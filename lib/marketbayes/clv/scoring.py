"""From draws for each customer to a table with intervals, in chunks of bounded memory."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.rows import Rows, distinct
from marketbayes.display.progress import progress
from marketbayes.errors import DataError
from marketbayes.inference.draws import interval
from marketbayes.io.arguments import within
from marketbayes.io.labels import labels, rows_for
from marketbayes.io.tables import refuse, require

_CHUNK = 500_000
"""Customers times draws in one chunk."""

MAX_GROUP_DRAWS = 50_000_000


@dataclass(frozen=True)
class Options:
    """How to summarize: see `PopulationFit.predict`."""

    actual: bool = False
    by: Any = None
    total: bool = False
    level: float = 0.9
    draws: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        within("draws", self.draws, 2, whole=True)

    def check(self, draws: int) -> None:
        """Refuse to give intervals from a point fit."""
        if self.actual and draws == 1:
            raise DataError("A point fit has no intervals. Fit a posterior, which is the default method.")


Quantities = Callable[[Rows], dict[str, Array]]
"""Returns arrays by row and draw. One named `actual` is a simulated outcome, and the rest are expectations."""


def score(compute: Quantities, rows: Rows, table: pd.DataFrame, draws: int, options: Options) -> pd.DataFrame:
    """Summarize quantities for each customer, or their totals for each group."""
    options.check(draws)
    if options.by is not None or options.total:
        codes, groups = _groups(table, options)
        sums = totals(compute, rows, codes, draws, options.actual)
        return pd.DataFrame(
            {"customers": np.bincount(codes, rows.weight).astype(int)} | summary(sums, options.level), index=groups
        )
    unique, rank = rows.collapse()
    parts = [summary(compute(unique[chunk]), options.level) for chunk in chunks(len(unique), draws)]
    columns = {name: np.concatenate([part[name] for part in parts])[rank] for name in parts[0]}
    return pd.DataFrame(columns, index=table.index)


def totals(compute: Quantities, rows: Rows, codes: Array, draws: int, apart: bool = False) -> dict[str, Array]:
    """Sum quantities by group and draw. With `apart`, equal customers are simulated one by one."""
    from scipy.sparse import csc_array

    if (codes.max() + 1) * draws > MAX_GROUP_DRAWS:
        raise DataError(f"Groups times draws may be at most {MAX_GROUP_DRAWS:,}. Use fewer groups or `draws`.")
    unique, rank = rows.collapse()
    if apart:
        order = np.argsort(rank, kind="stable")
        unique, rank = rows[order], np.argsort(order)
    members = csc_array((rows.weight, (codes, rank)))
    sums: dict[str, Array] = {}
    for chunk in chunks(len(unique), draws):
        touched = np.unique(members[:, chunk].indices)
        for name, values in compute(unique[chunk]).items():
            if name not in sums:
                sums[name] = np.zeros((members.shape[0], draws))
            sums[name][touched] += members[:, chunk][touched] @ values
    return sums


def chunks(rows: int, draws: int) -> Any:
    """Cut rows into slices that fit in memory together with their draws."""
    step = max(1, _CHUNK // max(draws, 10))
    return progress("Scoring", [slice(start, min(start + step, rows)) for start in range(0, rows, step)])


def summary(quantities: dict[str, Array], level: float) -> dict[str, Array]:
    """Return the mean of each expectation and, given several draws, every quantity's interval."""
    columns = {name: values.mean(axis=1) for name, values in quantities.items() if name != "actual"}
    for name, values in quantities.items():
        if values.shape[1] > 1:
            columns[f"{name}_lower"], columns[f"{name}_upper"] = interval(values, level, axis=1)
    return columns


def _groups(table: pd.DataFrame, options: Options) -> tuple[Array, pd.Index]:
    by = options.by
    if by is None:
        return np.zeros(len(table), dtype=int), pd.Index(["total"])
    if options.total:
        raise DataError("Pass `by` or `total`, not both.")
    keys = [_group_codes(table, key) for key in (by if isinstance(by, list | tuple) else [by])]
    if len(keys) == 1:
        return keys[0]
    if not keys:
        raise DataError("`by` names no column. For one total, pass `total=True`.")
    where, codes = distinct(*(codes for codes, _ in keys))
    return codes, pd.MultiIndex.from_arrays([groups[key_codes[where]] for key_codes, groups in keys])


def _group_codes(table: pd.DataFrame, by: str | pd.Series) -> tuple[Array, pd.Index]:
    if isinstance(by, pd.Series):
        column = rows_for(table.index, by.to_frame("group"), "Series of groups", "customer")["group"].rename(by.name)
    elif isinstance(by, Hashable):
        column = require(table, [by], "customer table")[by]
    else:
        raise DataError(f"`by` takes names of columns, or Series indexed by customer id, not a {type(by).__name__}.")
    codes, groups = labels(column, any_case=True)
    refuse(codes < 0, column, "is blank", "Give every customer a group.", "customer")
    return codes, groups.rename(column.name)
