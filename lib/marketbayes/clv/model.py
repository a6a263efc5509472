"""The one fitting path that all customer models share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.customers import InEngine
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.problem import Problem
from marketbayes.clv.rows import Rows
from marketbayes.clv.shortcut import shortcut
from marketbayes.errors import ConvergenceError, DataError
from marketbayes.inference import metropolis
from marketbayes.inference import priors as distributions
from marketbayes.inference.covariates import Term
from marketbayes.inference.draws import dataset
from marketbayes.inference.priors import Prior
from marketbayes.io.arguments import listed, one_of, within
from marketbayes.io.dates import DAYS

Params = Sequence[Array]
"""A model's parameters in the order of its `names`, each of shape (1 or rows, draws)."""


@dataclass(frozen=True, kw_only=True)
class Model:
    """A model of a population of customers. A subclass adds its likelihood and its formulas.

    Parameters
    ----------
    priors : dict, optional
        Replacements for the default priors, by parameter name, in the units of the data.
    """

    priors: Mapping[str, Prior] = field(default_factory=dict)

    title: ClassVar[str]
    names: ClassVar[tuple[str, ...]]
    scaled: ClassVar[Mapping[str, int]] = {}
    """The position of the parameter that each role of covariate scales."""
    timed: ClassVar[bool] = True
    sure_curvature: ClassVar[float] = 1.0
    """A peak that is at least this sharp in every direction, in logs, is taken to be the highest."""

    def fit(self, customers: Any, *, method: str = "posterior", seed: int | None = None) -> PopulationFit:
        """Fit the model.

        Parameters
        ----------
        customers : Customers
            The data. For `SBG`, a `Subscribers`.
        method : {"posterior", "mle"}
            4,000 posterior draws, or the maximum likelihood estimate.
        seed
            The same seed gives the same draws.

        Raises
        ------
        ConvergenceError
            If the likelihood has no interior maximum, or the draws do not converge.
        """
        one_of("method", method, ["posterior", "mle"])
        if isinstance(customers, InEngine):
            customers = customers.to_fit(self)
        terms = self._terms(customers)
        rows, notes = self._training_rows(customers, terms)
        if (settled := self._settled(rows, method, customers.unit)) is not None:
            return settled
        problem = Problem(self, rows.collapse()[0], terms, method == "posterior")
        mode, best, curvature, interior = problem.peak()

        def result(points: Array, total: float) -> PopulationFit:
            lines = (f"Fitted to {rows.weight.sum():,.0f} customers. Log-likelihood {total:,.2f}.", *notes)
            return self._result(problem.reported(points), customers.unit, terms, total, lines)

        if method == "mle":
            fit = result(mode[:, None, None], float(best))
            if not interior:
                raise ConvergenceError(
                    f"The {self.title} likelihood has no interior maximum for these customers: it stays flat "
                    "or keeps rising as the parameters run off. Use the default method, whose priors hold them.",
                    fit,
                )
            return fit
        rng = np.random.default_rng(seed)
        likelihood = shortcut(problem, mode, curvature, rng) if interior else problem.log_likelihood
        for points in metropolis.sample(partial(problem.log_density, likelihood, mode), mode, curvature, rng):
            fit = result(points, float(problem.log_likelihood(np.median(points, axis=(1, 2))[:, None])[0]))
            if not (faults := fit._unconverged()):
                return fit
        raise ConvergenceError(f"The fit did not converge: {faults}. Try tighter `priors` or fewer covariates.", fit)

    def with_params(self, *, unit: str | None = None, **params: float) -> PopulationFit:
        """Return a fit with known parameter values, such as published ones.

        Parameters
        ----------
        unit
            The time unit that the values are in. A spend model needs none.
        **params
            One positive value for each of the model's parameters.
        """
        if set(params) != set(self.names):
            raise DataError(f"{self.title} has the parameters {listed(self.names)}, not {listed(params)}.")
        if any(getattr(self, f"{role}_covariates") for role in self.scaled):
            raise DataError("`with_params` takes no covariates. Fit the model to estimate their effects.")
        if self.timed:
            one_of("unit", unit, [*DAYS, "period"])
        for name, value in params.items():
            within(name, value, 1e-300)
        values = np.array([params[name] for name in self.names], dtype=float)
        return self._result(values[:, None, None], unit or "period", (), np.nan, ("Parameters given, not fitted.",))

    def _result(self, values: Array, unit: str, terms: Sequence[Term], total: float, notes: Any) -> PopulationFit:
        variables: dict[str, Any] = {name: (values[k],) for k, name in enumerate(self.names)}
        coords = {}
        for role in self.scaled:
            if mine := [k for k, term in enumerate(terms) if term.role == role]:
                variables[role] = (np.moveaxis(values[len(self.names) :][mine], 0, -1), f"{role}_term")
                coords[f"{role}_term"] = [terms[k].label for k in mine]
        return PopulationFit(dataset(variables, **coords), self, unit, total, tuple(terms), notes)

    def individual(self, values: Array, rows: Rows, terms: Sequence[Term]) -> Params:
        """Turn draws, one row per parameter and then per term, into each customer's parameters."""
        params = list(values[: len(self.names), None])
        for role, k in self.scaled.items():
            if mine := [j for j, term in enumerate(terms) if term.role == role]:
                params[k] = params[k] * np.exp(-rows.z[:, mine] @ values[len(self.names) :][mine])
        return params

    def _terms(self, customers: Any) -> list[Term]:
        return []

    def _settled(self, rows: Rows, method: str, unit: str) -> PopulationFit | None:
        """Return the fit for data that leave nothing to estimate, if these are such."""
        return None

    def _training_rows(self, customers: Any, terms: Sequence[Term]) -> tuple[Rows, list[str]]:
        """Return the rows to fit, and notes on any that were left out."""
        raise NotImplementedError

    def default_priors(self, rows: Rows) -> dict[str, Prior]:
        """Return weak priors, placed by the data's own scale so that units do not matter."""
        return {name: distributions.lognormal(1, 1.5) for name in self.names}

    def starts(self, typical: list[float], rows: Rows) -> list[list[float]]:
        """Return where to look for the maximum, likeliest first, given the default priors' medians."""
        return [typical]

    def log_likelihood(self, params: Params, rows: Rows, gradient: bool = False) -> tuple[Array, list[Array]]:
        """Return each row's log-likelihood and, if asked, its derivative in each parameter."""
        raise NotImplementedError

    def predict(self, fit: PopulationFit, customers: Any, horizon: float | None, options: Any) -> pd.DataFrame:
        """Do the work of `PopulationFit.predict`."""
        raise NotImplementedError


def with_differences(formula: Callable[[Params], Array], params: Params, gradient: bool) -> tuple[Array, list[Array]]:
    """Return a cheap log-likelihood and, if asked, its derivatives by central differences."""

    def moved(k: int, factor: float) -> Array:
        return formula([param * factor if j == k else param for j, param in enumerate(params)])

    slopes = [(moved(k, 1 + 1e-4) - moved(k, 1 - 1e-4)) / (2e-4 * param) for k, param in enumerate(params) if gradient]
    return formula(params), slopes
