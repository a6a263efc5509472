"""People's traits as numeric terms in a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.labels import labels, positions
from marketbayes.io.saved.registry import storable
from marketbayes.io.strays import far_out, far_out_remedy
from marketbayes.io.tables import numbers, refusal, refuse, require

MAX_TERMS = 30


@storable("covariate_term", ["role", "column", "levels", "level", "reference"])
@dataclass(frozen=True)
class Term:
    """One coefficient: on a numeric column, or on one level of a text column against the first level.

    A numeric column is measured from its `reference` value.
    """

    role: str
    column: str
    levels: tuple[Any, ...] = ()
    level: int = 0
    reference: float = 0.0

    @property
    def label(self) -> str:
        """The term's name in results."""
        return f"{self.column}={self.levels[self.level]}" if self.levels else self.column


def find_terms(table: pd.DataFrame, role: str, columns: Sequence[str], who: str = "customer") -> list[Term]:
    """List the terms that the columns need, and check that the data can tell them apart."""
    table = require(table, columns, f"{who} table")
    terms = []
    for column in columns:
        if _is_numeric(table[column]):
            terms.append(Term(role, column))
        else:
            levels = tuple(labels(table[column], any_case=True)[1])
            terms += [Term(role, column, levels, level) for level in range(1, len(levels))]
        if len(terms) > MAX_TERMS:
            raise DataError(f"Column {column!r} takes the {role} terms past {MAX_TERMS}. Merge its rare levels.")
        if table[column].nunique(dropna=False) < 2:
            raise DataError(f"Column {column!r} is the same for every {who}. Leave it out.")
    if terms:
        spread, directions = np.linalg.eigh(np.atleast_2d(np.corrcoef(design(table, terms, who).T)))
        if spread[0] < 1e-10:
            tied = [term.label for term, part in zip(terms, directions[:, 0], strict=True) if abs(part) > 1e-6]
            raise DataError(f"The covariates {listed(tied)} are collinear. Leave one out.")
    return terms


def _is_numeric(column: pd.Series) -> bool:
    if column.dtype.kind in "biufmM":
        return True
    # Numbers with a blank or a stray word among them are refused by row, not taken for so many levels.
    distinct = pd.Series(column.dropna().unique(), dtype=object)
    numeric = pd.to_numeric(distinct, errors="coerce").notna()
    return bool(numeric.all() or (numeric.mean() > 0.9 and len(distinct) > 20))


def refuse_stray_values(table: pd.DataFrame, columns: Sequence[str], who: str, insist: str) -> None:
    """Refuse a numeric covariate with a value so far out that it alone would settle the coefficient."""
    for name in columns:
        column = require(table, [name], f"{who} table")[name]
        if _is_numeric(column):
            stray = far_out(numbers(column, row=who), 10)
            if stray.any():
                raise refusal(stray, column, "is far out of line", far_out_remedy(column, stray, insist), who)


def with_references(terms: Sequence[Term], table: pd.DataFrame, weights: Array) -> list[Term]:
    """Measure each numeric term from its mean or, if it has only two values, from the lower."""
    found = []
    for term, values in zip(terms, design(table, terms).T, strict=True):
        two_valued = np.isin(values, [values.min(), values.max()]).all()
        found.append(
            replace(term, reference=float(values.min() if two_valued else np.average(values, weights=weights)))
        )
    return found


def reference_in_words(terms: Sequence[Term]) -> str:
    """Describe the person whose terms are all zero."""
    values = {term.column: listed(term.levels[:1]) if term.levels else f"{term.reference:,.6g}" for term in terms}
    return ", ".join(f"{column} = {value}" for column, value in values.items())


def design(table: pd.DataFrame, terms: Sequence[Term], who: str = "customer") -> Array:
    """Return each person's value of each term."""
    z = np.empty((len(table), len(terms)))
    for k, term in enumerate(terms):
        table = require(table, [term.column], f"{who} table")
        column = table[term.column]
        if term.levels:
            codes = positions(pd.Index(term.levels), column)
            refuse(codes < 0, column, "has no known level", f"Use {listed(term.levels, 10)}.", who)
            z[:, k] = codes == term.level
        else:
            z[:, k] = numbers(column, row=who) - term.reference
    return z
