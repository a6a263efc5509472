import numpy as np
import pandas as pd
import pytest
from marketbayes.choice.models.coding import Coding
from pytest import approx


@pytest.mark.parametrize("effects", [False, True])
def test_signs_and_order_hold_for_any_coefficients(truth, effects):
    coding = Coding.of(truth.attributes, {"price": -1}, {"brand": ["B", "C", "A"]}, effects)
    theta = np.random.default_rng(0).normal(size=(100, len(coding.owners)))
    worths = pd.DataFrame(coding.part_worths(theta), columns=truth.attributes.terms)
    assert (np.diff(worths[["brand=B", "brand=C", "brand=A"]]) > 0).all()
    assert (worths["price"] < 0).all()
    assert worths.filter(like="brand").sum(axis=1).to_numpy() == approx(0)


def test_a_population_s_moments_equal_those_of_its_members(truth):
    rng, coding = np.random.default_rng(0), Coding.of(truth.attributes, {"price": -1}, {"brand": ["B", "C", "A"]})
    mean, root = rng.normal(0, 0.5, 5), np.tril(rng.uniform(0.1, 0.4, (5, 5)))
    members = coding.part_worths(mean + rng.standard_normal((400_000, 5)) @ root.T)
    moments = coding.moments(mean, root)
    assert moments.mean == approx(members.mean(axis=0), abs=0.01)
    assert moments.sd == approx(members.std(axis=0), rel=0.02)
