"""The log-likelihood of many customers, from that of a few."""

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.fitting.problem import LogLikelihood, Problem

TOLERANCE = 0.01
"""The error allowed in a total log-likelihood, which changes a draw's weight by 1%."""
_MOST_ROWS = 1600


class _Regression:
    """The total log-likelihood at some points, regressed on the principal components of some rows' own."""

    def __init__(self, problem: Problem, chosen: Array, points: Array, totals: Array) -> None:
        self._problem, self._chosen = problem, chosen
        features = problem.by_row(points, chosen)
        self._center = features.mean(axis=1, keepdims=True)
        left, singular_values, right = np.linalg.svd((features - self._center).T, full_matrices=False)
        kept = singular_values > 1e-12 * singular_values[0]
        self._whiten = right[kept].T / singular_values[kept]
        self._intercept = totals.mean()
        self._slopes = (totals - self._intercept) @ left[:, kept]
        residuals = totals - self._intercept - left[:, kept] @ self._slopes
        self.residual_sd = np.sqrt((residuals**2).sum() / (len(totals) - kept.sum() - 1))

    def __call__(self, points: Array) -> Array:
        components = (self._problem.by_row(points, self._chosen) - self._center).T @ self._whiten
        totals = self._intercept + components @ self._slopes
        standard_error = self.residual_sd * np.linalg.norm(components, axis=1)
        unsure = ~(standard_error < TOLERANCE / 4)
        if unsure.any():
            totals[unsure] = self._problem.log_likelihood(points[:, unsure])
        return totals


def shortcut(problem: Problem, mode: Array, curvature: Array, rng: np.random.Generator) -> LogLikelihood:
    """Return a cheap stand-in for `problem.log_likelihood`, or that itself if there is none.

    Near the mode, the log-likelihoods of thousands of histories are mixtures of the same few dozen smooth functions.
    So the total is regressed on those of some rows chosen at random, at points spread wider than the
    posterior. Wherever the regression would have to extrapolate, the true total is used.
    """
    exact, rows = problem.log_likelihood, problem.rows
    covariance_root = np.linalg.inv(np.linalg.cholesky(curvature)).T
    if np.linalg.norm(covariance_root, axis=1).max() > 2:  # So wide a posterior reaches values that overflow.
        return exact
    # Rows with rare covariates are favored, since no others can stand for them.
    order = np.argsort(rng.standard_exponential(len(rows)) / (1 + (rows.z**2).sum(axis=1)))

    def around_mode(count: int, width: float) -> Array:
        return mode[:, None] + width * covariance_root @ rng.standard_normal((len(mode), count))

    points, totals = np.empty((len(mode), 0)), np.empty(0)
    size = 2 * len(mode) ** 2
    while size <= min(len(rows) / 3, _MOST_ROWS):
        more = around_mode(2 * size - len(totals), 1.8)
        points = np.hstack([points, more])
        totals = np.append(totals, exact(more))
        if not np.isfinite(totals.mean()):
            break
        regression = _Regression(problem, np.sort(order[:size]), points, totals)
        if regression.residual_sd < TOLERANCE / 6:
            held_out = around_mode(30, 1.3)
            if np.abs(regression(held_out) - exact(held_out)).max() < TOLERANCE:
                return regression
        size *= 2
    return exact
