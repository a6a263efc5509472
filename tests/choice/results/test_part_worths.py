import numpy as np
import pandas as pd
from marketbayes import choice
from pytest import approx

ROLES = {"respondent": "respondent", "task": "task", "chosen": "chosen"}


def test_zero_centered_diffs(design):
    mean = {"brand": {"A": 1, "B": 0, "C": -1}, "size": {"L": 0.5, "S": -0.5}}
    fit = choice.simulate_study(design, mean, 0, 2, seed=0)
    assert fit.zero_centered_diffs()["mean"].to_numpy() == approx([66.67, 0, -66.67, 33.33, -33.33], abs=0.01)
    assert fit.importances()["mean"].to_numpy() == approx([66.67, 33.33], abs=0.01)


def test_new_respondents_are_predicted_from_the_population(truth, fit):
    table = truth.survey.table
    strangers = truth.survey.with_table(table.assign(respondent=table["respondent"] + 1000))
    assert np.log(1 / 3) < fit.score(strangers)["log_score"] < fit.score(truth.survey)["log_score"]
    bins = fit.calibration(strangers, bins=4).query("options > 300")
    assert bins["observed"].to_numpy() == approx(bins["predicted"].to_numpy(), abs=0.04)


def test_new_people_have_the_population_s_mean_and_sd(fit):
    new = fit.new_worths(fit.survey.people, 2000, np.random.default_rng(0))
    assert new.mean(axis=(0, 1)) == approx(fit.draws("mean").mean(axis=0), abs=0.01)
    assert new.var(axis=1, ddof=1).mean(axis=0) == approx((fit.draws("sd") ** 2).mean(axis=0), rel=0.03)


def test_a_covariate_s_effect_is_per_unit_and_reaches_new_people(truth):
    rows = truth.survey.table.assign(age=lambda rows: 20 + rows["respondent"] % 50)
    blank = choice.Survey(rows, **ROLES, linear="price", covariates="age")
    slopes = -1 + 0.03 * (blank.people["age"] - 45) + np.random.default_rng(0).normal(0, 0.3, 250)
    survey = choice.simulate_answers(choice.with_part_worths(blank, slopes.to_frame("price")), seed=0)
    fit = choice.HierarchicalLogit().fit(survey, seed=1)
    effect = fit.summary().loc["effect[age: price]"]
    assert abs(effect["mean"] - 0.03) < 3.5 * effect["sd"] < 0.015
    ages = np.repeat([30, 70], 200)
    new = fit.new_worths(pd.DataFrame({"age": ages}), 2000, np.random.default_rng(0)).mean(axis=0).reshape(2, 200)
    expected = fit.draws("mean").mean() + effect["mean"] * (np.array([30, 70]) - survey.people["age"].mean())
    assert new.mean(axis=1) == approx(expected, abs=0.005)
