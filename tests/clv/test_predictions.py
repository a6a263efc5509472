import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import clv, datasets
from marketbayes.clv import scoring
from marketbayes.clv.rows import Rows
from pytest import approx

ROLES = {"customer": "customer", "date": "date", "amount": "amount"}


@pytest.mark.parametrize("model", [clv.BGNBD(), clv.ParetoNBD()])
def test_units_and_row_order_change_nothing(model):
    orders, found = datasets.cdnow().query("customer <= 400"), []
    for unit, horizon, cents in ("week", 10, 1), ("day", 70, 100):
        log = orders.assign(amount=orders["amount"] * cents).sample(frac=1, random_state=cents)
        customers = clv.summarize(log, **ROLES, unit=unit)
        fit, spend = model.fit(customers, seed=1), clv.GammaGamma().fit(customers, seed=1)
        value = clv.lifetime_value(fit, spend, customers, annual_rate=0.1, draws=100)["value"] / cents
        found.append(np.column_stack([fit.predict(customers, horizon, draws=100), value]))
    assert found[0] == approx(found[1], rel=1e-3)


@pytest.mark.parametrize("kind", [clv.ParetoNBD, clv.BGNBD, clv.MBGNBD, clv.BGBB])
def test_formulas_match_simulated_futures(kind):
    rows, rng, model = Rows.of([0, 2, 6], [0, 3, 8], 8), np.random.default_rng(0), kind()
    one = list(np.array([1.2, 1.5, 0.8, 5])[:, None, None])
    many, alive = [np.repeat(value, 100_000, axis=1) for value in one], model.p_alive(one, rows)
    counts = model.draw_future(many, rows, 12, rng)
    worth = model.draw_future(many, rows, np.inf, rng, 0.02, np.full((1, 100_000), 2.0)) / 2
    for drawn, formula in [
        (counts, model.purchases(one, rows, 12, 0.0)),
        (counts > 0, model.p_buy(one, rows, 12)),
        (worth, model.purchases(one, rows, np.inf, 0.02)),
    ]:
        assert (np.abs(drawn.mean(axis=1) - (alive * formula)[:, 0]) < 4 * drawn.std(axis=1) / 100_000**0.5).all()
    fresh = model.draw_future(many, Rows.of(0), 8, rng)
    chances = [model.count_probability(one, np.array([[8.0]]), count).item() for count in range(4)]
    assert chances == approx([(fresh == count).mean() for count in range(4)], abs=0.006)


def test_intervals_for_real_totals_cover():
    buying = clv.BGNBD().with_params(r=1, alpha=30, a=1, b=5, unit="week")
    paying, inside = clv.GammaGamma().with_params(p=5, q=5, gamma=30), []
    for run in range(60):
        orders = clv.simulate_cohort(buying, 300, start="2020-01-01", end="2022-12-31", spend=paying, seed=run).orders
        customers = clv.summarize(
            orders, **ROLES, end="2021-12-31", holdout_end="2022-12-31", unit="week", exact_times=True
        )
        fits = [model.fit(customers, seed=run) for model in (clv.BGNBD(), clv.GammaGamma())]
        total = clv.lifetime_value(
            *fits, customers, annual_rate=0, months=12, total=True, actual=True, level=0.8, draws=200
        ).iloc[0]
        real = (customers.table["holdout_x"] * customers.table["holdout_mean_spend"]).sum()
        inside.append(total["actual_lower"] <= real <= total["actual_upper"])
    assert np.mean(inside) == approx(0.8, abs=3 * np.sqrt(0.16 / 60))


def test_groups_add_up_and_chunks_change_nothing(cdnow, cdnow_fits, monkeypatch):
    each = clv.lifetime_value(*cdnow_fits, cdnow, annual_rate=0.1, draws=50)
    groups = cdnow.table["x"].clip(upper=2)
    monkeypatch.setattr(scoring, "_CHUNK", 5000)
    assert clv.lifetime_value(*cdnow_fits, cdnow, annual_rate=0.1, draws=50).to_numpy() == approx(
        each.to_numpy(), rel=1e-8
    )
    totals = clv.lifetime_value(*cdnow_fits, cdnow, annual_rate=0.1, draws=50, by=groups, actual=True)
    assert totals["value"].to_numpy() == approx(each["value"].groupby(groups).sum().to_numpy())
    assert (totals["actual_upper"] - totals["actual_lower"] > totals["value_upper"] - totals["value_lower"]).all()


def test_a_point_fit_has_no_intervals(cdnow):
    fit = clv.BGNBD().fit(cdnow, method="mle")
    assert list(fit.predict(cdnow, 10)) == ["p_alive", "p_buy", "purchases"]
    with pytest.raises(mb.DataError, match="no intervals"):
        fit.predict(cdnow, 10, actual=True)


def test_unusable_inputs(cdnow, cdnow_fits):
    with pytest.raises(mb.DataError, match="No customer made a repeat purchase"):
        clv.BGNBD().fit(clv.Customers(cdnow.table.query("x == 0"), "week"))
    with pytest.raises(mb.DataError, match="cannot be converted"):
        cdnow_fits[0].predict(clv.Customers(cdnow.table, "period"), 1)
    with pytest.raises(mb.DataError, match="past the limit"):
        clv.draw_customers(cdnow_fits[0], cdnow, draws=10**6)
    for view in clv.tracking, clv.holdout_by_count, lambda _, table: clv.by_period(table):
        with pytest.raises(mb.DataError, match="Pass `Customers`"):
            view(cdnow_fits[0], cdnow.table)


def test_views_take_a_level(cdnow, cdnow_fits):
    fit, who = cdnow_fits[0], cdnow.table["x"].idxmax()
    views = [(clv.count_distribution, cdnow), (clv.holdout_by_count, cdnow), (clv.tracking, cdnow)]
    for view, *arguments in *views, (clv.alive_path, cdnow, who), (clv.heterogeneity, "lambda"):
        half, most = (view(fit, *arguments, level=level) for level in (0.5, 0.9))
        assert half["mean"].equals(most["mean"])
        room = np.array([half["lower"] - most["lower"], most["upper"] - half["upper"]])
        assert room.min() >= 0 < room.sum(axis=1).min()


def test_subscribers_by_brute_force():
    fit, theta = clv.SBG().with_params(alpha=0.7, beta=3.8, unit="year"), np.random.default_rng(0).beta(0.7, 3.8, 10**6)
    cohorts, stay = clv.Subscribers(pd.DataFrame({0: [200, 100], 1: [170, 80], 2: [150, None]}), "year"), 1 - theta
    value = [size * np.average(stay / (1.1 - stay), weights=stay**age) for size, age in [(150, 2), (80, 1)]]
    assert clv.residual_value(fit, cohorts, payment=1, annual_rate=0.1)["value"].tolist() == approx(value, rel=0.005)
    assert clv.retention_curve(fit, 5)["survival", "mean"].iloc[-1] == approx((stay**5).mean(), rel=0.005)
    assert fit.predict(cohorts, 3)["remaining"].iloc[0] == approx(150 * np.average(stay**3, weights=stay**2), rel=0.005)
    with pytest.raises(mb.DataError, match="smaller count"):
        clv.Subscribers([100, 80, 90], "year")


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


def test_firm_value_is_the_sum_of_its_parts():
    buying, paying = (
        clv.BGNBD().with_params(r=1, alpha=30, a=1, b=5, unit="week"),
        clv.GammaGamma().with_params(p=5, q=5, gamma=30),
    )
    customers = clv.summarize(
        clv.simulate_cohort(buying, 900, start="2020-01-01", end="2022-12-31", spend=paying, seed=0).orders,
        **ROLES,
        end="2022-12-31",
    )
    cohorts, terms = clv.forecast_cohorts(customers, start="2020-01-01"), {"annual_rate": 0.2, "margin": 0.5}
    firm = clv.firm_value(
        buying, paying, customers, cohorts, **terms, fixed_costs=1200, acquisition_cost=7, first_spend=40
    )
    today, new = (clv.lifetime_value(buying, paying, who, **terms)["value"].sum() for who in (customers, None))
    flows = cohorts.predict(1200)["mean"].to_numpy() * (20 + new - 7) - 100
    assert firm.value == approx(today + flows @ 1.2 ** (-np.arange(1, 1201) / 12))
    fits = [model.fit(customers, seed=1) for model in (clv.BGNBD(), clv.GammaGamma())]
    posterior = firm.what_if(purchases=fits[0], spend=fits[1])
    assert posterior.table(0.999).loc["firm", "lower"] < firm.value < posterior.table(0.999).loc["firm", "upper"]
    estimated = clv.firm_value(*fits, customers, cohorts, **terms, fixed_costs=1200, acquisition_cost=7)
    assert estimated.what_if(first_spend=40).table().equals(posterior.table())
    customers_part = posterior.table()["mean"].iloc[:2].sum()
    assert posterior.sensitivity().loc["margin", "up"] == approx(posterior.value + 0.1 * customers_part)
