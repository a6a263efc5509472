"""What it takes to add a model."""

from dataclasses import dataclass

import numpy as np
from marketbayes import clv
from marketbayes.clv.model import Model
from marketbayes.clv.model.renewals import RenewalModel
from marketbayes.clv.models.sbg import RenewalFormulas
from pytest import approx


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
