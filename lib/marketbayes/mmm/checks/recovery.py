"""Whether known effects come back from simulated sales."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from marketbayes.display.progress import progress
from marketbayes.display.summaries import Shown
from marketbayes.errors import ConvergenceError, DataError
from marketbayes.io.arguments import within
from marketbayes.mmm.data.lift import LiftTest
from marketbayes.mmm.fit import MediaFit
from marketbayes.mmm.model import MMM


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
        error = runs["mean"] - runs["truth"]
        measures = {
            "truth": runs["truth"],
            "bias": error,
            "error": error.abs(),
            "width": runs["upper"] - runs["lower"],
            "coverage": runs["truth"].between(runs["lower"], runs["upper"]),
        }
        table = pd.DataFrame(measures).groupby("channel", sort=False).mean()
        for name in "bias", "error", "width":
            table[name] /= table["truth"]
        return table

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        converged = self.runs["converged"].groupby("run").all()
        lines = [f"Recovery of ROAS in {len(converged)} simulations"]
        if not converged.all():
            lines.append(f"Runs that did not converge, and are counted all the same: {(~converged).sum()}.")
        return lines, self.summary()


def recovery(
    truth: MediaFit[MMM], *, model: MMM | None = None, runs: int = 10, level: float = 0.9, seed: int | None = None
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
    model, rng = model or truth.model, np.random.default_rng(seed)
    lags = model.lags_for(truth.media)
    if lags != truth.lags and truth.media.first_modeled(max(lags, truth.lags)):
        raise DataError("With other `lags` the two models cover different periods. Pass `earlier_spend`.")
    found = {}
    for run in progress("Recovery", range(runs)):
        one = truth.one_draw(int(rng.integers(len(truth.draws("tau")))))
        simulated = _simulated(one, rng)
        tests = [_rerun(test, simulated, rng) for test in model.lift_tests]
        try:
            fit = replace(model, lift_tests=tests).fit(simulated.media, seed=int(rng.integers(2**31)))
            converged = True
        except ConvergenceError as error:  # Dropping the hard runs would flatter the model.
            fit, converged = error.fit, False
        found[run] = fit.roas(level=level).assign(truth=one.roas()["mean"], converged=converged)
    return Recovery(pd.concat(found, names=["run"]))


def _simulated(truth: MediaFit[MMM], rng: np.random.Generator) -> MediaFit[MMM]:
    """Return the true values with sales simulated from them, and the real data's gaps, unless it is all gaps."""
    media = truth.simulate(int(rng.integers(2**31)))
    unknown = truth.media.table[media.sales].isna()
    if not unknown.all():
        media = media.with_sales(np.where(unknown, np.nan, media.table[media.sales]))
    return replace(truth, media=media)


def _rerun(test: LiftTest, truth: MediaFit[MMM], rng: np.random.Generator) -> LiftTest:
    """Return a lift test with a result simulated from the true values."""
    return replace(test, lift=rng.normal(truth.lift(test)["mean"], test.se))
