"""Plots of a media mix. Each draws a table that you can get yourself, takes `ax=` and returns the axes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketbayes.display.plotting import OBSERVED, axes, band, date_axis, forest, legend_beside, number_axis, text
from marketbayes.mmm.checks.residuals import residual_autocorrelation
from marketbayes.mmm.decisions.plan import Plan
from marketbayes.mmm.fit import MediaFit
from marketbayes.mmm.model import MMM

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BASELINE_COLOR = "#D0D0D0"


def sales(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw `fit.fitted()`, `fit.predict(...)` or a backtest's forecasts, with the interval for real sales."""
    ax = axes(ax, xlabel="Date", ylabel="Sales")
    table = table.set_axis(table.index.get_level_values(-1))
    actual = table.filter(regex="^(mean|actual_)").rename(columns=lambda name: name.removeprefix("actual_"))
    band(ax, actual, "Model", lw=1.2)
    if "observed" in table:
        ax.plot(table["observed"], ".", color=OBSERVED, ms=4, label="Observed")
    if "extrapolated" in table and table["extrapolated"].any():
        ax.plot(table["mean"][table["extrapolated"]], "x", color="C1", label="Extrapolated")
    date_axis(ax)
    number_axis(ax.yaxis)
    ax.legend(ncols=3)
    return ax


def decomposition(fit: MediaFit[MMM], ax: Axes | None = None) -> Axes:
    """Draw `fit.decomposition()` as stacked areas."""
    ax, table = axes(ax, xlabel="Date", ylabel="Sales"), fit.decomposition()
    colors = [_BASELINE_COLOR, *(f"C{m}" for m in range(table.shape[1] - 1))]
    ax.stackplot(table.index, table.to_numpy().T, labels=[text(name) for name in table], colors=colors)
    date_axis(ax)
    number_axis(ax.yaxis)
    legend_beside(ax, reverse=True)
    return ax


def waterfall(fit: MediaFit[MMM], ax: Axes | None = None) -> Axes:
    """Draw `fit.contributions()` as steps from the baseline up to total sales."""
    ax, table = axes(ax, xlabel="Sales over the modeled periods"), fit.contributions()
    table = pd.concat([table[:1], table[1:].sort_values("mean", ascending=False)])
    colors = [_BASELINE_COLOR] + ["C0"] * (len(table) - 1)
    starts = table["mean"].cumsum() - table["mean"]
    bars = ax.barh([text(name) for name in table.index], table["mean"], left=starts, color=colors)
    ax.bar_label(bars, [f"{share:.1%}" for share in table["share"]], padding=3)
    ax.set_xlim(right=1.1 * table["mean"].sum())
    ax.invert_yaxis()
    number_axis(ax.xaxis)
    return ax


def response_curve(
    fit: MediaFit[MMM], channel: str, truth: MediaFit[MMM] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw `fit.response_curve(channel)`, with a dot at the last year's mean spend, and any known `truth`."""
    table, unit, today = fit.response_curve(channel), fit.media.unit, fit.recent_spend[channel]
    ax = axes(ax, xlabel=f"Spend per {unit}", ylabel=f"Extra sales per {unit}", title=text(channel))
    band(ax, table, fit.kind.capitalize())
    if truth is not None:
        ax.plot(truth.response_curve(channel, table.index.to_numpy())["mean"], "--", color=OBSERVED, label="Truth")
    ax.plot(today, fit.response_curve(channel, today)["mean"], "o", color="C1", label="Today")
    number_axis(ax.xaxis)
    number_axis(ax.yaxis)
    return ax


def carryover(fit: MediaFit[MMM], channel: str, truth: MediaFit[MMM] | None = None, ax: Axes | None = None) -> Axes:
    """Draw `fit.carryover(channel)`, and any known `truth`."""
    ax = axes(ax, xlabel=f"{fit.media.unit.capitalize()}s after the spend", ylabel="Weight", title=text(channel))
    band(ax, fit.carryover(channel), fit.kind.capitalize())
    if truth is not None:
        ax.plot(truth.carryover(channel)["mean"], "--", color=OBSERVED, label="Truth")
    ax.locator_params(axis="x", integer=True)
    return ax


def roas(
    tables: pd.DataFrame | Mapping[str, pd.DataFrame],
    truth: pd.DataFrame | None = None,
    margin: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a table from `roas` or `mroas`, or several by name, with any `truth` and the break-even at a `margin`."""
    ax = axes(ax, xlabel="Sales per unit of spend")
    named = {"Estimate": tables} if isinstance(tables, pd.DataFrame) else tables
    index = next(iter(named.values())).index
    for k, (name, table) in enumerate(named.items()):
        forest(ax, table.reindex(index), name, shift=0.6 * (k - (len(named) - 1) / 2) / len(named))
    if truth is not None:
        ax.plot(truth["mean"].reindex(index), range(len(index)), "|", color=OBSERVED, ms=18, mew=2, label="Truth")
    if margin:
        ax.axvline(1 / margin, color=OBSERVED, ls=":", label="Break-even")
    ax.set_xlim(left=0)
    legend_beside(ax)
    return ax


def residuals(fit: MediaFit[MMM], lags: int = 8, ax: Axes | None = None) -> Axes:
    """Draw `residual_autocorrelation`, with the band that chance explains."""
    table = residual_autocorrelation(fit, lags)
    ax = axes(ax, xlabel=f"Lag ({fit.media.unit}s)", ylabel="Residual autocorrelation")
    ax.axhspan(-table["limit"].iloc[0], table["limit"].iloc[0], color="#DDDDDD")
    ax.bar(table.index, table["mean"], 0.5)
    return ax


def plan(plan: Plan, ax: Axes | None = None) -> Axes:
    """Draw `plan.table()`: today's spend, the plan, and the range of the best allocation over the posterior."""
    ax, table = axes(ax, xlabel="Spend over the plan"), plan.table()
    ax.plot(table["today"], np.arange(len(table)), "|", color=OBSERVED, ms=14, mew=2, label="Today")
    forest(ax, table.rename(columns={"plan": "mean"}), "Plan")
    number_axis(ax.xaxis)
    legend_beside(ax)
    return ax
