"""One Markov chain for the hierarchical logit.

A sweep makes three moves. The respondents move, given the population. The population is drawn from its conjugate
posterior, given the respondents. Then both move together (interweaving), which works best exactly where the
conjugate draw is slow.
"""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from marketbayes.choice.anchors import ToPopulation, ToPosterior
from marketbayes.choice.likelihood import Likelihood
from marketbayes.choice.population import with_prior
from marketbayes.choice.priors import Hyper
from marketbayes.choice.respondents import Respondents, acceptance, cholesky, inverse
from marketbayes.tables import Array

_STEPS = 8


@dataclass
class _Joint:
    """One kind of joint move, with its step size and diagonal mass."""

    anchor: Any
    mass: Array
    step: float = 0.1


class Chain:
    """The population's `means` by covariate and coefficient, its covariance's Cholesky `root`, and its people."""

    def __init__(self, likelihood: Likelihood, covariates: Array, prior: Hyper, rng: np.random.Generator) -> None:
        self.covariates, self.prior, self.rng = covariates, prior, rng
        self.means = prior.center + 0.3 * rng.standard_normal(prior.center.shape)
        size = self.means.shape[1]
        self.root, self.eye = np.diag(rng.uniform(0.3, 0.8, size)), np.eye(size)
        theta = self.means.T @ covariates + self.root @ rng.standard_normal((size, likelihood.respondents))
        self.people = Respondents(likelihood, theta, rng)
        self.gram, self.below = covariates @ covariates.T + prior.tied * np.eye(len(covariates)), np.tri(size)
        self.power = prior.df + size + 1.0 + len(covariates) * (prior.tied > 0) - np.arange(size, 0, -1)
        self.free = np.vstack([np.ones(self.means.shape), self.below.T, np.arange(size) < len(prior.scale)])
        plain, informed = (
            _Joint(kind, np.full(self.free.shape, 3.0 * theta.shape[1])) for kind in (ToPopulation, ToPosterior)
        )
        self.joints = cycle([plain, plain, plain, informed])  # The second kind costs twice the first.

    def sweep(self, tuning: float = 0.0) -> None:
        """Update everything once. `tuning` is the rate of learning, and 0 after the warm-up."""
        whiten = inverse(self.root)
        precision = whiten.T @ whiten
        self.people.move(self.means.T @ self.covariates, precision, tuning)
        self._draw_population(precision)
        self._interweave(next(self.joints), tuning)

    def _draw_population(self, precision: Array) -> None:
        prior, rng, theta = self.prior, self.rng, self.people.theta
        joint = (self.gram[:, None, :, None] * precision[:, None]).reshape(self.means.size, -1)
        whiten = inverse(cholesky(joint + np.diag(prior.precision.ravel())))
        target = (self.covariates @ theta.T @ precision + prior.precision * prior.center).ravel()
        self.means = ((whiten @ target + rng.standard_normal(len(target))) @ whiten).reshape(self.means.shape)

        off, size = theta - self.means.T @ self.covariates, len(theta)
        spread = prior.draw_spread(precision.diagonal(), rng)[prior.group]
        scale = off @ off.T + prior.tied * self.means.T @ self.means + self.eye * (prior.nu * spread**2)
        df = prior.df + theta.shape[1] + len(self.covariates) * (prior.tied > 0)
        # Bartlett's decomposition, ordered so that the product is the covariance's own Cholesky factor.
        bartlett = self.below * rng.standard_normal((size, size))
        np.fill_diagonal(bartlett, np.sqrt(rng.chisquare(df - np.arange(size)[::-1])))
        self.root = cholesky(scale) @ inverse(bartlett)

    def density(self, point: Array, anchor: Any) -> tuple[float, Array, tuple[Array, ...]]:
        """Return the log posterior, its gradient and the implied state, with the respondents anchored.

        The rows of `point` are the means, then the transposed root before it is scaled by the spreads, then the
        spreads. Those parts are independent in the prior, so a variance near zero makes no funnel.
        """
        count = len(self.covariates)
        root = point[-1, self.prior.group, None] * point[count:-1].T
        mapping, anchored, backward = anchor(point[:count], root)
        each, gradient = self.people.likelihood(theta := mapping @ anchor.fixed)
        on_means, on_root = map(np.ascontiguousarray, backward(gradient @ anchor.fixed.T))
        value, slope = with_prior(point, on_means, on_root, self.prior, self.power)
        return float(value + anchored + each.sum()), slope, (root, theta, each, gradient)

    def _interweave(self, joint: _Joint, tuning: float) -> None:
        people, rng, prior = self.people, self.rng, self.prior
        anchor = joint.anchor(people, self.covariates, self.means, self.root)
        spread = prior.draw_spread((inverse(self.root) ** 2).sum(axis=0), rng)
        point = np.ones(self.free.shape)
        point[: len(self.means)], point[-1, : len(spread)] = self.means, spread
        point[len(self.means) : -1] = self.root.T / spread[prior.group]
        stride = joint.step * rng.uniform(0.7, 1.3) * self.free / np.sqrt(joint.mass)
        momentum = self.free * rng.standard_normal(point.shape)
        value, first, _ = self.density(point, anchor)
        energy = (momentum**2).sum() / 2 - value
        momentum += stride / 2 * first
        for k in range(_STEPS):
            point = point + stride * momentum
            value, slope, state = self.density(point, anchor)
            momentum += (stride if k < _STEPS - 1 else stride / 2) * slope
        chance = acceptance(energy - ((momentum**2).sum() / 2 - value))
        if rng.random() < chance:
            root, people.theta, people.value, people.gradient = state
            # A column of the root may have changed sign, which leaves the covariance as it is.
            self.means, self.root = point[: len(self.means)], root * np.sign(root.diagonal())
        if tuning:
            rate = tuning * (3 if joint.anchor is ToPosterior else 1)
            joint.step *= float(np.exp(rate * (chance - 0.7)))
            # Under a posterior, the mean squared gradient is the mean curvature.
            joint.mass += rate / 4 * (np.clip(first**2, 1e-6, 10 * joint.mass) - joint.mass)
