"""One Markov chain for the hierarchical logit.

A sweep makes three moves. The respondents move, given the population. The population is drawn from its conjugate
posterior, given the respondents. Then both move together, which works best exactly where the conjugate draw is slow.
"""

import numpy as np

from marketbayes.choice.priors import Hyper
from marketbayes.choice.sampler.joint import interweave
from marketbayes.choice.sampler.kernel import Answers
from marketbayes.choice.sampler.population import draw_population, unpack
from marketbayes.choice.sampler.respondents import Respondents
from marketbayes.tables import Array

_TRUST = 0.5
"""The weight of the respondents' evidence in a joint move. It is only roughly normal, and half mixes best."""


class Chain:
    """The population's `means` by covariate and coefficient, its covariance's Cholesky `root`, and its respondents."""

    def __init__(self, answers: Answers, covariates: Array, prior: Hyper, rng: np.random.Generator) -> None:
        self.covariates, self.prior, self.rng = np.ascontiguousarray(covariates), prior, rng
        self.means = prior.center + 0.3 * rng.standard_normal(prior.center.shape)
        size, count = self.means.shape[1], covariates.shape[1]
        self.root = np.diag(rng.uniform(0.3, 0.8, size))
        theta = self.means.T @ covariates + self.root @ rng.standard_normal((size, count))
        self.respondents = Respondents(answers, theta, rng)
        free = np.vstack([np.ones(self.means.shape), np.tri(size).T, np.arange(size) < len(prior.scale)])
        self.free, self.step, self.mass = np.ascontiguousarray(free), 0.1, np.full(free.shape, 3.0 * count)
        self._learn()
        self.sweep()  # So any compiling happens now, in the thread that Ctrl-C reaches.

    def sweep(self, tuning: float = 0.0) -> None:
        """Update everything once. `tuning` is the rate of learning, and 0 after the warm-up."""
        own, prior, covariates, rng = self.respondents, self.prior, self.covariates, self.rng
        own.move(self.means.T @ covariates, self.root, tuning)
        point = draw_population(prior, covariates, own.people.theta, self.root, rng)
        own.people, point, chance, slope = interweave(
            own.answers, own.people, prior, covariates, self.learned, point, rng
        )
        self.means, root = unpack(prior, point)
        # A column of the root may have changed sign, which leaves the covariance as it is.
        self.root = root * np.sign(root.diagonal())
        if tuning:
            self.step *= float(np.exp(tuning * (chance - 0.7)))
            # Under a posterior, the mean squared gradient is the mean curvature.
            self.mass += tuning / 4 * (np.clip(slope**2, 1e-6, 10 * self.mass) - self.mass)
            self._learn()

    def _learn(self) -> None:
        information, (theta, gradient) = self.respondents.information, self.respondents.typical
        stride = self.step * self.free / np.sqrt(self.mass)
        self.learned = _TRUST * information, _TRUST * (information @ theta + gradient), stride
