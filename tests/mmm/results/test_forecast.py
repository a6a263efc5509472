"""Forecasts and scenarios."""

import numpy as np
import pandas as pd
import pytest
from marketbayes import mmm
from pytest import approx

WEEK_3 = "2024-01-15"


def test_carry_in(known):
    fit = known([7, 7])
    assert fit.predict(pd.DataFrame({"week": pd.date_range(WEEK_3, periods=3, freq="7D"), "x": 0}))[
        "mean"
    ].sum() == approx(6.285714)
    assert fit.optimize(7, 1).gain(over={"x": 0})["mean"] == approx(6.363636)


@pytest.mark.parametrize(
    "respell", [lambda t: t.rename(columns=str.title), lambda t: t.set_index("week").rename_axis("Week")]
)
def test_future_tables_are_read_by_label_in_any_letter_case(weeks, market, respell):
    media = market(weeks.assign(views=10 * weeks["tv"]), exposure={"tv": "views"})
    fit = mmm.MMM().with_params(media, alpha=0.5, K=200, S=1, beta=100, tau=1000)
    dates = ["2025-01-13", "2025-01-06", "2024-12-30"]
    future = pd.DataFrame({"week": dates, "tv": [10, 20, 30], "search": 50, "views": 900, "price": 10})
    assert fit.predict(respell(future)).equals(fit.predict(future))
    assert not fit.predict(future.drop(columns="views")).equals(fit.predict(future))
    plans = [
        fit.optimize(300, flighting=table).schedule for table in (respell(future), future[::-1].drop(columns="week"))
    ]
    assert plans[0].to_numpy() == approx(plans[1].to_numpy())


def test_a_forecast_ignores_later_weeks_and_marks_extrapolation(weeks, fit):
    future = pd.DataFrame(
        {
            "week": pd.date_range("2024-12-30", periods=2, freq="7D"),
            "tv": [50, 5 * weeks["tv"].max()],
            "search": 50,
            "price": 10,
        }
    )
    both = fit.predict(future)
    pd.testing.assert_frame_equal(both[:1], fit.predict(future[:1]), rtol=1e-12, check_freq=False)
    assert both["extrapolated"].tolist() == [False, True]
    found = fit.scenarios({"dark": future.assign(tv=0), "on": future})
    assert found.loc["on", "gain"] == approx(found["mean"].diff().iloc[1])
    assert found.loc["on", "gain_lower"] > 0


def test_a_forecast_carries_the_last_error(weeks, market):
    given = {"alpha": 0.5, "K": 50, "S": 1, "beta": 0, "tau": 1000, "sigma": 10, "rho": 0.5}
    fit = mmm.MMM().with_params(market(), **given)
    found = fit.predict(weeks[60:63])["mean"]
    assert found.to_numpy() == approx(1000 + (weeks["y"][59] - 1000) * np.array([0.5, 0.25, 0.125]))
