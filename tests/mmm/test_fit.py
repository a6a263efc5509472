import warnings
from dataclasses import replace

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import mmm, priors
from marketbayes.inference import draws as posterior
from marketbayes.inference import stan
from marketbayes.mmm.problem import Problem
from marketbayes.mmm.response import Response
from marketbayes.mmm.stan_input import stan_data
from pytest import approx
from scipy import linalg, special, stats


@pytest.mark.parametrize("log_sales", [False, True])
@pytest.mark.parametrize("adstock", ["geometric", "delayed"])
def test_stan_density_equals_numpy(weeks, market, adstock, log_sales):
    media = market(weeks.assign(y=weeks["y"].mask(weeks.index.isin([20, 21, 50]))))
    test = mmm.LiftTest("tv", dict.fromkeys(weeks["week"][30:34], 0), lift=-300, se=80, read_until=weeks["week"][36])
    model = mmm.MMM(adstock=adstock, lags=4, log_sales=log_sales, lift_tests=[test])
    problem, gaps, tops = Problem(model, media), [], {"alpha": 1, "theta": 3}
    drawn = problem.draw_prior(4, np.random.default_rng(0))
    drawn["coefficients"] *= 0
    fits = model._result(media, {name: v[None] for name, v in problem.in_user_units(drawn).items()}, "given values")
    for k in range(4):
        point = {name: drawn[name][k] for name in ("alpha", "theta", "K", "S", "roi", "sigma", "rho") if name in drawn}
        known, errors = Response(fits.one_draw(k)).errors
        X = np.column_stack([np.ones(len(known)), problem.terms.iloc[known]]) @ problem.baseline_prior[1]
        covariance = X @ X.T + point["sigma"] ** 2 * point["rho"] ** np.abs(known - known[:, None])
        ours = stats.multivariate_normal.logpdf(errors[:, 0], cov=covariance) + stats.norm.logpdf(
            point["rho"][0], 0, 0.5
        )
        ours += stats.norm.logpdf(test.lift, fits.one_draw(k).lift(test)["mean"], test.se)
        ours += problem.noise_prior[0].log_density(point["sigma"])
        for name, each in problem.channel_priors.items():
            ours += sum(prior.log_density(v) for prior, v in zip(each, point.get(name, point["roi"]), strict=True))
        point["roi_free"], data = np.log(np.expm1(point.pop("roi") / 2)), stan_data(problem, np.array([2, 2]))
        point |= {f"{name}_free": special.ndtri(point.pop(name) / top) for name, top in tops.items() if name in point}
        gaps.append(stan.model("media_mix").log_prob(point, data, jacobian=False, sig_figs=15)["lp__"].item() - ours)
    assert np.ptp(gaps) < 1e-5


@pytest.mark.parametrize("runs", [16, pytest.param(150, marks=pytest.mark.slow)])
def test_roas_intervals_cover_truths_from_the_prior(market, runs):
    found = mmm.recovery(mmm.MMM(lags=4, yearly_terms=1, priors=FIXED).prior(market(), seed=0), runs=runs, seed=0).runs
    covered = found["truth"].between(found["lower"], found["upper"])
    assert stats.binomtest(int(covered.sum()), len(covered), 0.9).pvalue > 0.002
    assert found["truth"].corr(found["mean"]) > 0.9


# The defaults scale with the observed sales. Calibration needs the same prior to simulate and to fit.
FIXED = mmm.Priors(
    roi=priors.gamma(1, 0.5), tau=priors.normal(1000, 300), gamma=priors.normal(0, 30), noise=priors.lognormal(30, 0.5)
)


@pytest.mark.slow
def test_default_priors_cover_too(market):
    found = mmm.recovery(mmm.MMM(lags=4).prior(market(), seed=0), runs=400, seed=0).runs
    covered = found["truth"].between(found["lower"], found["upper"]).mean()
    assert covered == approx(0.9, abs=0.035)


def test_the_benchmark_market_is_recovered(data_file):
    table, truth = mb.read_table(data_file("media_benchmark.csv")), [1.73, 1.64, 1.12, 1.95]
    channels = [name for name in table if name.startswith("x")]
    controls = [name for name in table if name not in ("date", "y", *channels)]
    media = mmm.MediaData(table, date="date", sales="y", channels=channels, controls=controls, earlier_spend="zero")
    roas = mmm.MMM().fit(media, seed=1).roas(level=0.99)
    assert ((roas["lower"] < truth) & (truth < roas["upper"])).all()


def test_all_ten_retail_channels_converge(data_file):
    table = mb.read_table(data_file("retail_media.csv"))
    fit = mmm.MMM().fit(
        mmm.MediaData(table, date="wk_strt_dt", sales="sales", channels=list(table.filter(like="mdsp_"))), seed=1
    )
    assert fit.summary()["r_hat"].max() <= 1.01
    assert 0 < fit.media_share()["mean"] < 0.6


def test_a_run_that_is_too_short_is_continued(market, fit, monkeypatch):
    calls, sample = [], stan.sample
    monkeypatch.setattr(stan, "sample", lambda *given, **how: calls.append(how) or sample(*given, **how))
    monkeypatch.setattr(posterior, "MIN_ESS", 1.05 * fit.summary()["ess_bulk"].min())
    longer = fit.model.fit(market(), seed=1)
    assert calls[-1]["iter_warmup"] == 0
    assert longer.posterior.sizes == fit.posterior.sizes
    first, second = fit.summary(), longer.summary()
    assert (abs(first["mean"] - second["mean"]) < 0.15 * first["sd"]).all()


def test_seeds_units_and_order_change_nothing(weeks, market, fit):
    assert fit.roas().equals(fit.roas())
    assert fit.roas().equals(fit.model.fit(market(weeks.sample(frac=1, random_state=0)), seed=1).roas())
    cents = fit.model.fit(
        market(weeks.assign(**{name: weeks[name] * 100 for name in ("tv", "search", "y", "price")})), seed=1
    )
    assert cents.roas().to_numpy() == approx(fit.roas().to_numpy(), rel=0.03)


def test_exposure_at_a_steady_price_changes_nothing(weeks, market, fit):
    other = fit.model.fit(market(weeks.assign(views=weeks["tv"] * 250), exposure={"tv": "views"}), seed=1)
    assert other.roas().to_numpy() == approx(fit.roas().to_numpy(), rel=0.03)


def test_unknown_sales_leave_the_likelihood(weeks, market, fit):
    other = fit.model.fit(market(weeks.assign(y=weeks["y"].mask(weeks.index % 10 == 5))), seed=1)
    assert other.roas()["mean"].to_numpy() == approx(fit.roas()["mean"].to_numpy(), rel=0.1)
    assert other.params["sigma"] == approx(15, rel=0.25)


def test_collinear_channels_get_a_joint_roas(weeks, market):
    media = market(weeks.assign(radio=2 * weeks["tv"]), channels=["tv", "radio", "search"])
    assert "'tv', 'radio' move together" in repr(media)
    roas = mmm.MMM(lags=4, shape="reach").fit(media, seed=1).roas()
    width = roas["upper"] - roas["lower"]
    assert width["tv + radio"] < width["tv"] / 3


@pytest.mark.parametrize(("periods", "frequency"), [(36, "MS"), (104, "D")])
def test_other_calendars(weeks, market, tmp_path, periods, frequency):
    table = weeks[:periods].assign(week=pd.date_range("2021-01-01", periods=periods, freq=frequency))
    fit = mmm.MMM(lags=3).fit(market(table), seed=1)
    fit.save(tmp_path / "fit.nc")
    plans = [one.optimize(300, 3) for one in (fit, mb.load(tmp_path / "fit.nc"))]
    assert plans[0].schedule.equals(plans[1].schedule)
    assert list(plans[0].schedule.index) == list(pd.date_range("2021-01-01", periods=periods + 3, freq=frequency)[-3:])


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


def test_planner_and_roas_agree_on_history(fit):
    plan = fit.optimize(start=fit.dates[0], end=fit.dates[-1])
    gain = plan.gain(plan.today, over=plan.today * [0, 1])
    assert (gain[["mean", "lower", "upper"]] / plan.today["tv"]).to_numpy() == approx(
        fit.roas().loc["tv"].to_numpy(), rel=1e-10
    )
    assert 0 <= plan.regret() <= plan.regret(plan.today)


def test_greedy_priors_are_pointed_out(weeks, market):
    rng = np.random.default_rng(0)
    spend = pd.DataFrame(rng.gamma(4, 0.05 * weeks["y"].mean() / 4, (104, 20))).add_prefix("c")
    media = market(weeks.join(spend), channels=list(spend))
    assert mmm.MMM().prior(media, seed=0).media_share()["upper"] < 0.5
    greedy = mmm.MMM(priors=mmm.Priors(roi=priors.gamma(4, 4 / 1.8)))
    with pytest.raises(UserWarning, match=r"about 1[78]\d% of sales"), warnings.catch_warnings(action="error"):
        greedy.fit(media, seed=1)


def test_a_lift_test_moves_and_narrows_the_answer(weeks, fit):
    test = mmm.LiftTest("search", dict.fromkeys(weeks["week"][40:48], 0), lift=0, se=1)
    before = fit.lift(test)
    target = before["mean"] + 0.3 * (before["upper"] - before["lower"])
    after = replace(fit.model, lift_tests=[replace(test, lift=target, se=3)]).fit(fit.media, seed=1).lift(test)
    assert after["mean"] == approx(target, abs=3)


def test_leave_one_out_densities_condition_on_all_other_weeks(fit):
    one = fit.one_draw(7)
    errors, (rho, sigma) = Response(one).errors[1][:, 0], one.params[["rho", "sigma"]]
    covariance = sigma**2 * linalg.toeplitz(rho ** np.arange(len(errors)))
    for week in 0, 40, len(errors) - 1:
        rest = np.arange(len(errors)) != week
        right = stats.multivariate_normal.logpdf(errors, cov=covariance) - stats.multivariate_normal.logpdf(
            errors[rest], cov=covariance[np.ix_(rest, rest)]
        )
        assert mmm.pointwise_log_likelihood(one).iloc[week, 0] == approx(right)
    density = mmm.pointwise_log_likelihood(fit).to_numpy()
    plain = np.log(density.shape[1]) - special.logsumexp(-density, axis=1)
    assert mmm.loo(fit)["elpd"].sum() == approx(plain.sum(), abs=1)


def test_checks_catch_a_missing_trend(weeks, market, fit):
    assert mmm.check(fit)["passed"].all()
    drifting = market(weeks.assign(y=weeks["y"] + weeks.index))
    poor, good = (
        mmm.MMM(lags=4, trend=trend, yearly_terms=0, ar=False).fit(drifting, seed=1) for trend in (False, True)
    )
    assert not mmm.check(poor).loc["residuals", "passed"]
    ranked = mmm.compare({"poor": poor, "good": good})
    assert ranked.index[0] == ranked["bic"].idxmin() == "good"


def test_refits(fit):
    overall = mmm.backtest(fit.model, fit.media, horizon=13, folds=2, seed=1).summary().loc["all"]
    assert overall["error"] < overall["naive_error"] / 3
    moved = mmm.sensitivity(fit, {"sure": mmm.Priors(roi=mmm.roi_between(0.49, 0.51))}, seed=1)
    assert moved.loc["sure", "mean"].to_numpy() == approx(0.5, abs=0.02)
