import json

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import choice
from marketbayes.choice.priors import Hyper
from marketbayes.choice.sampler import anchors, joint, population, respondents
from pytest import approx
from scipy import stats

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


@pytest.mark.parametrize("tied", [0.0, 0.3])
def test_a_joint_move_follows_the_density_that_scipy_gives(tied):
    rng, group = np.random.default_rng(0), np.array([0, 0, 1])
    prior = Hyper(rng.normal(size=(2, 3)), rng.uniform(1, 2, (2, 3)), tied, 6.0, 4.0, np.array([1.0, 0.5]), group)
    free = np.vstack([np.ones((2, 3)), np.tri(3).T, [1, 1, 0]])
    information, fixed, tilt = np.cov(rng.normal(size=(3, 9))), rng.normal(size=(8, 5)), rng.normal(size=(3, 5))

    def ours(point):
        at = anchors.guess(information, *population.unpack(prior, point))
        anchored, *slopes = anchors.backward(at, fixed @ fixed.T, 5, tilt @ fixed.T)
        value, slope = population.log_prior(prior, point, *slopes)
        assert anchors.anchor(at, fixed[:2], fixed[5:], at.mapping @ fixed) == approx(fixed)
        return value + anchored + (tilt * (at.mapping @ fixed)).sum(), slope

    def theirs(point):
        means, unscaled, spread = point[:2], point[2:5].T, point[5, :2]
        root = spread[group, None] * unscaled
        mapping = anchors.guess(information, means, root).mapping
        people = stats.multivariate_normal(cov=root @ root.T).logpdf((mapping @ fixed - means.T @ fixed[:2]).T)
        value = people.sum() + 5 * np.linalg.slogdet(mapping[:, 2:5])[1] + (tilt * (mapping @ fixed)).sum()
        value += stats.invwishart(6, 4 * np.eye(3)).logpdf(unscaled @ unscaled.T) + [3, 2, 1] @ np.log(
            root.diagonal() / spread[group]
        )
        value += stats.norm(prior.center, prior.precision**-0.5).logpdf(means).sum()
        value += stats.multivariate_normal(cov=unscaled @ unscaled.T / tied).logpdf(means).sum() if tied else 0
        return value + stats.norm(0, prior.scale).logpdf(spread).sum()

    here, there = free * rng.uniform(0.5, 1.5, (2, 6, 3))
    assert ours(there)[0] - ours(here)[0] == approx(theirs(there) - theirs(here))
    nudges = 1e-6 * np.eye(18).reshape(18, 6, 3) * free
    assert ours(here)[1].ravel() == approx([(theirs(here + by) - theirs(here - by)) / 2e-6 for by in nudges], abs=1e-5)


def test_one_compilation_serves_every_survey(truth, fit):
    table = truth.survey.table.assign(age=lambda rows: rows["respondent"] % 7, old=lambda rows: rows["respondent"] % 2)
    roles = {"respondent": "respondent", "task": "task", "chosen": "chosen", "covariates": ["age", "old"]}
    other = choice.HierarchicalLogit(prior=choice.InverseWishart()).fit(
        choice.Survey(table, **roles, linear=["price"]), seed=1
    )
    for found in fit, other:
        choice.screen(found, seed=1)
    assert [len(move.signatures) for move in (joint.interweave, respondents._move)] == [1, 1]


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
    for seed in range(4):
        fit = choice.HierarchicalLogit(signs=signs, prior=choice.InverseWishart(), max_sweeps=4000).fit(
            survey, seed=seed
        )
        assert fit.params["mean[brand=A]"] > fit.params["mean[brand=C]"]


def test_a_level_that_always_wins_stays_finite(design):
    survey = choice.simulate_study(
        design, {"brand": {"A": 60, "B": -30, "C": -30}, "price": -1}, 0.1, 40, seed=0
    ).survey
    for model in choice.PooledLogit(), choice.HierarchicalLogit():
        assert 2 < model.fit(survey, seed=1).params["mean[brand=A]"] < 15


def test_a_short_run_is_refused_and_can_be_inspected(truth):
    with pytest.raises(mb.ConvergenceError, match="max_sweeps") as raised:
        choice.HierarchicalLogit(max_sweeps=500).fit(truth.survey.split(tasks=range(3, 11))[0], seed=1)
    assert raised.value.fit.posterior.sizes["draw"] == 500


def test_screening_catches_random_answers(design):
    honest = choice.simulate_study(design, {"brand": {"A": 2, "B": 0, "C": -2}, "price": -2}, 1, 200, seed=0).survey
    table, rng = honest.table.copy(), np.random.default_rng(0)
    random = table["respondent"] <= 40
    table.loc[random, "chosen"] = rng.permuted(np.tile([True, False, False], (400, 1)), axis=1).ravel()
    flagged = choice.screen(choice.HierarchicalLogit().fit(honest.with_table(table), seed=1), seed=1)["careless"]
    assert flagged.loc[:40].mean() > 0.82
    assert flagged.loc[41:].mean() < 0.15


def test_new_respondents_are_predicted_from_the_population(truth, fit):
    table = truth.survey.table
    strangers = truth.survey.with_table(table.assign(respondent=table["respondent"] + 1000))
    assert np.log(1 / 3) < fit.score(strangers)["log_score"] < fit.score(truth.survey)["log_score"]
    bins = fit.calibration(strangers, bins=4).query("options > 300")
    assert bins["observed"].to_numpy() == approx(bins["predicted"].to_numpy(), abs=0.04)
