"""The log-likelihood of many customers, from that of a few."""

from collections.abc import Callable

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.problem import Problem

TOLERANCE = 0.01
"""The error allowed in a total log-likelihood, which changes a draw's weight by 1%."""


def shortcut(problem: Problem, mode: Array, curvature: Array, rng: np.random.Generator) -> Callable[[Array], Array]:
    """Return a cheap stand-in for `problem.log_likelihood`, or that itself if there is none.

    Near the mode, the log-likelihoods of thousands of histories are mixtures of the same few dozen smooth functions.
    So the total is regressed on those of some rows chosen at random, at points spread wider than the
    posterior. Wherever the regression would have to extrapolate, the true total is used.
    """
    total, each, rows = problem.log_likelihood, problem.by_row, len(problem.rows)
    root = np.linalg.inv(np.linalg.cholesky(curvature)).T
    if np.linalg.norm(root, axis=1).max() > 2:  # So wide a posterior reaches values that overflow.
        return total
    # Rows with rare covariates are favored, since no others can stand for them.
    order = np.argsort(rng.standard_exponential(rows) / (1 + (problem.rows.z**2).sum(axis=1)))

    def around(n: int, width: float) -> Array:
        return mode[:, None] + width * root @ rng.standard_normal((len(mode), n))

    def regression(points: Array) -> Array:
        scores = (each(points, chosen) - center).T @ whiten
        values, standard_error = mean + scores @ weights, error * np.linalg.norm(scores, axis=1)
        if (far := ~(standard_error < TOLERANCE / 4)).any():
            values[far] = total(points[:, far])
        return values

    size, points, values = 2 * len(mode) ** 2, np.empty((len(mode), 0)), np.empty(0)
    while size <= min(rows / 3, 1600):
        more = around(2 * size - len(values), 1.8)
        points, values, chosen = np.hstack([points, more]), np.append(values, total(more)), np.sort(order[:size])
        features, mean = each(points, chosen), values.mean()
        if not np.isfinite(mean):
            break
        center = features.mean(axis=1, keepdims=True)
        left, spread, right = np.linalg.svd((features - center).T, full_matrices=False)
        kept = spread > 1e-12 * spread[0]
        whiten, weights = right[kept].T / spread[kept], (values - mean) @ left[:, kept]
        error = np.sqrt(((values - mean - left[:, kept] @ weights) ** 2).sum() / (len(values) - kept.sum() - 1))
        if error < TOLERANCE / 6 and np.abs(regression(tried := around(30, 1.3)) - total(tried)).max() < TOLERANCE:
            return regression
        size *= 2
    return total
