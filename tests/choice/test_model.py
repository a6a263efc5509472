import json

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import choice
from pytest import approx
from scipy import special, stats

SIGNS = {"compat": 1, "perform": 1, "reliab": 1, "learn": -1, "price": -1}


def assert_same_posterior(ours, mean, error):
    gap = (ours["mean"] - mean) / np.sqrt(error**2 + ours["sd"] ** 2 / ours["ess_bulk"])
    assert gap.notna().all()
    assert gap.abs().max() < 4, gap


def test_matches_bayesm_under_its_prior(computers, data_file):
    reference = json.loads(data_file("bayesm_reference.json").read_text())["computer"]
    summary = choice.HierarchicalLogit(prior=choice.InverseWishart()).fit(computers[0], seed=1).summary()
    summary.index = summary.index.str.replace("brand=", "")
    for kind in "mean", "sd":
        theirs = pd.DataFrame(reference[f"pop_{kind}"]).rename(index=lambda name, kind=kind: f"{kind}[{name}]")
        assert_same_posterior(summary.loc[theirs.index], theirs["posterior_mean"], theirs["mcse_of_mean"])


def test_the_computer_study(computers):
    train, test = computers
    assert choice.PooledLogit().fit(train, seed=1).score(test).to_numpy() == approx([0.485, -1.231], abs=0.005)
    fit = choice.HierarchicalLogit(signs=SIGNS).fit(train, seed=1)
    assert (fit.score(test) >= [0.54, -1.04]).all()
    assert (fit.part_worths()[list(SIGNS)] * pd.Series(SIGNS) > 0).all(axis=None)


def test_cameras_are_level_with_bayesm(data_file):
    rows = mb.read_table(data_file("camera.csv"))
    ids, linear = list(rows.columns[:4]), list(rows.columns[4:])
    survey = choice.Survey(rows, respondent=ids[0], task=ids[1], chosen=ids[3], linear=linear)
    train, test = survey.split(tasks=[13, 14, 15, 16])
    scores = choice.HierarchicalLogit().fit(train, seed=1).task_scores(test)
    assert (scores.mean() > [0.712, -0.763] - scores.sem()).all()


@pytest.mark.parametrize("people", [30, pytest.param(120, marks=pytest.mark.slow)])
def test_matches_its_stan_twin(design, people):
    mean = {"brand": {"A": 0.5, "B": 0.2, "C": -0.7}, "price": -0.8}
    survey = choice.simulate_study(design, mean, 0.7, people, signs={"price": -1}, seed=0).survey
    ours, theirs = (
        choice.HierarchicalLogit(signs={"price": -1}).fit(survey, seed=1, engine=e).summary() for e in ("numba", "stan")
    )
    assert_same_posterior(ours, theirs["mean"], theirs["sd"] / np.sqrt(theirs["ess_bulk"]))


@pytest.mark.parametrize("runs", [8, pytest.param(150, marks=pytest.mark.slow)])
def test_calibration_with_signs_order_and_a_covariate(design, runs, assert_uniform):
    rng, ranks = np.random.default_rng(0), []
    rows = pd.DataFrame({"id": range(40), "version": np.arange(40) % 4 + 1, "age": stats.zscore(rng.random(40))}).merge(
        design
    )
    roles = {"respondent": "id", "task": "task", "chosen": "pick", "covariates": ["age"]}
    blank = choice.Survey(
        rows.assign(pick=rows["option"] == 1), **roles, categorical=["brand", "size"], linear=["price"]
    )
    model = choice.HierarchicalLogit(signs={"price": -1}, order={"size": ["S", "L"]}, prior=choice.HalfT(0.7, 6, 1))
    # The prior as its docstring states it: two free brand contrasts, then two signed coefficients at half the size.
    size, z = np.array([1, 1, 0.5, 0.5]), np.column_stack([np.ones(40), blank.people["age"]])
    for run in range(runs):
        means = rng.normal([[0, 0, -0.7, -0.7], [0] * 4], np.outer([1, 0.5], size))
        covariance = stats.invwishart.rvs(
            6 + 3, np.diag(6 * (0.7 * size * rng.standard_normal(3)[[0, 0, 1, 2]]) ** 2), random_state=rng
        )
        worths = model.coding(blank).part_worths(z @ means + rng.multivariate_normal(np.zeros(4), covariance, 40))
        truth = choice.with_part_worths(blank, pd.DataFrame(worths, blank.ids, blank.attributes.terms))
        try:
            fit = model.fit(choice.simulate_answers(truth, seed=run), seed=run)
        except mb.ConvergenceError as error:  # Leaving out the hard runs would bias the ranks.
            fit = error.fit
        below = [
            fit.draws("latent_mean") < means,
            (fit.draws("latent_root") ** 2).sum(axis=2) < covariance.diagonal(),
            fit.worths()[:, 0] < worths[0],
        ]
        ranks.append(np.concatenate([part.mean(axis=0).ravel() for part in below]))
    assert_uniform(ranks)


def test_a_dual_response_study_is_recovered(truth, fit):
    found, true = fit.average_part_worths(level=0.999), truth.part_worths()
    assert true.mean().between(found["lower"], found["upper"]).all()
    assert (found["upper"] - found["lower"]).max() < 0.6
    assert fit.part_worths().corrwith(true).min() > 0.5
    spread = fit.summary().filter(like="sd[", axis=0).set_axis(true.columns)
    assert ((spread["mean"] - true.std()).abs() < 3.5 * spread["sd"]).all()
    lower, upper = np.quantile(fit.worths(), [0.05, 0.95], axis=0)
    assert ((lower < true) & (true < upper)).mean(axis=None) == approx(0.9, abs=0.04)


def test_units_labels_and_order_change_nothing(truth, fit):
    rows = truth.survey.table.sample(frac=1, random_state=0)
    roles = {
        "respondent": "respondent",
        "task": "task",
        "chosen": "chosen",
        "buy": "buy",
        "categorical": ["brand", "size"],
        "linear": ["price"],
    }
    assert fit.model.fit(choice.Survey(rows, **roles), seed=1).part_worths().equals(fit.part_worths())
    other = fit.model.fit(
        choice.Survey(rows.assign(price=rows["price"] * 100, brand=rows["brand"].replace("A", "Z")), **roles), seed=1
    )
    summary, ours = other.summary().rename(index=lambda name: name.replace("Z", "A")), fit.summary()
    summary.loc[["mean[price]", "sd[price]"], ["mean", "sd"]] *= 100
    assert_same_posterior(summary, ours["mean"], ours["sd"] / np.sqrt(ours["ess_bulk"]))


@pytest.mark.parametrize("signs", [{}, {"price": -1}])
def test_the_classic_prior_converges_on_raw_prices(design, signs):
    mean, sd = {"brand": {"A": 0.5, "B": 0.2, "C": -0.7}, "price": -0.0008}, {"brand": 0.5, "price": 0.0004}
    survey = choice.simulate_study(design.assign(price=1000 * design["price"]), mean, sd, 60, seed=0).survey
    model = choice.HierarchicalLogit(signs=signs, prior=choice.InverseWishart(), max_sweeps=4000)
    first, *others = (model.fit(survey, seed=seed).summary().filter(like="brand", axis=0) for seed in range(4))
    assert first.loc["mean[brand=A]", "lower"] > first.loc["mean[brand=C]", "upper"]
    for other in others:
        assert_same_posterior(other, first["mean"], first["sd"] / np.sqrt(first["ess_bulk"]))


def test_a_level_that_always_wins_stays_finite(design):
    survey = choice.simulate_study(
        design, {"brand": {"A": 60, "B": -30, "C": -30}, "price": -1}, 0.1, 40, seed=0
    ).survey
    for model in choice.PooledLogit(), choice.HierarchicalLogit():
        assert 2 < model.fit(survey, seed=1).params["mean[brand=A]"] < 15


@pytest.mark.parametrize("lead", [0.5, 60])
def test_the_pooled_posterior_equals_quadrature(design, lead):
    survey = choice.simulate_study(design, {"size": {"L": lead, "S": -lead}}, 0, 5, seed=0).survey
    # The one orthonormal contrast has the prior Normal(0, 3), and each level gets 1 / sqrt(2) of it.
    grid = np.linspace(-15, 15, 6001)
    utility = np.where(survey.table["size"] == "L", 1, -1).reshape(-1, 3, 1) * grid
    log_likelihood = special.log_softmax(utility, axis=1)[survey.table["chosen"].to_numpy().reshape(-1, 3)].sum(axis=0)
    weights = special.softmax(log_likelihood + stats.norm(0, 3 / np.sqrt(2)).logpdf(grid))
    mean = weights @ grid
    found = choice.PooledLogit().fit(survey, seed=1).summary().loc[["mean[size=L]"]]
    assert_same_posterior(found, mean, 0)
    assert found["sd"].item() == approx(np.sqrt(weights @ (grid - mean) ** 2), rel=0.1)
