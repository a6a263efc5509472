"""What is left of sales once a fit has explained what it can, and how likely the fit finds it."""

import numpy as np
import pandas as pd

from marketbayes.errors import DataError
from marketbayes.inference.draws import describe
from marketbayes.mmm.fit import MediaFit
from marketbayes.mmm.model import MMM
from marketbayes.mmm.models.axes import PERIOD, ByDraw, ByPeriodAndDraw
from marketbayes.mmm.models.noise import Errors, Residuals
from marketbayes.mmm.results.response import Response


def _checked_errors(response: Response) -> Errors:
    if len(response.known) < 3 or not response.noise.sigma.all():
        raise DataError("This check needs known sales, and a fit with noise.")
    return response.errors


def _log_density_of_sales(response: Response, residuals: Residuals) -> ByPeriodAndDraw:
    """Add the link's Jacobian, so that models of sales and of their log compare."""
    slope = response.link.slope(response.observed[response.known])
    return residuals.log_density() - np.log(slope)[:, None]


def log_likelihood(response: Response) -> ByDraw:
    """Return the log density of all the known sales."""
    innovations = response.noise.innovations(_checked_errors(response))
    return _log_density_of_sales(response, innovations).sum(axis=PERIOD)


def pointwise_log_likelihood(fit: MediaFit[MMM]) -> pd.DataFrame:
    """Return the log density of each known period's sales given all the others, by date and draw."""
    response = fit._response()
    residuals = response.noise.leave_one_out(_checked_errors(response))
    return pd.DataFrame(_log_density_of_sales(response, residuals), index=fit.media.table.index[response.known])


def residual_autocorrelation(fit: MediaFit[MMM], lags: int = 8, level: float = 0.9) -> pd.DataFrame:
    """Return the autocorrelation of the residuals that the model takes for independent.

    Returns
    -------
    pandas.DataFrame
        By lag: `mean`, `lower`, `upper`, and the `limit` within which 95% of chance values fall.
    """
    response = fit._response().thinned(1000)
    innovations, known = response.noise.innovations(_checked_errors(response)), response.known
    standardized = innovations.values / np.sqrt(innovations.variance)
    # Unknown periods stay zero, and so add nothing to any sum.
    series = np.zeros((len(fit.media), response.draw_count))
    series[known] = standardized - standardized.mean(axis=PERIOD)

    index = pd.RangeIndex(1, min(lags, len(known) - 1) + 1, name="lag")
    products = np.array([(series[lag:] * series[:-lag]).sum(axis=PERIOD) for lag in index])
    autocorrelation = products / (series**2).sum(axis=PERIOD)
    return describe(autocorrelation.T, index, level).assign(limit=1.96 / np.sqrt(len(known)))
