"""The Pareto/NBD model of Schmittlein, Morrison and Colombo (1987)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.model import Params
from marketbayes.clv.purchasing import PoissonModel, Traits, digamma_step, lifetime, log_buying, negative_binomial
from marketbayes.clv.quadrature import legendre, power_integral, reach
from marketbayes.clv.rows import Rows, distinct
from marketbayes.inference.special import exprel
from marketbayes.io.saved.registry import storable


def individual_log_likelihood(rate: Any, dropout: Any, x: Any, t_x: Any, T: Any) -> Array:
    """Return a customer's Pareto/NBD log-likelihood, given her purchase rate λ and dropout rate μ."""
    total = rate + dropout
    either = np.logaddexp(np.log(dropout) - total * t_x, np.log(rate) - total * T)
    return x * np.log(rate) - np.log(total) + either


@storable("clv.pareto_nbd", ["priors", "purchase_covariates", "dropout_covariates", "trust"])
@dataclass(frozen=True, kw_only=True)
class ParetoNBD(PoissonModel):
    """Customers buy at rate λ ~ Gamma(r, alpha), and can leave at any moment, at rate μ ~ Gamma(s, beta).

    Parameters
    ----------
    purchase_covariates, dropout_covariates : list of str, optional
        Columns of `customers.table`. A coefficient c multiplies λ, or μ, by `exp(c * z)`.
    priors : dict, optional
        Replacements for the default priors, by parameter name, in the units of the data. With covariates, the
        parameters and their priors are a reference customer's: she has the first level of a text column, the
        lower value of a column that has two, and the mean of any other.
    trust : {"values"}, optional
        Fit a covariate even if a few of its values lie far beyond all the others.
    """

    title = "Pareto/NBD"
    names = ("r", "alpha", "s", "beta")
    dropout_name = "mu"

    def _silence(self, params: Params, rows: Rows, moments: bool = False) -> tuple[Array, Array]:
        """Return the likelihood of the silence after t_x by staying, and by leaving during it."""
        r, alpha, s, beta = params
        shape, a, b, gap = r + rows.x, alpha + rows.t_x, beta + rows.t_x, rows.T - rows.t_x
        stayed = np.exp(-shape * np.log1p(gap / a) - s * np.log1p(gap / b))
        return stayed, s / b * power_integral(shape, a, s + 1, b, gap, moments)

    def log_likelihood(self, params: Params, rows: Rows, gradient: bool = False) -> tuple[Array, list[Array]]:
        """Return each row's log-likelihood and, if asked, its derivative in each parameter."""
        r, alpha, s, beta = params
        stayed, left = self._silence(params, rows, gradient)
        either = stayed + (left[0] if gradient else left)
        log_a, log_b = np.log1p(rows.t_x / alpha), np.log1p(rows.t_x / beta)
        value = log_buying(r, alpha, rows, log_a) - s * log_b + np.log(either)
        if not gradient:
            return value, []
        # Each derivative is a posterior mean over the time at which the customer was last alive.
        alive, (dead, more_a, more_b, over_a, over_b), gap = stayed / either, left / either, rows.T - rows.t_x
        return value, [
            digamma_step(rows, r) - log_a - more_a - alive * np.log1p(gap / (alpha + rows.t_x)),
            r / alpha - (r + rows.x) * (over_a + alive / (alpha + rows.T)),
            dead / s - log_b - more_b - alive * np.log1p(gap / (beta + rows.t_x)),
            s / beta - (s + 1) * over_b - s * alive / (beta + rows.T),
        ]

    def p_alive(self, params: Params, rows: Rows) -> Array:
        """Return the probability that each customer has not left."""
        stayed, left = self._silence(params, rows)
        return stayed / (stayed + left)

    def p_buy(self, params: Params, rows: Rows, horizon: float) -> Array:
        """Return the probability that a customer who is alive buys within the horizon."""
        where, rank = distinct(rows.x, *rows.z.T, rows.T)
        r, alpha, s, beta = (param[where] if len(param) > 1 else param for param in params)
        shape, age = r + rows.x[where], rows.T[where]
        chance = shape / (alpha + age) * power_integral(shape + 1, alpha + age, s, beta + age, horizon)
        return np.minimum(chance, 1)[rank]

    def purchases(self, params: Params, rows: Rows, horizon: float, discount: float) -> Array:
        """Return the expected purchases of a customer who is alive, each weighted by `exp(-discount * t)`."""
        r, alpha, s, beta = params
        where, rank = distinct(*rows.z.T, rows.T)
        b = (beta[where] if len(beta) > 1 else beta) + rows.T[where]
        if discount:
            # (1 + t/c) ** -n is exp(-t n/c), to double precision, once n is 1e18.
            life = power_integral(s, b, 1e18, 1e18 / discount, min(horizon, 40 / discount))
        else:
            span = np.log1p(horizon / b)
            life = b * span * exprel((1 - s) * span)
        return (r + rows.x) / (alpha + rows.T) * life[rank]

    def count_probability(self, params: Params, age: Array, count: int) -> Array:
        """Return the probability that a customer makes `count` repeat purchases in her first `age`."""
        r, alpha, s, beta = params
        near = np.minimum(alpha / (r + 1), beta / (s + 1))
        span = np.log1p(age / near)
        total = negative_binomial(count, r, alpha, age) * np.exp(-s * np.log1p(age / beta))
        sharpness = np.sqrt(1 + min(count, r.max() + s.max()))
        for node, weight in zip(*legendre(int(10 + (2 + 2 * span.max()) * sharpness)), strict=True):
            left_at = near * np.expm1(node * span)
            density = s / beta * np.exp(-(s + 1) * np.log1p(left_at / beta))
            total += weight * span * (near + left_at) * density * negative_binomial(count, r, alpha, left_at)
        return total

    def draw_traits(self, params: Params, rows: Rows, rng: np.random.Generator, draws: int) -> Traits:
        """Draw whether each customer is alive or when she left, and then λ and μ, which are gamma."""
        r, alpha, s, beta = params
        alive = rng.random((len(rows), draws)) < self.p_alive(params, rows)
        until = np.broadcast_to(rows.T, alive.shape).copy()
        terms = r + rows.x, alpha + rows.t_x, s + 1, beta + rows.t_x, rows.T - rows.t_x
        shape, a, power, b, gap = (np.broadcast_to(term, alive.shape)[~alive] for term in terms)
        until[~alive] += _draw_leaving(shape, a, power, b, gap, rng) - gap
        rate = rng.standard_gamma(r + rows.x, alive.shape) / (alpha + until)
        return Traits(rate, rng.standard_gamma(s + ~alive) / (beta + until), alive)

    def draw_life(self, traits: Traits, length: Any, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Simulate a stretch of time: see `PoissonModel.draw_life`."""
        life = np.minimum(lifetime(traits.dropout, traits.alive, rng), length)
        return life, rng.poisson(traits.rate * life), np.zeros(life.shape, dtype=bool)


def _draw_leaving(A: Array, a: Array, B: Array, b: Array, length: Array, rng: np.random.Generator) -> Array:
    """Draw t in (0, length) with density proportional to `(1 + t/a)**-A * (1 + t/b)**-B`, for B > 1.

    In `u = log(1 + t / min(a, b))` the log density is concave, so its tangent at the mode is an
    envelope for rejection sampling.
    """
    length, near = reach(A, a, B, b, length), np.minimum(a, b)
    ratio = (1 - A) / B
    mode = np.clip((ratio * b - a) / np.maximum(1 - ratio, 1e-12), 0, length)
    slope = 1 - (near + mode) * (A / (a + mode) + B / (b + mode))
    slope[np.abs(slope) < 1e-9] = 1e-9
    drawn, todo = np.empty(len(A)), np.arange(len(A))
    state = np.array([A, a, B, b, near, mode, slope, np.expm1(slope * np.log1p(length / near))])
    while len(todo):
        A, a, B, b, near, mode, slope, mass = state
        u = np.log1p(rng.random(len(todo)) * mass) / slope
        drawn[todo] = t = near * np.expm1(u)
        under = (
            A * np.log((a + t) / (a + mode))
            + B * np.log((b + t) / (b + mode))
            + (slope - 1) * (u - np.log1p(mode / near))
        )
        again = rng.standard_exponential(len(todo)) < under
        todo, state = todo[again], state[:, again]
    return drawn
