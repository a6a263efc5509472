"""The population's prior in a joint move. It is compiled, since NumPy's overhead dwarfs work on such small matrices."""

import numpy as np
from numba import njit

from marketbayes.choice.priors import Hyper
from marketbayes.tables import Array


@njit(cache=True, nogil=True, error_model="numpy")
def with_prior(point: Array, on_means: Array, on_root: Array, prior: Hyper, power: Array) -> tuple[float, Array]:
    """Return the log prior of `Chain.density`'s point, and its gradient added to one in the means and the root."""
    count, size = prior.center.shape
    value, slope, whiten = 0.0, np.zeros(point.shape), np.zeros((size, size))
    for j in range(size):  # Invert the unscaled root, whose entry (j, k) is point[count + k, j].
        whiten[j, j] = 1
        for k in range(j):
            for i in range(k + 1):
                whiten[j, i] -= point[count + k, j] * whiten[k, i]
        for i in range(j + 1):
            whiten[j, i] /= point[count + j, j]
    white = point[:count] @ whiten.T
    outer = prior.nu * (whiten @ whiten.T) + prior.tied * (white.T @ white)
    pushed, tied = outer @ whiten, white @ whiten
    for j in range(size):
        group, diagonal = prior.group[j], point[count + j, j]
        for c in range(count):
            off = point[c, j] - prior.center[c, j]
            value -= prior.precision[c, j] * off**2 / 2
            slope[c, j] = on_means[c, j] - prior.precision[c, j] * off - prior.tied * tied[c, j]
        for k in range(j + 1):
            slope[count + k, j] = point[-1, group] * on_root[j, k] + pushed[k, j]
            slope[-1, group] += on_root[j, k] * point[count + k, j]
        value -= power[j] * np.log(abs(diagonal)) + outer[j, j] / 2
        slope[count + j, j] -= power[j] / diagonal
    for group, scale in enumerate(prior.scale):
        value -= (point[-1, group] / scale) ** 2 / 2
        slope[-1, group] -= point[-1, group] / scale**2
    return value, slope
