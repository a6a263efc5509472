"""The move that updates every respondent's coefficients at once, each by a Hamiltonian trajectory of their own."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from marketbayes.choice.likelihood import Likelihood
from marketbayes.tables import Array

_STEPS = 4


class Respondents:
    """Everyone's coefficients `theta`, by coefficient and respondent, with their log-likelihood and its gradient."""

    def __init__(self, likelihood: Likelihood, theta: Array, rng: np.random.Generator) -> None:
        self.likelihood, self.theta, self.rng = likelihood, theta, rng
        self.value, self.gradient = likelihood(theta)
        self.step = np.full(theta.shape[1], 0.2)
        self.information = np.eye(len(theta))
        """The typical respondent's negative Hessian, learned in the warm-up."""
        self.typical = np.array([theta, self.gradient])
        """Each respondent's mean coefficients and gradient in the warm-up."""

    def move(self, means: Array, precision: Array, tuning: float) -> None:
        """Take one trajectory each. `tuning` is the rate of learning, and 0 after the warm-up."""
        rng, theta = self.rng, self.theta
        whiten = inverse(cholesky(precision + self.information))
        step = self.step * rng.uniform(0.7, 1.3)
        momentum, pull = rng.standard_normal(theta.shape), precision @ (theta - means)
        energy = (pull * (theta - means) + momentum**2).sum(axis=0) / 2 - self.value
        momentum += step / 2 * (whiten @ (self.gradient - pull))
        for k in range(_STEPS):
            theta = theta + step * (whiten.T @ momentum)
            value, gradient = self.likelihood(theta)
            pull = precision @ (theta - means)
            momentum += (step if k < _STEPS - 1 else step / 2) * (whiten @ (gradient - pull))
        chance = acceptance(energy - ((pull * (theta - means) + momentum**2).sum(axis=0) / 2 - value))
        accepted = rng.random(len(chance)) < chance
        for old, new in (self.theta, theta), (self.value, value), (self.gradient, gradient):
            np.copyto(old, new, where=accepted)
        if tuning:
            # The cap keeps a trajectory short of half a turn, which would only mirror its start.
            self.step = np.minimum(self.step * np.exp(tuning * (chance - 0.8)), 0.6)
            self.typical += tuning / 2 * (np.array([self.theta, self.gradient]) - self.typical)
            if rng.random() < 0.1:
                self.information += min(4 * tuning, 1) * (self._curvature() - self.information)

    def _curvature(self) -> Array:
        """Return the respondents' mean negative Hessian, from differences of the gradient."""
        nudges = 0.01 * np.eye(len(self.theta))[:, :, None]
        each = np.array([self.gradient - self.likelihood(self.theta + nudge)[1] for nudge in nudges], dtype="f4") / 0.01
        # A few extreme respondents must not set everyone's metric.
        size = np.sqrt(np.einsum("jkn,jkn->n", each, each, dtype=float)) + 1e-12
        mean = each @ np.minimum(3 * np.median(size) / size, 1) / len(size)
        values, vectors = np.linalg.eigh((mean + mean.T) / 2)
        return vectors * np.maximum(values, 0) @ vectors.T


def cholesky(square: Array) -> Array:
    """Return the lower Cholesky factor. For small matrices, NumPy's checks would cost more than the work."""
    return dpotrf(square, lower=1)[0]


def inverse(lower: Array) -> Array:
    """Invert a lower triangular matrix."""
    return dtrtri(lower, lower=1)[0]


def acceptance(gain: Array) -> Array:
    """Return the Metropolis probability. A trajectory that overflowed to NaN gets zero."""
    return np.fmax(np.exp(np.minimum(gain, 0)), 0)
