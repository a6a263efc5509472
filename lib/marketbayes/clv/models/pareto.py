"""The Pareto/NBD model of Schmittlein, Morrison and Colombo (1987)."""

from typing import ClassVar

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
from marketbayes.clv.models.quadrature import legendre, power_integral, reach, time_that_counts
from marketbayes.inference.special import exprel


def individual_log_likelihood(
    rate: Array | float, dropout: Array | float, x: Array | float, t_x: Array | float, T: Array | float
) -> Array:
    """Return a customer's Pareto/NBD log-likelihood, given her purchase rate λ and dropout rate μ."""
    total = rate + dropout
    either = np.logaddexp(np.log(dropout) - total * t_x, np.log(rate) - total * T)
    return x * np.log(rate) - np.log(total) + either


class ParetoNBDFormulas(PoissonFormulas):
    """A customer can leave at any moment, at her own rate μ ~ Gamma(s, beta)."""

    title = "Pareto/NBD"
    names = ("r", "alpha", "s", "beta")
    scaled: ClassVar = {"purchase": "alpha", "dropout": "beta"}
    time_scales = ("alpha", "beta")
    dropout_parameters = ("s", "beta")
    dropout_name = "mu"

    def log_likelihood(self, params: Params, rows: Rows) -> Array:
        """Return the log-likelihood by row and draw."""
        stayed, left = _silence(params, rows)
        return _until_last_purchase(params, rows)[0] + np.log(stayed + left)

    def log_likelihood_and_gradient(self, params: Params, rows: Rows) -> tuple[Array, Gradient]:
        """Also return the derivatives, each a posterior mean over the time at which the customer was last alive."""
        r, alpha, s, beta = params.pick("r", "alpha", "s", "beta")
        until_last, log_alpha_time, log_beta_time = _until_last_purchase(params, rows)
        stayed, moments = _silence(params, rows, moments=True)
        silence = stayed + moments[0]
        p_alive = stayed / silence
        p_left, log_alpha_moment, log_beta_moment, inverse_alpha_moment, inverse_beta_moment = moments / silence
        gap = rows.T - rows.t_x
        log_alpha_gap = np.log1p(gap / (alpha + rows.t_x))
        log_beta_gap = np.log1p(gap / (beta + rows.t_x))
        return until_last + np.log(silence), {
            "r": digamma_step(rows, r) - log_alpha_time - log_alpha_moment - p_alive * log_alpha_gap,
            "alpha": r / alpha - (r + rows.x) * (inverse_alpha_moment + p_alive / (alpha + rows.T)),
            "s": p_left / s - log_beta_time - log_beta_moment - p_alive * log_beta_gap,
            "beta": s / beta - (s + 1) * inverse_beta_moment - s * p_alive / (beta + rows.T),
        }

    def p_alive(self, params: Params, rows: Rows) -> Array:
        """Return the probability that each customer has not left."""
        stayed, left = _silence(params, rows)
        return stayed / (stayed + left)

    def p_buy(self, params: Params, rows: Rows, horizon: float) -> Array:
        """Return the probability that a customer who is alive buys within the horizon."""
        where, rank = distinct(rows.x, *rows.z.T, rows.T)
        r, alpha, s, beta = params.of_rows(where).pick("r", "alpha", "s", "beta")
        shape, age = r + rows.x[where], rows.T[where]
        chance = shape / (alpha + age) * power_integral(shape + 1, alpha + age, s, beta + age, horizon)
        return np.minimum(chance, 1)[rank]

    def purchases(self, params: Params, rows: Rows, horizon: float, discount: float) -> Array:
        """Return the expected purchases of a customer who is alive, each weighted by `exp(-discount * t)`."""
        where, rank = distinct(*rows.z.T, rows.T)
        s, beta = params.of_rows(where).pick("s", "beta")
        scale = beta + rows.T[where]
        if discount:
            # (1 + t/c) ** -n is exp(-t n/c), to double precision, once n is 1e18.
            life = power_integral(s, scale, 1e18, 1e18 / discount, time_that_counts(horizon, discount, 40))
        else:
            span = np.log1p(horizon / scale)
            life = scale * span * exprel((1 - s) * span)
        mean_rate = (params["r"] + rows.x) / (params["alpha"] + rows.T)
        return mean_rate * life[rank]

    def count_probability(self, params: Params, age: Array, count: int) -> Array:
        """Return the probability that a customer makes `count` repeat purchases in her first `age`."""
        r, alpha, s, beta = params.pick("r", "alpha", "s", "beta")
        still_alive = np.exp(-s * np.log1p(age / beta))
        total = negative_binomial(count, r, alpha, age) * still_alive
        # Add the integral over the times at which she may have left, with nodes spaced in log(1 + t / near).
        near = np.minimum(alpha / (r + 1), beta / (s + 1))
        span = np.log1p(age / near)
        sharpness = np.sqrt(1 + min(count, r.max() + s.max()))
        nodes, weights = legendre(int(10 + (2 + 2 * span.max()) * sharpness))
        for node, weight in zip(nodes, weights, strict=True):
            left_at = near * np.expm1(node * span)
            density = s / beta * np.exp(-(s + 1) * np.log1p(left_at / beta))
            total += weight * span * (near + left_at) * density * negative_binomial(count, r, alpha, left_at)
        return total

    def dropout_distribution(self, params: Params) -> Distribution:
        """Return the distribution of new customers' μ."""
        from scipy import stats

        return stats.gamma(params["s"], scale=1 / params["beta"])

    def draw_traits(self, params: Params, rows: Rows, rng: np.random.Generator, draws: int) -> Traits:
        """Draw whether each customer is alive or when she left, and then λ and μ, which are gamma."""
        r, alpha, s, beta = params.pick("r", "alpha", "s", "beta")
        alive = rng.random((len(rows), draws)) < self.p_alive(params, rows)
        left = ~alive

        def of_leavers(values: Array) -> Array:
            return np.broadcast_to(values, left.shape)[left]

        gap = of_leavers(rows.T - rows.t_x)
        density = map(of_leavers, (r + rows.x, alpha + rows.t_x, s + 1, beta + rows.t_x))
        alive_until = np.broadcast_to(rows.T, alive.shape).copy()
        alive_until[left] += _draw_leaving(gap, rng, *density) - gap
        rate = rng.standard_gamma(r + rows.x, alive.shape) / (alpha + alive_until)
        dropout = rng.standard_gamma(s + left) / (beta + alive_until)
        return Traits(rate, dropout, alive)

    def draw_life(self, traits: Traits, length: Array | float, rng: np.random.Generator) -> Life:
        """Simulate a stretch of time, starting from the given state."""
        stays = np.minimum(draw_lifetime(traits.dropout, traits.alive, rng), length)
        return Life(stays, rng.poisson(traits.rate * stays), np.zeros(stays.shape, dtype=bool))


def draw_alive(rate: Array, dropout: Array, gap: Array, rng: np.random.Generator) -> Array:
    """Draw whether a customer with known λ and μ is alive after a silence of length `gap`."""
    stayed = rate * np.exp(-(rate + dropout) * gap)
    return rng.random(rate.shape) * (dropout + stayed) < stayed * (1 + dropout / rate)


def _until_last_purchase(params: Params, rows: Rows) -> tuple[Array, Array, Array]:
    """Return the log-likelihood of the history up to t_x, with its `log(1 + t_x / alpha)` and the same of beta."""
    r, alpha, s, beta = params.pick("r", "alpha", "s", "beta")
    log_alpha_time = np.log1p(rows.t_x / alpha)
    log_beta_time = np.log1p(rows.t_x / beta)
    return log_buying(r, alpha, rows, log_alpha_time) - s * log_beta_time, log_alpha_time, log_beta_time


def _silence(params: Params, rows: Rows, moments: bool = False) -> tuple[Array, Array]:
    """Return the likelihood of the silence after t_x by staying, and by leaving during it: see `power_integral`."""
    r, alpha, s, beta = params.pick("r", "alpha", "s", "beta")
    shape = r + rows.x
    alpha_since, beta_since = alpha + rows.t_x, beta + rows.t_x
    gap = rows.T - rows.t_x
    stayed = np.exp(-shape * np.log1p(gap / alpha_since) - s * np.log1p(gap / beta_since))
    left = s / beta_since * power_integral(shape, alpha_since, s + 1, beta_since, gap, moments)
    return stayed, left


def _draw_leaving(length: Array, rng: np.random.Generator, A: Array, a: Array, B: Array, b: Array) -> Array:
    """Draw t in (0, length) with density proportional to `(1 + t/a)**-A * (1 + t/b)**-B`, for B > 1.

    In `u = log(1 + t / min(a, b))` the log density is concave, so its tangent at the mode is an
    envelope for rejection sampling.
    """
    length = reach(A, a, B, b, length)
    near = np.minimum(a, b)
    ratio = (1 - A) / B
    mode = np.clip((ratio * b - a) / np.maximum(1 - ratio, 1e-12), 0, length)
    slope = 1 - (near + mode) * (A / (a + mode) + B / (b + mode))
    slope[np.abs(slope) < 1e-9] = 1e-9
    mass = np.expm1(slope * np.log1p(length / near))

    drawn = np.empty(len(A))
    pending = np.arange(len(A))
    state = np.array([A, a, B, b, near, mode, slope, mass])
    while len(pending):
        A, a, B, b, near, mode, slope, mass = state
        u = np.log1p(rng.random(len(pending)) * mass) / slope
        drawn[pending] = t = near * np.expm1(u)
        below_envelope = (
            A * np.log((a + t) / (a + mode))
            + B * np.log((b + t) / (b + mode))
            + (slope - 1) * (u - np.log1p(mode / near))
        )
        rejected = rng.standard_exponential(len(pending)) < below_envelope
        pending, state = pending[rejected], state[:, rejected]
    return drawn
