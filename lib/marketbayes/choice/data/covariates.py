"""Respondents' traits as the design matrix of the population's means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.inference.covariates import Term, design, find_terms
from marketbayes.io.saved.registry import storable


@storable("choice.covariates", ["terms", "center", "scale"])
@dataclass(frozen=True, eq=False)
class Covariates:
    """The covariates' `terms`, with the mean (`center`) and standard deviation (`scale`) of each among those fitted."""

    terms: tuple[Term, ...]
    center: Array
    scale: Array

    @classmethod
    def of(cls, people: pd.DataFrame, columns: Sequence[str]) -> Self:
        """Find the terms that some columns need, and their scales."""
        terms = find_terms(people, "covariate", columns, "respondent")
        values = design(people, terms, "respondent")
        return cls(tuple(terms), values.mean(axis=0), values.std(axis=0))

    def design_matrix(self, people: pd.DataFrame) -> Array:
        """Return, for each person, a one for the intercept and then their standardized terms."""
        standardized = (design(people, self.terms, "respondent") - self.center) / self.scale
        return np.column_stack([np.ones(len(people)), standardized])
