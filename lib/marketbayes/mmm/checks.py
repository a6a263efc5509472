"""Checks on a fitted media mix model that need no refit."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe
from marketbayes.io.arguments import listed
from marketbayes.mmm.fit import MediaFit
from marketbayes.mmm.response import Response


def _innovations(response: Response) -> tuple[Array, Array, Array]:
    """Return each known period's error less its part of the last, that part, and the variance left."""
    known, errors = response.errors
    if len(known) < 3 or not response.sigma.all():
        raise DataError("This check needs known sales, and a fit with noise.")
    carried = np.vstack([0 * response.rho, response.rho ** np.diff(known)[:, None]])
    return errors - carried * np.roll(errors, 1, axis=0), carried, response.sigma**2 * (1 - carried**2)


def _log_density(response: Response, miss: Array, variance: Array) -> Array:
    """Return normal log densities as densities of sales, so that models of sales and of their log compare."""
    sales = response.media.table[response.media.sales].to_numpy()[response.errors[0], None]
    return -0.5 * (np.log(2 * np.pi * variance) + miss**2 / variance) - (
        np.log(sales) if response.model.log_sales else 0
    )


def residual_autocorrelation(fit: MediaFit, lags: int = 8, level: float = 0.9) -> pd.DataFrame:
    """Return the autocorrelation of the residuals that the model takes for independent.

    Returns
    -------
    pandas.DataFrame
        By lag: `mean`, `lower`, `upper`, and the `limit` within which 95% of chance values fall.
    """
    response = Response(fit, 1000)
    known, (miss, _, variance) = response.errors[0], _innovations(response)
    series = np.zeros((len(fit.media), miss.shape[1]))
    series[known] = miss / np.sqrt(variance) - (miss / np.sqrt(variance)).mean(axis=0)
    index = pd.RangeIndex(1, min(lags, len(known) - 1) + 1, name="lag")
    found = np.array([(series[lag:] * series[:-lag]).sum(axis=0) for lag in index]) / (series**2).sum(axis=0)
    return describe(found.T, index, level).assign(limit=1.96 / np.sqrt(len(known)))


def prior_and_posterior(fit: MediaFit, level: float = 0.9, seed: int = 0) -> pd.DataFrame:
    """Set each channel's ROAS under the prior beside its posterior.

    Returns
    -------
    pandas.DataFrame
        Both summaries, and `narrowing`: how much of the prior interval's width the data took away. Near
        zero, the answer is the prior's.
    """
    if fit.is_point:
        raise DataError("This check needs a posterior, not given values.")
    prior, posterior = fit.model.prior(fit.media, seed=seed).roas(level=level), fit.roas(level=level)
    narrowing = 1 - (posterior["upper"] - posterior["lower"]) / (prior["upper"] - prior["lower"])
    return prior.add_prefix("prior_").join(posterior).assign(narrowing=narrowing)


def p_negative_baseline(fit: MediaFit) -> float:
    """Return the probability that sales without media come out below zero in total, which cannot be."""
    response = Response(fit)
    return float((response.sales(response.parts[0]).sum(axis=0) < 0).mean())


def pointwise_log_likelihood(fit: MediaFit) -> pd.DataFrame:
    """Return the log density of each known period's sales given all the others, by date and draw."""
    response = Response(fit)
    miss, carried, variance = _innovations(response)
    # With Q the errors' precision, an error given the rest has variance 1 / Q[t, t] and misses by (Q e)[t] / Q[t, t].
    pull = miss / variance - np.roll(carried * miss / variance, -1, axis=0)
    precision = 1 / variance + np.roll(carried**2 / variance, -1, axis=0)
    density = _log_density(response, pull / precision, 1 / precision)
    return pd.DataFrame(density, index=fit.media.table.index[response.errors[0]])


def loo(fit: MediaFit) -> pd.DataFrame:
    """Score each known period as if it had been left out, by Pareto-smoothed importance sampling.

    Returns
    -------
    pandas.DataFrame
        By date: `elpd`, and `pareto_k`. Where that is above 0.7, the period's score is unreliable.
    """
    from arviz_stats.base import array_stats
    from scipy.special import logsumexp

    if fit.kind != "posterior":
        raise DataError("PSIS-LOO needs a posterior.")
    density = pointwise_log_likelihood(fit)
    weights, k = array_stats.psislw(density.to_numpy(copy=True), axis=-1)
    elpd = logsumexp(weights + density.to_numpy(), axis=1) - logsumexp(weights, axis=1)
    return pd.DataFrame({"elpd": elpd, "pareto_k": k}, index=density.index)


def bic(fit: MediaFit) -> float:
    """Return `k log n` less twice the log-likelihood, averaged over the posterior. Lower is better."""
    response = Response(fit)
    miss, _, variance = _innovations(response)
    return float(len(fit.params) * np.log(len(miss)) - 2 * _log_density(response, miss, variance).sum(axis=0).mean())


def compare(fits: dict[str, MediaFit]) -> pd.DataFrame:
    """Rank fits to the same periods by PSIS-LOO, best first.

    Returns
    -------
    pandas.DataFrame
        `elpd` (higher is better), its `gap` to the best with that gap's standard error, the number of
        `unreliable` periods (Pareto k above 0.7), the number of `parameters`, and `bic`.
    """
    if not isinstance(fits, Mapping) or not fits:
        raise DataError('Give the fits as a dict by name, such as {"geometric": one, "delayed": other}.')
    scores, first = {name: loo(fit) for name, fit in fits.items()}, next(iter(fits.values()))
    for name, fit in fits.items():
        if not fit.fitted()["observed"].dropna().equals(first.fitted()["observed"].dropna()):
            raise DataError(
                f"{name!r} models other periods or sales than the first fit. Use one `lags`, or `earlier_spend`."
            )
    elpd = pd.DataFrame({name: score["elpd"] for name, score in scores.items()})
    gaps = elpd.sub(elpd[elpd.sum().idxmax()], axis=0)
    table = pd.DataFrame({"elpd": elpd.sum(), "gap": gaps.sum(), "gap_se": gaps.std() * np.sqrt(len(gaps))})
    table["unreliable"] = [(score["pareto_k"] > 0.7).sum() for score in scores.values()]
    table["parameters"], table["bic"] = [len(fit.params) for fit in fits.values()], [bic(fit) for fit in fits.values()]
    return table.sort_values("elpd", ascending=False)


def check(fit: MediaFit) -> pd.DataFrame:
    """Run the checks that need no refit. Return whether each `passed`, and the `finding` in words."""
    lag_one, learned = residual_autocorrelation(fit, 1).iloc[0], prior_and_posterior(fit)["narrowing"]
    negative, odd, share = p_negative_baseline(fit), loo(fit).query("pareto_k > 0.7").index, fit.media_share()
    vague, unit = ", ".join(learned.index[learned < 0.25]), fit.media.unit
    rows = {
        "residuals": (
            abs(lag_one["mean"]) <= lag_one["limit"],
            f"Autocorrelation {lag_one['mean']:.2f} at lag 1; chance explains up to {lag_one['limit']:.2f}.",
        ),
        "baseline": (
            negative < 0.05,
            f"Media get {share['mean']:.0%} of sales; {negative:.0%} chance of a negative baseline.",
        ),
        "learning": (
            not vague,
            f"ROAS is mostly the prior's for {vague}." if vague else "The data narrowed every ROAS.",
        ),
        "influence": (
            len(odd) <= max(2, 0.05 * len(fit.dates)),
            f"{unit.capitalize()}s that sway the fit by themselves: {listed(odd) or 'none'}.",
        ),
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["passed", "finding"])
