"""The move of the population and the respondents together (interweaving), by one Hamiltonian trajectory."""

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.priors import Hyper
from marketbayes.choice.sampler.anchors import anchor, backward, guess
from marketbayes.choice.sampler.compiled import acceptance, compiled
from marketbayes.choice.sampler.kernel import Answers, People, logit
from marketbayes.choice.sampler.population import log_prior, unpack

_STEPS = 8


@compiled
def interweave(
    answers: Answers,
    people: People,
    prior: Hyper,
    covariates: Array,
    learned: tuple[Array, Array, Array],
    start: Array,
    rng: np.random.Generator,
) -> tuple[People, Array, float, Array]:
    """Return the people and the point after the move, its chance of acceptance, and the gradient at its start.

    `learned` holds the typical respondent's information, each one's evidence, and a step size for each coordinate.
    """
    information, evidence, stride = learned
    at = guess(information, *unpack(prior, start))
    fixed = anchor(at, covariates, evidence, people.theta)
    gram, jitter, momentum = fixed @ fixed.T, rng.uniform(0.7, 1.3), rng.standard_normal(start.shape)
    point, end, energy, first = start, people, 0.0, start
    for leap in range(_STEPS + 1):
        if leap:
            point = point + jitter * stride * momentum
            at = guess(information, *unpack(prior, point))
            end = logit(answers, at.mapping @ fixed)
        anchored, on_means, on_root = backward(at, gram, len(end.value), end.gradient @ fixed.T)
        value, slope = log_prior(prior, point, on_means, on_root)
        value += anchored + end.value.sum()
        if not leap:
            energy, first = np.dot(momentum.ravel(), momentum.ravel()) / 2 - value, slope
        momentum = momentum + (jitter if 0 < leap < _STEPS else jitter / 2) * stride * slope
    chance = acceptance(energy - (np.dot(momentum.ravel(), momentum.ravel()) / 2 - value))
    return (end, point, chance, first) if rng.random() < chance else (people, start, chance, first)
