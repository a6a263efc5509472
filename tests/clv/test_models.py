"""The formulas against mpmath, where the textbook forms overflow or cancel."""

import marketbayes as mb
import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from marketbayes import clv
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.models.formulas import Params
from pytest import approx

BG, PARETO = (0.243, 4.414, 0.793, 2.426), (0.553, 10.578, 0.606, 11.669)
LARGE = (0.5329, 38.0598, 64.2792, 7721.5264)
SPEND = clv.GammaGamma().with_params(p=6.25, q=3.74, gamma=15.44)


def given(model, values):
    return model().with_params(**dict(zip(model.names, values, strict=True)), unit="week")


def params_of(model, values, draws=1):
    return Params({name: np.full((1, draws), float(value)) for name, value in zip(model.names, values, strict=True)})


def one(x, t_x, age, spend=1.0):
    return clv.Customers(pd.DataFrame({"x": [x], "t_x": t_x, "T": age, "mean_spend": spend}), "week")


@pytest.mark.parametrize(
    ("model", "values", "history", "horizon", "column", "right"),
    [
        (clv.BGNBD, (0.11, 2.24, 0.31, 0.5), (0, 0, 1), 30, "purchases", 0.564588615533),
        (clv.ParetoNBD, LARGE, (350, 100, 104), 52, "p_alive", 0.0132444991575),
        (clv.ParetoNBD, LARGE, (350, 100, 104), 52, "purchases", 1.38364925633),
        (clv.BGNBD, BG, (300, 89, 90), 1095, "purchases", 942.923721959),
        (clv.BGNBD, (0.1, 50.16, 0.4, 0.81), (500, 1, 730), 365, "purchases", 0.0),
        (clv.BGNBD, (0.243, 4.414, 1, 2.426), (2, 30.43, 38.86), 39, "purchases", 1.10213678604),
        (clv.ParetoNBD, (0.553, 10.578, 1, 11.669), (2, 30.43, 38.86), 39, "purchases", 1.18605228228),
        (clv.BGNBD, BG, (0, 0, 520), 1, "p_alive", 1),
        (clv.MBGNBD, (0.525, 6.183, 0.891, 1.614), (0, 0, 520), 1, "p_alive", 0.149453668532),
        (clv.ParetoNBD, PARETO, (0, 0, 520), 1, "p_alive", 0.0220130688834),
    ],
)
def test_hard_predictions(model, values, history, horizon, column, right):
    assert given(model, values).predict(one(*history), horizon)[column].item() == approx(right, rel=1e-8)


@pytest.mark.parametrize(
    ("model", "values", "history", "terms", "column", "right"),
    [
        (clv.ParetoNBD, PARETO, (2, 30.43, 38.86), {"annual_rate": 0.1}, "discounted_purchases", 8.17466604751),
        (clv.ParetoNBD, LARGE, (0, 0, 104), {"annual_rate": 0.07}, "discounted_purchases", 0.136492131437),
        (clv.BGNBD, BG, (2, 30.43, 38.86, 22.35), {"annual_rate": 0.15, "months": 12}, "value", 36.158104),
    ],
)
def test_hard_values(model, values, history, terms, column, right):
    assert clv.lifetime_value(given(model, values), SPEND, one(*history), **terms)[column].item() == approx(
        right, rel=1e-6
    )


def test_spend_with_no_population_mean():
    fit = clv.GammaGamma().with_params(p=4.1, q=0.8, gamma=3.8)
    assert fit.predict(one(2, 1, 2, 20))["spend"].item() == approx(22.4475)
    with pytest.raises(mb.DataError, match="no finite mean"):
        fit.predict(one(0, 0, 2))


def pareto_in_mpmath(r, alpha, s, beta, x, t_x, age, horizon):
    def height(t):
        return ((alpha + t_x) / (alpha + t)) ** (r + x) * ((beta + t_x) / (beta + t)) ** s

    cuts = [t_x] + [t_x + (age - t_x) * mp.mpf(10) ** -k for k in range(8, -1, -1)]
    either = height(age) + mp.quad(lambda t: s * height(t) / (beta + t), cuts)
    front = mp.rf(r, x) * alpha**r * beta**s / (alpha + t_x) ** (r + x) / (beta + t_x) ** s
    life = (beta + age) / (s - 1) * (1 - ((beta + age) / (beta + age + horizon)) ** (s - 1))
    return mp.log(front * either), height(age) / either, height(age) / either * (r + x) / (alpha + age) * life


def bg_in_mpmath(r, alpha, a, b, x, t_x, age, horizon):
    odds = a / (b + x - 1) * ((alpha + age) / (alpha + t_x)) ** (r + x) if x else 0
    front = mp.rf(r, x) * alpha**r / (alpha + age) ** (r + x) * mp.beta(a, b + x) / mp.beta(a, b)
    z = horizon / (alpha + age + horizon)
    tail = (1 - z) ** (r + x) * mp.hyp2f1(r + x, b + x, a + b + x - 1, z, maxterms=10**6, maxprec=10**5)
    return mp.log(front * (1 + odds)), 1 / (1 + odds), (a + b + x - 1) / (a - 1) * (1 - tail) / (1 + odds)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cases", [60, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("model", "oracle"), [(clv.ParetoNBD, pareto_in_mpmath), (clv.BGNBD, bg_in_mpmath)])
def test_wide_ranges_match_mpmath(model, oracle, cases):
    rng = np.random.default_rng(0)
    for _ in range(cases):
        top = 4 if model is clv.ParetoNBD else 2.5
        values = 10 ** rng.uniform([-1.7, -1.5, -1.7, -1.5], [1.5, 4, 1.8, top])
        x, age, horizon = int(10 ** rng.uniform(-0.5, 3.6)), 10 ** rng.uniform(0, 3.3), 10 ** rng.uniform(0, 3)
        t_x = age * (1 - 10 ** rng.uniform(-4, 0)) * (x > 0)
        with mp.workdps(30):
            right = [float(v) for v in oracle(*map(mp.mpf, (*values, x, t_x, age, horizon)))]
        found = given(model, values).predict(one(x, t_x, age), horizon).iloc[0]
        log_likelihood = model().log_likelihood(params_of(model, values), Rows.of(x, t_x, age)).item()
        # A gap in the log is the likelihood's relative error, so all three are held to one part in ten million.
        assert log_likelihood == approx(right[0], rel=0, abs=1e-7), (values, x, t_x, age)
        assert [found["p_alive"], found["purchases"]] == approx(right[1:], rel=1e-7, abs=1e-30), (values, x, t_x, age)
        assert 0 <= found["p_buy"] <= min(found["p_alive"], found["purchases"] * (1 + 1e-7))


@pytest.mark.parametrize("model", [clv.ParetoNBD, clv.BGNBD, clv.MBGNBD, clv.GammaGamma])
def test_gradients_match_differences(model):
    rows = Rows.of([1, 3, 200, 1], [2, 20, 49, 50], 50, spend=[5, 20, 9, 300])
    values = np.array([0.7, 6, 0.9, 11][: len(model.names)])
    value, gradient = model().log_likelihood_and_gradient(params_of(model, values), rows)
    assert value == approx(model().log_likelihood(params_of(model, values), rows), rel=1e-12)
    for name, step in zip(model.names, 1e-5 * np.eye(len(values)), strict=True):
        up, down = (model().log_likelihood(params_of(model, v), rows) for v in (values + step, values - step))
        assert gradient[name] == approx((up - down) / 2e-5, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("kind", [clv.ParetoNBD, clv.BGNBD, clv.MBGNBD, clv.BGBB])
def test_formulas_match_simulated_futures(kind):
    rows, rng, model = Rows.of([0, 2, 6], [0, 3, 8], 8), np.random.default_rng(0), kind()
    one, many = (params_of(kind, [1.2, 1.5, 0.8, 5], draws) for draws in (1, 100_000))
    alive = model.p_alive(one, rows)
    counts = model.draw_future(many, rows, 12, rng)
    worth = model.draw_amounts(many, rows, np.inf, 0.02, np.full((1, 100_000), 2.0), rng) / 2
    for drawn, formula in [
        (counts, model.purchases(one, rows, 12, 0.0)),
        (counts > 0, model.p_buy(one, rows, 12)),
        (worth, model.purchases(one, rows, np.inf, 0.02)),
    ]:
        assert (np.abs(drawn.mean(axis=1) - (alive * formula)[:, 0]) < 4 * drawn.std(axis=1) / 100_000**0.5).all()
    fresh = model.draw_future(many, Rows.of(0), 8, rng)
    chances = [model.count_probability(one, np.array([[8.0]]), count).item() for count in range(4)]
    assert chances == approx([(fresh == count).mean() for count in range(4)], abs=0.006)
