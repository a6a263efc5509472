"""The population's conjugate draw, and its prior as a joint move sees it.

The means are by covariate and coefficient, and `root` is the Cholesky factor of the covariance. The rows of a point
are the means, then the transposed root before it is scaled by the spreads, then the spreads. Those parts are
independent in the prior, so a variance near zero makes no funnel.
"""

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.priors import Hyper
from marketbayes.choice.sampler.compiled import cholesky, compiled, inverse, precision_of


@compiled
def draw_population(prior: Hyper, covariates: Array, theta: Array, root: Array, rng: np.random.Generator) -> Array:
    """Draw the means, the root and the spreads in turn, each given the rest, and return their point."""
    (count, size), precision = prior.center.shape, precision_of(root)
    gram, target = covariates @ covariates.T, covariates @ theta.T @ precision
    joint, noise = np.empty((count * size, count * size)), rng.standard_normal((1, count * size))
    for a in range(len(joint)):
        c, j = divmod(a, size)
        for b in range(len(joint)):
            joint[a, b] = (gram[c, b // size] + prior.tied * (c == b // size)) * precision[j, b % size]
        joint[a, a] += prior.precision[c, j]
        target[c, j] += prior.precision[c, j] * prior.center[c, j]
    whiten = inverse(cholesky(joint))
    means = ((target.reshape(noise.shape) @ whiten.T + noise) @ whiten).reshape((count, size))

    off, spread = theta - means.T @ covariates, _draw_spread(prior, root, rng)
    scale = off @ off.T + prior.tied * (means.T @ means)
    df = prior.df + theta.shape[1] + count * (prior.tied > 0)
    # Bartlett's decomposition, ordered so that the product is the covariance's own Cholesky factor.
    bartlett = np.zeros((size, size))
    for j in range(size):
        scale[j, j] += prior.nu * spread[prior.group[j]] ** 2
        bartlett[j, j] = np.sqrt(2 * rng.standard_gamma((df - size + 1 + j) / 2))
        for k in range(j):
            bartlett[j, k] = rng.standard_normal()
    root = cholesky(scale) @ inverse(bartlett)
    spread, point = _draw_spread(prior, root, rng), np.empty((count + size + 1, size))
    for j in range(size):
        point[-1, j] = spread[j]
        for k in range(count + size):
            point[k, j] = means[k, j] if k < count else root[j, k - count] / spread[prior.group[j]]
    return point


@compiled
def unpack(prior: Hyper, point: Array) -> tuple[Array, Array]:
    """Return a point's means and root."""
    count, size = prior.center.shape
    root = np.zeros((size, size))
    for j in range(size):
        for k in range(j + 1):
            root[j, k] = point[count + k, j] * point[-1, prior.group[j]]
    return point[:count], root


@compiled
def _draw_spread(prior: Hyper, root: Array, rng: np.random.Generator) -> Array:
    """Draw each group's spread. Slots past the last group hold 1."""
    spread, precision = np.ones(len(root)), precision_of(root)
    for group, scale in enumerate(prior.scale):
        shape, rate = 1.0, 1 / scale**2
        for j in range(len(root)):
            if prior.group[j] == group:
                shape, rate = shape + prior.df, rate + prior.nu * precision[j, j]
        spread[group] = np.sqrt(2 * rng.standard_gamma(shape / 2) / rate)
    return spread


@compiled
def log_prior(prior: Hyper, point: Array, on_means: Array, on_root: Array) -> tuple[float, Array]:
    """Return the log prior of a point, and its gradient added to one in the transposed means and the root."""
    count, size = prior.center.shape
    value, slope, whiten = 0.0, np.zeros(point.shape), inverse(point[count:-1].T)
    white = point[:count] @ whiten.T
    outer = prior.nu * (whiten @ whiten.T) + prior.tied * (white.T @ white)
    pushed, tied = outer @ whiten, white @ whiten
    for j in range(size):
        group, diagonal = prior.group[j], point[count + j, j]
        for c in range(count):
            off = point[c, j] - prior.center[c, j]
            value -= prior.precision[c, j] * off**2 / 2
            slope[c, j] = on_means[j, c] - prior.precision[c, j] * off - prior.tied * tied[c, j]
        for k in range(j + 1):
            slope[count + k, j] = point[-1, group] * on_root[j, k] + pushed[k, j]
            slope[-1, group] += on_root[j, k] * point[count + k, j]
        power = prior.df + 1 + j + count * (prior.tied > 0)
        value -= power * np.log(abs(diagonal)) + outer[j, j] / 2
        slope[count + j, j] -= power / diagonal
    for group, scale in enumerate(prior.scale):
        value -= (point[-1, group] / scale) ** 2 / 2
        slope[-1, group] -= point[-1, group] / scale**2
    return value, slope
