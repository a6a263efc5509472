import numpy as np
import pandas as pd
import pytest
from marketbayes import choice
from marketbayes.choice.fitting.sampler.likelihood import evaluate, pack
from marketbayes.choice.models.coding import Coding
from pytest import approx

ROLES = {"respondent": "respondent", "task": "task", "chosen": "chosen"}


def as_given(survey, signs=0):
    """Pack a survey so that its coefficients are the part-worths, or their logs."""
    terms = survey.attributes.terms
    return pack(survey, Coding(np.eye(len(terms)), np.zeros(len(terms)) + signs, tuple(terms)))


@pytest.mark.parametrize("signs", [0, [0, 0, 0, 0, 0, -1, 0]])
def test_the_compiled_likelihood_equals_the_plain_one(truth, signs):
    scores = truth.task_scores(truth.survey)
    logs = scores["log_score"] + np.log(np.where(scores["buy"], scores["p_buy"], 1 - scores["p_buy"]))
    choices, theta = as_given(truth.survey, signs), truth.worths()[0].T.astype(float, order="C")
    theta[choices.signs != 0] = np.log(-theta[choices.signs != 0])
    found = evaluate(choices, theta)
    assert found.log_likelihood == approx(logs.groupby(level=0).sum().to_numpy(), rel=1e-4)
    for gradient, step in zip(found.gradient, 0.01 * np.eye(len(theta))[:, :, None], strict=True):
        rise = evaluate(choices, theta + step).log_likelihood - evaluate(choices, theta - step).log_likelihood
        assert gradient == approx(rise / 0.02, abs=0.01)


def test_ragged_tasks_over_several_blocks_of_respondents():
    rng = np.random.default_rng(0)
    # Over 256 respondents make two blocks, and over 128 tasks make one of them flush its running product.
    counts = [300, *rng.integers(1, 6, 299)]
    tasks = pd.DataFrame({"respondent": np.repeat(range(300), counts), "task": range(sum(counts))})
    rows = tasks.loc[tasks.index.repeat(rng.integers(2, 6, len(tasks)))].reset_index(drop=True)
    rows = rows.assign(price=rng.normal(size=len(rows)), chosen=~rows["task"].duplicated())
    survey, slopes = choice.Survey(rows, **ROLES, linear="price"), rng.normal(size=300)
    logs = choice.with_part_worths(survey, pd.DataFrame({"price": slopes}, survey.ids)).task_scores(survey)["log_score"]
    found = evaluate(as_given(survey), slopes[None]).log_likelihood
    assert found == approx(logs.groupby(level=0).sum().to_numpy(), rel=1e-4, abs=1e-4)
