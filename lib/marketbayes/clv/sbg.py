"""The shifted beta-geometric model of subscribers (Fader and Hardie 2007)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.model import Model, Params, with_differences
from marketbayes.clv.quadrature import periods_stayed
from marketbayes.clv.rows import Rows
from marketbayes.clv.scoring import Options, summary
from marketbayes.clv.subscribers import Subscribers
from marketbayes.errors import DataError
from marketbayes.inference.covariates import Term
from marketbayes.inference.draws import describe
from marketbayes.inference.special import betaln
from marketbayes.io.arguments import within
from marketbayes.io.saved.registry import storable


@storable("clv.sbg", ["priors"])
@dataclass(frozen=True, kw_only=True)
class SBG(Model):
    """At each renewal date a subscriber cancels with her own θ ~ Beta(alpha, beta).

    It is fitted to `Subscribers`. For a whole number of periods ahead, `predict` gives each cohort's
    expected `renewals` and those `remaining`; `actual` bounds the number who will really remain.

    Parameters
    ----------
    priors : dict, optional
        Replacements for the default priors, by parameter name.
    """

    title = "sBG"
    names = ("alpha", "beta")

    def _training_rows(self, customers: Any, terms: Sequence[Term]) -> tuple[Rows, list[str]]:
        table, active = _subscribers(customers).table, customers.active
        lost = -table.diff(axis=1).sum().to_numpy()[1:]
        if not lost.any():
            raise DataError("Nobody has canceled at a renewal date yet, so there is nothing to fit.")
        renewed = np.append(np.arange(len(lost)), active["renewals"])
        dates = renewed + (np.arange(len(renewed)) < len(lost))
        return Rows.of(renewed, age=dates, weight=np.append(lost, active["active"])), []

    def log_likelihood(self, params: Params, rows: Rows, gradient: bool = False) -> tuple[Array, list[Array]]:
        """Return the log-likelihood of renewing on x of T dates and, if asked, its derivatives."""
        canceled = rows.T - rows.x
        return with_differences(lambda v: betaln(v[0] + canceled, v[1] + rows.x) - betaln(*v), params, gradient)

    def predict(self, fit: PopulationFit, customers: Any, horizon: Any, options: Options) -> pd.DataFrame:
        """Do the work of `PopulationFit.predict`."""
        within("horizon", horizon, 0, 10_000, whole=True)
        active, alpha, beta = _cohorts(fit, customers, options)
        size = active["active"].to_numpy()[:, None]
        found = {
            "remaining": size * np.exp(betaln(alpha, beta + horizon) - betaln(alpha, beta)),
            "renewals": size * _renewals(alpha, beta, horizon, 0.0),
        }
        if options.actual:
            found["actual"] = _simulate(size, alpha, beta, horizon, 0.0, options.seed)[0]
        return _by_cohort(active, found, options)


def retention_curve(fit: PopulationFit, periods: int, level: float = 0.9) -> pd.DataFrame:
    """Tabulate a new cohort's expected `survival` and `retention` at each renewal date.

    Survival is the share of the starters who are left. Retention is the share of those facing a date who
    renew at it. The columns have two levels: the measure, then `mean` (and for a posterior `lower`, `upper`).
    """
    within("periods", periods, 1, 10_000, whole=True)
    _, alpha, beta = _cohorts(fit, None, Options(draws=4000))
    dates = pd.RangeIndex(1, periods + 1, name="renewal")
    retention = (beta.T + dates.to_numpy() - 1) / (alpha.T + beta.T + dates.to_numpy() - 1)
    curves = {"survival": retention.cumprod(axis=1), "retention": retention}
    return pd.concat({name: describe(draws, dates, level) for name, draws in curves.items()}, axis=1)


def residual_value(
    fit: PopulationFit,
    subscribers: Subscribers | None = None,
    *,
    payment: float,
    annual_rate: float,
    actual: bool = False,
    total: bool = False,
    level: float = 0.9,
    seed: int = 0,
) -> pd.DataFrame:
    """Value the remaining subscribers by all their future renewals, the first a full period away.

    Parameters
    ----------
    fit
        Of `SBG`.
    subscribers
        By default, one new subscriber, whose first payment is not counted.
    payment
        The profit on one renewal.
    annual_rate
        The discount rate per year.
    actual, total, level, seed
        As in `PopulationFit.predict`.

    Returns
    -------
    pandas.DataFrame
        By cohort: `active` subscribers and their expected `value`, with intervals as in `lifetime_value`.
    """
    within("payment", payment)
    within("annual_rate", annual_rate, 1e-3, 1)
    options = Options(actual, None, total, level, seed=seed)
    active, alpha, beta = _cohorts(fit, subscribers, options)
    size, discount = active["active"].to_numpy()[:, None], np.log1p(annual_rate) / fit.length_of("year")
    found = {"value": payment * size * _renewals(alpha, beta, np.inf, discount)}
    if actual:
        found["actual"] = payment * _simulate(size, alpha, beta, int(15 / discount), discount, seed)[1]
    return _by_cohort(active, found, options)


def _subscribers(data: Any) -> Subscribers:
    if not isinstance(data, Subscribers):
        raise DataError("sBG takes `clv.Subscribers(table, unit)`: each cohort's size after each renewal date.")
    return data


def _cohorts(fit: PopulationFit, data: Any, options: Options) -> tuple[pd.DataFrame, Array, Array]:
    """Return the active subscribers, and the beta distribution of their θ by cohort and draw."""
    if not isinstance(fit.model, SBG):
        raise DataError(f"This needs a fit of `clv.SBG()`, not {fit.model.title}.")
    data = Subscribers(pd.DataFrame([1], ["new"]), fit.unit) if data is None else _subscribers(data)
    if data.unit != fit.unit:
        raise DataError(
            f"The fit renews each {fit.unit} and the subscribers each {data.unit}: that cannot be converted."
        )
    if options.by is not None:
        raise DataError("Subscribers are already grouped by cohort. Use `total`, not `by`.")
    alpha, beta = fit.values(options.draws)[:, None]
    options.check(alpha.size)
    return data.active, alpha, beta + data.active["renewals"].to_numpy()[:, None]


def _renewals(alpha: Array, beta: Array, periods: float, discount: float) -> Array:
    stayed = np.array([periods_stayed(alpha[0], row + 1, periods, discount) for row in beta])
    return beta / (alpha + beta) * np.exp(-discount) * stayed


def _simulate(size: Array, alpha: Array, beta: Array, periods: int, discount: float, seed: int) -> tuple[Array, Array]:
    """Return how many remain after some renewal dates, and their discounted renewals along the way."""
    rng, left, paid = np.random.default_rng(seed), np.broadcast_to(size, beta.shape), np.zeros(beta.shape)
    for k in range(periods):
        left = rng.binomial(left, (beta + k) / (alpha + beta + k))
        paid += left * np.exp(-discount * (k + 1))
    return left, paid


def _by_cohort(active: pd.DataFrame, found: dict[str, Array], options: Options) -> pd.DataFrame:
    table = active[["active"]]
    if options.total:
        table, found = (
            table.sum().to_frame("total").T,
            {name: v.sum(axis=0, keepdims=True) for name, v in found.items()},
        )
    return table.assign(**summary(found, options.level))
