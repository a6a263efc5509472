"""Checks on a media mix model that fit it again: on less data, under other priors, on simulated sales."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.display.progress import progress
from marketbayes.display.summaries import Shown
from marketbayes.errors import ConvergenceError, DataError
from marketbayes.io.arguments import within
from marketbayes.mmm.data import MediaData
from marketbayes.mmm.fit import MediaFit
from marketbayes.mmm.model import MMM
from marketbayes.mmm.priors import Priors
from marketbayes.mmm.problem import Problem


def weighted_error(observed: Any, predicted: Any) -> float:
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
    sales, rng, parts = media.table[media.sales], np.random.default_rng(seed), {}
    year = {"day": 364, "week": 52, "month": 12}[media.unit]
    for start in progress("Backtest", range(len(media) - folds * horizon, len(media), horizon)):
        seen = sales.where(np.arange(len(sales)) < start)
        tests = [test for test in model.lift_tests if test.paths(media, lags)[1][-1] < start]
        fit = replace(model, lift_tests=tests).fit(media.with_sales(seen.to_numpy()), seed=int(rng.integers(2**31)))
        part = fit.predict(media.table.iloc[start : start + horizon], level)
        part.insert(0, "observed", sales)
        parts[sales.index[start - 1]] = part.assign(naive=seen.shift(year).fillna(seen.ffill()))
    return Backtest(pd.concat(parts, names=["cutoff"]))


def sensitivity(
    fit: MediaFit, priors: Mapping[str, Priors] | None = None, level: float = 0.9, seed: int | None = None
) -> pd.DataFrame:
    """Refit under other priors, and return the ROAS by prior and channel, starting with the fit's own.

    By default the others expect half and twice the ROI, or beta, of every channel.
    """
    if priors is None:
        problem, own = Problem(fit.model, fit.media), fit.model.priors
        sizes = list(zip(fit.media.channels, problem.channel_priors["size"], problem.on_roi, strict=True))
        priors = {
            name: replace(
                own,
                roi={channel: prior.times(factor) for channel, prior, on_roi in sizes if on_roi},
                beta={channel: prior.times(factor) for channel, prior, on_roi in sizes if not on_roi},
            )
            for name, factor in [("half the effect", 0.5), ("twice the effect", 2)]
        }
    refits = {name: replace(fit.model, priors=other).fit(fit.media, seed=seed) for name, other in priors.items()}
    return pd.concat(
        {name: one.roas(level=level) for name, one in ({"as fitted": fit} | refits).items()}, names=["prior"]
    )


@dataclass(frozen=True, repr=False, eq=False)
class Recovery(Shown):
    """Known ROAS against its estimates, over several simulated histories of sales.

    Attributes
    ----------
    runs : pandas.DataFrame
        By run and channel: `truth`, `mean`, `lower`, `upper`, and whether that run `converged`.
    """

    runs: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """Return the mean `truth`, the `bias`, `error` and interval `width` as shares of it, and `coverage`."""
        runs = self.runs
        miss = runs["mean"] - runs["truth"]
        measures = {"truth": runs["truth"], "bias": miss, "error": miss.abs(), "width": runs["upper"] - runs["lower"]}
        measures["coverage"] = runs["truth"].between(runs["lower"], runs["upper"])
        table = pd.DataFrame(measures).groupby("channel", sort=False).mean()
        return table.assign(**{name: table[name] / table["truth"] for name in ("bias", "error", "width")})

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        converged = self.runs["converged"].groupby("run").all()
        notes = [f"Runs that did not converge, and are counted all the same: {(~converged).sum()}."] * (
            not converged.all()
        )
        return [f"Recovery of ROAS in {len(converged)} simulations", *notes], self.summary()


def recovery(
    truth: MediaFit, *, model: MMM | None = None, runs: int = 10, level: float = 0.9, seed: int | None = None
) -> Recovery:
    """Simulate sales from known effects on your own spend, refit, and see how well ROAS comes back.

    Parameters
    ----------
    truth
        Where each run's true values come from: a random draw of a fit or of a prior, or given values.
        Periods whose sales are unknown in its data stay unknown.
    model
        The model to refit. By default, that of `truth`. Its lift tests are simulated too.
    runs
        How many histories to simulate. Each costs one fit.
    level
        The probability inside the intervals.
    seed
        The same seed gives the same runs.
    """
    within("runs", runs, 1, whole=True)
    model, rng, found = model or truth.model, np.random.default_rng(seed), {}
    lags = model.lags_for(truth.media)
    if lags != truth.lags and truth.media.first_modeled(max(lags, truth.lags)):
        raise DataError("With other `lags` the two models cover different periods. Pass `earlier_spend`.")
    unknown = truth.media.table[truth.media.sales].isna().to_numpy()
    for run in progress("Recovery", range(runs)):
        one = truth.one_draw(int(rng.integers(len(truth.draws("tau")))))
        media = one.simulate(int(rng.integers(2**31)))
        media = media.with_sales(np.where(unknown & ~unknown.all(), np.nan, media.table[media.sales]))
        tests = [
            replace(test, lift=rng.normal(replace(one, media=media).lift(test)["mean"], test.se))
            for test in model.lift_tests
        ]
        try:
            fit, converged = replace(model, lift_tests=tests).fit(media, seed=int(rng.integers(2**31))), True
        except ConvergenceError as error:  # Dropping the hard runs would flatter the model.
            fit, converged = error.fit, False
        found[run] = fit.roas(level=level).assign(truth=one.roas()["mean"], converged=converged)
    return Recovery(pd.concat(found, names=["run"]))
