"""Carryover and shape on arrays. `stan/media.stanfunctions` is the twin that fits them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import within


def adstock_weights(lags: int, alpha: ArrayLike, theta: ArrayLike | None = None) -> Array:
    """Return the share of an effect that arrives at each lag, along the last axis.

    Parameters
    ----------
    lags
        How many lags there are, counting lag 0.
    alpha
        The retention rate, from 0 to 1.
    theta
        The lag of the peak. Without it the weights are geometric, `alpha ** lag`; with it they are
        delayed, `alpha ** (lag - theta) ** 2`. Either way they are scaled to add up to one.
    """
    within("lags", lags, 1, whole=True)
    alpha, lag = np.asarray(alpha, dtype=float)[..., None], np.arange(lags)
    if not np.all((alpha >= 0) & (alpha <= 1)):
        raise DataError("`alpha` must be from 0 to 1.")
    power = lag if theta is None else (lag - np.asarray(theta)[..., None]) ** 2
    weights = alpha ** (power - power.min(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def lag_matrix(x: Array, lags: int) -> Array:
    """Return rows of `x[t], x[t - 1], ...` for each t along the last axis, with zeros before the start."""
    padded = np.concatenate([np.zeros((*x.shape[:-1], lags - 1)), x], axis=-1)
    return sliding_window_view(padded, lags, axis=-1)[..., ::-1]


def adstock(x: ArrayLike, lags: int, alpha: ArrayLike, theta: ArrayLike | None = None) -> Array:
    """Return the weighted mean of recent spend in each period, taking spend before the start as zero.

    The other arguments are those of `adstock_weights`. Arrays of them add leading axes to the result.
    """
    return adstock_weights(lags, alpha, theta) @ lag_matrix(np.asarray(x, dtype=float), lags).T


def hill(x: ArrayLike, K: ArrayLike, S: ArrayLike = 1.0) -> Array:
    """Return `1 / (1 + (x / K) ** -S)`: exactly 0 at 0, one half at `K`, and S-shaped if `S` is above 1."""
    with np.errstate(divide="ignore", over="ignore"):  # Infinity is the right limit, and gives 0.
        return 1 / (1 + np.exp(np.multiply(S, np.log(K) - np.log(x))))
