"""Calibration: truths drawn from the prior come back as often, and as closely, as the intervals say."""

import numpy as np
import pytest
from marketbayes import mmm, priors
from pytest import approx
from scipy import stats

# The defaults scale with the observed sales. Calibration needs the same prior to simulate and to fit.
FIXED = mmm.Priors(
    roi=priors.gamma(1, 0.5), tau=priors.normal(1000, 300), gamma=priors.normal(0, 30), noise=priors.lognormal(30, 0.5)
)


@pytest.mark.parametrize("runs", [16, pytest.param(150, marks=pytest.mark.slow)])
def test_roas_intervals_cover_truths_from_the_prior(market, runs, assert_uniform, monkeypatch):
    roas_draws, real_roas = [], mmm.MediaFit.roas

    def spy(fit, **options):
        if fit.kind == "posterior":
            roas_draws.append(fit.return_draws())
        return real_roas(fit, **options)

    monkeypatch.setattr(mmm.MediaFit, "roas", spy)
    found = mmm.recovery(mmm.MMM(lags=4, yearly_terms=1, priors=FIXED).prior(market(), seed=0), runs=runs, seed=0).runs
    covered = found["truth"].between(found["lower"], found["upper"])
    assert stats.binomtest(int(covered.sum()), len(covered), 0.9).pvalue > 0.002
    assert found["truth"].corr(found["mean"]) > 0.9
    # Coverage alone misses intervals that are too wide, and correlation a bias.
    ranks = [(draws < found.loc[run, "truth"]).mean() for run, draws in enumerate(roas_draws)]
    assert len(ranks) == runs
    assert_uniform(np.ravel(ranks))


@pytest.mark.slow
def test_default_priors_cover_too(market):
    found = mmm.recovery(mmm.MMM(lags=4).prior(market(), seed=0), runs=400, seed=0).runs
    covered = found["truth"].between(found["lower"], found["upper"]).mean()
    assert covered == approx(0.9, abs=0.035)
