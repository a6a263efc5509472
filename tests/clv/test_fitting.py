"""Samplers against grids, Stan and simulation-based calibration."""

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import clv, datasets, priors
from marketbayes.clv.fitting import estimates
from marketbayes.clv.models.formulas import Params
from marketbayes.inference import stan
from pytest import approx
from scipy import optimize, special, stats

POPULATION = clv.ParetoNBD().with_params(r=1, alpha=4, s=1, beta=10, unit="week")


@pytest.mark.parametrize("runs", [40, pytest.param(400, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", [clv.ParetoNBD, clv.BGNBD, clv.MBGNBD, clv.GammaGamma])
def test_calibration_on_fifty_customers(kind, runs, assert_uniform, simulated):
    medians = {"r": 1, "alpha": 5, "s": 1, "beta": 30, "a": 1, "b": 4, "p": 4, "q": 3, "gamma": 20}
    given, rng, ranks = (
        {name: priors.lognormal(medians[name], 0.6) for name in kind.names},
        np.random.default_rng(0),
        [],
    )
    for run in range(runs):
        truth = kind().with_params(**{name: float(prior.sample(rng)) for name, prior in given.items()}, unit="week")
        _, customers = simulated(POPULATION, 50, run, truth) if kind is clv.GammaGamma else simulated(truth, 50, run)
        ranks.append((kind(priors=given).fit(customers, seed=run).values() < truth.values()).mean(axis=1))
    assert_uniform(ranks)


def textbook(kind, u, table):
    """The published log-likelihoods, sharing no code with the library. `u` is by parameter and chain."""
    x, t_x, age, m = (table[name].to_numpy()[:, None] for name in ("x", "t_x", "T", "mean_spend"))
    if kind is clv.GammaGamma:
        p, q, gamma = np.exp(u) + np.array([[0], [1], [0]])
        return stats.betaprime.logpdf(m, p * x, q, scale=gamma / x)
    r, alpha, c, d = np.exp(u)
    front = special.gammaln(r + x) - special.gammaln(r) + r * np.log(alpha)
    if kind is clv.ParetoNBD:
        top, n = np.maximum(alpha, d), r + c + x
        ends = [
            special.hyp2f1(n, np.where(alpha > d, c + 1, r + x), n + 1, abs(alpha - d) / (top + t)) / (top + t) ** n
            for t in (t_x, age)
        ]
        return front + c * np.log(d) + np.log((alpha + age) ** -(r + x) * (d + age) ** -c + c / n * (ends[0] - ends[1]))
    tosses = x + (kind is clv.MBGNBD)
    left = (tosses > 0) * special.beta(c + 1, d + np.maximum(tosses - 1, 0)) / (alpha + t_x) ** (r + x)
    return front - special.betaln(c, d) + np.log(special.beta(c, d + tosses) / (alpha + age) ** (r + x) + left)


@pytest.mark.parametrize("size", [50, pytest.param(2357, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", [clv.ParetoNBD, clv.BGNBD, clv.MBGNBD, clv.GammaGamma])
def test_default_posterior_matches_a_long_random_walk(cdnow, kind, size):
    customers, rng = cdnow.select(cdnow.table.index[:size]), np.random.default_rng(0)
    table, fit = customers.table, kind().fit(customers, seed=1)
    if kind is clv.GammaGamma:
        table = table[table["mean_spend"] > 0]
        medians, widths = [3, 3, stats.gmean(table["mean_spend"])], [1.5, 1.5, 2.5]
    else:
        second = (table["T"].mean() / 4, 2.5) if kind is clv.ParetoNBD else (1, 1.5)
        medians, widths = zip((1, 1.5), (table["T"].mean() / 4, 2.5), (1, 1.5), second, strict=True)
    ours = np.log(fit.values() - np.array([[name == "q"] for name in kind.names]))

    def density(u):
        with np.errstate(all="ignore"):
            total = textbook(kind, u, table).sum(axis=0) + stats.norm.logpdf(u.T, np.log(medians), widths).sum(axis=1)
        return np.where(np.isfinite(total), total, -np.inf)

    u, root, kept = np.tile(np.median(ours, axis=1)[:, None], 30), np.linalg.cholesky(np.cov(ours)), []
    here = density(u)
    for _ in range(1800):
        offer = u + root @ rng.standard_normal(u.shape)
        there = density(offer)
        accept = np.log(rng.random(30)) < there - here
        u, here = np.where(accept, offer, u), np.where(accept, there, here)
        kept.append(u)
    for mine, walked in zip(ours, np.hstack(kept[200:]), strict=True):
        assert (mine < np.quantile(walked, [0.05, 0.5, 0.95])[:, None]).mean(axis=1) == approx(
            [0.05, 0.5, 0.95], abs=0.04
        )


@pytest.mark.parametrize(
    "model", [clv.BGNBD(), clv.ParetoNBD(), clv.GammaGamma(), clv.BGNBD(purchase_covariates=["first_spend"])]
)
def test_the_shortcut_for_many_customers_changes_nothing(model, monkeypatch, simulated):
    truth = clv.BGNBD().with_params(r=1, alpha=4, a=1, b=5, unit="week")
    _, customers = simulated(truth, 2500, 0, clv.GammaGamma().with_params(p=5, q=4, gamma=20))
    errors, shortcut = [], estimates.shortcut

    def watched(problem, *rest):
        def compared(points):
            values, true = cheap(points), problem.log_likelihood(points)
            errors.extend(np.abs(values - true)[true > true.max() - 15])
            return values

        cheap = shortcut(problem, *rest)
        assert cheap != problem.log_likelihood
        return compared

    monkeypatch.setattr(estimates, "shortcut", watched)
    quick = model.fit(customers, seed=1).summary()
    assert np.quantile(errors, 0.99) < 0.01
    monkeypatch.setattr(estimates, "shortcut", lambda problem, *rest: problem.log_likelihood)
    exact = model.fit(customers, seed=2).summary()
    assert ((quick["mean"] - exact["mean"]).abs() < 0.15 * exact["sd"]).all()
    assert quick["sd"].to_numpy() == approx(exact["sd"].to_numpy(), rel=0.1)


@pytest.mark.parametrize("kind", [clv.ParetoNBD, clv.BGNBD, clv.MBGNBD])
def test_a_point_fit_is_scipys_maximum_or_is_refused(kind, simulated):
    rng, refused = np.random.default_rng(0), 0
    for run in range(12):
        values = np.array([1, [8, 8, 0.1][run % 3], 1, 30 if kind is clv.ParetoNBD else 4]) * rng.lognormal(0, 0.7, 4)
        truth = kind().with_params(**dict(zip(kind.names, values, strict=True)), unit="week")
        customers = simulated(truth, [40, 400][run % 2], run)[1]
        rows = customers.histories().purchase_rows([], "week", whole_periods=False)

        def loss(u, rows=rows):
            params = Params(zip(kind.names, np.exp(u)[:, None, None], strict=True))
            return -kind().log_likelihood(params, rows).sum()

        best = optimize.minimize(loss, np.log(values), method="SLSQP", bounds=[(-12, 12)] * 4, tol=1e-10)
        try:
            fit = kind().fit(customers, method="mle")
            assert fit.log_likelihood > -best.fun - 1e-6 and fit.params.max() < 1e5
        except mb.ConvergenceError:
            ridges = np.array([[1, 1, 0, 0], [0, 0, 1, 1], [0, 0, -1, -1], [0, 0, -1, 0], [0, 0, 0, -1]])
            assert min(loss(best.x + 3 * ridge) for ridge in ridges) < best.fun + 0.01
            refused += 1
    assert refused < 6


@pytest.mark.parametrize("kind", [clv.ParetoNBD, clv.BGNBD, clv.MBGNBD])
def test_daily_buyers(kind, simulated):
    values = [6, 1, 1, 10 if kind is clv.ParetoNBD else 50]
    customers = simulated(kind().with_params(**dict(zip(kind.names, values, strict=True)), unit="week"), 400, 0)[1]
    found = kind().fit(customers, seed=1).summary()
    assert (abs(found["mean"] - values) < 3.5 * found["sd"]).all()
    assert (abs(kind().fit(customers, method="mle").params - found["mean"]) < found["sd"]).all()


def test_a_firm_prior_far_from_the_default(cdnow):
    fit = clv.GammaGamma(priors={"p": priors.lognormal(1e6, 0.01)}).fit(cdnow, seed=1)
    assert fit.params["p"] == approx(1e6, rel=0.01)


def test_a_small_sample_has_no_maximum(cdnow):
    with pytest.raises(mb.ConvergenceError, match="no interior maximum") as raised:
        clv.BGNBD().fit(cdnow.select(range(1, 51)), method="mle")
    assert raised.value.fit.is_point


@pytest.mark.parametrize("kind", [clv.ParetoNBD, clv.BGNBD])
def test_covariates_are_recovered(kind, simulated):
    tables = []
    for z, (alpha, last) in enumerate([(8, 6), (8 * np.exp(-0.5), 6 * np.exp(0.7))]):
        truth = kind().with_params(**dict(zip(kind.names, [1.5, alpha, 0.8, last], strict=True)), unit="week")
        tables.append(simulated(truth, 1200, z)[1].table.assign(group="ab"[z]))
    customers = clv.Customers(pd.concat(tables, ignore_index=True), "week")
    found = kind(purchase_covariates=["group"], dropout_covariates=["group"]).fit(customers, seed=1).summary()
    assert (abs(found["mean"].iloc[-2:] - [0.5, -0.7]) < 3.5 * found["sd"].iloc[-2:]).all()
    assert found["sd"].iloc[-2:].max() < 0.2


def test_a_rare_level_gets_no_wider_a_prior(simulated):
    customers = simulated(POPULATION, 600, 0)[1]
    rare = customers.join(pd.DataFrame({"kind": np.where(np.arange(600) < 3, "b", "a")}, customers.table.index))
    assert clv.ParetoNBD(dropout_covariates=["kind"]).fit(rare, seed=1).summary()["sd"].iloc[-1] < 2


def test_stan_likelihood_equals_numpy():
    x, t_x, age = np.array([[0, 3, 400], [0, 10, 99], [30, 50, 100]], dtype=float)
    data = {"N": 3, "x": x, "t_x": t_x, "T": age, "r": 1, "alpha": 4, "s": 2, "beta": 10}
    gaps = []
    for rate, dropout in np.random.default_rng(0).lognormal(-2, 2, (5, 2, 3)):
        point = {"lambda": rate, "mu": dropout}
        theirs = stan.model("pareto_nbd").log_prob(point, data, jacobian=False, sig_figs=15)["lp__"].item()
        prior = -4 * rate + np.log(dropout) - 10 * dropout
        gaps.append(theirs - (clv.individual_log_likelihood(rate, dropout, x, t_x, age) + prior).sum())
    assert gaps == approx([0] * 5, abs=1e-8)


def test_where_a_covariate_s_zero_lies_changes_nothing(cdnow):
    size = np.log(cdnow.table["first_spend"].clip(lower=5)).rename("size")
    model = clv.ParetoNBD(purchase_covariates=["size"], priors={"alpha": mb.priors.lognormal(12, 0.001)})
    near, far = (model.fit(cdnow.join(size + shift), seed=1) for shift in (0, 2000))
    assert far.params["alpha"] == approx(12, rel=0.005)
    assert far.params.to_numpy() == approx(near.params.to_numpy(), rel=0.02)
    assert clv.heterogeneity(far, "lambda").index[-1] == approx(clv.heterogeneity(near, "lambda").index[-1], rel=0.02)
    assert f"a customer with size = {size.mean() + 2000:,.6g}" in repr(far)


@pytest.mark.parametrize("method", ["posterior", "mle"])
def test_one_price(method):
    customers = clv.summarize(
        datasets.cdnow().assign(amount=9.99).drop_duplicates(["customer", "date"]),
        customer="customer",
        date="date",
        amount="amount",
    )
    spend = clv.GammaGamma().fit(customers, method=method, seed=1)
    assert spend.predict(customers, actual=method == "posterior", draws=20).to_numpy() == approx(9.99, rel=1e-3)
    value = clv.lifetime_value(clv.BGNBD().fit(customers, seed=1), spend, customers, annual_rate=0.1, total=True)
    assert value["value"].item() == approx(9.99 * value["discounted_purchases"].item())
    assert "pay 9.99" in repr(spend)
