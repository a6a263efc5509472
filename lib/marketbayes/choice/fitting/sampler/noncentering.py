"""Partial non-centering: how the respondents are carried along when the population moves.

The population and a respondent's own evidence give a normal approximation to their posterior, and their standardized
residual from it is held fixed. Where the approximation is good, this is nearly the same as integrating them out. That
frees a variance which thousands of weakly informative respondents would otherwise pin to its last value.

Each respondent has three sets of fixed rows: covariates, residual and evidence. The population enters only through
small matrices that multiply those rows. A name such as `d_root` is the log density's gradient in `root`.
"""

from typing import NamedTuple

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.fitting.sampler.compiled import cholesky, compiled, inverse


class Approximation(NamedTuple):
    """The normal approximation to every respondent's posterior, as linear maps of their fixed rows."""

    mapping: Array
    """To their coefficients."""
    z: Array
    """To their coefficients, standardized by the population."""
    root: Array
    information_root: Array
    """The information times the root."""
    factor: Array
    """The Cholesky factor of the posterior precision of `z`."""
    whiten: Array
    """The inverse of the factor."""
    score: Array
    """To the gradient of their likelihood at the population's mean."""
    shift: Array
    """To the whitened posterior mean of `z`."""


@compiled
def approximate(information: Array, means: Array, root: Array) -> Approximation:
    """Combine the population with the typical respondent's `information`."""
    count, size = means.shape
    rows = count + 2 * size
    pick_covariates = np.eye(count, rows)
    pick_residual = np.eye(size, rows, count)
    pick_evidence = np.eye(size, rows, count + size)

    information_root = information @ root
    factor = cholesky(np.eye(size) + root.T @ information_root)
    whiten = inverse(factor)
    center = means.T @ pick_covariates
    score = pick_evidence - information @ center
    shift = whiten @ (root.T @ score)
    z = whiten.T @ (shift + pick_residual)
    return Approximation(center + root @ z, z, root, information_root, factor, whiten, score, shift)


@compiled
def fixed_rows(normal: Approximation, covariates: Array, evidence: Array, theta: Array) -> Array:
    """Return the rows that `normal.mapping` takes to `theta`."""
    with_no_residual = np.concatenate((covariates, np.zeros(theta.shape), evidence))
    residual = normal.factor.T @ inverse(normal.root) @ (theta - normal.mapping @ with_no_residual)
    return np.concatenate((covariates, residual, evidence))


@compiled
def log_density(normal: Approximation, gram: Array, respondents: int, d_mapping: Array) -> tuple[float, Array, Array]:
    """Return the fixed rows' log density, and the gradients of it and the likelihood in the means and the root.

    `gram` holds the rows' inner products, and `d_mapping` is the likelihood's gradient in the mapping. The gradient in
    the means is transposed, and only its first columns count.
    """
    _, z, root, information_root, factor, whiten, score, shift = normal
    z_gram = z @ gram
    d_shift = whiten @ (root.T @ d_mapping - z_gram)
    d_root_score = whiten.T @ d_shift
    factor_term = factor.T @ (z @ d_shift.T + d_root_score @ shift.T)
    value = -np.dot(z.ravel(), z_gram.ravel()) / 2
    for j in range(len(root)):
        # The Jacobian, from the residuals to `z`.
        value -= respondents * np.log(factor[j, j])
        factor_term[j, j] += respondents
        # The gradient passes back through a Cholesky factor by its lower triangle alone.
        for k in range(j):
            factor_term[k, j] = factor_term[j, k]
    d_root = d_mapping @ z.T + score @ d_root_score.T - information_root @ (whiten.T @ factor_term @ whiten)
    d_means = d_mapping - information_root @ d_root_score
    return value, d_means, d_root
