"""One Markov chain for the hierarchical logit.

A sweep makes three moves. The respondents move, given the population. The population is drawn from its conjugate
posterior, given the respondents. Then both move together, which works best exactly where the conjugate draw is slow.
"""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.fitting.sampler.joint import Tuning, interweave
from marketbayes.choice.fitting.sampler.likelihood import PackedChoices
from marketbayes.choice.fitting.sampler.population import draw_population, unpack
from marketbayes.choice.fitting.sampler.respondents import Respondents
from marketbayes.choice.models.priors import Hyperparameters

_EVIDENCE_WEIGHTS = (0.0, 0.5)
"""The weights that joint moves give in turn to the respondents' evidence.

It is only roughly normal, so half mixes better than all. Where it is far from normal, a weight of zero does best.
"""

_TARGET_ACCEPTANCE = 0.7


@dataclass
class _JointMove:
    """One kind of joint move, with its step size and diagonal mass."""

    evidence_weight: float
    mass: Array
    step: float = 0.1

    def learn(self, chance: float, gradient: Array, rate: float) -> None:
        self.step *= float(np.exp(rate * (chance - _TARGET_ACCEPTANCE)))
        # Under a posterior, the mean squared gradient is the mean curvature.
        self.mass += rate / 4 * (np.clip(gradient**2, 1e-6, 10 * self.mass) - self.mass)


def design_scale(choices: PackedChoices) -> Array:
    """Return how many times too wide each column of the design matrix is for a coefficient near 1.

    A slope on raw prices must not start with utilities in the thousands.
    """
    return np.maximum(np.ptp(choices.differences, axis=(0, 1, 3)).astype(float) / 8, 1)


class Chain:
    """The population's `means` by covariate and coefficient, its covariance's Cholesky `root`, and its respondents.

    `covariates` is by covariate and respondent, and `scale` is from `design_scale`.
    """

    def __init__(
        self, choices: PackedChoices, covariates: Array, prior: Hyperparameters, scale: Array, rng: np.random.Generator
    ) -> None:
        self.covariates, self.prior, self.rng = np.ascontiguousarray(covariates), prior, rng
        size, count = prior.center.shape[1], covariates.shape[1]

        is_signed = choices.signs != 0
        unit = np.where(is_signed, 1, 1 / scale)
        self.means = prior.center + 0.3 * unit * rng.standard_normal(prior.center.shape)
        self.means[0] -= np.where(is_signed, np.log(scale), 0)
        self.root = np.diag(unit * rng.uniform(0.3, 0.8, size))
        theta = self.means.T @ covariates + self.root @ rng.standard_normal((size, count))
        self.respondents = Respondents(choices, theta, rng)

        # A joint move changes all the means, one triangle of the root, and a spread for each group.
        free = np.vstack([np.ones(self.means.shape), np.tri(size).T, np.arange(size) < len(prior.scale)])
        self.free = np.ascontiguousarray(free)
        self.joint_moves = cycle([_JointMove(weight, np.full(free.shape, 3.0 * count)) for weight in _EVIDENCE_WEIGHTS])
        self.sweep()  # So any compiling happens now, in the thread that Ctrl-C reaches.

    def sweep(self, rate: float = 0.0) -> None:
        """Update everything once. `rate` is the rate of learning, and 0 after the warm-up."""
        people, prior, covariates, rng = self.respondents, self.prior, self.covariates, self.rng
        people.move(self.means.T @ covariates, self.root, rate)

        point = draw_population(prior, covariates, people.current.theta, self.root, rng)

        move = next(self.joint_moves)
        tuning = Tuning(
            information=move.evidence_weight * people.information,
            evidence=move.evidence_weight * people.evidence,
            step=move.step * self.free / np.sqrt(move.mass),
        )
        people.current, point, chance, gradient = interweave(
            people.choices, people.current, prior, covariates, tuning, point, rng
        )
        self.means, root = unpack(prior, point)
        # A column of the root may have changed sign, which leaves the covariance as it is.
        self.root = root * np.sign(root.diagonal())
        if rate:  # Each kind of move has a turn only now and then, so it learns faster.
            move.learn(chance, gradient, rate * len(_EVIDENCE_WEIGHTS))
