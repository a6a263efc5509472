import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import choice
from marketbayes.choice.fitting.sampler.likelihood import evaluate, pack
from marketbayes.choice.models.coding import Coding
from pytest import approx


def rows(sizes_by_person):
    listed = [
        (who, task, option == 0, option)
        for who, sizes in sizes_by_person.items()
        for task, size in enumerate(sizes)
        for option in range(size)
    ]
    return pd.DataFrame(listed, columns=["id", "task", "pick", "price"]).astype({"pick": int})


def survey(table, **options):
    return choice.Survey(table, **{"respondent": "id", "task": "task", "chosen": "pick", "linear": ["price"]} | options)


@pytest.mark.parametrize(
    ("sizes", "right"), [({"a": [3, 2]}, -1.791759), ({"a": [4] * 12, "b": [4] * 3, "c": [4]}, -22.180710)]
)
def test_ragged_data(sizes, right):
    found = survey(rows(sizes))
    fit = choice.with_part_worths(found, {"price": 0})
    assert fit.task_scores(found)["log_score"].sum() == approx(right)
    choices = pack(found, Coding.of(found.attributes))
    assert evaluate(choices, np.zeros((1, len(sizes)))).log_likelihood.sum() == approx(right)
    assert fit.rlh().to_numpy() == approx(0.25 if len(sizes) > 1 else 6**-0.5)


def test_one_id_is_never_read_as_its_letters():
    found = survey(rows({"1": [2, 2], "2": [2, 2], "12": [2, 2]}))
    assert list(found.without("12").ids) == ["1", "2"]
    assert len(found.split(tasks=1)[1].tasks) == 3


@pytest.mark.parametrize(("picks", "fault"), [([0, 0, 0, 0], "no choice"), ([1, 0, 1, 0], "several choices")])
def test_invalid_tasks_are_dropped_only_on_request(picks, fault):
    table = rows({"a": [4, 4]})
    table.loc[4:, "pick"] = picks
    with pytest.raises(mb.DataError, match=f"{fault} for respondent 'a', task 1"):
        survey(table)
    assert survey(table, drop_invalid=True).notes == (f"Tasks with {fault}, left out: 1.",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "row"}, "Every task has one option"),
        ({"linear": ["price", "age"]}, "'age' is the same for every option.*covariates"),
        ({"linear": ["price", "learn"]}, "'price', 'learn' cannot be told apart"),
        ({"categorical": ["row"]}, "'row' has 80 levels.*If it is an id"),
        ({"covariates": ["learn"]}, "'learn' varies within respondent"),
    ],
)
def test_bad_designs(options, message):
    table = rows({"a": [4] * 10, "b": [4] * 10})
    with pytest.raises(mb.DataError, match=message):
        survey(table.assign(row=range(80), age=np.repeat([30, 40], 40), learn=table["price"]), **options)


def test_a_survey_shows_its_attributes_and_how_often_none_won():
    table = rows({"a": [3, 3], "b": [3, 2]}).assign(none=lambda table: (table["price"] == 2).astype(int))
    table.loc[:2, "pick"] = [0, 0, 1]
    shown = repr(survey(table, none="none"))
    assert "2 respondents, 4 tasks of 2 to 3 options" in shown
    assert "They would buy nothing in 25% of the tasks." in shown
    assert shown.split()[-5:] == ["price", "linear", "0", "to", "1"]
