"""Backtests, and refits under other priors."""

import numpy as np
from marketbayes import mmm
from pytest import approx


def test_weighted_error_survives_zero_sales():
    assert mmm.weighted_error([10, 0, 10], [9, 1, 11]) == approx(0.15)


def test_a_backtest_forecasts_sales_that_its_fits_never_saw(weeks, fit, monkeypatch):
    last_seen, real_fit = [], mmm.MMM.fit

    def spy(model, media, seed):
        last_seen.append(media.table["y"].last_valid_index())
        return real_fit(model, media, seed=seed)

    monkeypatch.setattr(mmm.MMM, "fit", spy)
    found = mmm.backtest(fit.model, fit.media, horizon=13, folds=2, seed=1)
    assert last_seen == weeks["week"][[77, 90]].tolist() == list(found.forecasts.index.unique("cutoff"))
    assert found.forecasts["observed"].tolist() == weeks["y"][78:].tolist()
    assert found.forecasts["naive"].tolist() == weeks["y"][26:52].tolist()
    overall = found.summary().loc["all"]
    assert overall["error"] < overall["naive_error"] / 3
    mean_size_of_noise = 15 * np.sqrt(2 / np.pi)
    assert overall["error"] < 1.5 * mean_size_of_noise / weeks["y"].mean()
    assert overall["coverage"] > 0.7


def test_a_sure_prior_overrules_the_data(fit):
    moved = mmm.sensitivity(fit, {"sure": mmm.Priors(roi=mmm.roi_between(0.49, 0.51))}, seed=1)
    assert moved.loc["sure", "mean"].to_numpy() == approx(0.5, abs=0.02)
    assert moved.loc["as fitted"].equals(fit.roas())
