"""What the models of repeat buying share: their data, their predictions, and simulated futures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.customers import COUNT, checked
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.model import Model, Params
from marketbayes.clv.quadrature import annuity
from marketbayes.clv.rows import Rows
from marketbayes.clv.scoring import Options, score
from marketbayes.errors import DataError
from marketbayes.inference import priors as distributions
from marketbayes.inference.covariates import Term, design, find_terms, refuse_stray_values, with_references
from marketbayes.inference.priors import Prior
from marketbayes.inference.special import digamma, gammaln, xlogy
from marketbayes.io.arguments import listed, several, trusted, within

_MOST_EVENTS = 30
"""Past this many purchases, a simulated discounted sum is drawn whole, with its exact mean and variance."""


def customer_table(customers: Any, terms: Sequence[Term] = ()) -> pd.DataFrame:
    """Return the customers' table, or for `None` that of one new customer."""
    if customers is None:
        if terms:
            raise DataError(
                f"A new customer needs values of {listed(dict.fromkeys(term.column for term in terms))}. "
                "Pass `clv.Customers` with those columns, and with x, t_x and T all 0."
            )
        return pd.DataFrame({"x": 0, "t_x": 0.0, "T": 0.0, "mean_spend": np.nan}, index=["new"])
    return checked(customers).table


def purchase_model(fit: PopulationFit, kind: Any = None) -> Any:
    """Return the fit's model, if it is a model of purchases."""
    if not isinstance(getattr(fit, "model", None), kind or PurchaseModel):
        given = getattr(getattr(fit, "model", None), "title", type(fit).__name__)
        wanted = "`clv.ParetoNBD()`, `BGNBD()` or `MBGNBD()`" if kind else "a purchase model such as `clv.ParetoNBD()`"
        raise DataError(f"This needs a fit of {wanted}, not {given}.")
    return fit.model


@dataclass(frozen=True, kw_only=True)
class PurchaseModel(Model):
    """A model of customers who buy at random until they leave unannounced."""

    def rows(self, fit: PopulationFit, customers: Any) -> Rows:
        """Return customers in the fit's time unit."""
        table = customer_table(customers, fit.terms)
        stretch = 1 if customers is None else fit.length_of(customers.unit)
        times = table["t_x"] * stretch, table["T"] * stretch
        return Rows.of(table["x"], *times, z=design(table, fit.terms), weight=table.get(COUNT, 1))

    def _training_rows(self, customers: Any, terms: Sequence[Term]) -> tuple[Rows, list[str]]:
        table = customer_table(customers)
        if not table["x"].any():
            raise DataError("No customer made a repeat purchase (x is 0 in every row), so there is nothing to fit.")
        return Rows.of(table["x"], table["t_x"], table["T"], z=design(table, terms), weight=table.get(COUNT, 1)), []

    def starts(self, typical: list[float], rows: Rows) -> list[list[float]]:
        """Also start from far lower dropout, and from far more mixed dropout."""
        *buying, a, b = typical
        return [typical, [*buying, a, 20 * b], [*buying, a / 7, b / 7]]

    def predict(self, fit: PopulationFit, customers: Any, horizon: float | None, options: Options) -> pd.DataFrame:
        """Do the work of `PopulationFit.predict`."""
        within("horizon", horizon, 0, 1e9)
        length, values, rng = float(horizon or 0), fit.values(options.draws), np.random.default_rng(options.seed)

        def compute(rows: Rows) -> dict[str, Array]:
            params = self.individual(values, rows, fit.terms)
            alive = self.p_alive(params, rows)
            found = {
                "p_alive": alive,
                "p_buy": alive * self.p_buy(params, rows, length),
                "purchases": alive * self.purchases(params, rows, length, 0.0),
            }
            return found | ({"actual": self.draw_future(params, rows, length, rng)} if options.actual else {})

        return score(compute, self.rows(fit, customers), customer_table(customers), values.shape[1], options)

    def p_alive(self, params: Params, rows: Rows) -> Array:
        """Return the probability that each customer has not left."""
        raise NotImplementedError

    def p_buy(self, params: Params, rows: Rows, horizon: float) -> Array:
        """Return the probability that a customer who is alive buys within the horizon."""
        raise NotImplementedError

    def purchases(self, params: Params, rows: Rows, horizon: float, discount: float) -> Array:
        """Return the expected purchases of a customer who is alive, each weighted by `exp(-discount * t)`."""
        raise NotImplementedError

    def count_probability(self, params: Params, age: Array, count: int) -> Array:
        """Return the probability that a customer makes `count` repeat purchases in her first `age`."""
        raise NotImplementedError

    def draw_future(
        self,
        params: Params,
        rows: Rows,
        horizon: float,
        rng: np.random.Generator,
        discount: float = 0.0,
        shape: Array | None = None,
    ) -> Array:
        """Simulate the number of purchases or, given a gamma `shape`, their discounted standard amounts."""
        raise NotImplementedError


class Traits(NamedTuple):
    """Draws of what cannot be seen of a customer."""

    rate: Array
    dropout: Array
    alive: Array


@dataclass(frozen=True, kw_only=True)
class PoissonModel(PurchaseModel):
    """A purchase model in continuous time, with gamma-distributed purchase rates.

    Parameters
    ----------
    purchase_covariates, dropout_covariates : list of str, optional
        Columns of `customers.table`. A coefficient c multiplies the purchase rate, or the dropout rate
        (for BG/NBD, the odds of dropping out), by `exp(c * z)`, where z is measured from the reference
        customer. Levels are in sorted order.
    priors : dict, optional
        Replacements for the default priors, by parameter name, in the units of the data. With covariates, the
        parameters and their priors are a reference customer's: she has the first level of a text column, the
        lower value of a column that has two, and the mean of any other.
    trust : {"values"}, optional
        Fit a covariate even if a few of its values lie far beyond all the others.
    """

    purchase_covariates: Sequence[str] = ()
    dropout_covariates: Sequence[str] = ()
    trust: str | Sequence[str] = ()

    scaled: ClassVar = {"purchase": 1, "dropout": 3}
    dropout_name: ClassVar[str]

    def _terms(self, customers: Any) -> list[Term]:
        table = customer_table(customers)
        terms = []
        for role in self.scaled:
            columns = several(getattr(self, f"{role}_covariates"))
            if not trusted(self.trust, ["values"]):
                refuse_stray_values(table, columns, "customer", "take its log or give the model trust='values'")
            terms += find_terms(table, role, columns)
        return with_references(terms, table, np.broadcast_to(table.get(COUNT, 1), len(table)))

    def default_priors(self, rows: Rows) -> dict[str, Prior]:
        """Return weak priors, with those on times placed by the customers' mean age."""
        age = np.average(rows.T[:, 0], weights=rows.weight)
        in_time = {name: distributions.lognormal(age / 4, 2.5) for name in ("alpha", "beta") if name in self.names}
        return super().default_priors(rows) | in_time

    def starts(self, typical: list[float], rows: Rows) -> list[list[float]]:
        """Start at the observed mean purchase rate, which for daily buyers is far from the prior's."""
        r, _, *dropout = typical
        return super().starts([r, r * (rows.weight @ rows.T[:, 0]) / (rows.weight @ rows.x[:, 0]), *dropout], rows)

    def draw_traits(self, params: Params, rows: Rows, rng: np.random.Generator, draws: int) -> Traits:
        """Draw each customer's traits from their exact posterior."""
        raise NotImplementedError

    def draw_life(self, traits: Traits, length: Any, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Simulate a stretch of time, starting from the given state.

        Returns how long each customer stays, how many purchases fall evenly over that time, and
        whether one more falls at its very end.
        """
        raise NotImplementedError

    def p_starts_alive(self, dropout: Array) -> Array:
        """Return the probability of being alive just after the first purchase."""
        return np.ones_like(dropout)

    def draw_future(
        self,
        params: Params,
        rows: Rows,
        horizon: float,
        rng: np.random.Generator,
        discount: float = 0.0,
        shape: Array | None = None,
    ) -> Array:
        """Simulate the number of purchases or, given a gamma `shape`, their discounted standard amounts."""
        length = min(horizon, 30 / discount) if discount else horizon
        life, count, last = self.draw_life(self.draw_traits(params, rows, rng, params[0].shape[1]), length, rng)
        if shape is None:
            return count + last
        shape = np.broadcast_to(shape, life.shape)
        if not discount:
            return rng.standard_gamma(shape * (count + last))
        total = rng.standard_gamma(shape * last) * np.exp(-discount * life)
        cell = np.repeat(np.arange(life.size), np.where(count > _MOST_EVENTS, 0, count).ravel())
        fade = np.exp(-discount * life.ravel()[cell] * rng.random(len(cell)))
        total += np.bincount(cell, rng.standard_gamma(shape.ravel()[cell]) * fade, life.size).reshape(life.shape)
        many = count > _MOST_EVENTS
        p, faded = shape[many], discount * life[many]
        mean = p * annuity(faded, 1)
        variance = p * (p + 1) * annuity(2 * faded, 1) - mean**2
        total[many] += rng.gamma(count[many] * mean**2 / variance, variance / mean)
        return total


def lifetime(hazard: Array, alive: Array, rng: np.random.Generator) -> Array:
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
    ways = gammaln(r + count) - gammaln(r) - gammaln(count + 1)
    return np.exp(ways - r * np.log1p(time / alpha) + xlogy(count, time / (alpha + time)))
