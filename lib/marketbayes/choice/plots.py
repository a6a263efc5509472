"""Plots of a choice study. Each draws a table that you can get yourself, takes `ax=` and returns the axes."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketbayes.display.plotting import OBSERVED, axes, band, forest, legend_beside, number_axis, text
from marketbayes.errors import DataError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def intervals(
    table: pd.DataFrame, xlabel: str = "Part-worth", label: Hashable = None, shift: float = 0, ax: Axes | None = None
) -> Axes:
    """Draw any table of `mean`, `lower` and `upper`, such as part-worths, importances or shares.

    To compare tables, draw them on one `ax`, each with its `label` and a small vertical `shift`.
    """
    ax = axes(ax, xlabel=xlabel)
    names = [": ".join(map(str, name)) if isinstance(name, tuple) else name for name in table.index]
    forest(ax, table.set_axis(names), label, shift)
    ax.axvline(0, color="#999999", lw=0.8, zorder=1)
    if label is not None:
        legend_beside(ax)
    return ax


def spread(part_worths: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw columns of `fit.part_worths()` as a row of dots each, one dot per respondent."""
    ax = axes(ax, xlabel="Part-worth (each dot is a respondent)")
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(part_worths))
    for row, (_, column) in enumerate(part_worths.items()):
        ax.plot(column, row + jitter, ".", color="C0", alpha=0.35, mec="none")
    forest(ax, part_worths.mean().to_frame("mean"))
    ax.lines[-1].set(color="C1", marker="D", label="Mean")
    legend_beside(ax)
    return ax


def confusion(counts: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw `fit.confusion(...)` as a shaded grid of counts."""
    ax = axes(ax, xlabel="Predicted", ylabel="Chosen")
    ax.imshow(counts, cmap="Blues", vmin=0)
    dark_above = 0.6 * counts.max(axis=None)
    for (row, column), count in np.ndenumerate(counts.to_numpy()):
        color = "white" if count > dark_above else OBSERVED
        ax.text(column, row, str(count), ha="center", va="center", color=color)
    ax.set_xticks(range(counts.shape[1]), [text(name) for name in counts.columns], rotation=30, ha="right")
    ax.set_yticks(range(counts.shape[0]), [text(name) for name in counts.index])
    ax.grid(False)
    return ax


def calibration(table: pd.DataFrame, label: Hashable = "Model", ax: Axes | None = None) -> Axes:
    """Draw `fit.calibration(...)`, with two binomial standard errors, beside the line of honest probabilities."""
    ax = axes(ax, xlabel="Predicted probability", ylabel="Share chosen", xlim=(0, 1), ylim=(0, 1), aspect=1)
    ax.plot([0, 1], [0, 1], color="#999999", lw=1)
    error = 2 * np.sqrt(table["predicted"] * (1 - table["predicted"]) / table["options"])
    ax.errorbar(table["predicted"], table["observed"], error, fmt="o-", elinewidth=1, label=text(label))
    ax.legend(loc="upper left")
    return ax


def screening(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw a histogram of the root likelihoods from `screen`, with the flagged respondents apart."""
    ax = axes(ax, xlabel="Root likelihood", ylabel="Respondents")
    flagged = table["careless"]
    groups = [table["rlh"][~flagged], table["rlh"][flagged]]
    ax.hist(groups, bins=30, stacked=True, rwidth=0.9, label=["Not flagged", "No better than random"])
    ax.locator_params(axis="y", integer=True)
    ax.legend()
    return ax


def ternary(importances: pd.DataFrame, groups: pd.Series | None = None, ax: Axes | None = None) -> Axes:
    """Place each respondent in a triangle by three columns of importances, colored by any `groups`."""
    if importances.shape[1] != 3:
        raise DataError("A ternary plot takes three columns. Add up the attributes that belong together.")
    ax = axes(ax, aspect=1, xlim=(-0.1, 1.1), ylim=(-0.1, 0.97))
    corners = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
    for k, name in enumerate(importances.columns):
        corner, *opposite_side = np.roll(corners, -k, axis=0)
        for share in 0, 0.25, 0.5, 0.75:
            x, y = (share * corner + (1 - share) * np.array(opposite_side)).T
            ax.plot(x, y, color="#DDDDDD" if share else OBSERVED, lw=0.8)
        x, y = corner
        ax.text(x, y + 0.04 if y else y - 0.06, f"100% {text(name)}", ha="center")
    points = importances.div(importances.sum(axis=1), axis=0) @ corners
    by_group = [("Respondent", points)] if groups is None else points.groupby(groups)
    for (name, part), marker in zip(by_group, cycle("os^vD<>p")):
        ax.plot(part[0], part[1], marker, ms=4, alpha=0.75, mec="none", label=text(name))
    ax.legend(loc="upper right")
    ax.axis("off")
    return ax


def price_curve(table: pd.DataFrame, ylabel: str = "Share", label: Hashable = None, ax: Axes | None = None) -> Axes:
    """Draw `market.price_curve(...)`, with crosses at prices that were not tested."""
    ax = axes(ax, xlabel=text(table.index.name).capitalize(), ylabel=ylabel)
    band(ax, table, label)
    if table["extrapolated"].any():
        ax.plot(table["mean"][table["extrapolated"]], "x", color=OBSERVED, label="Extrapolated")
    if ax.get_legend_handles_labels()[0]:
        ax.legend()
    number_axis(ax.yaxis)
    return ax
