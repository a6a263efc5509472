"""The integrals behind the customer models, good to about ten digits for any parameters.

The textbook formulas use hypergeometric functions, which overflow or cancel for heavy buyers. Every
integrand here is positive and smooth on a log scale, so a few dozen nodes do better.
"""

from functools import cache

import numpy as np

from marketbayes.arrays import Array
from marketbayes.inference.special import expit, gammainccinv, gammaln

_BLOCK = 2048
"""Integrals worked at once: few enough that their nodes stay in the processor's cache."""


@cache
def legendre(n: int) -> tuple[Array, Array]:
    """Return Gauss-Legendre nodes, as a column, and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(n)
    return (nodes[:, None] + 1) / 2, weights / 2


def reach(A: Array, a: Array, B: Array, b: Array, length: Array) -> Array:
    """Shorten `length` to where the integrand of `power_integral` has died away."""
    drop = 23 + np.log1p(length * (A / a + B / b))
    limit = np.log(np.finfo(float).max) / 3
    end_of_first = a * np.expm1(drop / np.maximum(A, drop / limit))
    end_of_second = b * np.expm1(drop / np.maximum(B, drop / limit))
    return np.minimum(length, np.minimum(end_of_first, end_of_second))


def power_integral(
    A: Array, a: Array, B: Array | float, b: Array | float, length: Array | float, moments: bool = False
) -> Array:
    """Integrate `(1 + t/a)**-A * (1 + t/b)**-B` over t from 0 to `length`.

    With `moments`, stack on it the integrals of that times `log(1 + t/a)`, `log(1 + t/b)`, `1 / (a + t)`
    and `1 / (b + t)`, from which gradients follow.
    """
    full = np.broadcast_arrays(*(np.asarray(values, dtype=float) for values in (A, a, B, b, length)))
    flat = [np.ravel(values) for values in full]
    out = np.empty((5 if moments else 1, full[0].size))
    for start in range(0, out.shape[1], _BLOCK):
        block = slice(start, start + _BLOCK)
        A, a, B, b, length = (values[block] for values in flat)
        length = reach(A, a, B, b, length)
        # The nodes are spaced in u = log(1 + t / near), and there are more where the integrand falls further.
        near = np.minimum(a, b)
        span = np.log1p(length / near)
        fall = A * np.log1p(length / a) + B * np.log1p(length / b)
        nodes, weights = legendre(int(5 + 2 * np.sqrt(fall.max()) + 2.5 * span.max()))
        u = nodes * span
        t = near * np.expm1(u)
        log_a, log_b = np.log1p(t / a), np.log1p(t / b)
        height = np.exp(u - A * log_a - B * log_b)
        out[0, block] = weights @ height
        if moments:
            integrands = height * log_a, height * log_b, height / (a + t), height / (b + t)
            out[1:, block] = [weights @ integrand for integrand in integrands]
        out[:, block] *= near * span
    return out.reshape(5, *full[0].shape) if moments else out.reshape(full[0].shape)


def _log_gamma_range(shape: Array) -> tuple[Array, Array]:
    """Bound the log of a standard gamma variable, leaving out about 1e-14 on each side."""
    tail = (gammaln(shape + 1) - 32) / shape
    normal = np.log(np.maximum(shape - 8 * np.sqrt(shape), 1e-300))
    low = np.where(shape > 64, np.maximum(tail, normal), tail)
    return low, np.log(gammainccinv(np.array([shape.min(), shape.max()]), 1e-14))


def _step(shape: float) -> float:
    return (10 + 2 * shape) ** -0.5


def gamma_grid(shape: Array, least_rate: float, most_rate: float) -> Array:
    """Return evenly spaced logs on which the trapezoid rule integrates over these gamma distributions."""
    low, high = _log_gamma_range(shape)
    step = _step(shape.max())
    return np.arange(low.min() - np.log(most_rate), high.max() - np.log(least_rate) + step, step)


def beta_rule(a: Array, b: Array, steepness: float) -> tuple[Array, Array]:
    """Return nodes p, and a row of weights for each Beta(a, b), to average a function of p.

    The function must be flat where `p * steepness` is tiny. Then the long tails of a U-shaped
    distribution can be lumped into the end nodes, as geometric series.
    """
    (low_a, high_a), (low_b, high_b) = _log_gamma_range(a), _log_gamma_range(b)
    size, step = (a + b).max() + 1, _step(np.minimum(a, b).max())
    low = max(low_a.min() - high_b.max(), -25 - np.log(max(steepness, size)))
    high = min(high_a.max() - low_b.min(), 25 + np.log(size))
    logit = np.arange(low, high + step, step)
    logs = -np.outer(a, np.logaddexp(0, -logit)) - np.outer(b, np.logaddexp(0, logit))
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    weights[:, 0] /= -np.expm1(-a * step)
    weights[:, -1] /= -np.expm1(-b * step)
    return expit(logit), weights / weights.sum(axis=1, keepdims=True)


def annuity(rate: Array, length: float) -> Array:
    """Integrate `exp(-rate * t)` over t from 0 to `length`, which may be infinite. The rate must be above 0."""
    return -np.expm1(-rate * length) / rate


def time_that_counts(horizon: float, discount: float, fall: float = 1) -> float:
    """Shorten a horizon to where the discount factor has fallen to `exp(-fall)`."""
    return min(horizon, fall / discount) if discount else horizon


def periods_stayed(a: Array, b: Array, periods: float, discount: float) -> Array:
    """Average the sum of `((1 - θ) * exp(-discount)) ** k`, for k below `periods`, over θ ~ Beta(a, b)."""
    leave, weights = beta_rule(a, b, time_that_counts(periods, discount))
    rate = discount - np.log1p(-np.minimum(leave, 1 - 1e-16))
    return weights @ (np.expm1(-rate * periods) / np.expm1(-rate))
