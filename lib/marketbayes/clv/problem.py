"""A customer model laid over its data: the density that is maximized or sampled."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.rows import Rows
from marketbayes.display.progress import progress
from marketbayes.errors import DataError
from marketbayes.inference import priors as distributions
from marketbayes.inference.covariates import Term
from marketbayes.inference.newton import Peak, maximize
from marketbayes.inference.priors import Prior
from marketbayes.io.arguments import listed

if TYPE_CHECKING:
    from marketbayes.clv.model import Model


class Problem:
    """A model's density on an unbounded scale: logs of parameters, then standardized coefficients."""

    def __init__(self, model: Model, rows: Rows, terms: Sequence[Term], with_prior: bool) -> None:
        self.model, self.terms, self.with_prior, self.n = model, terms, with_prior, len(model.names)
        mean = rows.weight @ rows.z / rows.weight.sum()
        self.spread = np.sqrt(rows.weight @ (rows.z - mean) ** 2 / rows.weight.sum())
        self.rows = Rows(rows.x, rows.t_x, rows.T, rows.spend, rows.z / self.spread, rows.weight)

        defaults = model.default_priors(rows)
        for term, z, spread in zip(terms, rows.z.T, self.spread, strict=True):
            # A rare level has a tiny spread, which is no reason to expect a huge effect of it.
            step = np.ptp(z) / 2 if np.isin(z, [z.min(), z.max()]).all() else spread
            defaults[f"{term.role}[{term.label}]"] = distributions.normal(0, 1 / step)
        for k, (name, prior) in enumerate((defaults | dict(model.priors)).items()):
            if name not in defaults:
                raise DataError(f"There is no parameter {name!r} to give a prior. Use {listed(defaults, 20)}.")
            kinds = ["lognormal", "gamma", "half_normal", "inverse_gamma"] if k < self.n else ["normal"]
            if not isinstance(prior, Prior) or prior.family not in kinds:
                raise DataError(f"The prior of {name!r} must be one of {listed(kinds)} from `mb.priors`.")
        self.priors = list((defaults | dict(model.priors)).values())
        self.floor = np.array([[prior.above * with_prior] for prior in self.priors[: self.n]])
        typical = [defaults[name].a for name in model.names]
        self.starts = [np.append(np.log(start), np.zeros(len(terms))) for start in model.starts(typical, rows)]

    def peak(self) -> Peak:
        """Find the maximum, climbing from all the starts unless the first gives a sure one."""
        climbs = (maximize(self.objective, start, far=40 if self.with_prior else 12) for start in self.starts)
        first = next(climbs)
        if first.interior and np.linalg.eigvalsh(first.curvature)[0] > self.model.sure_curvature:
            return first
        return max([first, *climbs], key=lambda peak: peak.value + 1e-6 * peak.interior)

    def _values(self, points: Array) -> Array:
        return np.concatenate([self.floor + np.exp(points[: self.n]), points[self.n :]])

    def reported(self, points: Array) -> Array:
        """Return the reference customer's parameters, and the coefficients in the user's units."""
        values = self._values(points.reshape(len(points), -1))
        return np.concatenate([values[: self.n], values[self.n :] / self.spread[:, None]]).reshape(points.shape)

    def _log_prior(self, points: Array) -> Array:
        """Return the log prior of each coordinate, Jacobian included."""
        values = np.concatenate([np.exp(points[: self.n]), points[self.n :] / self.spread[:, None]])
        density = np.array([prior.log_density(value) for prior, value in zip(self.priors, values, strict=True)])
        density[: self.n] += points[: self.n]
        return density

    def _in_blocks(self, points: Array, rows: Rows) -> Iterator[Array]:
        values, step = self._values(points), max(1, 16_000 // len(rows))
        for part in progress("Sampling", np.split(values, range(step, values.shape[1], step), axis=1)):
            yield self.model.log_likelihood(self.model.individual(part, rows, self.terms), rows)[0]

    def by_row(self, points: Array, chosen: Array) -> Array:
        """Return the log-likelihood of some rows, by row and point."""
        return np.hstack(list(self._in_blocks(points, self.rows[chosen])))

    def log_likelihood(self, points: Array) -> Array:
        """Return the total log-likelihood at each point, a column of `points`."""
        return np.concatenate([self.rows.weight @ block for block in self._in_blocks(points, self.rows)])

    def log_density(self, log_likelihood: Callable[[Array], Array], mode: Array, points: Array) -> Array:
        """Add the log prior to a log-likelihood."""
        # The proposal's heavy tails reach values that the formulas need not survive.
        sane = np.abs(points - mode[:, None]).max(axis=0) < 25
        density = np.full(len(sane), -np.inf)
        with np.errstate(all="ignore"):
            density[sane] = log_likelihood(points[:, sane]) + self._log_prior(points[:, sane]).sum(axis=0)
        return np.where(np.isfinite(density), density, -np.inf)

    def objective(self, point: Array) -> tuple[float, Array, Array]:
        """Return what `maximize` needs."""
        rows, column = self.rows, point[:, None]
        params = self.model.individual(self._values(column), rows, self.terms)
        each, slopes = self.model.log_likelihood(params, rows, gradient=True)
        in_logs = [(slope * param)[:, 0] for slope, param in zip(slopes, params, strict=True)]
        in_logs += [-in_logs[self.model.scaled[term.role]] * rows.z[:, k] for k, term in enumerate(self.terms)]
        scores = np.array(in_logs)
        if self.with_prior:
            scores[: self.n] /= 1 + self.floor * np.exp(-column[: self.n])
        # The variance of the rows' scores is the information, which costs no second derivatives.
        value, gradient = float(rows.weight @ each[:, 0]), scores @ rows.weight
        information = (scores * rows.weight) @ scores.T
        if self.with_prior:
            below, here, above = self._log_prior(column + np.array([-1e-4, 0, 1e-4])).T
            bend = np.diag(np.maximum(2 * here - below - above, 0) / 1e-8)
            return value + here.sum(), gradient + (above - below) / 2e-4, information + bend
        return value, gradient, information
