"""Two ways to carry the respondents along when the population moves.

Each holds some rows `fixed`, by respondent. Called with the population's means and Cholesky root, it returns
the matrix that takes those rows to everyone's coefficients, the log density of the rows, and a function that
turns a gradient in that matrix into gradients in the means and the root.
"""

from collections.abc import Callable

import numpy as np

from marketbayes.choice.respondents import Respondents, cholesky, inverse
from marketbayes.tables import Array

Anchored = tuple[Array, float, Callable[[Array], tuple[Array, Array]]]


class ToPopulation:
    """Hold each respondent's standardized distance from the population's mean."""

    def __init__(self, people: Respondents, covariates: Array, means: Array, root: Array) -> None:
        self.fixed = np.vstack([covariates, inverse(root) @ (people.theta - means.T @ covariates)])

    def __call__(self, means: Array, root: Array) -> Anchored:
        """See the module's description."""
        return (
            np.concatenate([means.T, root], axis=1),
            0.0,
            lambda pull: (pull[:, : len(means)].T, pull[:, len(means) :]),
        )


class ToPosterior:
    """Hold each respondent's standardized distance from a normal guess at their own posterior.

    Where the guess is good, this is nearly the same as integrating the respondents out. That frees a variance
    which thousands of weakly informative respondents would otherwise pin to its last value.
    """

    def __init__(self, people: Respondents, covariates: Array, means: Array, root: Array) -> None:
        self.information, self.eye = people.information, np.eye(len(root))
        self.half = np.tri(len(root)) - self.eye / 2
        known = np.vstack([covariates, self.information @ people.typical[0] + people.typical[1]])
        factor, _, _, shift = self._guess(means, root)
        z = inverse(root) @ (people.theta - means.T @ covariates)
        self.fixed = np.vstack([known, factor.T @ z - shift @ known])
        self.gram = self.fixed @ self.fixed.T

    def _guess(self, means: Array, root: Array) -> tuple[Array, Array, Array, Array]:
        """Guess that `factor' z` is normal around `shift` times the known rows, for standardized distances z."""
        factor = cholesky(self.eye + root.T @ self.information @ root)
        whiten, evidence = inverse(factor), np.concatenate([-self.information @ means.T, self.eye], axis=1)
        return factor, whiten, evidence, whiten @ root.T @ evidence

    def __call__(self, means: Array, root: Array) -> Anchored:
        """See the module's description."""
        (factor, whiten, evidence, shift), count, people = self._guess(means, root), len(means), self.fixed.shape[1]
        z = whiten.T @ np.concatenate([shift, self.eye], axis=1)
        mapping, spent = root @ z, z @ self.gram
        mapping[:, :count] += means.T

        def backward(pull: Array) -> tuple[Array, Array]:
            on_noise = whiten @ (root.T @ pull - spent)
            on_shift = whiten.T @ on_noise[:, : shift.shape[1]]
            on_factor = factor.T @ (z @ on_noise.T + on_shift @ shift.T) + people * self.eye
            on_square, bend = whiten.T @ (on_factor * self.half) @ whiten, self.information @ root
            on_root = pull @ z.T + evidence @ on_shift.T - bend @ (on_square + on_square.T)
            return (pull[:, :count] - bend @ on_shift[:, :count]).T, on_root

        return mapping, float(-np.vdot(z, spent) / 2 - people * np.log(factor.diagonal()).sum()), backward
