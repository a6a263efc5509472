"""The Gamma-Gamma model of spend per purchase (Fader and Hardie 2013)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.customers import COUNT
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.model import Model, Params
from marketbayes.clv.purchasing import customer_table
from marketbayes.clv.rows import Rows
from marketbayes.clv.scoring import Options, score
from marketbayes.errors import DataError
from marketbayes.inference import priors as distributions
from marketbayes.inference.covariates import Term
from marketbayes.inference.priors import Prior
from marketbayes.inference.special import betaln, digamma
from marketbayes.io.saved.registry import storable

_ONE_PRICE = 0.002
"""Mean spends whose standard deviation is below this share of their mean differ only by rounding."""


def spend_model(fit: PopulationFit) -> "GammaGamma":
    """Return the fit's model, if it is a model of spend."""
    model = getattr(fit, "model", None)
    if not isinstance(model, GammaGamma):
        raise DataError(f"This needs a fit of `clv.GammaGamma()`, not {getattr(model, 'title', type(fit).__name__)}.")
    return model


@storable("clv.gamma_gamma", ["priors"])
@dataclass(frozen=True, kw_only=True)
class GammaGamma(Model):
    """A purchase's amount is Gamma(p, ν), and each customer has her own ν ~ Gamma(q, gamma).

    Parameters
    ----------
    priors : dict, optional
        Replacements for the default priors, by parameter name, in the units of the data. The default
        keeps q above 1, where the population has a mean spend.
    """

    title = "Gamma-Gamma"
    names = ("p", "q", "gamma")
    timed = False

    def rows(self, customers: Any) -> Rows:
        """Return customers' repeat purchases and their mean amount."""
        table = customer_table(customers)
        if "mean_spend" not in table:
            raise DataError("The customers have no column 'mean_spend'. Pass `amount` to `clv.summarize`.")
        return Rows.of(table["x"], spend=table["mean_spend"].fillna(0), weight=table.get(COUNT, 1))

    def _training_rows(self, customers: Any, terms: Sequence[Term]) -> tuple[Rows, list[str]]:
        rows = self.rows(customers)
        paid = rows.spend[:, 0] > 0
        if not paid.any():
            raise DataError(
                "No customer has a repeat purchase with a positive 'mean_spend', so there is nothing to fit."
            )
        free = int(rows.weight[(rows.x[:, 0] > 0) & ~paid].sum())
        return rows[paid], [f"Repeat buyers with a mean spend of zero, left out: {free:,}."] * (free > 0)

    def _settled(self, rows: Rows, method: str, unit: str) -> PopulationFit | None:
        """With one price, the likelihood rises without end as p and q grow. Return that limit."""
        price = np.average(rows.spend[:, 0], weights=rows.weight)
        spread = np.sqrt(np.average((rows.spend[:, 0] / price - 1) ** 2, weights=rows.weight))
        if spread > _ONE_PRICE or rows.weight.sum() < 2:
            return None
        p, q = 1e12, 1e8
        shape = (3, 4, 1000) if method == "posterior" else (3, 1, 1)
        values = np.broadcast_to(np.reshape([p, q, price * (q - 1) / p], (3, 1, 1)), shape).copy()
        note = f"All {rows.weight.sum():,.0f} repeat buyers pay {price:,.2f}, so spend is taken to be that price."
        return self._result(values, unit, (), np.nan, (note,))

    def default_priors(self, rows: Rows) -> dict[str, Prior]:
        """Return weak priors, with that on gamma placed by the typical amount."""
        typical = np.exp(np.average(np.log(rows.spend[:, 0]), weights=rows.weight))
        return {
            "p": distributions.lognormal(3, 1.5),
            "q": distributions.lognormal(3, 1.5, above=1),
            "gamma": distributions.lognormal(typical, 2.5),
        }

    def log_likelihood(self, params: Params, rows: Rows, gradient: bool = False) -> tuple[Array, list[Array]]:
        """Return the log density of each row's mean spend and, if asked, its derivative in each parameter."""
        p, q, gamma = params
        total = rows.x * rows.spend
        own, rest = np.log1p(gamma / total), np.log1p(total / gamma)
        value = -rows.by_count(lambda x, p, q: betaln(p * x, q), p, q) - p * rows.x * own - q * rest
        value -= np.log(rows.spend)
        if not gradient:
            return value, []
        return value, [
            rows.x * (rows.by_count(lambda x, p, q: digamma(p * x + q) - digamma(p * x), p, q) - own),
            rows.by_count(lambda x, p, q: digamma(p * x + q) - digamma(q), p, q) - rest,
            q / gamma - (p * rows.x + q) / (gamma + total),
        ]

    def mean_spend(self, params: Params, rows: Rows) -> Array:
        """Return each customer's expected amount per purchase."""
        p, q, gamma = params
        if (p * rows.x.min() + q).min() <= 1:
            raise DataError(
                f"With q = {q.min():.3g}, spend has so heavy a tail that a customer with {rows.x.min():.0f} "
                "repeat purchases has no finite mean. Fit Gamma-Gamma with the default method and prior, "
                "which keep q above 1."
            )
        return (gamma + rows.x * rows.spend) * rows.by_count(lambda x, p, q: p / (p * x + q - 1), p, q)

    def draw_scale(self, params: Params, rows: Rows, rng: np.random.Generator) -> Array:
        """Draw each customer's 1 / ν from its exact posterior."""
        p, q, gamma = params
        return (gamma + rows.x * rows.spend) / rng.standard_gamma(p * rows.x + q)

    def predict(self, fit: PopulationFit, customers: Any, horizon: float | None, options: Options) -> pd.DataFrame:
        """Do the work of `PopulationFit.predict`."""
        params, rng = list(fit.values(options.draws)[:, None]), np.random.default_rng(options.seed)

        def compute(rows: Rows) -> dict[str, Array]:
            found = {"spend": self.mean_spend(params, rows)}
            return found | (
                {"actual": rng.gamma(params[0], self.draw_scale(params, rows, rng))} if options.actual else {}
            )

        return score(compute, self.rows(customers), customer_table(customers), params[0].size, options)
