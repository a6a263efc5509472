"""Plots of customers. Each draws a table that you can get yourself, takes `ax=` and returns the axes."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketbayes.clv.checks import counts as observed_counts
from marketbayes.clv.checks.histories import Comparison
from marketbayes.clv.data.customers import Customers
from marketbayes.clv.decisions.firm import FirmValue
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.results import views
from marketbayes.clv.results.cohorts import CohortForecast
from marketbayes.display.plotting import OBSERVED, axes, band, date_axis, text
from marketbayes.inference.covariates import reference_in_words

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def timelines(customers: Customers, left: pd.Series | None = None, ax: Axes | None = None) -> Axes:
    """Draw a line of purchases for each customer. `left` adds simulated customers' true times of leaving."""
    ax, log = axes(ax, xlabel="Date", ylabel="Customer"), customers.log()
    first = customers.table["first_date"].sort_values()
    row = pd.Series(range(len(first)), index=first.index)
    ax.hlines(row, first, pd.Timestamp(customers.holdout_end or customers.end), color="#CCCCCC", lw=1)
    ax.plot(log["date"], row[log["customer"]], "o", ms=3.5, label="Purchase")
    if left is not None:
        ax.plot(left[row.index], row, "x", label="Left (never observed)")
        ax.legend(loc="lower left")
    ax.set_yticks(row, [text(name) for name in row.index], fontsize=7)
    ax.set_ylim(len(row), -1)
    ax.grid(False, axis="y")
    date_axis(ax)
    return ax


def q_values(values: pd.Series, bins: int = 20, ax: Axes | None = None) -> Axes:
    """Draw a histogram of one column of `clv.q_values`, with the band that holds 99% of uniform bars."""
    from scipy.stats import binom

    ax = axes(ax, xlabel=f"q-value of {text(values.name)}", ylabel="Customers")
    ax.axhspan(*binom.interval(0.99, len(values), 1 / bins), color="#DDDDDD")
    ax.hist(values, bins=bins, range=(0, 1), rwidth=0.85)
    return ax


def statistic(comparison: Comparison, name: Hashable, ax: Axes | None = None) -> Axes:
    """Draw a histogram of one simulated statistic, with a line at its observed value."""
    ax, values = axes(ax, xlabel=text(name).capitalize(), ylabel="Simulations"), comparison.simulated[name]
    whole = (values % 1 == 0).all()
    width = np.ceil((np.ptp(values) + 1) / 20)
    bins = list(np.arange(values.min() - 0.5, values.max() + width, width)) if whole else 20
    ax.hist(values, bins, rwidth=0.9, label="Simulated")
    ax.axvline(comparison.observed[name], color=OBSERVED, label="Observed")
    if whole:
        ax.locator_params(axis="x", integer=True, nbins=5, min_n_ticks=1)
        ax.set_xlim(ax.get_xlim()[0] - 0.5, ax.get_xlim()[1] + 0.5)
    return ax


def against_observed(table: pd.DataFrame, ylabel: str = "", ax: Axes | None = None) -> Axes:
    """Draw a table's `observed` as dots, over the model's `mean` and its interval.

    It suits `Comparison.table`, `count_distribution` and `holdout_by_count`.
    """
    ax = axes(ax, xlabel=text(table.index.name or "").capitalize(), ylabel=ylabel)
    band(ax, table, "Model")
    ax.plot(table.index, table["observed"], "o", color=OBSERVED, ms=4, label="Observed")
    if isinstance(table.index, pd.DatetimeIndex):
        date_axis(ax)
    ax.legend(frameon=True)  # Unframed, the key's dot could pass for data.
    return ax


def counts(fit: PopulationFit, customers: Customers, most: int = 7, ax: Axes | None = None) -> Axes:
    """Draw `count_distribution` as pairs of bars."""
    ax, table = (
        axes(ax, xlabel="Repeat purchases", ylabel="Customers"),
        observed_counts.count_distribution(fit, customers, most),
    )
    places = np.arange(len(table))
    ax.bar(places - 0.2, table["observed"], 0.4, color=OBSERVED, label="Observed")
    ax.bar(places + 0.2, table["mean"], 0.4, color="C0", label="Model")
    ax.set_xticks(places, table.index)
    ax.legend()
    return ax


def tracking(fit: PopulationFit, customers: Customers, ax: Axes | None = None) -> Axes:
    """Draw `clv.tracking`: cumulative repeat purchases, with a line where the holdout starts."""
    ax, table = axes(ax, xlabel="Date", ylabel="Cumulative repeat purchases"), observed_counts.tracking(fit, customers)
    band(ax, table, fit.model.title)
    ax.plot(table["observed"], color=OBSERVED, ls="--", label="Observed")
    if customers.holdout_end is not None:
        ax.axvline(customers.end, color="#999999", ls=":", label="Holdout starts")  # type: ignore[arg-type]
    date_axis(ax)
    ax.legend()
    return ax


def heterogeneity(fit: PopulationFit, trait: str, ax: Axes | None = None) -> Axes:
    """Draw `clv.heterogeneity`: the share of customers below each value of a trait."""
    names = {"lambda": f"Purchase rate λ (per {fit.unit})", "mu": f"Dropout rate μ (per {fit.unit})"}
    ax = axes(ax, xlabel=names.get(trait, "Dropout probability p"), ylabel="Share of customers below", ylim=(0, 1.02))
    band(ax, views.heterogeneity(fit, trait))
    if fit.terms:
        ax.set_title(f"Customers with {reference_in_words(fit.terms)}", parse_math=False, fontsize="medium", wrap=True)
    return ax


def recency_frequency(
    fit: PopulationFit, age: float, horizon: float | None = None, most: int = 30, ax: Axes | None = None
) -> Axes:
    """Draw `clv.recency_frequency` as a heat map."""
    ax = axes(ax, xlabel="Repeat purchases, x", ylabel=f"Recency, $t_x$ ({fit.unit}s)")
    table = views.recency_frequency(fit, age, horizon, most)
    mesh = ax.pcolormesh(table.columns, table.index, table, vmin=0, vmax=1 if horizon is None else None)
    ax.figure.colorbar(mesh, label="P(alive)" if horizon is None else f"Expected purchases in {horizon:g} {fit.unit}s")
    return ax


def alive_path(
    fit: PopulationFit, customers: Customers, customer: Hashable, ahead: float = 0, ax: Axes | None = None
) -> Axes:
    """Draw `clv.alive_path`, with a tick at each purchase. The time after `end` is shaded."""
    ax = axes(ax, ylabel="P(alive)", ylim=(-0.02, 1.05), title=f"Customer {text(customer)}")
    table = views.alive_path(fit, customers, customer, ahead)
    band(ax, table)
    bought = table.index[table["purchases"] > 0]
    ax.plot(bought, np.full(len(bought), 0.03), "|", color=OBSERVED, ms=9)
    if ahead:
        ax.axvspan(customers.end, table.index[-1], color="#E8E8E8", zorder=0)  # type: ignore[arg-type]
    date_axis(ax)
    return ax


def densities(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each column of `mean_spend_density` or `spend_posterior`."""
    ax = axes(ax, xlabel="Mean spend per purchase", ylabel="Density")
    for name, column in table.items():
        ax.plot(column, label=text(name))
    ax.legend(title=text(table.columns.name))
    return ax


def cohorts(forecast: CohortForecast, months: int = 24, ax: Axes | None = None) -> Axes:
    """Draw new customers per month: observed, fitted and forecast."""
    ax = axes(ax, xlabel="Month", ylabel="New customers")
    ax.plot(forecast.history["observed"], ".-", color=OBSERVED, lw=0.8, ms=4, label="Observed")
    ax.plot(forecast.history["fitted"], label="Fitted")
    band(ax, forecast.predict(months), "Forecast")
    ax.legend(ncols=3, loc="lower right")
    return ax


def firm_value(firm: FirmValue, ax: Axes | None = None) -> Axes:
    """Draw the posterior of the firm's value, with a line at zero."""
    ax = axes(ax, xlabel="Present value of the firm", ylabel="Posterior draws")
    ax.hist(firm.draws["firm"], bins=40, rwidth=0.9)
    ax.axvline(0, color=OBSERVED)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    return ax


def sensitivity(firm: FirmValue, change: float = 0.1, ax: Axes | None = None) -> Axes:
    """Draw `FirmValue.sensitivity` as bars that start from the firm's value."""
    ax, table = axes(ax, xlabel="Present value of the firm"), firm.sensitivity(change)[::-1]
    for side in ("down", "up"):
        names = table.index.str.replace("_", " ")
        ax.barh(names, table[side] - firm.value, left=firm.value, height=0.6, label=f"{change:.0%} {side}")
    ax.axvline(firm.value, color=OBSERVED, lw=1)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.legend(loc="lower right")
    return ax
