"""Budgets, mostly on known parameters."""

import marketbayes as mb
import numpy as np
import pytest
from pytest import approx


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


def test_planner_and_roas_agree_on_history(fit):
    plan = fit.optimize(start=fit.dates[0], end=fit.dates[-1])
    gain = plan.gain(plan.today, over=plan.today * [0, 1])
    assert (gain[["mean", "lower", "upper"]] / plan.today["tv"]).to_numpy() == approx(
        fit.roas().loc["tv"].to_numpy(), rel=1e-10
    )
    assert 0 <= plan.regret() <= plan.regret(plan.today)
