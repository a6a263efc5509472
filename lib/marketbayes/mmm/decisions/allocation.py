"""Splitting a budget among curves of any shape, by dynamic programming."""

import numpy as np

from marketbayes.arrays import Array


def best_split(gains: Array) -> Array:
    """Return how many steps each channel gets in the best split of all the steps, by channel and draw.

    `gains[m, k, d]` is what channel m returns for k steps on draw d, and minus infinity where it may not have
    that many. The budget is the last k. Every split is weighed, so S-shaped curves set no trap.
    """
    channels, size, draws = gains.shape
    best, choices = gains[0], []
    for gain in gains[1:]:
        value, choice = np.full_like(best, -np.inf), np.zeros(best.shape, dtype=np.int32)
        for k in np.flatnonzero(np.isfinite(gain).any(axis=1)):
            offer = best[: size - k] + gain[k]
            np.putmask(choice[k:], offer > value[k:], k)
            np.maximum(value[k:], offer, out=value[k:])
        best = value
        choices.append(choice)
    steps = np.empty((channels, draws), dtype=int)
    steps[0] = size - 1
    for m in range(channels - 1, 0, -1):
        steps[m] = choices[m - 1][steps[0], np.arange(draws)]
        steps[0] -= steps[m]
    return steps


def fill(totals: Array, low: Array, high: Array, budget: float) -> Array:
    """Move totals, by channel and draw, within their bounds so that they add up to the budget exactly."""
    low, high = low[:, None], high[:, None]
    totals = np.clip(totals, low, high)
    short = budget - totals.sum(axis=0)
    room = np.where(short > 0, high - totals, totals - low)
    # Channels that sit on a bound stay there, if the others have room enough.
    free = room * ((totals > low) & (totals < high))
    room = np.where(free.sum(axis=0) >= np.abs(short), free, room)
    return totals + short * room / np.maximum(room.sum(axis=0), 1e-300)
