"""Plots draw the tables that a user can get."""

from marketbayes import clv
from pytest import approx


def test_the_bars_of_counts_are_the_table_s(cdnow, cdnow_fits):
    table = clv.count_distribution(cdnow_fits[0], cdnow, 3)
    bars = clv.plots.counts(cdnow_fits[0], cdnow, 3).patches
    assert [bar.get_height() for bar in bars] == approx([*table["observed"], *table["mean"]])


def test_the_observed_line_of_tracking_ends_at_all_repeat_purchases(cdnow, cdnow_fits):
    lines = {line.get_label(): line for line in clv.plots.tracking(cdnow_fits[0], cdnow).lines}
    assert lines["Observed"].get_ydata()[-1] == cdnow.table[["x", "holdout_x"]].sum().sum()


def test_a_histogram_holds_every_simulation(cdnow, cdnow_fits):
    draws = clv.draw_customers(cdnow_fits[0], cdnow.sample(50, seed=1), draws=20, seed=1)
    counts = clv.simulation_check(draws, draws=20, seed=1).counts()
    assert sum(bar.get_height() for bar in clv.plots.statistic(counts, "purchases").patches) == 20
