"""Forecasts of periods that the model has not seen."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from marketbayes.display.progress import progress
from marketbayes.display.summaries import Shown
from marketbayes.io.arguments import within
from marketbayes.mmm.data.media import MediaData
from marketbayes.mmm.model import MMM

_PERIODS_A_YEAR = {"day": 364, "week": 52, "month": 12}
"""A year of days is 52 weeks, so that weekdays line up."""


def weighted_error(observed: ArrayLike, predicted: ArrayLike) -> float:
    """Return the total absolute error over the total sales. Unlike a mean percentage, it survives zeros."""
    return float(np.abs(np.subtract(observed, predicted)).sum() / np.abs(observed).sum())


@dataclass(frozen=True, repr=False, eq=False)
class Backtest(Shown):
    """Forecasts of periods that the fits had not seen.

    Attributes
    ----------
    forecasts : pandas.DataFrame
        By cut-off and date: `observed`, the columns of `MediaFit.predict`, and `naive`, the sales of a year
        earlier (or, if there are none, the last sales seen).
    """

    forecasts: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """Return the `error`, the `naive_error` and the intervals' `coverage`, by cut-off and in all."""
        known = self.forecasts.dropna(subset="observed")
        parts = {str(cutoff.date()): part for cutoff, part in known.groupby("cutoff")} | {"all": known}
        rows = {
            name: {
                "error": weighted_error(part["observed"], part["mean"]),
                "naive_error": weighted_error(part["observed"], part["naive"]),
                "coverage": part["observed"].between(part["actual_lower"], part["actual_upper"]).mean(),
            }
            for name, part in parts.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("cutoff")

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        return ["Backtest: absolute error as a share of sales"], self.summary()


def backtest(
    model: MMM, media: MediaData, *, horizon: int = 13, folds: int = 3, level: float = 0.9, seed: int | None = None
) -> Backtest:
    """Forecast each of the last `folds` stretches of `horizon` periods from the sales before it.

    The forecasts are given the real spend and controls. Lift tests read after a cut-off are left out.
    """
    within("horizon", horizon, 1, len(media) // 2, whole=True)
    lags = model.lags_for(media)
    within("folds", folds, 1, (len(media) - lags - 5) // horizon, whole=True)
    sales, rng = media.table[media.sales], np.random.default_rng(seed)
    forecasts = {}
    for start in progress("Backtest", range(len(media) - folds * horizon, len(media), horizon)):
        seen = sales.where(np.arange(len(sales)) < start)
        tests = [test for test in model.lift_tests if test.paths(media, lags).read[-1] < start]
        fit = replace(model, lift_tests=tests).fit(media.with_sales(seen.to_numpy()), seed=int(rng.integers(2**31)))
        forecast = fit.predict(media.table.iloc[start : start + horizon], level)
        forecast.insert(0, "observed", sales)
        forecast["naive"] = seen.shift(_PERIODS_A_YEAR[media.unit]).fillna(seen.ffill())
        cutoff = sales.index[start - 1]
        forecasts[cutoff] = forecast
    return Backtest(pd.concat(forecasts, names=["cutoff"]))
