"""Customers as arrays: the form in which the models' formulas see them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from marketbayes.arrays import Array


def sorted_order(*columns: Array) -> Array:
    """Return the order of rows by some columns of integers, cut into 16-bit digits, which NumPy sorts fastest."""
    digits = []
    for column in columns[::-1]:
        above = column - column.min() if len(column) else column
        digits += [(above >> shift).astype("u2") for shift in range(0, int(above.max(initial=1)).bit_length(), 16)]
    return np.lexsort(digits)


def distinct(*columns: Array) -> tuple[Array, Array]:
    """Return one position for each distinct row of the columns, in sorted order, and each row's rank."""
    rank, size = np.zeros(len(columns[0]), dtype=np.int64), 1
    for column in columns:
        codes, values = pd.factorize(column.ravel(), sort=True)
        if size * len(values) >= 2**62:
            rank, size = pd.factorize(rank, sort=True)[0], len(rank)
        rank, size = rank * len(values) + codes, size * len(values)
    rank, values = pd.factorize(rank, sort=True)
    where = np.empty(len(values), dtype=np.intp)
    where[rank] = np.arange(len(rank))
    return where, rank


@dataclass(frozen=True)
class Rows:
    """Columns of shape (rows, 1), which broadcast against parameters of shape (1, draws)."""

    x: Array
    t_x: Array
    T: Array
    spend: Array
    z: Array
    """The design matrix, with one column for each covariate term."""
    weight: Array
    """How many customers each row stands for, of shape (rows,)."""

    @classmethod
    def of(
        cls,
        x: ArrayLike,
        t_x: ArrayLike = 0,
        age: ArrayLike = 0,
        spend: ArrayLike = 0,
        z: Array | None = None,
        weight: ArrayLike = 1,
    ) -> Self:
        """Build rows from anything that broadcasts to one length."""
        columns = np.broadcast_arrays(np.atleast_1d(x), t_x, age, spend, weight)
        x, t_x, age, spend, weight = (np.asarray(column, dtype=float) for column in columns)
        z = np.empty((len(x), 0)) if z is None else z
        return cls(x[:, None], t_x[:, None], age[:, None], spend[:, None], z, weight)

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: Array | slice) -> "Rows":
        return Rows(*(column[which] for column in (self.x, self.t_x, self.T, self.spend, self.z, self.weight)))

    def as_new(self, age: ArrayLike = 0) -> "Rows":
        """Return customers with these covariates who have made no repeat purchase."""
        return Rows.of(np.zeros(len(self)), age=age, z=self.z)

    def collapse(self) -> tuple["Rows", Array]:
        """Merge equal rows into weights. Also return where each row went."""
        where, rank = distinct(self.x, *self.z.T, self.T, self.t_x, self.spend)
        kept = self[where]
        return Rows(kept.x, kept.t_x, kept.T, kept.spend, kept.z, np.bincount(rank, self.weight)), rank

    @cached_property
    def _counts(self) -> tuple[Array, Array]:
        return np.unique(self.x[:, 0], return_inverse=True)

    def by_count(self, formula: Callable[..., Array], *params: Array) -> Array:
        """Evaluate `formula(x, *params)`, once for each distinct x if all rows share the parameters."""
        if any(len(param) > 1 for param in params):
            return formula(self.x, *params)
        values, rank = self._counts
        return formula(values[:, None], *params).take(rank, axis=0)
