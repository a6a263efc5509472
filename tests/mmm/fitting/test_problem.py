"""Priors laid over the data."""

import pytest
from marketbayes import mmm, priors
from pytest import approx


@pytest.mark.parametrize(("log_sales", "tolerance"), [(False, 1e-4), (True, 5e-3)])
def test_the_prior_on_roi_is_on_the_roas_that_is_reported(weeks, market, log_sales, tolerance):
    # A short table, so that the carryover at both ends counts. Under log sales the two agree to first order.
    media = market(weeks[5:25], earlier_spend=weeks[:5])
    sure = mmm.Priors(roi=priors.lognormal(0.01, 1e-6))
    prior = mmm.MMM(lags=6, log_sales=log_sales, priors=sure).prior(media, draws=20, seed=1)
    assert prior.return_draws().to_numpy() == approx(0.01, rel=tolerance)
