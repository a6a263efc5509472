"""Every respondent's logit likelihood and gradient, in one compiled pass.

Respondents are taken in blocks, and lie along the last axis, so that each inner loop is a few
vector instructions. A tile holds one task of each respondent in a block, as differences from the chosen option.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numba import njit

from marketbayes.arrays import Array
from marketbayes.choice.sampler.compiled import compiled


class Answers(NamedTuple):
    """A survey's contests in tiles, which of their slots are used, each block's first tile, and the signs."""

    tiles: Array
    shown: Array
    starts: Array
    signs: Array


class People(NamedTuple):
    """Everyone's coefficients, by coefficient and respondent, with their log-likelihood and its gradient."""

    theta: Array
    value: Array
    gradient: Array


def pack(who: Array, steps: Array, shown: Array, signs: Array) -> Answers:
    """Lay out the result of `contests` in tiles."""
    counts, order = np.bincount(who), np.argsort(who, kind="stable")
    # Blocks of at most 256 stay in the cache, and a multiple of 32 fills the vector registers.
    lanes = 32 * math.ceil(len(counts) / math.ceil(len(counts) / 256) / 32)
    starts = np.append(0, np.maximum.reduceat(counts, np.arange(0, len(counts), lanes)).cumsum())
    block, lane = np.divmod(who[order], lanes)
    tile = starts[block] + np.arange(len(who)) - np.repeat(counts.cumsum() - counts, counts)
    tiles = np.zeros((starts[-1], *steps.shape[1:], lanes), dtype="f4")
    tiles[tile, :, :, lane] = steps[order]
    # The last slot is the chosen option itself, whose difference from itself is zero.
    used = np.zeros((starts[-1], steps.shape[1] + 1, lanes), dtype="f4")
    used[tile, :-1, lane], used[:, -1] = shown[order], 1
    return Answers(tiles, used, starts, signs.astype("f4"))


@partial(compiled, fastmath=True)
def logit(answers: Answers, theta: Array) -> People:
    """Evaluate the likelihood at `theta`, which is by coefficient and respondent."""
    tiles, shown, starts, signs = answers
    log_likelihood, gradient = np.empty(theta.shape[1]), np.empty(theta.shape)
    _, others, size, lanes = tiles.shape
    one = np.float32(1)
    beta, slope = np.empty((size, lanes), np.float32), np.empty((size, lanes), np.float32)
    utility = np.empty((others + 1, lanes), np.float32)
    top, total = np.empty(lanes, np.float32), np.empty(lanes, np.float32)
    tops, product = np.empty(lanes), np.empty(lanes)
    for block in range(len(starts) - 1):
        first = block * lanes
        used = min(lanes, theta.shape[1] - first)
        beta[:], slope[:], tops[:], product[:] = 0, 0, 0, 1
        for k in range(size):
            for i in range(used):
                beta[k, i] = theta[k, first + i]
            if signs[k]:
                for i in range(used):
                    beta[k, i] = signs[k] * np.exp(min(beta[k, i], np.float32(30)))
        for t in range(starts[block], starts[block + 1]):
            utility[:], top[:], total[:] = 0, 0, 0
            for j in range(others):
                for k in range(size):
                    for i in range(lanes):
                        utility[j, i] += tiles[t, j, k, i] * beta[k, i]
                for i in range(lanes):
                    top[i] = max(top[i], utility[j, i])
            for j in range(others + 1):
                for i in range(lanes):
                    utility[j, i] = shown[t, j, i] * _exp(utility[j, i] - top[i])
                    total[i] += utility[j, i]
            for i in range(lanes):
                tops[i] += top[i]
                product[i] *= total[i]
                total[i] = one / total[i]
            for j in range(others):
                for i in range(lanes):
                    utility[j, i] *= total[i]
                for k in range(size):
                    for i in range(lanes):
                        slope[k, i] -= tiles[t, j, k, i] * utility[j, i]
            if t % 128 == 127:  # One log serves many tasks, so long as their product cannot overflow.
                for i in range(lanes):
                    tops[i], product[i] = tops[i] + np.log(product[i]), 1
        for i in range(used):
            log_likelihood[first + i] = -tops[i] - np.log(product[i])
        for k in range(size):
            for i in range(used):
                gradient[k, first + i] = slope[k, i] * beta[k, i] if signs[k] else slope[k, i]
    return People(theta, log_likelihood, gradient)


@njit(inline="always", fastmath=True)
def _exp(x: np.float32) -> np.float32:
    """Return exp(x) for x <= 0, to within 1e-6. Unlike the C library's, this one vectorizes."""
    f = np.float32
    y = max(x, f(-20)) * f(1 / 16)
    less_one = y * (f(1) + y * (f(1 / 2) + y * (f(1 / 6) + y * (f(1 / 24) + y * (f(1 / 120) + y * f(1 / 720))))))
    for _ in range(4):
        less_one *= less_one + f(2)
    return max(less_one + f(1), f(0))
