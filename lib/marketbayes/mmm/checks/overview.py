"""The checks that need no refit, in one table."""

import pandas as pd

from marketbayes.io.arguments import listed
from marketbayes.mmm.checks.comparison import MAX_PARETO_K, loo
from marketbayes.mmm.checks.priors import prior_and_posterior
from marketbayes.mmm.checks.residuals import residual_autocorrelation
from marketbayes.mmm.fit import MediaFit
from marketbayes.mmm.model import MMM
from marketbayes.mmm.models.axes import PERIOD


def p_negative_baseline(fit: MediaFit[MMM]) -> float:
    """Return the probability that sales without media come out below zero in total, which cannot be."""
    response = fit._response()
    total = response.expected_sales(response.past_baseline).sum(axis=PERIOD)
    return float((total < 0).mean())


def check(fit: MediaFit[MMM]) -> pd.DataFrame:
    """Run the checks that need no refit. Return whether each `passed`, and the `finding` in words."""
    rows = {
        "residuals": _residuals(fit),
        "baseline": _baseline(fit),
        "learning": _learning(fit),
        "influence": _influence(fit),
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["passed", "finding"])


def _residuals(fit: MediaFit[MMM]) -> tuple[bool, str]:
    found, limit = residual_autocorrelation(fit, 1).loc[1, ["mean", "limit"]]
    return abs(found) <= limit, f"Autocorrelation {found:.2f} at lag 1; chance explains up to {limit:.2f}."


def _baseline(fit: MediaFit[MMM]) -> tuple[bool, str]:
    negative, share = p_negative_baseline(fit), fit.media_share()["mean"]
    return negative < 0.05, f"Media get {share:.0%} of sales; {negative:.0%} chance of a negative baseline."


def _learning(fit: MediaFit[MMM]) -> tuple[bool, str]:
    narrowing = prior_and_posterior(fit)["narrowing"]
    vague = ", ".join(narrowing.index[narrowing < 0.25])
    if vague:
        return False, f"ROAS is mostly the prior's for {vague}."
    return True, "The data narrowed every ROAS."


def _influence(fit: MediaFit[MMM]) -> tuple[bool, str]:
    pareto_k = loo(fit)["pareto_k"]
    influential = pareto_k.index[pareto_k > MAX_PARETO_K]
    finding = f"{fit.media.unit.capitalize()}s that sway the fit by themselves: {listed(influential) or 'none'}."
    return len(influential) <= max(2, 0.05 * len(fit.dates)), finding
