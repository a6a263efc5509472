"""The kinds of term that add up to an option's utility. Each owns some columns of the design matrix."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.labels import labels, positions
from marketbayes.io.saved.registry import storable
from marketbayes.io.tables import blank, numbers, refuse

NONE = "None"
MAX_LEVELS = 50
_MOST_LISTED = 12
"""Tables list a linear attribute by value if it has no more values than this."""


@dataclass(frozen=True)
class UtilityTerm(ABC):
    """A term of the utility. Arrays of `worths` have this term's own part-worths on their last axis."""

    kind: ClassVar[str]
    name: str

    @property
    def labels(self) -> list[str]:
        """The names of its part-worths."""
        return [self.name]

    @abstractmethod
    def code(self, products: pd.DataFrame, row: str, partial: bool) -> Array:
        """Return its columns of the design matrix. `row` is what a message calls a row."""

    def contrasts(self) -> Array:
        """Return the matrix that takes free coefficients, on a scale common to all terms, to its part-worths."""
        return np.eye(1)

    def effects_coding(self) -> Array:
        """Return the classic matrix for that job, which depends on units and on the order of levels."""
        return np.eye(1)


@dataclass(frozen=True)
class Attribute(UtilityTerm):
    """A term that describes a product, with the `levels` that were tested, in order."""

    levels: tuple[Hashable, ...]

    @property
    def has_few_levels(self) -> bool:
        """Whether a table can list every level."""
        return True

    @abstractmethod
    def describe(self) -> str:
        """Say what was tested."""

    @abstractmethod
    def beyond(self, products: pd.DataFrame) -> Array:
        """Mark the products that lie outside the tested range."""

    @abstractmethod
    def code_numbers(self, values: Array) -> Array:
        """Return its columns of the design matrix at any numbers, tested or not, such as prices."""

    @abstractmethod
    def utility_range(self, worths: Array) -> Array:
        """Return how far the best tested level is above the worst."""

    @abstractmethod
    def by_level(self, worths: Array) -> tuple[Sequence[Hashable], Array]:
        """Return the levels to report, and the utility of each."""


@storable("choice.categorical", ["name", "levels"])
@dataclass(frozen=True)
class Categorical(Attribute):
    """An attribute with a part-worth for each level."""

    kind = "categorical"

    @classmethod
    def of(cls, products: pd.DataFrame, name: str) -> Self:
        """Find the levels in a table of products."""
        levels = labels(products[name])[1]
        if len(levels) > MAX_LEVELS:
            raise DataError(
                f"Column {name!r} has {len(levels):,} levels, past the limit of {MAX_LEVELS}. "
                "If it is an id, leave it out. If it is a quantity, make it `linear`."
            )
        return cls(name, tuple(levels.tolist()))

    @property
    def labels(self) -> list[str]:
        """A name such as `brand=Apple` for each level."""
        return [f"{self.name}={level}" for level in self.levels]

    def code(self, products: pd.DataFrame, row: str, partial: bool) -> Array:
        """Return an indicator of each level. With `partial`, a blank is the mean level."""
        column, count = products[self.name], len(self.levels)
        found = positions(pd.Index(self.levels), column)
        absent = blank(column)
        if not partial:
            remedy = "For a level such as 'N/A', read the file with `mb.read_table`; see also `partial_profiles`."
            refuse(absent, column, "is blank", f"Give its level. {remedy}", row)
        unknown = (found < 0) & ~absent
        refuse(unknown, column, "has no known level", f"The levels are {listed(self.levels, MAX_LEVELS)}.", row)
        return np.where(absent[:, None], 1 / count, np.eye(count)[found])

    def contrasts(self) -> Array:
        """Return orthonormal contrasts, which treat all levels alike."""
        from scipy.linalg import helmert

        return helmert(len(self.levels)).T

    def effects_coding(self) -> Array:
        """Make the last level minus the sum of the others."""
        free = len(self.levels) - 1
        return np.vstack([np.eye(free), -np.ones(free)])

    def increments(self, ranked: Sequence[Hashable]) -> Array:
        """Return the matrix that takes the rise from each level to the next, worst first, to part-worths."""
        count = len(self.levels)
        found = positions(pd.Index(self.levels), ranked)
        if sorted(found) != list(range(count)):
            raise DataError(
                f"The `order` of {self.name!r} must list each level once, worst first: {listed(self.levels, 50)}."
            )
        climbed = np.tri(count, count - 1, -1)[np.argsort(found)]
        return climbed - climbed.mean(axis=0)

    def describe(self) -> str:
        """List the first few levels."""
        return listed(self.levels, 8)

    def beyond(self, products: pd.DataFrame) -> Array:
        """Mark nothing, since a level that was not tested cannot be coded at all."""
        return np.zeros(len(products), dtype=bool)

    def code_numbers(self, values: Array) -> Array:
        """Let utility run straight between the levels, and beyond the ends."""
        levels = np.array(self.levels, dtype=float)
        below = np.clip(np.searchsorted(levels, values) - 1, 0, len(levels) - 2)
        fraction = ((values - levels[below]) / np.diff(levels)[below])[:, None]
        indicators = np.eye(len(levels))
        return (1 - fraction) * indicators[below] + fraction * indicators[below + 1]

    def utility_range(self, worths: Array) -> Array:
        """Return the largest part-worth less the smallest."""
        return np.ptp(worths, axis=-1)

    def by_level(self, worths: Array) -> tuple[Sequence[Hashable], Array]:
        """Return every level, and its part-worth."""
        return self.levels, worths


@storable("choice.linear", ["name", "levels", "center", "spread"])
@dataclass(frozen=True)
class Linear(Attribute):
    """An attribute with one slope. `center` and `spread` are the mean and standard deviation of what was shown."""

    kind = "linear"
    levels: tuple[float, ...]
    center: float
    spread: float

    @classmethod
    def of(cls, products: pd.DataFrame, name: str) -> Self:
        """Find the values in a table of products."""
        values = np.sort(numbers(products[name]))  # Sorted, so that the order of the rows cannot reach the sums.
        return cls(name, tuple(np.unique(values).tolist()), float(values.mean()), float(values.std()))

    @property
    def has_few_levels(self) -> bool:
        """Whether a table can list every value."""
        return len(self.levels) <= _MOST_LISTED

    def code(self, products: pd.DataFrame, row: str, partial: bool) -> Array:
        """Return each product's distance from the center. A blank is always refused."""
        return self.code_numbers(numbers(products[self.name], row=row))

    def contrasts(self) -> Array:
        """Make the coefficient the worth of one standard deviation."""
        return np.array([[1 / (self.spread or 1)]])

    def describe(self) -> str:
        """Give the tested range."""
        return f"{self.levels[0]:g} to {self.levels[-1]:g}"

    def beyond(self, products: pd.DataFrame) -> Array:
        """Mark the products below the lowest tested value, or above the highest."""
        values = numbers(products[self.name])
        return (values < self.levels[0]) | (values > self.levels[-1])

    def code_numbers(self, values: Array) -> Array:
        """Measure the values from the center."""
        return (values - self.center)[:, None]

    def utility_range(self, worths: Array) -> Array:
        """Return the size of the slope times the tested range."""
        return np.abs(worths[..., 0]) * np.ptp(self.levels)

    def by_level(self, worths: Array) -> tuple[Sequence[Hashable], Array]:
        """Return every tested value or, if there are many, the two ends."""
        levels = self.levels if self.has_few_levels else (self.levels[0], self.levels[-1])
        return levels, worths * levels


@storable("choice.none_option", ["name"])
@dataclass(frozen=True)
class NoneOption(UtilityTerm):
    """The utility of buying nothing."""

    kind = "none"
    name: str = NONE

    def code(self, products: pd.DataFrame, row: str, partial: bool) -> Array:
        """Return zeros, since no product is the None option."""
        return np.zeros((len(products), 1))
