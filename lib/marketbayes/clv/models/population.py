"""Draws of a population's parameters, and each customer's own parameters under them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, Self, TypeVar

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.data.units import length_in
from marketbayes.clv.models.formulas import Formulas, Params
from marketbayes.inference.covariates import Term

_Family = TypeVar("_Family", bound=Formulas, covariant=True)


@dataclass(frozen=True)
class Population(Generic[_Family]):
    """A model with draws of its parameters: all that predictions and values need of a fit."""

    model: _Family
    params: Params
    """The reference customer's, each of shape (1, draws)."""
    terms: Sequence[Term]
    coefficients: Array
    """By term and draw."""
    unit: str
    is_estimate: bool = False
    """Whether the one draw is a point estimate, whose uncertainty is real but unknown."""

    @property
    def draws(self) -> int:
        """The number of draws."""
        return self.params.draws

    @property
    def covariates(self) -> list[str]:
        """The columns that the terms come from."""
        return list(dict.fromkeys(term.column for term in self.terms))

    def length_of(self, unit: str) -> float:
        """Return the length of another time unit in the parameters' own."""
        return length_in(self.unit, unit)

    def discount_rate(self, annual_rate: float) -> float:
        """Return the continuous rate, per unit of time, that compounds to an annual one."""
        return float(np.log1p(annual_rate) / self.length_of("year"))

    def individual(self, rows: Rows) -> Params:
        """Return each customer's parameters, given her covariates."""
        params = Params(self.params)
        for role, name in self.model.scaled.items():
            if columns := term_positions(self.terms, role):
                params[name] = params[name] * np.exp(-rows.z[:, columns] @ self.coefficients[columns])
        return params

    def take(self, draws: Array) -> Self:
        """Return the draws at these positions."""
        params = Params({name: values[:, draws] for name, values in self.params.items()})
        return replace(self, params=params, coefficients=self.coefficients[:, draws])

    def resized(self, draws: int) -> Self:
        """Return this many draws, evenly thinned or repeated."""
        return self.take(np.arange(draws) * self.draws // draws)


def term_positions(terms: Sequence[Term], role: str) -> list[int]:
    """Return the columns of the design matrix that belong to a role."""
    return [column for column, term in enumerate(terms) if term.role == role]
