"""The baseline's terms, and how a fit keeps hold of them."""

from dataclasses import replace

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import mmm
from marketbayes.mmm.models import baseline
from pytest import approx

GAMMA = {"price": -2, "Fair": 50, "trend": 365.25, "sin_1": 3, "cos_1": 5, "Tuesday": 7, "Sunday": 11}


@pytest.fixture
def daily(weeks, market):
    days = weeks.assign(week=pd.date_range("2024-01-01", periods=len(weeks)))
    media = market(days, holidays={"Fair": ["2024-01-04"]}, earlier_spend="zero")
    beta = {"tv": 100, "search": 10}
    return mmm.MMM(lags=2, yearly_terms=1).with_params(media, alpha=0.5, K=50, S=1, beta=beta, tau=900, gamma=GAMMA)


def test_each_term_by_hand(weeks, daily):
    phase = 2 * np.pi * np.arange(1, 8) / 365.25
    marked_days = np.array([0, 7, 0, 50, 0, 0, 11])
    expected = 900 - 2 * weeks["price"][:7] + np.arange(7) + 3 * np.sin(phase) + 5 * np.cos(phase) + marked_days
    assert daily.decomposition()["baseline"][:7].to_numpy() == approx(expected.to_numpy())


def test_draws_are_matched_to_terms_and_channels_by_name(daily):
    backward = daily.posterior.isel(term=slice(None, None, -1), channel=slice(None, None, -1))
    pd.testing.assert_frame_equal(replace(daily, posterior=backward).decomposition(), daily.decomposition())
    with pytest.raises(mb.DataError, match="The draws are for the terms"):
        replace(daily, posterior=daily.posterior.drop_sel(term="Fair")).decomposition()


def test_a_saved_fit_uses_its_own_terms_and_not_today_s_rule(daily, tmp_path):
    others = {
        "trend": baseline.Trend("trend", pd.Timestamp("2020-01-01"), 30.0),
        "sin_1": baseline.Harmonic("sin_1", "cos", 3, 364.0),
        "Sunday": baseline.Weekday("Sunday", 0),
    }
    terms = [others.get(term.name, term) for term in reversed(daily.baseline.terms)]
    unusual = replace(daily, baseline=baseline.Baseline(tuple(terms)))
    unusual.save(tmp_path / "fit.nc")
    loaded = mb.load(tmp_path / "fit.nc")
    assert loaded.baseline == unusual.baseline
    assert loaded.one_draw(0).decomposition().equals(unusual.decomposition())
    assert not loaded.decomposition().equals(daily.decomposition())


def test_the_trend_keeps_its_origin_on_later_data(daily, market):
    later = market(daily.media.table[3:], holidays=daily.media.holidays, earlier_spend=daily.media.table[:3])
    found = replace(daily, media=later).decomposition()
    assert found.to_numpy() == approx(daily.decomposition()[3:].to_numpy())


def test_two_terms_cannot_share_a_name(weeks, market):
    with pytest.raises(mb.DataError, match="Two baseline terms are named 'trend'"):
        mmm.MMM().prior(market(weeks.assign(trend=weeks.index), controls=["trend"]))
