"""Checks that need no refit."""

import numpy as np
from marketbayes import mmm
from pytest import approx
from scipy import linalg, special, stats


def test_leave_one_out_densities_condition_on_all_other_weeks(fit):
    one = fit.one_draw(7)
    errors, (rho, sigma) = one._response().errors.values[:, 0], one.params[["rho", "sigma"]]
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
    # Smoothing changes next to nothing where the weights have light tails.
    scores = mmm.loo(fit).assign(plain=plain).query("pareto_k < 0.3")
    assert len(scores) > 50
    assert scores["elpd"].to_numpy() == approx(scores["plain"].to_numpy(), abs=0.01)


def test_checks_catch_a_missing_trend(weeks, market, fit):
    assert mmm.check(fit)["passed"].all()
    drifting = market(weeks.assign(y=weeks["y"] + weeks.index))
    poor, good = (
        mmm.MMM(lags=4, trend=trend, yearly_terms=0, ar=False).fit(drifting, seed=1) for trend in (False, True)
    )
    assert not mmm.check(poor).loc["residuals", "passed"]
    ranked = mmm.compare({"poor": poor, "good": good})
    assert ranked.index[0] == ranked["bic"].idxmin() == "good"


def test_bic_counts_the_density_of_sales_and_not_of_their_log(weeks, market):
    given = {"alpha": 0.5, "K": 50, "S": 1, "beta": 0, "tau": 7, "sigma": 0.1, "rho": 0.4}
    fit = mmm.MMM(lags=1, log_sales=True).with_params(market(), **given)
    levels = np.log(weeks["y"].to_numpy())
    covariance = 0.1**2 * linalg.toeplitz(0.4 ** np.arange(104))
    log_likelihood = stats.multivariate_normal.logpdf(levels - 7, cov=covariance) - levels.sum()
    assert mmm.bic(fit) == approx(len(fit.params) * np.log(104) - 2 * log_likelihood)
