"""One Markov chain for the hierarchical logit.

A sweep makes three moves. The respondents move, given the population. The population is drawn from its conjugate
posterior, given the respondents. Then both move together, which works best exactly where the conjugate draw is slow.
"""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.priors import Hyper
from marketbayes.choice.sampler.joint import interweave
from marketbayes.choice.sampler.kernel import Answers
from marketbayes.choice.sampler.population import draw_population, unpack
from marketbayes.choice.sampler.respondents import Respondents

_TRUSTS = (0.0, 0.5)
"""The weights that joint moves give in turn to the respondents' evidence.

It is only roughly normal, so half mixes better than all. Where it is far from normal, a weight of zero does best.
"""


@dataclass
class _Joint:
    """One kind of joint move, with its step size and diagonal mass."""

    trust: float
    mass: Array
    step: float = 0.1


class Chain:
    """The population's `means` by covariate and coefficient, its covariance's Cholesky `root`, and its respondents."""

    def __init__(self, answers: Answers, covariates: Array, prior: Hyper, rng: np.random.Generator) -> None:
        self.covariates, self.prior, self.rng = np.ascontiguousarray(covariates), prior, rng
        size, count, signed = prior.center.shape[1], covariates.shape[1], answers.signs != 0
        # A slope on raw prices must not start with utilities in the thousands.
        span = np.maximum(np.ptp(answers.tiles, axis=(0, 1, 3)).astype(float) / 8, 1)
        unit = np.where(signed, 1, 1 / span)
        self.means = prior.center + 0.3 * unit * rng.standard_normal(prior.center.shape)
        self.means[0] -= signed * np.log(span)
        self.root = np.diag(unit * rng.uniform(0.3, 0.8, size))
        theta = self.means.T @ covariates + self.root @ rng.standard_normal((size, count))
        self.respondents = Respondents(answers, theta, rng)
        free = np.vstack([np.ones(self.means.shape), np.tri(size).T, np.arange(size) < len(prior.scale)])
        self.free = np.ascontiguousarray(free)
        self.joints = cycle([_Joint(trust, np.full(free.shape, 3.0 * count)) for trust in _TRUSTS])
        self.sweep()  # So any compiling happens now, in the thread that Ctrl-C reaches.

    def sweep(self, tuning: float = 0.0) -> None:
        """Update everything once. `tuning` is the rate of learning, and 0 after the warm-up."""
        own, prior, covariates, rng, joint = self.respondents, self.prior, self.covariates, self.rng, next(self.joints)
        own.move(self.means.T @ covariates, self.root, tuning)
        point = draw_population(prior, covariates, own.people.theta, self.root, rng)
        learned = (
            joint.trust * own.information,
            joint.trust * own.evidence,
            joint.step * self.free / np.sqrt(joint.mass),
        )
        own.people, point, chance, slope = interweave(own.answers, own.people, prior, covariates, learned, point, rng)
        self.means, root = unpack(prior, point)
        # A column of the root may have changed sign, which leaves the covariance as it is.
        self.root = root * np.sign(root.diagonal())
        if tuning:
            rate = tuning * len(_TRUSTS)
            joint.step *= float(np.exp(rate * (chance - 0.7)))
            # Under a posterior, the mean squared gradient is the mean curvature.
            joint.mass += rate / 4 * (np.clip(slope**2, 1e-6, 10 * joint.mass) - joint.mass)
