"""Draws from a smooth density with a handful of parameters, by independence Metropolis."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from marketbayes.arrays import Array
from marketbayes.inference.special import logsumexp, softmax

CHAINS = 4
DRAWS = 1000
_MOST_THINNING = 128
_MOST_COMPONENTS = 6


class _Proposal(NamedTuple):
    """A mixture of multivariate t distributions, with its components along the first axis."""

    shares: Array
    centers: Array
    covariances: Array

    @property
    def freedom(self) -> int:
        # In many dimensions, heavy tails would waste most draws.
        return 3 + self.centers.shape[1]

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        normal = rng.standard_normal((self.centers.shape[1], n))
        points = normal / np.sqrt(rng.chisquare(self.freedom, n) / self.freedom)
        component = rng.choice(len(self.shares), n, p=self.shares)
        for k, cholesky in enumerate(np.linalg.cholesky(self.covariances)):
            points[:, component == k] = self.centers[k, :, None] + cholesky @ points[:, component == k]
        return points

    def log_densities(self, points: Array) -> Array:
        """Return each component's term of the density, up to a shared constant."""
        whiten = np.linalg.inv(np.linalg.cholesky(self.covariances))
        squared_distance = ((whiten @ (points - self.centers[..., None])) ** 2).sum(axis=1)
        log_height = np.log(self.shares) + np.log(whiten.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return log_height[:, None] - (self.freedom + len(points)) / 2 * np.log1p(squared_distance / self.freedom)

    def fitted(self, points: Array, weights: Array) -> "_Proposal":
        """Return the mixture of as many components as some weighted draws can support, and a broad one over all."""
        center, covariance = _shrunk_moments(points, weights, self.centers[0], self.covariances[0])
        effective_draws = 1 / (weights @ weights)
        components = min(int(effective_draws / (3 * len(points) ** 2)), _MOST_COMPONENTS)
        if components < 2:
            return _Proposal(np.ones(1), center[None], covariance[None])

        # These posteriors are bent ridges, so the components start as slices along the longest axis. EM moves them.
        along_ridge = np.linalg.eigh(covariance)[1][:, -1] @ points
        cuts = np.quantile(along_ridge, np.linspace(0, 1, components), weights=weights, method="inverted_cdf")
        nearest_cut = np.abs(along_ridge - cuts[:, None]).argmin(axis=0)
        responsibilities = nearest_cut == np.arange(components)[:, None]
        for _ in range(6):
            shares = (responsibilities + 1e-9) @ weights
            own_weights = (responsibilities + 1e-9) * weights / shares[:, None]
            moments = [_shrunk_moments(points, own, center, covariance) for own in own_weights]
            centers, covariances = map(np.array, zip(*moments, strict=True))
            responsibilities = softmax(_Proposal(shares, centers, covariances).log_densities(points), axis=0)

        # The broad component, and evening out the shares, favor the thin ends of a ridge, where a chain would stick.
        shares = np.append(0.1, 0.9 * softmax(0.7 * np.log(shares)))
        return _Proposal(shares, np.vstack([center, centers]), np.vstack([[3 * covariance], covariances]))


def _shrunk_moments(points: Array, weights: Array, center: Array, covariance: Array) -> tuple[Array, Array]:
    """Return the weighted mean and covariance, drawn toward earlier ones when few draws carry the weight."""
    own_share = 1 / (1 + 2 * len(points) * (weights @ weights))
    mean = points @ weights
    deviations = points - mean[:, None]
    return (
        own_share * mean + (1 - own_share) * center,
        own_share * (deviations * weights) @ deviations.T + (1 - own_share) * covariance,
    )


def sample(
    log_density: Callable[[Array], Array], mode: Array, curvature: Array, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield ever more thinned runs, by parameter, chain and draw.

    Proposals do not depend on the chains, so they can all be evaluated at once. Their distribution starts as the
    Laplace approximation, and between runs is fitted to its own importance-weighted draws.
    """

    def propose(n: int) -> tuple[Array, Array]:
        points = proposal.draw(n, rng)
        return points, log_density(points) - logsumexp(proposal.log_densities(points), axis=0)

    values, vectors = np.linalg.eigh(curvature)
    proposal = _Proposal(np.ones(1), mode[None], (vectors / np.maximum(values, 0.05) @ vectors.T)[None])
    for attempt in range(1, 6):
        points, log_weights = propose(200 * len(mode) * attempt)
        weights = softmax(log_weights)
        efficiency = 1 / (weights @ weights) / len(weights)
        if efficiency > 0.8:
            break
        proposal = proposal.fitted(points, weights)
        if attempt > 1 and efficiency > 0.8 - attempt / 10:
            break

    thin = 1 if attempt == 1 else min(math.ceil(1.2 / efficiency), 16)
    while thin <= _MOST_THINNING:
        points, log_weights = propose(CHAINS * DRAWS * thin)
        # Starting from weighted draws puts the chains in the posterior at once, so they need no warm-up.
        weights = softmax(log_weights)
        starts = rng.choice(len(log_weights), CHAINS, p=weights)
        yield points[:, _walk(log_weights, starts, rng)[:, thin - 1 :: thin]]
        proposal, thin = proposal.fitted(points, weights), 2 * thin


def _walk(log_weights: Array, starts: Array, rng: np.random.Generator) -> Array:
    """Walk each chain through its share of the proposals. Return where it is after each one."""
    weights = log_weights.tolist()
    # Accepting with probability min(1, ratio) is accepting if the log ratio beats minus an exponential draw.
    offers = (log_weights + rng.standard_exponential(len(weights))).tolist()
    length, path = len(weights) // len(starts), []
    for chain, current in enumerate(starts.tolist()):
        for proposal in range(chain * length, (chain + 1) * length):
            if offers[proposal] > weights[current]:
                current = proposal
            path.append(current)
    return np.reshape(path, (len(starts), length))
