"""How the respondents are carried along when the population moves.

The population and a respondent's own evidence make a normal guess at their posterior, and their standardized distance
from that guess is held fixed. Where the guess is good, this is nearly the same as integrating them out. That frees a
variance which thousands of weakly informative respondents would otherwise pin to its last value.

Each respondent has three sets of fixed rows: covariates, distance and evidence. The population enters only through
small matrices that multiply those rows.
"""

from typing import NamedTuple

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.sampler.compiled import cholesky, compiled, inverse


class Guess(NamedTuple):
    """`mapping` takes the fixed rows to coefficients, and `z` to standardized ones. The rest is kept for gradients."""

    mapping: Array
    z: Array
    root: Array
    bend: Array
    factor: Array
    whiten: Array
    evidence: Array
    shift: Array


@compiled
def guess(information: Array, means: Array, root: Array) -> Guess:
    """Combine the population with the typical respondent's `information`."""
    count, size = means.shape
    rows, bend = count + 2 * size, information @ root
    factor = cholesky(np.eye(size) + root.T @ bend)
    whiten, center = inverse(factor), means.T @ np.eye(count, rows)
    evidence = np.eye(size, rows, count + size) - information @ center
    shift = whiten @ (root.T @ evidence)
    z = whiten.T @ (shift + np.eye(size, rows, count))
    return Guess(center + root @ z, z, root, bend, factor, whiten, evidence, shift)


@compiled
def anchor(at: Guess, covariates: Array, evidence: Array, theta: Array) -> Array:
    """Return the fixed rows that `at.mapping` takes to `theta`."""
    fixed = np.concatenate((covariates, np.zeros(theta.shape), evidence))
    distance = at.factor.T @ inverse(at.root) @ (theta - at.mapping @ fixed)
    return np.concatenate((covariates, distance, evidence))


@compiled
def backward(at: Guess, gram: Array, people: int, pull: Array) -> tuple[float, Array, Array]:
    """Return the fixed rows' log density, and the gradients of it and the likelihood in the means and the root.

    `gram` holds the rows' inner products, and `pull` is the likelihood's gradient in the mapping. The gradient in the
    means is transposed, and only its first columns count.
    """
    _, z, root, bend, factor, whiten, evidence, shift = at
    spent = z @ gram
    on_noise = whiten @ (root.T @ pull - spent)
    on_shift = whiten.T @ on_noise
    on_factor = factor.T @ (z @ on_noise.T + on_shift @ shift.T)
    value = -np.dot(z.ravel(), spent.ravel()) / 2
    for j in range(len(root)):
        value -= people * np.log(factor[j, j])
        on_factor[j, j] += people
        for k in range(j):
            on_factor[k, j] = on_factor[j, k]
    on_root = pull @ z.T + evidence @ on_shift.T - bend @ (whiten.T @ on_factor @ whiten)
    return value, pull - bend @ on_shift, on_root
