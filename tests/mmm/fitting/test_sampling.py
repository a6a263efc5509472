"""The Stan program against NumPy, and the runs that sample it."""

import marketbayes as mb
import numpy as np
import pytest
from marketbayes import mmm
from marketbayes.inference import draws as posterior
from marketbayes.inference import stan
from marketbayes.mmm.fitting.prior_draws import draw_prior
from marketbayes.mmm.fitting.stan_input import stan_data
from scipy import special, stats


@pytest.mark.parametrize("log_sales", [False, True])
@pytest.mark.parametrize("adstock", ["geometric", "delayed"])
def test_stan_density_equals_numpy(weeks, market, adstock, log_sales):
    media = market(weeks.assign(y=weeks["y"].mask(weeks.index.isin([20, 21, 50]))))
    test = mmm.LiftTest("tv", dict.fromkeys(weeks["week"][30:34], 0), lift=-300, se=80, read_until=weeks["week"][36])
    model = mmm.MMM(adstock=adstock, lags=4, log_sales=log_sales, lift_tests=[test])
    problem, gaps, tops = model._problem(media), [], {"alpha": 1, "theta": 3}
    drawn = draw_prior(problem, 4, np.random.default_rng(0))
    drawn["coefficients"] *= 0
    one_chain = {name: values[None] for name, values in problem.in_user_units(drawn).items()}
    fits = model._result(media, problem.structure.baseline, one_chain, "given values")
    for k in range(4):
        point = {name: drawn[name][k] for name in ("alpha", "theta", "K", "S", "roi", "sigma", "rho") if name in drawn}
        known, errors = fits.one_draw(k)._response().errors
        X = np.column_stack([np.ones(len(known)), problem.design.iloc[known]]) @ problem.baseline_prior.root
        covariance = X @ X.T + point["sigma"] ** 2 * point["rho"] ** np.abs(known - known[:, None])
        ours = stats.multivariate_normal.logpdf(errors[:, 0], cov=covariance) + stats.norm.logpdf(
            point["rho"][0], 0, 0.5
        )
        ours += stats.norm.logpdf(test.lift, fits.one_draw(k).lift(test)["mean"], test.se)
        ours += problem.noise_prior.prior.log_density(point["sigma"])
        for name, each in problem.channel_priors.items():
            ours += sum(prior.log_density(v) for prior, v in zip(each, point.get(name, point["roi"]), strict=True))
        point["roi_free"], data = np.log(np.expm1(point.pop("roi") / 2)), stan_data(problem, np.array([2, 2]))
        point |= {f"{name}_free": special.ndtri(point.pop(name) / top) for name, top in tops.items() if name in point}
        gaps.append(stan.model("media_mix").log_prob(point, data, jacobian=False, sig_figs=15)["lp__"].item() - ours)
    assert np.ptp(gaps) < 1e-5


def test_a_run_that_is_too_short_is_continued(market, fit, monkeypatch):
    calls, sample = [], stan.sample
    monkeypatch.setattr(stan, "sample", lambda *given, **how: calls.append(how) or sample(*given, **how))
    monkeypatch.setattr(posterior, "MIN_ESS", 1.05 * fit.summary()["ess_bulk"].min())
    longer = fit.model.fit(market(), seed=1)
    assert calls[-1]["iter_warmup"] == 0
    assert longer.posterior.sizes == fit.posterior.sizes
    first, second = fit.summary(), longer.summary()
    assert second["ess_bulk"].min() > first["ess_bulk"].min()
    # The first run is kept, thinned, and each chain goes on from where it stopped.
    sigma, thin = fit.posterior["sigma"].to_numpy(), 2 * calls[-1]["thin"]
    kept = sigma[:, thin - 1 :: thin]
    assert np.array_equal(longer.posterior["sigma"][:, : kept.shape[1]], kept)
    continued = next(call for call in calls if call["iter_warmup"] == 0)
    assert [start["sigma"] for start in continued["inits"]] == sigma[:, -1].tolist()
    assert (abs(first["mean"] - second["mean"]) < 0.15 * first["sd"]).all()


def test_all_ten_retail_channels_converge(data_file):
    table = mb.read_table(data_file("retail_media.csv"))
    fit = mmm.MMM().fit(
        mmm.MediaData(table, date="wk_strt_dt", sales="sales", channels=list(table.filter(like="mdsp_"))), seed=1
    )
    # ROAS is derived from the parameters, so `fit` has not already vouched for it.
    roas = fit.return_draws().to_numpy().T.reshape(-1, 4, fit.posterior.sizes["draw"])
    ess, r_hat = posterior.diagnostics(roas)
    assert len(fit.media.channels) == 10
    assert ess.min() >= 400
    assert r_hat.max() <= 1.01
    assert 0 < fit.media_share()["mean"] < 0.6
