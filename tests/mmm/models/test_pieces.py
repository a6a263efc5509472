"""Transforms, links and errors, against their definitions."""

import numpy as np
import pytest
from marketbayes import mmm
from marketbayes.mmm.models.links import Identity, Log
from marketbayes.mmm.models.noise import Errors, Noise
from pytest import approx
from scipy import linalg


def test_transforms():
    assert mmm.hill(mmm.adstock([0, 0, 7, 0, 0, 0], 3, 0.5), 4, 0.5) == approx(
        [0, 0, 0.5, 0.414214, 0.333333, 0], abs=1e-6
    )
    assert mmm.adstock_weights(4, 0.5, 1) == approx(np.array([0.5, 1, 0.5, 0.0625]) / 2.0625)


@pytest.mark.parametrize("link", [Identity(), Log()], ids=["identity", "log"])
def test_a_link_s_methods_agree(link):
    sales, effect, variance = np.array([20.0, 300.0]), np.array([0.1, 0.7]), np.array(0.25)
    level = link.level(sales)
    assert link.sales(level) == approx(sales)
    assert link.slope(sales) == approx((link.sales(level + 1e-7) - sales) / 1e-7, rel=1e-5)

    gain = link.sales(level + effect) - sales
    assert link.gain(effect, lambda: sales) == approx(gain)
    assert link.sales_per_effect(effect, sales) * effect == approx(gain)
    assert link.lift(3 * effect, 2 * effect, 3 * effect, sales + gain) == approx(gain)

    errors, weights = np.polynomial.hermite_e.hermegauss(20)
    mean = np.average(link.sales(level[:, None] + np.sqrt(variance) * errors), weights=weights, axis=1)
    assert link.expected_sales(level, variance) == approx(mean)
    assert link.level_for_mean(mean, variance) == approx(level)


def test_the_last_known_error_fades_into_a_forecast():
    noise = Noise(sigma=np.full(100_000, 2.0), rho=np.full(100_000, 0.8))
    errors = Errors(np.array([3, 5, 7]), np.tile([[9.0], [4.0], [-9.0]], 100_000))
    found = noise.forecast(errors, start=7, periods=3, rng=np.random.default_rng(0))
    correlation = 0.8 ** np.array([2, 3, 4])
    covariance = 4 * (linalg.toeplitz(0.8 ** np.arange(3)) - np.outer(correlation, correlation))
    assert found.mean[:, 0] == approx(4 * correlation)
    assert found.variance[:, 0] == approx(np.diag(covariance))
    assert np.cov(found.deviation) == approx(covariance, rel=0.03)
