"""Scores of how well a fit predicts, for choosing between models."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from marketbayes.errors import DataError
from marketbayes.inference.special import logsumexp
from marketbayes.mmm.checks.residuals import log_likelihood, pointwise_log_likelihood
from marketbayes.mmm.fit import MediaFit
from marketbayes.mmm.model import MMM

MAX_PARETO_K = 0.7
"""Above this, importance sampling is unreliable."""


def loo(fit: MediaFit[MMM]) -> pd.DataFrame:
    """Score each known period as if it had been left out, by Pareto-smoothed importance sampling.

    Returns
    -------
    pandas.DataFrame
        By date: `elpd`, and `pareto_k`. Where that is above 0.7, the period's score is unreliable.
    """
    from arviz_stats.base import array_stats

    if fit.kind != "posterior":
        raise DataError("PSIS-LOO needs a posterior.")
    density = pointwise_log_likelihood(fit)
    log_weights, pareto_k = array_stats.psislw(density.to_numpy(copy=True), axis=-1)
    elpd = logsumexp(log_weights + density.to_numpy(), axis=1) - logsumexp(log_weights, axis=1)
    return pd.DataFrame({"elpd": elpd, "pareto_k": pareto_k}, index=density.index)


def bic(fit: MediaFit[MMM]) -> float:
    """Return `k log n` less twice the log-likelihood, averaged over the posterior. Lower is better."""
    response = fit._response()
    deviance = -2 * log_likelihood(response).mean()
    return float(len(fit.params) * np.log(len(response.known)) + deviance)


def compare(fits: dict[str, MediaFit[MMM]]) -> pd.DataFrame:
    """Rank fits to the same periods by PSIS-LOO, best first.

    Returns
    -------
    pandas.DataFrame
        `elpd` (higher is better), its `gap` to the best with that gap's standard error, the number of
        `unreliable` periods (Pareto k above 0.7), the number of `parameters`, and `bic`.
    """
    if not isinstance(fits, Mapping) or not fits:
        raise DataError('Give the fits as a dict by name, such as {"geometric": one, "delayed": other}.')
    scores = {name: loo(fit) for name, fit in fits.items()}
    first_sales = _modeled_sales(next(iter(fits.values())))
    for name, fit in fits.items():
        if not _modeled_sales(fit).equals(first_sales):
            raise DataError(
                f"{name!r} models other periods or sales than the first fit. Use one `lags`, or `earlier_spend`."
            )
    elpd = pd.DataFrame({name: score["elpd"] for name, score in scores.items()})
    gaps = elpd.sub(elpd[elpd.sum().idxmax()], axis=0)
    table = pd.DataFrame({"elpd": elpd.sum(), "gap": gaps.sum(), "gap_se": gaps.std() * np.sqrt(len(gaps))})
    table["unreliable"] = [(score["pareto_k"] > MAX_PARETO_K).sum() for score in scores.values()]
    table["parameters"] = [len(fit.params) for fit in fits.values()]
    table["bic"] = [bic(fit) for fit in fits.values()]
    return table.sort_values("elpd", ascending=False)


def _modeled_sales(fit: MediaFit[MMM]) -> pd.Series:
    return fit.media.table.loc[fit.dates, fit.media.sales].dropna()
