"""Backtests and simulation checks, on data from a known model."""

import numpy as np
from marketbayes import clv
from marketbayes.clv.checks.backtest import ranked_probability_score
from pytest import approx


def test_a_backtest_prefers_the_true_model_and_it_covers():
    truth = clv.ParetoNBD().with_params(r=2, alpha=30, s=0.5, beta=3, unit="week")
    orders = clv.simulate_cohort(truth, 2000, start="2020-01-01", end="2022-12-31", seed=0).orders
    models, roles = [clv.ParetoNBD(), clv.BGNBD()], {"customer": "customer", "date": "date", "exact_times": True}
    found = clv.backtest(
        models, orders, cutoffs=["2021-06-30", "2022-03-31"], horizon=26, unit="week", seed=1, **roles
    ).summary()
    assert found.index[0] == "Pareto/NBD"
    assert found["coverage"].iloc[0] == approx(0.9, abs=0.02)


def test_checks_pass_on_the_true_model():
    truth = clv.BGNBD().with_params(r=1, alpha=8, a=1, b=5, unit="week")
    orders = clv.simulate_cohort(truth, 3000, start="2020-01-01", end="2022-12-31", seed=0).orders
    customers = clv.summarize(
        orders, customer="customer", date="date", end="2021-12-31", holdout_end="2022-12-31", exact_times=True
    )
    fit = clv.draw_customers(truth, customers, draws=400, seed=1)
    for period in "calibration", "holdout":
        counts = clv.simulation_check(fit, period, draws=400, seed=1).counts().table()
        assert counts["p_above"].between(0.002, 0.998).all()
    last = clv.tracking(truth, customers).iloc[-1]
    assert last["mean"] == approx(last["observed"], rel=0.08)


def test_the_ranked_probability_score_by_brute_force():
    drawn, observed = np.random.default_rng(0).poisson(3, (4, 30)), np.array([[0], [2], [3], [9]])
    between_draws = np.abs(drawn[:, :, None] - drawn[:, None, :]).sum(axis=(1, 2)) / (30 * 29)
    expected = np.abs(drawn - observed).mean(axis=1) - between_draws / 2
    assert ranked_probability_score(drawn, observed) == approx(expected)
