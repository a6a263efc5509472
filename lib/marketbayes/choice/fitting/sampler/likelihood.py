"""Every respondent's logit likelihood and gradient, in one compiled pass.

Respondents are taken in blocks, and lie along the last axis, one to a lane, so that each inner loop is a few vector
instructions. A slab holds one choice set of each respondent in a block.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from marketbayes.arrays import Array
from marketbayes.choice.data.choice_sets import choice_sets
from marketbayes.choice.data.survey import Survey
from marketbayes.choice.fitting.sampler.compiled import vectorized
from marketbayes.choice.models.coding import Coding

_MOST_LANES = 256
"""A block of this many respondents stays in the processor's cache."""
_REGISTER_LANES = 32
"""A multiple of this fills the vector registers."""


class PackedChoices(NamedTuple):
    """A survey's choice sets, laid out for `evaluate`.

    Attributes
    ----------
    differences
        The design matrix less the chosen option's row, by slab, other option, coefficient and lane.
    available
        1 for an option that was offered, by slab, option and lane. The chosen option comes last.
    block_starts
        Each block's first slab, and then the number of slabs.
    signs
        Each coefficient's sign, or 0.
    """

    differences: Array
    available: Array
    block_starts: Array
    signs: Array


class Evaluation(NamedTuple):
    """Everyone's coefficients, by coefficient and respondent, with their log-likelihood and its gradient."""

    theta: Array
    log_likelihood: Array
    gradient: Array


def pack(survey: Survey, coding: Coding, *, dual_response: bool = True) -> PackedChoices:
    """Lay out a survey's choice sets, in terms of some coefficients."""
    sets = choice_sets(survey, dual_response=dual_response)
    counts = np.bincount(sets.respondent)
    blocks = math.ceil(len(counts) / _MOST_LANES)
    lanes = _REGISTER_LANES * math.ceil(len(counts) / blocks / _REGISTER_LANES)
    slabs_by_block = np.maximum.reduceat(counts, np.arange(0, len(counts), lanes))
    block_starts = np.append(0, slabs_by_block.cumsum())

    order = np.argsort(sets.respondent, kind="stable")
    block, lane = np.divmod(sets.respondent[order], lanes)
    place_within_respondent = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
    slab = block_starts[block] + place_within_respondent

    slabs, others = block_starts[-1], sets.available.shape[1]
    differences = np.zeros((slabs, others, len(coding.owners), lanes), dtype="f4")
    differences[slab, :, :, lane] = (sets.differences @ coding.basis)[order]
    available = np.zeros((slabs, others + 1, lanes), dtype="f4")
    available[slab, :-1, lane] = sets.available[order]
    available[:, -1] = 1  # In a lane with no choice set, this option stands alone, and adds nothing.
    return PackedChoices(differences, available, block_starts, coding.signs.astype("f4"))


@vectorized
def evaluate(choices: PackedChoices, theta: Array) -> Evaluation:
    """Evaluate the likelihood at `theta`, which is by coefficient and respondent.

    The chosen option's utility is zero, so a choice's log-likelihood is minus the log of the sum of exp(utility).
    """
    differences, available, block_starts, signs = choices
    log_likelihood, gradient = np.empty(theta.shape[1]), np.empty(theta.shape)
    _, others, size, lanes = differences.shape
    one = np.float32(1)
    beta, beta_gradient = np.empty((size, lanes), np.float32), np.empty((size, lanes), np.float32)
    # For each option this holds its utility, then its odds against the best, then its probability.
    option = np.empty((others + 1, lanes), np.float32)
    best, total = np.empty(lanes, np.float32), np.empty(lanes, np.float32)
    log_sum, product = np.empty(lanes), np.empty(lanes)
    for block in range(len(block_starts) - 1):
        first = block * lanes
        used = min(lanes, theta.shape[1] - first)
        beta[:], beta_gradient[:], log_sum[:], product[:] = 0, 0, 0, 1
        for k in range(size):
            for i in range(used):
                beta[k, i] = theta[k, first + i]
            if signs[k]:
                for i in range(used):
                    beta[k, i] = signs[k] * np.exp(min(beta[k, i], np.float32(30)))
        for slab in range(block_starts[block], block_starts[block + 1]):
            option[:], best[:], total[:] = 0, 0, 0
            for j in range(others):
                for k in range(size):
                    for i in range(lanes):
                        option[j, i] += differences[slab, j, k, i] * beta[k, i]
                for i in range(lanes):
                    best[i] = max(best[i], option[j, i])
            for j in range(others + 1):
                for i in range(lanes):
                    option[j, i] = available[slab, j, i] * _exp(option[j, i] - best[i])
                    total[i] += option[j, i]
            for i in range(lanes):
                log_sum[i] += best[i]
                product[i] *= total[i]
                total[i] = one / total[i]
            for j in range(others):
                for i in range(lanes):
                    option[j, i] *= total[i]
                for k in range(size):
                    for i in range(lanes):
                        beta_gradient[k, i] -= differences[slab, j, k, i] * option[j, i]
            if slab % 128 == 127:  # One log serves many tasks, so long as their product cannot overflow.
                for i in range(lanes):
                    log_sum[i], product[i] = log_sum[i] + np.log(product[i]), 1
        for i in range(used):
            log_likelihood[first + i] = -log_sum[i] - np.log(product[i])
        for k in range(size):
            for i in range(used):
                gradient[k, first + i] = beta_gradient[k, i] * beta[k, i] if signs[k] else beta_gradient[k, i]
    return Evaluation(theta, log_likelihood, gradient)


@njit(inline="always", fastmath=True)
def _exp(x: np.float32) -> np.float32:
    """Return exp(x) for x <= 0, to within 1e-6. Unlike the C library's, this one vectorizes."""
    f = np.float32
    # A Taylor series gives exp(x / 16) - 1, and four squarings undo the 16.
    y = max(x, f(-20)) * f(1 / 16)
    less_one = y * (f(1) + y * (f(1 / 2) + y * (f(1 / 6) + y * (f(1 / 24) + y * (f(1 / 120) + y * f(1 / 720))))))
    for _ in range(4):
        less_one *= less_one + f(2)
    return max(less_one + f(1), f(0))
