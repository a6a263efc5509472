"""The move of the population and the respondents together (interweaving), by one Hamiltonian trajectory."""

from typing import NamedTuple

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.fitting.sampler.compiled import acceptance, compiled
from marketbayes.choice.fitting.sampler.likelihood import Evaluation, PackedChoices, evaluate
from marketbayes.choice.fitting.sampler.noncentering import approximate, fixed_rows, log_density
from marketbayes.choice.fitting.sampler.population import log_prior, unpack
from marketbayes.choice.models.priors import Hyperparameters

_LEAPFROG_STEPS = 8


class Tuning(NamedTuple):
    """The typical respondent's `information`, each one's `evidence`, and a `step` size for each coordinate."""

    information: Array
    evidence: Array
    step: Array


@compiled
def interweave(
    choices: PackedChoices,
    current: Evaluation,
    prior: Hyperparameters,
    covariates: Array,
    tuning: Tuning,
    start: Array,
    rng: np.random.Generator,
) -> tuple[Evaluation, Array, float, Array]:
    """Return the respondents and the point after the move, its chance of acceptance, and the gradient at its start."""
    normal = approximate(tuning.information, *unpack(prior, start))
    fixed = fixed_rows(normal, covariates, tuning.evidence, current.theta)
    gram = fixed @ fixed.T
    jitter = rng.uniform(0.7, 1.3)
    momentum = rng.standard_normal(start.shape)

    point, proposed = start, current
    start_energy, start_gradient = 0.0, start  # The first pass sets both.
    for leap in range(_LEAPFROG_STEPS + 1):
        if leap > 0:
            point = point + jitter * tuning.step * momentum
            normal = approximate(tuning.information, *unpack(prior, point))
            proposed = evaluate(choices, normal.mapping @ fixed)
        of_rows, d_means, d_root = log_density(normal, gram, fixed.shape[1], proposed.gradient @ fixed.T)
        log_posterior, gradient = log_prior(prior, point, d_means, d_root)
        log_posterior += of_rows + proposed.log_likelihood.sum()
        if leap == 0:
            start_energy, start_gradient = _kinetic_energy(momentum) - log_posterior, gradient
        kick = jitter if 0 < leap < _LEAPFROG_STEPS else jitter / 2
        momentum = momentum + kick * tuning.step * gradient

    chance = acceptance(start_energy - (_kinetic_energy(momentum) - log_posterior))
    if rng.random() < chance:
        return proposed, point, chance, start_gradient
    return current, start, chance, start_gradient


@compiled
def _kinetic_energy(momentum: Array) -> float:
    return np.dot(momentum.ravel(), momentum.ravel()) / 2
