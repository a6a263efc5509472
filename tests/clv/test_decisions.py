"""The values of customers, subscribers and the firm."""

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import clv
from marketbayes.clv.results import scoring
from pytest import approx

ROLES = {"customer": "customer", "date": "date", "amount": "amount"}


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


def test_subscribers_by_brute_force():
    fit, theta = clv.SBG().with_params(alpha=0.7, beta=3.8, unit="year"), np.random.default_rng(0).beta(0.7, 3.8, 10**6)
    cohorts, stay = clv.Subscribers(pd.DataFrame({0: [200, 100], 1: [170, 80], 2: [150, None]}), "year"), 1 - theta
    value = [size * np.average(stay / (1.1 - stay), weights=stay**age) for size, age in [(150, 2), (80, 1)]]
    assert clv.residual_value(fit, cohorts, payment=1, annual_rate=0.1)["value"].tolist() == approx(value, rel=0.005)
    assert clv.retention_curve(fit, 5)["survival", "mean"].iloc[-1] == approx((stay**5).mean(), rel=0.005)
    assert fit.predict(cohorts, 3)["remaining"].iloc[0] == approx(150 * np.average(stay**3, weights=stay**2), rel=0.005)
    with pytest.raises(mb.DataError, match="smaller count"):
        clv.Subscribers([100, 80, 90], "year")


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


def test_the_real_value_of_very_many_subscribers_is_their_expected_value():
    fit = clv.SBG().fit(clv.Subscribers([1000, 869, 743, 653, 593, 551], "year"), seed=1)
    many = clv.Subscribers([2 * 10**9, 10**9], "year")
    found = clv.residual_value(fit, many, payment=2, annual_rate=0.2, actual=True).iloc[0]
    assert found["actual_lower"] == approx(found["value_lower"], rel=1e-3)
    assert found["actual_upper"] == approx(found["value_upper"], rel=1e-3)


def test_a_point_estimate_beside_a_posterior_gives_no_intervals(cdnow, cdnow_fits):
    estimate = clv.GammaGamma().fit(cdnow, method="mle")
    known = clv.GammaGamma().with_params(**estimate.params)
    value = {
        name: clv.lifetime_value(cdnow_fits[0], spend, annual_rate=0.1, draws=20)
        for name, spend in {"estimate": estimate, "known": known}.items()
    }
    assert list(value["estimate"]) == ["value", "discounted_purchases"]
    assert (
        value["known"]["value_lower"].item() < value["estimate"]["value"].item() < value["known"]["value_upper"].item()
    )
