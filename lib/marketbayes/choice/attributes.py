"""Products as rows of numbers: a column for each level and each linear attribute, and one for None."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.labels import labels, positions
from marketbayes.io.saved.registry import storable
from marketbayes.io.tables import blank, numbers, refuse, require

MAX_LEVELS = 50
MAX_TERMS = 150
NONE = "None"


@storable("choice.attributes", ["levels", "tested", "center", "spread", "has_none"])
@dataclass(frozen=True)
class Attributes:
    """The attributes of a study. A product's utility is its row of `code` times the part-worths.

    Attributes
    ----------
    levels : dict
        Each categorical attribute's levels.
    tested : dict
        Each linear attribute's distinct values.
    center, spread : dict
        Each linear attribute's mean and standard deviation. Utilities are measured from the mean.
    has_none : bool
        Whether respondents could decline.
    """

    levels: Mapping[str, tuple[Any, ...]]
    tested: Mapping[str, tuple[float, ...]]
    center: Mapping[str, float]
    spread: Mapping[str, float]
    has_none: bool

    @classmethod
    def of(cls, products: pd.DataFrame, categorical: Any, linear: Any, has_none: bool) -> Self:
        """Find the attributes' levels and ranges in a table of products."""
        levels = {name: labels(products[name])[1] for name in categorical}
        for name, found in levels.items():
            if len(found) > MAX_LEVELS:
                raise DataError(
                    f"Column {name!r} has {len(found):,} levels, past the limit of {MAX_LEVELS}. "
                    "If it is an id, leave it out. If it is a quantity, make it `linear`."
                )
        if not 0 < (terms := sum(map(len, levels.values())) + len(linear)) <= MAX_TERMS:
            raise DataError(f"Give attributes with from 1 to {MAX_TERMS} levels and linear terms in all, not {terms}.")
        values = {name: np.sort(numbers(products[name])) for name in linear}
        return cls(
            {name: tuple(found.tolist()) for name, found in levels.items()},
            {name: tuple(np.unique(found).tolist()) for name, found in values.items()},
            {name: float(found.mean()) for name, found in values.items()},
            {name: float(found.std()) for name, found in values.items()},
            has_none,
        )

    @property
    def names(self) -> list[str]:
        """The categorical attributes, then the linear ones."""
        return [*self.levels, *self.tested]

    @cached_property
    def terms(self) -> pd.Index:
        """The labels of the part-worths: `brand=Apple` for a level, and `price` for the worth of one unit."""
        named = [f"{name}={level}" for name, levels in self.levels.items() for level in levels]
        return pd.Index([*named, *self.tested, *[NONE] * self.has_none], name="term", dtype=object)

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each attribute's terms are, and None's."""
        sizes = {name: len(self.levels.get(name, [0])) for name in [*self.names, *[NONE] * self.has_none]}
        return {
            name: slice(end - size, end)
            for (name, size), end in zip(sizes.items(), np.cumsum([*sizes.values()]), strict=True)
        }

    def code(self, products: pd.DataFrame, row: str = "product", partial: bool = False) -> Array:
        """Return each product's value of each term. With `partial`, a blank level is the mean level."""
        products = require(products, self.names, "table of products")
        coded = np.zeros((len(products), len(self.terms)))
        for name, levels in self.levels.items():
            found = positions(pd.Index(levels), products[name])
            absent = blank(products[name]) & partial
            if not partial:
                remedy = "For a level such as 'N/A', read the file with `mb.read_table`; see also `partial_profiles`."
                refuse(blank(products[name]), products[name], "is blank", f"Give its level. {remedy}", row)
            refuse(
                (found < 0) & ~absent,
                products[name],
                "has no known level",
                f"The levels are {listed(levels, MAX_LEVELS)}.",
                row,
            )
            coded[:, self.columns[name]] = np.where(absent[:, None], 1 / len(levels), np.eye(len(levels))[found])
        for name in self.tested:
            coded[:, self.columns[name].start] = numbers(products[name], row=row) - self.center[name]
        return coded

    def beyond(self, products: pd.DataFrame) -> Array:
        """Mark the products with a linear attribute outside its tested range."""
        outside = [
            np.clip(found := numbers(products[name]), seen[0], seen[-1]) != found for name, seen in self.tested.items()
        ]
        return np.any([np.zeros(len(products), dtype=bool), *outside], axis=0)

    def scale(self, name: str) -> Array:
        """Return the tested values of an attribute that can serve as a price, in order."""
        values = self.tested.get(name) or self.levels.get(name)
        if values is None or isinstance(values[0], str):
            raise DataError(
                f"{name!r} must be a linear attribute, or one whose levels are numbers. "
                f"There are {listed(self.names, 20)}."
            )
        return np.array(values, dtype=float)

    def along(self, name: str, values: Array) -> Array:
        """Code any values of a price in its own terms. Between and beyond levels, utility runs straight."""
        levels = self.scale(name)
        if name in self.tested:
            return (values - self.center[name])[:, None]
        low = np.clip(np.searchsorted(levels, values) - 1, 0, len(levels) - 2)
        part = ((values - levels[low]) / np.diff(levels)[low])[:, None]
        return (1 - part) * np.eye(len(levels))[low] + part * np.eye(len(levels))[low + 1]

    def contrasts(self) -> dict[str, Array]:
        """Return, for each attribute, a matrix from free coefficients of one common scale to its part-worths."""
        from scipy.linalg import helmert

        blocks = {name: helmert(len(levels)).T for name, levels in self.levels.items()}
        blocks |= {name: np.array([[1 / (spread or 1)]]) for name, spread in self.spread.items()}
        return blocks | ({NONE: np.eye(1)} if self.has_none else {})
