"""The family of purchase models in continuous time, and the terms that their likelihoods share."""

from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.models.formulas import Params, Point
from marketbayes.clv.models.purchasing import SIMULATED_FALL, PurchaseFormulas
from marketbayes.clv.models.quadrature import annuity, time_that_counts
from marketbayes.errors import DataError
from marketbayes.inference.priors import Prior, lognormal
from marketbayes.inference.special import digamma, gammaln, xlogy

_MOST_EVENTS = 30
"""Past this many purchases, a simulated discounted sum is drawn whole, with its exact mean and variance."""


class Traits(NamedTuple):
    """Draws of what cannot be seen of a customer."""

    rate: Array
    dropout: Array
    alive: Array


class Life(NamedTuple):
    """A simulated stretch of each customer's life."""

    length: Array
    """How long she stays."""
    purchases: Array
    """How many purchases fall evenly over that time."""
    ends_in_purchase: Array
    """Whether one more falls at its very end."""


class Distribution(Protocol):
    """What is used of a frozen SciPy distribution."""

    def cdf(self, values: Array, /) -> Array:
        """Return the probability below each value."""

    def ppf(self, share: float, /) -> Array:
        """Return a quantile."""


class PoissonFormulas(PurchaseFormulas):
    """While alive, a customer buys at her own rate λ ~ Gamma(r, alpha)."""

    wanted = "a purchase model in continuous time, such as `clv.ParetoNBD()`"
    scaled: ClassVar = {"purchase": "alpha"}
    dropout_name: ClassVar[str] = "dropout"
    """What a customer's own dropout trait is called in results."""
    time_scales: ClassVar[tuple[str, ...]] = ("alpha",)
    """The parameters that are measured in the unit of time."""

    def default_priors(self, rows: Rows) -> dict[str, Prior]:
        """Return weak priors, with those on times placed by the customers' mean age."""
        age = np.average(rows.T[:, 0], weights=rows.weight)
        return super().default_priors(rows) | {name: lognormal(age / 4, 2.5) for name in self.time_scales}

    def starts(self, typical: Point, rows: Rows) -> list[Point]:
        """Start at the observed mean purchase rate, which for daily buyers is far from the prior's."""
        total_time = rows.weight @ rows.T[:, 0]
        total_purchases = rows.weight @ rows.x[:, 0]
        return super().starts(typical | {"alpha": typical["r"] * total_time / total_purchases}, rows)

    def rate_distribution(self, params: Params) -> Distribution:
        """Return the distribution of new customers' purchase rates."""
        from scipy import stats

        return stats.gamma(params["r"], scale=1 / params["alpha"])

    def dropout_distribution(self, params: Params) -> Distribution:
        """Return the distribution of new customers' dropout traits."""
        raise DataError(f"{self.title} has no distribution of dropout.")

    def draw_traits(self, params: Params, rows: Rows, rng: np.random.Generator, draws: int) -> Traits:
        """Draw each customer's traits from their exact posterior."""
        raise NotImplementedError

    def draw_life(self, traits: Traits, length: Array | float, rng: np.random.Generator) -> Life:
        """Simulate a stretch of time, starting from the given state."""
        raise NotImplementedError

    def p_starts_alive(self, dropout: Array) -> Array:
        """Return the probability of being alive just after the first purchase."""
        return np.ones_like(dropout)

    def draw_future(self, params: Params, rows: Rows, horizon: float, rng: np.random.Generator) -> Array:
        """Simulate the number of purchases within the horizon."""
        life = self.draw_life(self.draw_traits(params, rows, rng, params.draws), horizon, rng)
        return life.purchases + life.ends_in_purchase

    def draw_amounts(
        self, params: Params, rows: Rows, horizon: float, discount: float, shape: Array, rng: np.random.Generator
    ) -> Array:
        """Simulate the discounted total of future purchases whose amounts are Gamma(`shape`, 1)."""
        if not discount:
            return rng.standard_gamma(shape * self.draw_future(params, rows, horizon, rng))
        traits = self.draw_traits(params, rows, rng, params.draws)
        life = self.draw_life(traits, time_that_counts(horizon, discount, SIMULATED_FALL), rng)
        shape = np.broadcast_to(shape, life.length.shape)
        fall = discount * life.length
        many = life.purchases > _MOST_EVENTS

        total = rng.standard_gamma(shape * life.ends_in_purchase) * np.exp(-fall)
        total += _draw_one_by_one(np.where(many, 0, life.purchases), shape, fall, rng)
        total[many] += _draw_whole(life.purchases[many], shape[many], fall[many], rng)
        return total


def _draw_one_by_one(purchases: Array, shape: Array, fall: Array, rng: np.random.Generator) -> Array:
    """Sum gamma amounts at uniform times in a life, over which the discount factor falls to `exp(-fall)`."""
    cell = np.repeat(np.arange(purchases.size), purchases.ravel())
    discount_factor = np.exp(-fall.ravel()[cell] * rng.random(len(cell)))
    amounts = rng.standard_gamma(shape.ravel()[cell])
    return np.bincount(cell, amounts * discount_factor, purchases.size).reshape(purchases.shape)


def _draw_whole(purchases: Array, shape: Array, fall: Array, rng: np.random.Generator) -> Array:
    """Draw that sum at once, from the gamma distribution with its mean and variance."""
    mean = shape * annuity(fall, 1)
    variance = shape * (shape + 1) * annuity(2 * fall, 1) - mean**2
    return rng.gamma(purchases * mean**2 / variance, variance / mean)


def draw_lifetime(hazard: Array, alive: Array, rng: np.random.Generator) -> Array:
    """Draw the time until each customer leaves."""
    return alive * rng.standard_exponential(hazard.shape) / np.maximum(hazard, 1e-200)


def log_buying(r: Array, alpha: Array, rows: Rows, log_time: Array) -> Array:
    """Return the log-likelihood of x purchases by someone alive until t, given `log(1 + t / alpha)`."""
    counted = rows.by_count(lambda x, r, alpha: gammaln(r + x) - gammaln(r) - x * np.log(alpha), r, alpha)
    return counted - (r + rows.x) * log_time


def digamma_step(rows: Rows, value: Array, shift: int = 0) -> Array:
    """Return `digamma(value + x + shift) - digamma(value)`, with `x + shift` no lower than 0."""
    return rows.by_count(lambda x, value: digamma(value + np.maximum(x + shift, 0)) - digamma(value), value)


def negative_binomial(count: int, r: Array, alpha: Array, time: Array) -> Array:
    """Return the probability of `count` purchases in `time` by a customer who never leaves."""
    log_ways = gammaln(r + count) - gammaln(r) - gammaln(count + 1)
    return np.exp(log_ways - r * np.log1p(time / alpha) + xlogy(count, time / (alpha + time)))
