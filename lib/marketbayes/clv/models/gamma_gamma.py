"""The family of models of spend per purchase, and Gamma-Gamma (Fader and Hardie 2013)."""

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.models.formulas import Formulas, Gradient, Limit, Params
from marketbayes.errors import DataError
from marketbayes.inference.priors import Prior, lognormal
from marketbayes.inference.special import betaln, digamma

_ONE_PRICE = 0.002
"""Mean spends whose standard deviation is below this share of their mean differ only by rounding."""


class SpendFormulas(Formulas):
    """A purchase's amount is gamma, with a shape that all customers share and a scale of the customer's own."""

    wanted = "`clv.GammaGamma()`"
    timed = False

    def mean_spend(self, params: Params, rows: Rows) -> Array:
        """Return each customer's expected amount per purchase, which must be linear in `rows.spend`."""
        raise NotImplementedError

    def mean_spend_density(self, params: Params, rows: Rows, amounts: Array) -> Array:
        """Return the posterior density of a customer's long-run mean spend, by amount, row and draw."""
        raise NotImplementedError

    def amount_shape(self, params: Params) -> Array:
        """Return the gamma shape of a purchase's amount."""
        raise NotImplementedError

    def draw_scale(self, params: Params, rows: Rows, rng: np.random.Generator) -> Array:
        """Draw each customer's gamma scale from its posterior."""
        raise NotImplementedError


class GammaGammaFormulas(SpendFormulas):
    """A purchase's amount is Gamma(p, ν), and each customer has her own ν ~ Gamma(q, gamma)."""

    title = "Gamma-Gamma"
    names = ("p", "q", "gamma")

    def default_priors(self, rows: Rows) -> dict[str, Prior]:
        """Return weak priors, with that on gamma placed by the typical amount."""
        typical = np.exp(np.average(np.log(rows.spend[:, 0]), weights=rows.weight))
        return {"p": lognormal(3, 1.5), "q": lognormal(3, 1.5, above=1), "gamma": lognormal(typical, 2.5)}

    def limit(self, rows: Rows) -> Limit | None:
        """With one price, the likelihood rises without end as p and q grow. Return that limit."""
        price = np.average(rows.spend[:, 0], weights=rows.weight)
        spread = np.sqrt(np.average((rows.spend[:, 0] / price - 1) ** 2, weights=rows.weight))
        if spread > _ONE_PRICE or rows.weight.sum() < 2:
            return None
        p, q = 1e12, 1e8
        note = f"All {rows.weight.sum():,.0f} repeat buyers pay {price:,.2f}, so spend is taken to be that price."
        return Limit({"p": p, "q": q, "gamma": price * (q - 1) / p}, note)

    def log_likelihood(self, params: Params, rows: Rows) -> Array:
        """Return the log density of each row's mean spend."""
        return _likelihood(params, rows)[0]

    def log_likelihood_and_gradient(self, params: Params, rows: Rows) -> tuple[Array, Gradient]:
        """Also return the derivatives."""
        p, q, gamma = params.pick("p", "q", "gamma")
        value, log_over_total, log_over_gamma = _likelihood(params, rows)
        beta_slope_in_px = rows.by_count(lambda x, p, q: digamma(p * x + q) - digamma(p * x), p, q)
        beta_slope_in_q = rows.by_count(lambda x, p, q: digamma(p * x + q) - digamma(q), p, q)
        return value, {
            "p": rows.x * (beta_slope_in_px - log_over_total),
            "q": beta_slope_in_q - log_over_gamma,
            "gamma": q / gamma - (p * rows.x + q) / (gamma + rows.x * rows.spend),
        }

    def mean_spend(self, params: Params, rows: Rows) -> Array:
        """Return each customer's expected amount per purchase."""
        p, q, gamma = params.pick("p", "q", "gamma")
        if (p * rows.x.min() + q).min() <= 1:
            raise DataError(
                f"With q = {q.min():.3g}, spend has so heavy a tail that a customer with {rows.x.min():.0f} "
                "repeat purchases has no finite mean. Fit Gamma-Gamma with the default method and prior, "
                "which keep q above 1."
            )
        return (gamma + rows.x * rows.spend) * rows.by_count(lambda x, p, q: p / (p * x + q - 1), p, q)

    def mean_spend_density(self, params: Params, rows: Rows, amounts: Array) -> Array:
        """Return the posterior density of p / ν, by amount, row and draw."""
        from scipy import stats

        p, q, gamma = params.pick("p", "q", "gamma")
        posterior = stats.invgamma(p * rows.x + q, scale=p * (gamma + rows.x * rows.spend))
        return posterior.pdf(amounts[:, None, None])

    def amount_shape(self, params: Params) -> Array:
        """Return p."""
        return params["p"]

    def draw_scale(self, params: Params, rows: Rows, rng: np.random.Generator) -> Array:
        """Draw each customer's 1 / ν from its exact posterior."""
        p, q, gamma = params.pick("p", "q", "gamma")
        return (gamma + rows.x * rows.spend) / rng.standard_gamma(p * rows.x + q)


def _likelihood(params: Params, rows: Rows) -> tuple[Array, Array, Array]:
    """Return the log-likelihood, with its logs of `gamma + total` over the total spend, and over gamma."""
    p, q, gamma = params.pick("p", "q", "gamma")
    total = rows.x * rows.spend
    log_over_total = np.log1p(gamma / total)
    log_over_gamma = np.log1p(total / gamma)
    log_beta = rows.by_count(lambda x, p, q: betaln(p * x, q), p, q)
    value = -log_beta - p * rows.x * log_over_total - q * log_over_gamma
    value -= np.log(rows.spend)
    return value, log_over_total, log_over_gamma
