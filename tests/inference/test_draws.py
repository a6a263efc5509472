import numpy as np
from marketbayes.inference.draws import dataset, interval
from marketbayes.posterior import Fit
from pytest import approx


def test_parameters_of_any_shape_are_summarized_by_label():
    rng, truth = np.random.default_rng(0), np.arange(6.0).reshape(2, 3)
    variables = {
        "sigma": (rng.normal(9, 0.01, (4, 500)),),
        "beta": (rng.normal(truth, 0.01, (4, 500, 2, 3)), "channel", "market"),
    }
    fit = Fit(dataset(variables, channel=["tv", "web"], market=["a", "b", "c"]))
    assert fit.summary().loc[["sigma", "beta[tv, c]", "beta[web, a]"], "mean"].tolist() == approx([9, 2, 3], abs=0.01)
    assert not fit._unconverged()
    fit.posterior["beta"].values[0, :, 1, 2] += 1
    assert "R-hat of beta[web, c]" in fit._unconverged()


def test_an_interval_leaves_half_of_the_rest_on_each_side():
    draws = np.random.default_rng(0).permutation(np.arange(1, 1001))
    assert interval(draws).tolist() == [51, 950]
    assert interval(draws, 0.5).tolist() == [251, 750]
