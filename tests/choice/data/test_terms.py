import marketbayes as mb
import pandas as pd
import pytest
from marketbayes import choice
from pytest import approx
from scipy import special

ROLES = {"respondent": "respondent", "task": "task", "chosen": "chosen"}


PARTIAL = pd.DataFrame(
    {"respondent": 1, "task": [1, 1, 2, 2, 3, 3], "chosen": [1, 0] * 3, "brand": ["A", None, "B", "C", "C", "A"]}
)


def test_a_level_that_is_not_shown_is_worth_the_mean_of_the_levels():
    survey = choice.Survey(PARTIAL, **ROLES, categorical="brand", partial_profiles=True)
    fit = choice.with_part_worths(survey, {"brand=A": 3, "brand=B": 1, "brand=C": -1})
    assert fit.probabilities(survey)[[0, 1]].to_numpy() == approx(special.softmax([3, 1]))
    assert survey.balance()["shown"].tolist() == [2, 1, 2]


def test_a_blank_is_refused_outside_partial_profiles():
    with pytest.raises(mb.DataError, match=r"'brand' is blank in row 1.*partial_profiles"):
        choice.Survey(PARTIAL, **ROLES, categorical="brand")
    survey = choice.Survey(PARTIAL, **ROLES, categorical="brand", partial_profiles=True)
    fit = choice.with_part_worths(survey, dict.fromkeys(survey.attributes.terms, 0))
    with pytest.raises(mb.DataError, match="'brand' is blank"):
        fit.shares(PARTIAL[:2])
    with pytest.raises(mb.DataError, match="'price'"):
        choice.Survey(PARTIAL.assign(price=[1, None, 2, 1, 1, 2]), **ROLES, linear="price", partial_profiles=True)


def test_partial_profiles_recover_the_part_worths(truth):
    rows = truth.survey.table
    hidden = (rows["respondent"] + rows["task"] + rows["option"]) % 3 == 0
    rows = rows.assign(brand=rows["brand"].mask(hidden))
    blank = choice.Survey(rows, **ROLES, categorical="brand", linear="price", partial_profiles=True)
    true = pd.Series({"brand=A": 1.0, "brand=B": 0.2, "brand=C": -1.2, "price": -0.8})
    answered = choice.simulate_answers(choice.with_part_worths(blank, true.to_dict()), seed=0)
    found = choice.PooledLogit().fit(answered, seed=1).summary().set_axis(true.index)
    assert found["sd"].max() < 0.08
    assert ((found["mean"] - true).abs() < 3.5 * found["sd"]).all()


def test_a_price_with_levels_runs_straight_between_and_beyond_them(design):
    fit = choice.simulate_study(design, {"price": {1: 1, 2: 0.5, 3: -1.5}}, 0, 2, seed=0)
    curve = fit.market(pd.DataFrame({"price": [1, 2]})).price_curve(0, [0, 1.5, 2.25, 4])
    assert special.logit(curve["mean"].to_numpy()) == approx([1, 0.25, -0.5, -4])
    assert curve["extrapolated"].tolist() == [True, False, False, True]


def test_a_linear_attribute_is_reported_over_its_tested_range(design):
    fit = choice.simulate_study(design, {"size": {"S": -0.5, "L": 0.5}, "price": -1.5}, 0, 2, seed=0)
    assert fit.importances()["mean"].to_dict() == approx({"size": 25, "price": 75})
    assert fit.zero_centered_diffs().loc["price", "mean"].to_dict() == approx({1: 75, 2: 0, 3: -75})
    shares = fit.shares(pd.DataFrame({"size": "S", "price": [0.9, 1, 3, 3.1]}))
    assert shares["extrapolated"].tolist() == [True, False, False, True]
