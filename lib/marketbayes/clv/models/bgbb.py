"""BG/BB (Fader, Hardie and Shang 2010), for chances to buy that come at fixed intervals."""

from collections.abc import Iterator

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.data.histories import MAX_PERIODS
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.models.formulas import Params
from marketbayes.clv.models.purchasing import SIMULATED_FALL, PurchaseFormulas
from marketbayes.clv.models.quadrature import periods_stayed, time_that_counts
from marketbayes.errors import DataError
from marketbayes.inference.special import betaln, gammaln


class BGBBFormulas(PurchaseFormulas):
    """Each period, a customer leaves with θ ~ Beta(gamma, delta), or else buys with p ~ Beta(alpha, beta)."""

    title = "BG/BB"
    names = ("alpha", "beta", "gamma", "delta")
    dropout_parameters = ("gamma", "delta")
    whole_periods = True

    def log_likelihood(self, params: Params, rows: Rows) -> Array:
        """Return the log-likelihood by row and draw."""
        return _log_likelihoods(params, rows)[1]

    def p_alive(self, params: Params, rows: Rows) -> Array:
        """Return the probability of being alive in the next period."""
        gamma, delta = params.pick("gamma", "delta")
        by_staying, in_all = _log_likelihoods(params, rows)
        return np.exp(by_staying - in_all) * (delta + rows.T) / (gamma + delta + rows.T)

    def p_buy(self, params: Params, rows: Rows, horizon: float) -> Array:
        """Return the probability that a customer who is alive next period buys within the horizon."""
        alpha, beta, gamma, delta = params.pick("alpha", "beta", "gamma", "delta")
        if horizon > 10 * MAX_PERIODS:
            raise DataError(f"`horizon` may be at most {10 * MAX_PERIODS:,} periods. `lifetime_value` has no limit.")
        total = np.zeros((len(rows), params.draws))
        alive_and_waiting = np.ones_like(total)
        for k in range(_periods(horizon)):
            buys = (alpha + rows.x) / (alpha + beta + rows.T + k)
            total += alive_and_waiting * buys
            alive_and_waiting *= (1 - buys) * (delta + rows.T + k + 1) / (gamma + delta + rows.T + k + 1)
        return total

    def purchases(self, params: Params, rows: Rows, horizon: float, discount: float) -> Array:
        """Return the expected purchases of a customer who is alive next period, discounted."""
        alpha, beta, gamma, delta = params.pick("alpha", "beta", "gamma", "delta")
        ages, which = np.unique(rows.T[:, 0], return_inverse=True)
        periods = horizon if np.isinf(horizon) else _periods(horizon)
        stayed = np.array([periods_stayed(gamma[0], delta[0] + age + 1, periods, discount) for age in ages])
        return (alpha + rows.x) / (alpha + beta + rows.T) * np.exp(-discount) * stayed[which]

    def count_probability(self, params: Params, age: Array, count: int) -> Array:
        """Return the probability that a customer buys in `count` of her first `age` periods."""
        alpha, beta, gamma, delta = params.pick("alpha", "beta", "gamma", "delta")
        total = np.zeros((len(age), params.draws))
        for lived in range(count, int(age.max()) + 1):
            log_ways = gammaln(lived + 1) - gammaln(count + 1) - gammaln(lived - count + 1)
            log_buys = log_ways + betaln(alpha + count, beta + lived - count) - betaln(alpha, beta)
            chance = np.exp(log_buys + betaln(gamma, delta + lived) - betaln(gamma, delta))
            # She is seen for this many periods if that is her age, or if she leaves next.
            leaves_next = np.where(lived < age, gamma / (gamma + delta + lived), 0)
            total += chance * np.where(lived == age, 1, leaves_next)
        return total

    def draw_future(self, params: Params, rows: Rows, horizon: float, rng: np.random.Generator) -> Array:
        """Simulate the number of purchases within the horizon."""
        total = np.zeros(len(rows) * params.draws)
        for buyers in self._draw_buyers(params, rows, horizon, rng):
            total[buyers] += 1
        return total.reshape(len(rows), params.draws)

    def draw_amounts(
        self, params: Params, rows: Rows, horizon: float, discount: float, shape: Array, rng: np.random.Generator
    ) -> Array:
        """Simulate the discounted total of future purchases whose amounts are Gamma(`shape`, 1)."""
        total = np.zeros(len(rows) * params.draws)
        horizon = time_that_counts(horizon, discount, SIMULATED_FALL)
        for period, buyers in enumerate(self._draw_buyers(params, rows, horizon, rng), start=1):
            total[buyers] += rng.standard_gamma(shape[0, buyers % shape.size]) * np.exp(-discount * period)
        return total.reshape(len(rows), params.draws)

    def _draw_buyers(self, params: Params, rows: Rows, horizon: float, rng: np.random.Generator) -> Iterator[Array]:
        """Yield who buys in each coming period, as flat positions by row and draw."""
        alpha, beta, gamma, delta = params.pick("alpha", "beta", "gamma", "delta")
        p_alive = self.p_alive(params, rows)
        buys = rng.beta(alpha + rows.x, beta + rows.T - rows.x).ravel()
        leaves = rng.beta(gamma, delta + rows.T + 1).ravel()
        alive = np.flatnonzero(rng.random(p_alive.shape) < p_alive)
        for _ in range(_periods(horizon)):
            yield alive[rng.random(len(alive)) < buys[alive]]
            alive = alive[rng.random(len(alive)) >= leaves[alive]]


def _periods(horizon: float) -> int:
    return int(horizon + 1e-9)


def _log_likelihoods(params: Params, rows: Rows) -> tuple[Array, Array]:
    """Return the log-likelihood of each row by being alive at T, and in all."""
    alpha, beta, gamma, delta = params.pick("alpha", "beta", "gamma", "delta")
    counts, which = np.unique(rows.x[:, 0], return_inverse=True)
    last_purchase, age = rows.t_x[:, 0].astype(int), rows.T[:, 0].astype(int)
    lived = np.arange(age.max() + 1)[:, None]

    # Logs by count, periods lived and draw: alive that long, leaving just then, and leaving then or later.
    periods_missed = np.maximum(lived.T - counts[:, None], 0).astype(int)
    hits = gammaln(alpha + counts[:, None]) - gammaln(alpha)
    misses = (gammaln(beta + lived) - gammaln(beta))[periods_missed]
    survival = betaln(gamma, delta + lived) - betaln(gamma, delta)
    alive = hits[:, None] + misses + (survival - gammaln(alpha + beta + lived) + gammaln(alpha + beta))
    leaves_then = alive + np.log(gamma / (gamma + delta + lived))
    leaves_from = np.logaddexp.accumulate(leaves_then[:, ::-1], axis=1)[:, ::-1]

    by_staying = alive[which, age]
    from_last_purchase, from_age = leaves_from[which, last_purchase], leaves_from[which, age]
    with np.errstate(divide="ignore"):  # Someone who bought in the last period had no time to leave.
        by_leaving = from_last_purchase + np.log(-np.expm1(from_age - from_last_purchase))
    return by_staying, np.logaddexp(by_staying, by_leaving)
