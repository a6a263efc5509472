"""A customer model laid over its data: the density that is maximized or sampled."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.fitting.training import Training
from marketbayes.clv.models.formulas import Formulas, Params
from marketbayes.clv.models.population import Population
from marketbayes.display.progress import progress
from marketbayes.errors import DataError
from marketbayes.inference.covariates import Term
from marketbayes.inference.newton import Peak, maximize
from marketbayes.inference.priors import Prior, normal
from marketbayes.io.arguments import listed

LogLikelihood: TypeAlias = Callable[[Array], Array]
"""The total log-likelihood at each column of an array of points."""

_POSITIVE_FAMILIES = ["lognormal", "gamma", "half_normal", "inverse_gamma"]
_BLOCK = 16_000
"""Rows times points in one call of a likelihood."""


class Problem:
    """A model's density on an unbounded scale.

    A point holds the logs of the parameters, and then the coefficients of the standardized design matrix. An array
    of points has one in each column.
    """

    def __init__(self, model: Formulas, training: Training, priors: Mapping[str, Prior], with_prior: bool) -> None:
        self.model, self.terms, self.unit, self.with_prior = model, training.terms, training.unit, with_prior
        self._logs = slice(len(model.names))
        self._coefficients = slice(len(model.names), None)

        rows, _ = training.rows.collapse()
        mean = rows.weight @ rows.z / rows.weight.sum()
        spread = np.sqrt(rows.weight @ (rows.z - mean) ** 2 / rows.weight.sum())
        self.rows = replace(rows, z=rows.z / spread)
        self._spread = spread[:, None]

        defaults = model.default_priors(rows)
        for_coefficients = _coefficient_priors(self.terms, rows.z, spread)
        chosen = _with_users_priors(defaults, for_coefficients, priors)
        self._priors = [chosen[name] for name in (*model.names, *for_coefficients)]
        self._floor = np.array([[chosen[name].above if with_prior else 0.0] for name in model.names])

        medians = {name: prior.a for name, prior in defaults.items()}
        self._starts = model.starts(medians, rows)

    def peak(self) -> Peak:
        """Find the maximum, climbing from all the starts unless the first gives a sure one."""
        climbs = map(self._climb, self._starts)
        first = next(climbs)
        if first.interior and np.linalg.eigvalsh(first.curvature)[0] > self.model.sure_curvature:
            return first
        return max([first, *climbs], key=lambda peak: peak.value + 1e-6 * peak.interior)

    def _climb(self, start: Mapping[str, float]) -> Peak:
        logs = np.log([start[name] for name in self.model.names])
        return maximize(self.objective, np.append(logs, np.zeros(len(self.terms))), far=40 if self.with_prior else 12)

    def reported(self, points: Array) -> Population[Formulas]:
        """Return the population at some points, with its coefficients in the user's units."""
        standardized = self._population(points)
        return replace(standardized, coefficients=standardized.coefficients / self._spread)

    def _population(self, points: Array) -> Population[Formulas]:
        """Return the population at some points, with coefficients that suit `self.rows`."""
        values = self._floor + np.exp(points[self._logs])
        params = Params(zip(self.model.names, values[:, None], strict=True))
        return Population(self.model, params, self.terms, points[self._coefficients], self.unit)

    def _log_prior(self, points: Array) -> Array:
        """Return the log prior of each coordinate, Jacobian included."""
        values = np.concatenate([np.exp(points[self._logs]), points[self._coefficients] / self._spread])
        density = np.array([prior.log_density(value) for prior, value in zip(self._priors, values, strict=True)])
        density[self._logs] += points[self._logs]
        return density

    def _in_blocks(self, points: Array, rows: Rows) -> Iterator[Array]:
        step = max(1, _BLOCK // len(rows))
        for block in progress("Sampling", np.split(points, range(step, points.shape[1], step), axis=1)):
            yield self.model.log_likelihood(self._population(block).individual(rows), rows)

    def by_row(self, points: Array, chosen: Array) -> Array:
        """Return the log-likelihood of some rows, by row and point."""
        return np.hstack(list(self._in_blocks(points, self.rows[chosen])))

    def log_likelihood(self, points: Array) -> Array:
        """Return the total log-likelihood at each point."""
        return np.concatenate([self.rows.weight @ block for block in self._in_blocks(points, self.rows)])

    def log_density(self, log_likelihood: LogLikelihood, mode: Array, points: Array) -> Array:
        """Add the log prior to a log-likelihood."""
        # The proposal's heavy tails reach values that the formulas need not survive.
        near = np.abs(points - mode[:, None]).max(axis=0) < 25
        density = np.full(len(near), -np.inf)
        with np.errstate(all="ignore"):
            density[near] = log_likelihood(points[:, near]) + self._log_prior(points[:, near]).sum(axis=0)
        return np.where(np.isfinite(density), density, -np.inf)

    def objective(self, point: Array) -> tuple[float, Array, Array]:
        """Return the log density at one point, its gradient, and a guess at its curvature."""
        column, weight = point[:, None], self.rows.weight
        log_likelihood, scores = self._scores(column)
        value = float(weight @ log_likelihood)
        gradient = scores @ weight
        # The variance of the rows' scores is the information, which costs no second derivatives.
        information = (scores * weight) @ scores.T
        if not self.with_prior:
            return value, gradient, information
        below, here, above = self._log_prior(column + np.array([-1e-4, 0, 1e-4])).T
        prior_curvature = np.diag(np.maximum(2 * here - below - above, 0) / 1e-8)
        return value + here.sum(), gradient + (above - below) / 2e-4, information + prior_curvature

    def _scores(self, column: Array) -> tuple[Array, Array]:
        """Return each row's log-likelihood at one point, and its derivatives by coordinate and row."""
        model, rows = self.model, self.rows
        params = self._population(column).individual(rows)
        log_likelihood, gradient = model.log_likelihood_and_gradient(params, rows)
        in_logs = {name: (gradient[name] * params[name])[:, 0] for name in model.names}
        in_coefficients = [-in_logs[model.scaled[term.role]] * rows.z[:, k] for k, term in enumerate(self.terms)]
        scores = np.array([*in_logs.values(), *in_coefficients])
        if self.with_prior:  # A coordinate is the log of only the part of a parameter that is above its floor.
            scores[self._logs] /= 1 + self._floor * np.exp(-column[self._logs])
        return log_likelihood[:, 0], scores


def _coefficient_priors(terms: Sequence[Term], design: Array, spreads: Array) -> dict[str, Prior]:
    priors = {}
    for term, values, spread in zip(terms, design.T, spreads, strict=True):
        # A rare level has a tiny spread, which is no reason to expect a huge effect of it.
        two_valued = np.isin(values, [values.min(), values.max()]).all()
        typical_step = np.ptp(values) / 2 if two_valued else spread
        priors[f"{term.role}[{term.label}]"] = normal(0, 1 / typical_step)
    return priors


def _with_users_priors(
    for_parameters: dict[str, Prior], for_coefficients: dict[str, Prior], given: Mapping[str, Prior]
) -> dict[str, Prior]:
    defaults = for_parameters | for_coefficients
    priors = defaults | dict(given)
    for name, prior in priors.items():
        if name not in defaults:
            raise DataError(f"There is no parameter {name!r} to give a prior. Use {listed(defaults, 20)}.")
        families = _POSITIVE_FAMILIES if name in for_parameters else ["normal"]
        if not isinstance(prior, Prior) or prior.family not in families:
            raise DataError(f"The prior of {name!r} must be one of {listed(families)} from `mb.priors`.")
    return priors
