"""Worked examples, with known parameters."""

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import mmm
from pytest import approx

WEEK_3, WEEK_5 = "2024-01-15", "2024-01-29"


def test_transforms():
    assert mmm.hill(mmm.adstock([0, 0, 7, 0, 0, 0], 3, 0.5), 4, 0.5) == approx(
        [0, 0, 0.5, 0.414214, 0.333333, 0], abs=1e-6
    )
    assert mmm.adstock_weights(4, 0.5, 1) == approx(np.array([0.5, 1, 0.5, 0.0625]) / 2.0625)


def test_a_window_counts_its_carryover(known):
    fit = known([7, 7, 14, 0, 0, 0])
    assert fit.roas(WEEK_3, WEEK_3)["mean"].item() == approx(0.709751, abs=1e-6)
    assert fit.mroas(WEEK_3, WEEK_3)["mean"].item() == approx(0.399720, abs=1e-6)
    assert known([7, 7, 14]).mroas(WEEK_3, WEEK_3)["mean"].item() == approx(0.399720, abs=1e-6)


def test_carry_in(known):
    fit = known([7, 7])
    assert fit.predict(pd.DataFrame({"week": pd.date_range(WEEK_3, periods=3, freq="7D"), "x": 0}))[
        "mean"
    ].sum() == approx(6.285714)
    assert fit.optimize(7, 1).gain(over={"x": 0})["mean"] == approx(6.363636)


def test_lift_reads_its_window(known):
    fit = known([7, 7, 14, 0, 0, 0])
    found = [
        fit.lift(mmm.LiftTest("x", {WEEK_3: 0}, lift=0, se=1, read_until=until))["mean"] for until in (None, WEEK_5)
    ]
    assert found == approx([-3.047619, -9.936508])


@pytest.mark.parametrize("scale", [1, 1e6])
def test_the_best_split_ignores_scale(known, scale):
    fit = known(
        {"a": np.array([0, 300, 9]) * scale, "b": np.array([0, 9, 300]) * scale},
        1,
        K=100 * scale,
        beta={"a": 400, "b": 100},
    )
    assert fit.optimize(200 * scale, 1).allocation.to_numpy() / scale == approx([166.667, 33.333], abs=0.01)


def test_s_curves_set_no_trap(known):
    plan = known({"a": [0, 300, 9], "b": [0, 9, 300]}, 1, K=100, S=3, beta=100).optimize(100, 1)
    assert sorted(plan.allocation) == approx([0, 100], abs=1e-6)
    assert plan.gain()["mean"] == approx(50 - 200 / 9)


@pytest.mark.parametrize("log_sales", [False, True])
def test_the_optimizer_equals_brute_force(known, log_sales):
    rng, names, grid = np.random.default_rng(0), ["a", "b", "c"], np.linspace(0, 1, 121)
    splits = np.array([(a, b, 1 - a - b) for a in grid for b in grid if a + b <= 1]).clip(0)
    for _ in range(15):
        alpha, K, S, beta = rng.uniform([[0], [10], [0.6], [0.1]], [[0.8], [60], [5], [1]], (4, 3))
        history, budget = rng.uniform(0, 50, (6, 3)), rng.uniform(20, 300)
        params = {
            key: dict(zip(names, v, strict=True)) for key, v in {"alpha": alpha, "K": K, "S": S, "beta": beta}.items()
        }
        fit = known(dict(zip(names, history.T, strict=True)), 3, log_sales, **params)
        plan = fit.optimize(budget, 2, extrapolate=True).allocation.to_numpy()
        tried, level = np.vstack([plan, budget * splits]), 0
        for m in range(3):
            path = np.column_stack(
                [np.tile(history[-2:, m], (len(tried), 1)), *[tried[:, m] / 2] * 2, *[0 * tried[:, m]] * 2]
            )
            stock = (path[:, 2:] + alpha[m] * path[:, 1:-1] + alpha[m] ** 2 * path[:, :-2]) / (
                1 + alpha[m] + alpha[m] ** 2
            )
            level = level + beta[m] * stock ** S[m] / (stock ** S[m] + K[m] ** S[m])
        sales = (np.exp(level) if log_sales else level).sum(axis=1)
        assert plan.sum() == approx(budget)
        assert sales[0] >= sales[1:].max() * (1 - 1e-9)


def test_the_most_profit_is_where_the_margin_pays(known):
    plan = known([0, 300, 9], 1, K=100, beta=900).optimize(periods=1, margin=0.25)
    assert plan.allocation.item() == approx(50, rel=1e-4)


def test_bounds_and_extrapolation(known):
    fit = known({"a": [0, 300, 9], "b": [0, 9, 300]}, 1, K=100, beta={"a": 400, "b": 100})
    assert fit.optimize(200, 1, bounds={"a": (None, 120)}).allocation.tolist() == approx([120, 80])
    with pytest.raises(mb.DataError, match="extrapolate=True"):
        fit.optimize(601, 1)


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


def test_what_would_give_nonsense_is_refused(weeks, market, known):
    with pytest.raises(mb.DataError, match="Rename the column"):
        market(weeks.rename(columns={"tv": "baseline"}), channels=["baseline"])
    with pytest.raises(mb.DataError, match="`rho`"):
        mmm.MMM().with_params(market(), alpha=0.5, K=4, S=1, beta=10, rho=3)
    with pytest.raises(mb.DataError, match="needs a posterior"):
        mmm.prior_and_posterior(known([1, 2, 3]))
    with pytest.raises(mb.DataError, match="dict by name"):
        mmm.compare({})


def test_weighted_error_survives_zero_sales():
    assert mmm.weighted_error([10, 0, 10], [9, 1, 11]) == approx(0.15)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(index=2), "no row for the week of 2023-01-16"),
        (lambda t: pd.concat([t, t[2:3]]), "several rows for 2023-01-16"),
        (lambda t: t.assign(tv=t["tv"].mask(t.index == 2)), "'tv' is blank in week 2023-01-16"),
        (lambda t: t.assign(tv=t["tv"].mask(t.index == 2, -1)), "'tv' is negative in week 2023-01-16"),
        (lambda t: t.assign(tv=0), "'tv' is zero in every week"),
    ],
)
def test_bad_tables(weeks, market, change, message):
    with pytest.raises(mb.DataError, match=message):
        market(change(weeks))
