"""Predictions, and the tables that show what a model believes."""

import marketbayes as mb
import numpy as np
import pytest
from marketbayes import clv, datasets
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


@pytest.mark.parametrize("kind", [clv.ParetoNBD, clv.BGNBD])
def test_heterogeneity_matches_simulated_traits(kind):
    fit = kind().with_params(**dict(zip(kind.names, [0.8, 3, 1.5, 6], strict=True)), unit="week")
    truth = clv.simulate_cohort(fit, 20_000, start="2020-01-01", end="2020-01-31", seed=0).truth
    for trait in "lambda", kind.dropout_name:
        shares = clv.heterogeneity(fit, trait)["mean"]
        below = np.searchsorted(np.sort(truth[trait]), shares.index) / len(truth)
        assert shares.to_numpy() == approx(below, abs=0.015)


def test_an_alive_path_ends_at_the_customer_s_p_alive(cdnow):
    fit = clv.ParetoNBD().with_params(r=0.55, alpha=10.6, s=0.6, beta=11.7, unit="week")
    path = clv.alive_path(fit, cdnow, 1)
    assert path["purchases"].sum() == cdnow.table.loc[1, "x"] + 1
    assert path["mean"].iloc[-1] == approx(fit.predict(cdnow, 0).loc[1, "p_alive"])
