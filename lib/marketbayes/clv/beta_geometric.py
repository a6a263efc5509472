"""BG/NBD (Fader, Hardie and Lee 2005), and its modified form MBG/NBD."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.model import Params
from marketbayes.clv.purchasing import PoissonModel, Traits, digamma_step, lifetime, log_buying, negative_binomial
from marketbayes.clv.quadrature import annuity, beta_rule, gamma_grid
from marketbayes.clv.rows import Rows, distinct
from marketbayes.inference.special import betainc, betaln, expit, gammaln
from marketbayes.io.saved.registry import storable


@storable("clv.bg_nbd", ["priors", "purchase_covariates", "dropout_covariates", "trust"])
@dataclass(frozen=True, kw_only=True)
class BGNBD(PoissonModel):
    """Customers buy at rate λ ~ Gamma(r, alpha), and after each repeat purchase leave with p ~ Beta(a, b).

    Parameters
    ----------
    purchase_covariates, dropout_covariates : list of str, optional
        Columns of `customers.table`. A coefficient c multiplies λ, or the odds a / b of leaving, by
        `exp(c * z)`.
    priors : dict, optional
        Replacements for the default priors, by parameter name, in the units of the data. With covariates, the
        parameters and their priors are a reference customer's: she has the first level of a text column, the
        lower value of a column that has two, and the mean of any other.
    trust : {"values"}, optional
        Fit a covariate even if a few of its values lie far beyond all the others.
    """

    title = "BG/NBD"
    names = ("r", "alpha", "a", "b")
    dropout_name = "p"
    first_toss: ClassVar[int] = 0
    """1 if the first purchase, too, is followed by a chance to leave."""

    def _log_odds_left(self, params: Params, rows: Rows) -> Array:
        r, alpha, a, b = params

        def prior_odds(x: Array, a: Array, b: Array) -> Array:
            tosses = x + self.first_toss
            return np.where(tosses > 0, np.log(a / (b + np.maximum(tosses - 1, 0))), -np.inf)

        silence = np.log1p((rows.T - rows.t_x) / (alpha + rows.t_x))
        return rows.by_count(prior_odds, a, b) + (r + rows.x) * silence

    def log_likelihood(self, params: Params, rows: Rows, gradient: bool = False) -> tuple[Array, list[Array]]:
        """Return each row's log-likelihood and, if asked, its derivative in each parameter."""
        r, alpha, a, b = params
        odds, log_age = self._log_odds_left(params, rows), np.log1p(rows.T / alpha)
        stayed = rows.by_count(lambda x, a, b: _log_survival(a, b, x + self.first_toss), a, b)
        either = np.maximum(odds, 0) + np.log1p(np.exp(-np.minimum(np.abs(odds), 40)))
        value = log_buying(r, alpha, rows, log_age) + stayed + either
        if not gradient:
            return value, []
        dead, both = np.exp(np.maximum(odds - either, -600)), digamma_step(rows, a + b, self.first_toss)
        return value, [
            digamma_step(rows, r) - log_age + dead * (log_age - np.log1p(rows.t_x / alpha)),
            r / alpha - (r + rows.x) * ((1 - dead) / (alpha + rows.T) + dead / (alpha + rows.t_x)),
            dead / a - both,
            digamma_step(rows, b, self.first_toss) - both - dead / (b + np.maximum(rows.x + self.first_toss - 1, 0)),
        ]

    def p_alive(self, params: Params, rows: Rows) -> Array:
        """Return the probability that each customer has not left."""
        return expit(-self._log_odds_left(params, rows))

    def p_buy(self, params: Params, rows: Rows, horizon: float) -> Array:
        """Return the probability that a customer who is alive buys within the horizon."""
        r, alpha, _, _ = params
        return -np.expm1(-(r + rows.x) * np.log1p(horizon / (alpha + rows.T)))

    def purchases(self, params: Params, rows: Rows, horizon: float, discount: float) -> Array:
        """Return the expected purchases of a customer who is alive, each weighted by `exp(-discount * t)`."""
        where, rank = distinct(rows.x, *rows.z.T)
        result = np.empty((len(rows), params[0].shape[1]))
        for first, mine in zip(where, np.split(np.argsort(rank), np.cumsum(np.bincount(rank))), strict=False):
            r, alpha, a, b = (param[min(first, len(param) - 1)] for param in params)
            x, (ages, which) = rows.x[first, 0], np.unique(rows.T[mine, 0], return_inverse=True)
            result[mine] = _purchases(r + x, alpha, a, b + x + self.first_toss, ages, horizon, discount)[which]
        return result

    def count_probability(self, params: Params, age: Array, count: int) -> Array:
        """Return the probability that a customer makes `count` repeat purchases in her first `age`."""
        r, alpha, a, b = params
        tosses = count + self.first_toss
        total = np.exp(_log_survival(a, b, tosses)) * negative_binomial(count, r, alpha, age)
        if tosses:
            reached = betainc(count, r, age / (alpha + age)) if count else 1
            total += reached * np.exp(betaln(a + 1, b + tosses - 1) - betaln(a, b))
        return total

    def draw_traits(self, params: Params, rows: Rows, rng: np.random.Generator, draws: int) -> Traits:
        """Draw whether each customer is alive, and then λ, which is gamma, and p, which is beta."""
        r, alpha, a, b = params
        alive = rng.random((len(rows), draws)) < self.p_alive(params, rows)
        rate = rng.gamma(r + rows.x, 1 / (alpha + np.where(alive, rows.T, rows.t_x)))
        return Traits(rate, rng.beta(a + ~alive, b + (rows.x + self.first_toss - ~alive)), alive)

    def draw_life(self, traits: Traits, length: Any, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Simulate a stretch of time. The purchase that ends a life is a Poisson process of its own."""
        life = lifetime(traits.rate * traits.dropout, traits.alive, rng)
        last, life = traits.alive & (life < length), np.minimum(life, length)
        return life, rng.poisson(traits.rate * (1 - traits.dropout) * life), last

    def p_starts_alive(self, dropout: Array) -> Array:
        """Return the probability of being alive just after the first purchase."""
        return 1 - self.first_toss * dropout


@storable("clv.mbg_nbd", ["priors", "purchase_covariates", "dropout_covariates", "trust"])
@dataclass(frozen=True, kw_only=True)
class MBGNBD(BGNBD):
    """BG/NBD in which a customer can also leave straight after the first purchase.

    It takes the same arguments as `BGNBD`.
    """

    title = "MBG/NBD"
    first_toss = 1
    sure_curvature = np.inf  # One-time buyers may have left at once or be slow buyers, and both peaks can be sharp.


def _log_survival(a: Array, b: Array, tosses: Any) -> Array:
    return gammaln(b + tosses) - gammaln(b) - gammaln(a + b + tosses) + gammaln(a + b)


def _purchases(r: Array, alpha: Array, a: Array, b: Array, ages: Array, horizon: float, discount: float) -> Array:
    """Average `λ * annuity(λ p + discount)` over λ ~ Gamma(r, alpha + age) and p ~ Beta(a, b), by age and draw.

    All draws and ages share one grid, and a gamma weight is a factor of the draw times a factor of the
    age. So both averages are matrix products.
    """
    log_rate = gamma_grid(r + 1, alpha.min() + ages[0], alpha.max() + ages[-1])
    rate = np.exp(log_rate)
    by_draw = np.outer(r - r[0], log_rate) - np.outer(alpha - alpha[0], rate)
    if np.ptp(by_draw, axis=1).max() > 500:  # The factors would underflow: take draws that are more alike.
        order = np.argsort(alpha if np.ptp(alpha) * rate[-1] > np.ptp(r) * np.ptp(log_rate) else r)
        halves = [_purchases(r[k], alpha[k], a[k], b[k], ages, horizon, discount) for k in np.array_split(order, 2)]
        return np.hstack(halves)[:, np.argsort(order)]
    by_age = (r[0] + 1) * log_rate - np.outer(alpha[0] + ages, rate)
    by_draw, by_age = (np.exp(np.maximum(f - f.max(axis=1, keepdims=True), -650)) for f in (by_draw, by_age))
    p, weights = beta_rule(a, b, rate[-1] * min(horizon, 1 / discount if discount else np.inf))
    life = weights @ annuity(np.outer(p, rate) + discount, horizon)
    return r / (alpha + ages[:, None]) * (by_age @ (by_draw * life).T) / (by_age @ by_draw.T)
