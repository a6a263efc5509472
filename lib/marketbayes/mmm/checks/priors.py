"""How much of an answer comes from the priors."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from marketbayes.errors import DataError
from marketbayes.mmm.fit import MediaFit
from marketbayes.mmm.model import MMM
from marketbayes.mmm.models.priors import Priors


def prior_and_posterior(fit: MediaFit[MMM], level: float = 0.9, seed: int = 0) -> pd.DataFrame:
    """Set each channel's ROAS under the prior beside its posterior.

    Returns
    -------
    pandas.DataFrame
        Both summaries, and `narrowing`: how much of the prior interval's width the data took away. Near
        zero, the answer is the prior's.
    """
    if fit.is_point:
        raise DataError("This check needs a posterior, not given values.")
    prior = fit.model.prior(fit.media, seed=seed).roas(level=level)
    posterior = fit.roas(level=level)
    narrowing = 1 - (posterior["upper"] - posterior["lower"]) / (prior["upper"] - prior["lower"])
    return prior.add_prefix("prior_").join(posterior).assign(narrowing=narrowing)


def sensitivity(
    fit: MediaFit[MMM], priors: Mapping[str, Priors] | None = None, level: float = 0.9, seed: int | None = None
) -> pd.DataFrame:
    """Refit under other priors, and return the ROAS by prior and channel, starting with the fit's own.

    By default the others expect half and twice the ROI, or beta, of every channel.
    """
    if priors is None:
        priors = {"half the effect": _scaled_priors(fit, 0.5), "twice the effect": _scaled_priors(fit, 2)}
    fits = {"as fitted": fit}
    for name, other in priors.items():
        fits[name] = replace(fit.model, priors=other).fit(fit.media, seed=seed)
    return pd.concat({name: one.roas(level=level) for name, one in fits.items()}, names=["prior"])


def _scaled_priors(fit: MediaFit[MMM], factor: float) -> Priors:
    """Return the fit's priors, expecting a multiple of every channel's effect."""
    problem = fit.model._problem(fit.media)
    roi, beta = {}, {}
    for channel, prior, on_roi in zip(fit.media.channels, problem.channel_priors["size"], problem.on_roi, strict=True):
        if on_roi:
            roi[channel] = prior.times(factor)
        else:
            beta[channel] = prior.times(factor)
    return replace(fit.model.priors, roi=roi, beta=beta)
