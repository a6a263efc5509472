"""BG/NBD (Fader, Hardie and Lee 2005), and its modified form MBG/NBD."""

from typing import ClassVar, NamedTuple

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.data.rows import Rows, distinct
from marketbayes.clv.models.formulas import Gradient, Params
from marketbayes.clv.models.poisson import (
    Distribution,
    Life,
    PoissonFormulas,
    Traits,
    digamma_step,
    draw_lifetime,
    log_buying,
    negative_binomial,
)
from marketbayes.clv.models.quadrature import annuity, beta_rule, gamma_grid, time_that_counts
from marketbayes.inference.special import betainc, betaln, expit, gammaln


class _Likelihood(NamedTuple):
    """The log-likelihood, with the steps that its gradient uses again."""

    value: Array
    log_age: Array
    """`log(1 + T / alpha)`."""
    log_odds_left: Array
    log_normalizer: Array
    """The log of one plus those odds."""


class BGNBDFormulas(PoissonFormulas):
    """After each repeat purchase a customer tosses a coin, and leaves with her own p ~ Beta(a, b)."""

    title = "BG/NBD"
    names = ("r", "alpha", "a", "b")
    scaled: ClassVar = {"purchase": "alpha", "dropout": "b"}
    dropout_parameters = ("a", "b")
    dropout_name = "p"
    first_toss: ClassVar[int] = 0
    """1 if the first purchase, too, is followed by a chance to leave."""

    def _log_odds_left(self, params: Params, rows: Rows) -> Array:
        r, alpha, a, b = params.pick("r", "alpha", "a", "b")

        def prior_log_odds(x: Array, a: Array, b: Array) -> Array:
            tosses = x + self.first_toss
            return np.where(tosses > 0, np.log(a / (b + np.maximum(tosses - 1, 0))), -np.inf)

        silence = np.log1p((rows.T - rows.t_x) / (alpha + rows.t_x))
        return rows.by_count(prior_log_odds, a, b) + (r + rows.x) * silence

    def _likelihood(self, params: Params, rows: Rows) -> _Likelihood:
        r, alpha, a, b = params.pick("r", "alpha", "a", "b")
        log_age = np.log1p(rows.T / alpha)
        log_stayed = rows.by_count(lambda x, a, b: _log_survival(a, b, x + self.first_toss), a, b)
        log_odds = self._log_odds_left(params, rows)
        log_normalizer = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.minimum(np.abs(log_odds), 40)))
        value = log_buying(r, alpha, rows, log_age) + log_stayed + log_normalizer
        return _Likelihood(value, log_age, log_odds, log_normalizer)

    def log_likelihood(self, params: Params, rows: Rows) -> Array:
        """Return the log-likelihood by row and draw."""
        return self._likelihood(params, rows).value

    def log_likelihood_and_gradient(self, params: Params, rows: Rows) -> tuple[Array, Gradient]:
        """Also return the derivatives."""
        r, alpha, a, b = params.pick("r", "alpha", "a", "b")
        value, log_age, log_odds_left, log_normalizer = self._likelihood(params, rows)
        p_left = np.exp(np.maximum(log_odds_left - log_normalizer, -600))
        through_sum = digamma_step(rows, a + b, self.first_toss)
        earlier_tosses = np.maximum(rows.x + self.first_toss - 1, 0)
        return value, {
            "r": digamma_step(rows, r) - log_age + p_left * (log_age - np.log1p(rows.t_x / alpha)),
            "alpha": r / alpha - (r + rows.x) * ((1 - p_left) / (alpha + rows.T) + p_left / (alpha + rows.t_x)),
            "a": p_left / a - through_sum,
            "b": digamma_step(rows, b, self.first_toss) - through_sum - p_left / (b + earlier_tosses),
        }

    def p_alive(self, params: Params, rows: Rows) -> Array:
        """Return the probability that each customer has not left."""
        return expit(-self._log_odds_left(params, rows))

    def p_buy(self, params: Params, rows: Rows, horizon: float) -> Array:
        """Return the probability that a customer who is alive buys within the horizon."""
        r, alpha = params.pick("r", "alpha")
        return -np.expm1(-(r + rows.x) * np.log1p(horizon / (alpha + rows.T)))

    def purchases(self, params: Params, rows: Rows, horizon: float, discount: float) -> Array:
        """Return the expected purchases of a customer who is alive, each weighted by `exp(-discount * t)`."""
        # Customers who differ only in age share one grid.
        examples, group = distinct(rows.x, *rows.z.T)
        groups = np.split(np.argsort(group), np.cumsum(np.bincount(group))[:-1])
        expected = np.empty((len(rows), params.draws))
        for example, members in zip(examples, groups, strict=True):
            r, alpha, a, b = (values[0] for values in params.of_rows([example]).pick("r", "alpha", "a", "b"))
            x = rows.x[example, 0]
            ages, which = np.unique(rows.T[members, 0], return_inverse=True)
            expected[members] = _purchases(r + x, alpha, a, b + x + self.first_toss, ages, horizon, discount)[which]
        return expected

    def count_probability(self, params: Params, age: Array, count: int) -> Array:
        """Return the probability that a customer makes `count` repeat purchases in her first `age`."""
        r, alpha, a, b = params.pick("r", "alpha", "a", "b")
        tosses = count + self.first_toss
        by_staying = np.exp(_log_survival(a, b, tosses)) * negative_binomial(count, r, alpha, age)
        if not tosses:
            return by_staying
        reaches_count = betainc(count, r, age / (alpha + age)) if count else 1
        leaves_then = np.exp(betaln(a + 1, b + tosses - 1) - betaln(a, b))
        return by_staying + reaches_count * leaves_then

    def dropout_distribution(self, params: Params) -> Distribution:
        """Return the distribution of new customers' p."""
        from scipy import stats

        return stats.beta(params["a"], params["b"])

    def draw_traits(self, params: Params, rows: Rows, rng: np.random.Generator, draws: int) -> Traits:
        """Draw whether each customer is alive, and then λ, which is gamma, and p, which is beta."""
        r, alpha, a, b = params.pick("r", "alpha", "a", "b")
        alive = rng.random((len(rows), draws)) < self.p_alive(params, rows)
        left = ~alive
        rate = rng.gamma(r + rows.x, 1 / (alpha + np.where(alive, rows.T, rows.t_x)))
        tosses_survived = rows.x + self.first_toss - left
        return Traits(rate, rng.beta(a + left, b + tosses_survived), alive)

    def draw_life(self, traits: Traits, length: Array | float, rng: np.random.Generator) -> Life:
        """Simulate a stretch of time. The purchase that ends a life is a Poisson process of its own."""
        lifetime = draw_lifetime(traits.rate * traits.dropout, traits.alive, rng)
        stays = np.minimum(lifetime, length)
        purchases = rng.poisson(traits.rate * (1 - traits.dropout) * stays)
        return Life(stays, purchases, ends_in_purchase=traits.alive & (lifetime < length))

    def p_starts_alive(self, dropout: Array) -> Array:
        """Return the probability of being alive just after the first purchase."""
        return 1 - self.first_toss * dropout


class MBGNBDFormulas(BGNBDFormulas):
    """The coin is also tossed after the first purchase."""

    title = "MBG/NBD"
    first_toss = 1
    sure_curvature = np.inf  # One-time buyers may have left at once or be slow buyers, and both peaks can be sharp.


def _log_survival(a: Array, b: Array, tosses: Array | int) -> Array:
    return gammaln(b + tosses) - gammaln(b) - gammaln(a + b + tosses) + gammaln(a + b)


def _purchases(r: Array, alpha: Array, a: Array, b: Array, ages: Array, horizon: float, discount: float) -> Array:
    """Average `λ * annuity(λ p + discount)` over λ ~ Gamma(r, alpha + age) and p ~ Beta(a, b), by age and draw.

    All draws and ages share one grid, and a gamma weight is a factor of the draw times a factor of the
    age. So both averages are matrix products.
    """
    log_rate = gamma_grid(r + 1, alpha.min() + ages[0], alpha.max() + ages[-1])
    rate = np.exp(log_rate)
    log_by_draw = np.outer(r - r[0], log_rate) - np.outer(alpha - alpha[0], rate)
    if np.ptp(log_by_draw, axis=1).max() > 500:  # The factors would underflow: take draws that are more alike.
        alpha_differs_more = np.ptp(alpha) * rate[-1] > np.ptp(r) * np.ptp(log_rate)
        order = np.argsort(alpha if alpha_differs_more else r)
        halves = [_purchases(r[k], alpha[k], a[k], b[k], ages, horizon, discount) for k in np.array_split(order, 2)]
        return np.hstack(halves)[:, np.argsort(order)]
    by_draw = _relative_weights(log_by_draw)
    by_age = _relative_weights((r[0] + 1) * log_rate - np.outer(alpha[0] + ages, rate))
    p, p_weights = beta_rule(a, b, rate[-1] * time_that_counts(horizon, discount))
    life = p_weights @ annuity(np.outer(p, rate) + discount, horizon)
    mean_rate = r / (alpha + ages[:, None])
    return mean_rate * (by_age @ (by_draw * life).T) / (by_age @ by_draw.T)


def _relative_weights(logs: Array) -> Array:
    return np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -650))
