"""A study's terms of the utility, side by side in one design matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.data.terms import NONE, Attribute, Categorical, Linear, NoneOption, UtilityTerm
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.saved.registry import storable
from marketbayes.io.tables import require

MAX_TERMS = 150

_Kind = TypeVar("_Kind", bound=UtilityTerm)


@storable("choice.attributes", ["utility_terms"])
@dataclass(frozen=True)
class Attributes:
    """The attributes of a study. A product's utility is its row of `code` times the part-worths.

    Attributes
    ----------
    utility_terms : tuple
        The categorical attributes, the linear ones and any None option, in the order of their part-worths.
    """

    utility_terms: tuple[UtilityTerm, ...]

    @classmethod
    def of(cls, products: pd.DataFrame, categorical: Sequence[str], linear: Sequence[str], has_none: bool) -> Self:
        """Find the attributes' levels and ranges in a table of products."""
        found: list[UtilityTerm] = [Categorical.of(products, name) for name in categorical]
        count = sum(len(term.labels) for term in found) + len(linear)
        if not 0 < count <= MAX_TERMS:
            raise DataError(f"Give attributes with from 1 to {MAX_TERMS} levels and linear terms in all, not {count}.")
        found += [Linear.of(products, name) for name in linear]
        if has_none:
            found.append(NoneOption())
        return cls(tuple(found))

    def of_kind(self, kind: type[_Kind]) -> dict[str, _Kind]:
        """Return the terms of one kind, by name."""
        return {term.name: term for term in self.utility_terms if isinstance(term, kind)}

    @cached_property
    def by_name(self) -> dict[str, Attribute]:
        """The terms that describe a product, which leaves out None."""
        return {term.name: term for term in self.utility_terms if isinstance(term, Attribute)}

    @property
    def names(self) -> list[str]:
        """The categorical attributes, then the linear ones."""
        return list(self.by_name)

    @cached_property
    def has_none(self) -> bool:
        """Whether respondents could decline."""
        return bool(self.of_kind(NoneOption))

    @cached_property
    def terms(self) -> pd.Index:
        """The labels of the part-worths: `brand=Apple` for a level, and `price` for the worth of one unit."""
        labels: list[str] = []
        for term in self.utility_terms:
            labels += term.labels
        return pd.Index(labels, name="term", dtype=object)

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each attribute's part-worths are, and None's."""
        columns, start = {}, 0
        for term in self.utility_terms:
            columns[term.name] = slice(start, start + len(term.labels))
            start += len(term.labels)
        return columns

    def none_utility(self, worths: Array) -> Array:
        """Pick the utility of None out of part-worths on the last axis."""
        return worths[..., self.columns[NONE].start]

    def code(self, products: pd.DataFrame, row: str = "product", partial: bool = False) -> Array:
        """Return the design matrix of some products. With `partial`, a blank level is the mean level."""
        products = require(products, self.names, "table of products")
        coded = np.empty((len(products), len(self.terms)))
        for term in self.utility_terms:
            coded[:, self.columns[term.name]] = term.code(products, row, partial)
        return coded

    def beyond(self, products: pd.DataFrame) -> Array:
        """Mark the products with any attribute outside its tested range."""
        return np.any([attribute.beyond(products) for attribute in self.by_name.values()], axis=0)

    def tested_prices(self, name: str) -> Array:
        """Return the tested values of an attribute, in order, or refuse it if it cannot serve as a price."""
        if name not in self.by_name or isinstance(self.by_name[name].levels[0], str):
            raise DataError(
                f"{name!r} must be a linear attribute, or one whose levels are numbers. "
                f"There are {listed(self.names, 20)}."
            )
        return np.array(self.by_name[name].levels, dtype=float)
