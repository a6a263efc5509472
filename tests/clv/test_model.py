"""What it takes to add a model."""

from dataclasses import dataclass

import marketbayes as mb
import numpy as np
import pytest
from marketbayes import clv
from marketbayes.clv.model import Model
from marketbayes.clv.model.purchases import PoissonModel
from marketbayes.clv.model.renewals import RenewalModel
from marketbayes.clv.models.poisson import PoissonFormulas, log_buying
from marketbayes.clv.models.quadrature import annuity
from marketbayes.clv.models.sbg import RenewalFormulas
from pytest import approx
from scipy import optimize, stats


class GeometricFormulas(RenewalFormulas):
    """Everyone has the same odds of canceling."""

    title = "Geometric"
    names = ("odds",)

    def log_likelihood(self, params, rows):
        return (rows.T - rows.x) * np.log(params["odds"]) - rows.T * np.log1p(params["odds"])

    def retention(self, params, renewed):
        return np.ones_like(renewed) / (1 + params["odds"])

    def survival(self, params, renewed, periods):
        return self.retention(params, renewed) ** periods

    def renewals(self, params, renewed, periods, discount):
        ratio = self.retention(params, renewed) * np.exp(-discount)
        return ratio * (1 - ratio**periods) / (1 - ratio)


@dataclass(frozen=True, kw_only=True)
class Geometric(RenewalModel, GeometricFormulas):
    pass


def test_a_new_model_supplies_only_its_formulas():
    subscribers = clv.Subscribers([1000, 800, 640, 512], "year")
    fit = Geometric().fit(subscribers, method="mle")
    assert isinstance(fit.model, Model)
    assert fit.params["odds"] == approx(0.25, rel=1e-5)
    assert fit.predict(subscribers, 2)["remaining"].item() == approx(512 * 0.64, rel=1e-5)
    value = clv.residual_value(fit, subscribers, payment=1, annual_rate=0.1)["value"].item()
    assert value == approx(512 * 0.8 / 0.3, rel=1e-5)
    assert Geometric().fit(subscribers, seed=1).params["odds"] == approx(0.25, rel=0.02)


class NBDFormulas(PoissonFormulas):
    """Nobody ever leaves."""

    title = "NBD"
    names = ("r", "alpha")

    def log_likelihood(self, params, rows):
        return log_buying(params["r"], params["alpha"], rows, np.log1p(rows.T / params["alpha"]))

    def p_alive(self, params, rows):
        return np.ones((len(rows), params.draws))

    def p_buy(self, params, rows, horizon):
        return 1 - (1 + horizon / (params["alpha"] + rows.T)) ** -(params["r"] + rows.x)

    def purchases(self, params, rows, horizon, discount):
        time = annuity(discount, horizon) if discount else horizon
        return (params["r"] + rows.x) / (params["alpha"] + rows.T) * time


@dataclass(frozen=True, kw_only=True)
class NBD(PoissonModel, NBDFormulas):
    pass


def test_a_new_purchase_model(cdnow):
    fit, (x, age) = NBD().fit(cdnow, method="mle"), (cdnow.table["x"], cdnow.table["T"])

    def misfit(logs):
        r, alpha = np.exp(logs)
        return -stats.nbinom.logpmf(x, r, alpha / (alpha + age)).sum()

    r, alpha = np.exp(optimize.minimize(misfit, [0, 2], method="Nelder-Mead").x)
    assert fit.params.tolist() == approx([r, alpha], rel=1e-3)
    assert fit.predict(horizon=10)["purchases"].item() == approx(10 * r / alpha, rel=1e-3)
    assert len(NBD(purchase_covariates=["first_spend"]).fit(cdnow, method="mle").params) == 3
    with pytest.raises(mb.DataError, match="takes no dropout covariates"):
        NBD(dropout_covariates=["first_spend"]).fit(cdnow)
