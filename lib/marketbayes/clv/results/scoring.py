"""From draws for each customer to a table with intervals, in chunks of bounded memory."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.customers import any_customers
from marketbayes.clv.data.histories import Histories
from marketbayes.clv.data.rows import Rows, distinct
from marketbayes.clv.data.scorer import Options
from marketbayes.display.progress import progress
from marketbayes.errors import DataError
from marketbayes.inference.draws import interval
from marketbayes.io.labels import labels, rows_for
from marketbayes.io.tables import refuse, require

_CHUNK = 500_000
"""Customers times draws in one chunk."""

MAX_GROUP_DRAWS = 50_000_000

Quantities: TypeAlias = Callable[[Rows], dict[str, Array]]
"""Returns arrays by row and draw. One named `actual` is a simulated outcome, and the rest are expectations."""


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """Quantities of each customer, and how to summarize them. This is the `Scorer` that customers are given."""

    rows_of: Callable[[Histories], Rows]
    quantities: Quantities
    draws: int
    unit: str
    options: Options
    covariates: Sequence[str] = ()
    uses_spend: bool = False
    has_intervals: bool

    def of(self, customers: object) -> Any:
        """Score some customers, in pandas or in an engine, or for None one new customer."""
        if customers is None:
            return self.table(Histories.of_new_customer(self.covariates, self.unit))
        return any_customers(customers).scored(self)

    def table(self, histories: Histories) -> pd.DataFrame:
        """Return each row's scores, or their totals by group."""
        rows = self.rows_of(histories)
        if not self.has_intervals:
            refuse_actual(self.options)
        if self.options.is_grouped:
            return self._by_group(rows, *_groups(histories.table, self.options))
        unique, rank = rows.collapse()
        parts = [self._summary(self.quantities(unique[chunk])) for chunk in chunks(len(unique), self.draws)]
        return pd.DataFrame(_joined(parts, rank), index=histories.table.index)

    def lines_in_spend(self, histories: Histories) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the intercepts and the slopes of each row's expectations, from their values at spends of 0 and 1."""
        rows = self.rows_of(histories)
        unique, rank = replace(rows, spend=np.zeros_like(rows.spend)).collapse()
        parts = []
        for chunk in chunks(len(unique), 2 * self.draws):
            twice = unique[np.repeat(np.arange(chunk.start, chunk.stop), 2)]
            found = self.quantities(replace(twice, spend=np.resize([0.0, 1.0], twice.spend.shape)))
            parts.append({name: values.mean(axis=1).reshape(-1, 2) for name, values in found.items()})
        ends = _joined(parts, rank)
        at_zero = pd.DataFrame({name: values[:, 0] for name, values in ends.items()})
        at_one = pd.DataFrame({name: values[:, 1] for name, values in ends.items()})
        return at_zero, at_one - at_zero

    def _by_group(self, rows: Rows, codes: Array, groups: pd.Index) -> pd.DataFrame:
        sums = group_totals(self.quantities, rows, codes, self.draws, one_by_one=self.options.actual)
        sizes = np.bincount(codes, rows.weight).astype(int)
        return pd.DataFrame({"customers": sizes} | self._summary(sums), index=groups)

    def _summary(self, quantities: dict[str, Array]) -> dict[str, Array]:
        return summary(quantities, self.options.level, self.has_intervals)


def refuse_actual(options: Options) -> None:
    """Refuse to simulate outcomes from a fit that has no uncertainty to give them."""
    if options.actual:
        raise DataError("A point fit has no intervals. Fit a posterior, which is the default method.")


def summary(quantities: dict[str, Array], level: float, with_intervals: bool) -> dict[str, Array]:
    """Return the mean of each expectation and, if asked, every quantity's interval."""
    columns = {name: values.mean(axis=1) for name, values in quantities.items() if name != "actual"}
    if with_intervals:
        for name, values in quantities.items():
            columns[f"{name}_lower"], columns[f"{name}_upper"] = interval(values, level, axis=1)
    return columns


def totals(quantities: Quantities, rows: Rows, draws: int) -> dict[str, Array]:
    """Sum expectations over all the rows, by draw."""
    everyone = np.zeros(len(rows), dtype=int)
    return {name: sums[0] for name, sums in group_totals(quantities, rows, everyone, draws).items()}


def group_totals(
    quantities: Quantities, rows: Rows, codes: Array, draws: int, one_by_one: bool = False
) -> dict[str, Array]:
    """Sum quantities by group and draw. Equal customers are worked out once, unless each needs her own luck."""
    from scipy.sparse import csc_array

    if (codes.max() + 1) * draws > MAX_GROUP_DRAWS:
        raise DataError(f"Groups times draws may be at most {MAX_GROUP_DRAWS:,}. Use fewer groups or `draws`.")
    unique, rank = rows.collapse()
    if one_by_one:
        order = np.argsort(rank, kind="stable")
        unique, rank = rows[order], np.argsort(order)
    membership = csc_array((rows.weight, (codes, rank)))
    sums: dict[str, Array] = {}
    for chunk in chunks(len(unique), draws):
        members = membership[:, chunk]
        touched = np.unique(members.indices)
        for name, values in quantities(unique[chunk]).items():
            if name not in sums:
                sums[name] = np.zeros((membership.shape[0], draws))
            sums[name][touched] += members[touched] @ values
    return sums


def chunks(rows: int, draws: int) -> Iterable[slice]:
    """Cut rows into slices that fit in memory together with their draws."""
    step = max(1, _CHUNK // max(draws, 10))
    return progress("Scoring", [slice(start, min(start + step, rows)) for start in range(0, rows, step)])


def _joined(parts: list[dict[str, Array]], rank: Array) -> dict[str, Array]:
    """Join the chunks of distinct rows, and give each original row its result."""
    joined = {}
    for name in parts[0]:
        joined[name] = np.concatenate([part[name] for part in parts])[rank]
    return joined


def _groups(table: pd.DataFrame, options: Options) -> tuple[Array, pd.Index]:
    """Return the code of each row's group, and the groups."""
    by = options.by
    if by is None:
        return np.zeros(len(table), dtype=int), pd.Index(["total"])
    if options.total:
        raise DataError("Pass `by` or `total`, not both.")
    keys = by if isinstance(by, list | tuple) else [by]
    if not keys:
        raise DataError("`by` names no column. For one total, pass `total=True`.")
    coded = [_group_codes(table, key) for key in keys]
    if len(coded) == 1:
        return coded[0]
    examples, combined = distinct(*(codes for codes, _ in coded))
    return combined, pd.MultiIndex.from_arrays([groups[codes[examples]] for codes, groups in coded])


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
