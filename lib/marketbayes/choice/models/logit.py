"""The logit's probabilities, and the posterior density of one set of coefficients for everyone."""

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.data.choice_sets import ChoiceSets

_CHUNK_CELLS = 200_000


def log_probabilities(utility: Array, first: Array) -> tuple[Array, Array]:
    """Return log probabilities by row and draw, and each task's inclusive value. Tasks start at the `first` rows."""
    sizes = np.diff(first, append=len(utility))
    best = np.maximum.reduceat(utility, first)
    odds = np.exp(utility - np.repeat(best, sizes, axis=0))
    inclusive_value = best + np.log(np.add.reduceat(odds, first))
    return utility - np.repeat(inclusive_value, sizes, axis=0), inclusive_value


class PooledPosterior:
    """The pooled logit's log posterior, under independent normal priors with mean zero and some `precision`."""

    def __init__(self, sets: ChoiceSets, basis: Array, precision: Array) -> None:
        # Many respondents see the same task and answer alike, so each distinct choice set is worked once.
        stacked = np.dstack([sets.differences, sets.available])
        distinct, self.counts = np.unique(stacked, axis=0, return_counts=True)
        differences, available = distinct[..., :-1], distinct[..., -1:]
        self.differences = (differences @ basis).swapaxes(0, 1).copy()
        """By other option, choice set and coefficient."""
        self.available = available.swapaxes(0, 1)
        self.precision = precision

    def _odds(self, points: Array) -> Array:
        """Return each other option's odds against the chosen one, by option, choice set and point."""
        return self.available * np.exp(np.minimum(self.differences @ points, 600))

    def _log_density(self, points: Array, odds: Array) -> Array:
        log_prior = -(self.precision @ points**2) / 2
        log_likelihood = -(self.counts @ np.log1p(odds.sum(axis=0)))
        return log_prior + log_likelihood

    def log_density(self, points: Array) -> Array:
        """Evaluate points that are by coefficient and point, in chunks of bounded memory."""
        count = points.shape[1]
        chunks = np.array_split(points, min(1 + count * self.available.size // _CHUNK_CELLS, count), axis=1)
        return np.concatenate([self._log_density(chunk, self._odds(chunk)) for chunk in chunks])

    def with_derivatives(self, point: Array) -> tuple[float, Array, Array]:
        """Return the log density at one point, its gradient and its negative Hessian."""
        odds = self._odds(point[:, None])
        value = self._log_density(point[:, None], odds)
        weighted = odds / (1 + odds.sum(axis=0)) * self.differences
        expected = weighted.sum(axis=0)
        gradient = -self.precision * point - self.counts @ expected
        second_moment = np.tensordot(weighted * self.counts[:, None], self.differences, ([0, 1], [0, 1]))
        information = second_moment - (expected.T * self.counts) @ expected
        return float(value[0]), gradient, information + np.diag(self.precision)
