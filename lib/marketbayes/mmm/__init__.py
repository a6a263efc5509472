"""What advertising does: media mix models, their checks, and budgets."""

from marketbayes.mmm import plots
from marketbayes.mmm.checks.backtest import Backtest, backtest, weighted_error
from marketbayes.mmm.checks.comparison import bic, compare, loo
from marketbayes.mmm.checks.overview import check, p_negative_baseline
from marketbayes.mmm.checks.priors import prior_and_posterior, sensitivity
from marketbayes.mmm.checks.recovery import Recovery, recovery
from marketbayes.mmm.checks.residuals import pointwise_log_likelihood, residual_autocorrelation
from marketbayes.mmm.data.lift import LiftTest
from marketbayes.mmm.data.media import MediaData
from marketbayes.mmm.decisions.plan import Plan
from marketbayes.mmm.fit import MediaFit
from marketbayes.mmm.model import MMM
from marketbayes.mmm.models.priors import Priors, roi_between
from marketbayes.mmm.models.transforms import adstock, adstock_weights, hill
from marketbayes.mmm.simulation import PAPER_MODEL, simulate_market

__all__ = [
    "MMM",
    "PAPER_MODEL",
    "Backtest",
    "LiftTest",
    "MediaData",
    "MediaFit",
    "Plan",
    "Priors",
    "Recovery",
    "adstock",
    "adstock_weights",
    "backtest",
    "bic",
    "check",
    "compare",
    "hill",
    "loo",
    "p_negative_baseline",
    "plots",
    "pointwise_log_likelihood",
    "prior_and_posterior",
    "recovery",
    "residual_autocorrelation",
    "roi_between",
    "sensitivity",
    "simulate_market",
    "weighted_error",
]
