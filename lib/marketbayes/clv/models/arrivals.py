"""New customers per month: a level that holds for good, with a yearly pattern."""

import numpy as np

from marketbayes.arrays import Array

_DRAWS = 4000


def seasonal_means(counts: Array, seasons: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return each season's mean of some consecutive months' counts, and posterior draws of those means by row."""
    months = np.bincount(seasons)
    totals = np.bincount(seasons, counts)
    means = totals / months
    fitted = means[seasons]

    # The pattern is as uncertain as overdispersed Poisson counts leave it.
    pearson_residuals = (counts - fitted) / np.sqrt(np.maximum(fitted, 1e-9))
    dispersion = _draw_variance(pearson_residuals, len(counts) - len(means), 1, rng)
    pattern = rng.gamma(totals / dispersion, dispersion / months) + 1e-12
    pattern /= pattern.mean(axis=1, keepdims=True)

    # Good months come in runs, so the level is as uncertain as whole years differ.
    years = np.array_split(counts - fitted, max(round(len(counts) / 12), 3))
    swings = np.array([residuals.sum() / (len(residuals) * fitted.mean()) for residuals in years])
    poisson_variance = len(years) / totals.sum()
    level_variance = _draw_variance(swings, len(years) - 1, poisson_variance, rng) / len(years)
    return means, pattern * means.mean() * rng.gamma(1 / level_variance, level_variance)


def _draw_variance(residuals: Array, freedom: int, floor: float, rng: np.random.Generator) -> Array:
    return np.maximum((residuals**2).sum() / rng.chisquare(freedom, (_DRAWS, 1)), floor)
