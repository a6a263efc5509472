"""The population's conjugate draw, and its prior as a joint move sees it.

The means are by covariate and coefficient, and `root` is the Cholesky factor of the covariance. The rows of a point
are the means, then the transposed root before it is scaled by the spreads, then the spreads. Those parts are
independent in the prior, so a variance near zero makes no funnel.
"""

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.fitting.sampler.compiled import cholesky, compiled, inverse, precision_of
from marketbayes.choice.models.priors import Hyperparameters


@compiled
def parts(point: Array) -> tuple[Array, Array, Array]:
    """Return views of a point's means, its transposed and unscaled root, and its spreads."""
    count = len(point) - point.shape[1] - 1
    return point[:count], point[count:-1], point[-1]


@compiled
def unpack(prior: Hyperparameters, point: Array) -> tuple[Array, Array]:
    """Return a point's means and root."""
    means, unscaled, spread = parts(point)
    root = np.zeros(unscaled.shape)
    for j in range(len(root)):
        for k in range(j + 1):
            root[j, k] = unscaled[k, j] * spread[prior.group[j]]
    return means, root


@compiled
def draw_population(
    prior: Hyperparameters, covariates: Array, theta: Array, root: Array, rng: np.random.Generator
) -> Array:
    """Draw the means, the root and the spreads in turn, each given the rest, and return their point."""
    count, size = prior.center.shape
    precision = precision_of(root)
    means = _draw_means(prior, covariates, theta, precision, rng)
    spread = _draw_spread(prior, precision, rng)
    root = _draw_root(prior, theta - means.T @ covariates, means, spread, rng)
    spread = _draw_spread(prior, precision_of(root), rng)

    point = np.empty((count + size + 1, size))
    point_means, point_unscaled, point_spread = parts(point)
    for j in range(size):
        point_spread[j] = spread[j]
        for c in range(count):
            point_means[c, j] = means[c, j]
        for k in range(size):
            point_unscaled[k, j] = root[j, k] / spread[prior.group[j]]
    return point


@compiled
def _draw_means(
    prior: Hyperparameters, covariates: Array, theta: Array, precision: Array, rng: np.random.Generator
) -> Array:
    """Draw the coefficients of the multivariate regression of `theta` on the covariates."""
    count, size = prior.center.shape
    gram = covariates @ covariates.T
    weighted_mean = covariates @ theta.T @ precision
    posterior_precision = np.empty((count * size, count * size))
    for row in range(count * size):
        c, j = divmod(row, size)
        for column in range(count * size):
            d, k = divmod(column, size)
            prior_weight = prior.mean_precision if c == d else 0.0
            posterior_precision[row, column] = (gram[c, d] + prior_weight) * precision[j, k]
        posterior_precision[row, row] += prior.precision[c, j]
        weighted_mean[c, j] += prior.precision[c, j] * prior.center[c, j]
    whiten = inverse(cholesky(posterior_precision))
    noise = rng.standard_normal((1, count * size))
    return ((weighted_mean.reshape(noise.shape) @ whiten.T + noise) @ whiten).reshape((count, size))


@compiled
def _draw_root(
    prior: Hyperparameters, residuals: Array, means: Array, spread: Array, rng: np.random.Generator
) -> Array:
    """Draw the Cholesky factor of an inverse Wishart covariance."""
    size, respondents = residuals.shape
    scale = residuals @ residuals.T + prior.mean_precision * (means.T @ means)
    df = prior.df + respondents + _df_from_means(prior)
    # Bartlett's decomposition, ordered so that the product is the covariance's own Cholesky factor.
    bartlett = np.zeros((size, size))
    for j in range(size):
        scale[j, j] += prior.nu * spread[prior.group[j]] ** 2
        bartlett[j, j] = np.sqrt(2 * rng.standard_gamma((df - size + 1 + j) / 2))
        for k in range(j):
            bartlett[j, k] = rng.standard_normal()
    return cholesky(scale) @ inverse(bartlett)


@compiled
def _df_from_means(prior: Hyperparameters) -> int:
    """Count the rows of means as observations of the covariance, if their prior depends on it."""
    return len(prior.center) if prior.mean_precision > 0 else 0


@compiled
def _draw_spread(prior: Hyperparameters, precision: Array, rng: np.random.Generator) -> Array:
    """Draw each group's spread, given the precision of the tastes. Slots past the last group hold 1."""
    spread = np.ones(len(precision))
    for group, scale in enumerate(prior.scale):
        shape, rate = 1.0, 1 / scale**2
        for j in range(len(precision)):
            if prior.group[j] == group:
                shape += prior.df
                rate += prior.nu * precision[j, j]
        spread[group] = np.sqrt(2 * rng.standard_gamma(shape / 2) / rate)
    return spread


@compiled
def log_prior(prior: Hyperparameters, point: Array, d_means: Array, d_root: Array) -> tuple[float, Array]:
    """Return the log prior of a point, and the log posterior's gradient there.

    `d_means` and `d_root` are the gradient of the rest of the log posterior, in the transposed means and the root.
    """
    means, unscaled, spread = parts(point)
    value, gradient = 0.0, np.zeros(point.shape)
    means_gradient, unscaled_gradient, spread_gradient = parts(gradient)

    whiten = inverse(unscaled.T)
    white_means = means @ whiten.T
    # The prior's exponent is minus half the trace of this matrix.
    quadratic = prior.nu * (whiten @ whiten.T) + prior.mean_precision * (white_means.T @ white_means)
    d_trace, weighted_means = quadratic @ whiten, white_means @ whiten
    for j in range(len(unscaled)):
        group = prior.group[j]
        for c in range(len(means)):
            deviation = means[c, j] - prior.center[c, j]
            value -= prior.precision[c, j] * deviation**2 / 2
            means_gradient[c, j] = (
                d_means[j, c] - prior.precision[c, j] * deviation - prior.mean_precision * weighted_means[c, j]
            )
        for k in range(j + 1):
            unscaled_gradient[k, j] = spread[group] * d_root[j, k] + d_trace[k, j]
            spread_gradient[group] += d_root[j, k] * unscaled[k, j]
        power = prior.df + 1 + j + _df_from_means(prior)
        value -= power * np.log(abs(unscaled[j, j])) + quadratic[j, j] / 2
        unscaled_gradient[j, j] -= power / unscaled[j, j]
    for group, scale in enumerate(prior.scale):
        value -= (spread[group] / scale) ** 2 / 2
        spread_gradient[group] -= spread[group] / scale**2
    return value, gradient
