"""Survey tables as people really export them."""

import marketbayes as mb
import numpy as np
import pytest
from marketbayes import choice

ROLES = {"respondent": "Respondent", "task": "Task", "chosen": "Chosen"}
ROLES |= {"categorical": ["Brand", "Size"], "linear": ["Price"]}


def answers(rows, **roles):
    survey = choice.Survey(rows, **ROLES | roles)
    return survey.coded.tolist(), survey.tasks.to_numpy().tolist(), list(survey.attributes.terms)


def test_the_order_of_rows_the_index_and_the_spelling_change_nothing(example):
    rng, rows = np.random.default_rng(0), example("survey")
    shuffled = rows.sample(frac=1, random_state=rng)
    shouted = shuffled["Brand"].mask(rng.random(len(rows)) < 0.01, shuffled["Brand"].str.lower() + " ")
    for other in [
        shuffled.set_index("Respondent", drop=False),
        shuffled.rename_axis("Task"),
        shuffled.set_index(["Respondent", "Task"]),
        shuffled.set_index(["Respondent", "Task"], drop=False),
        shuffled.set_axis(rng.integers(9, size=len(rows))),
        shuffled.rename(columns=str.lower),
        shuffled.assign(Brand=shouted),
    ]:
        assert answers(other) == answers(rows)
    fit = choice.PooledLogit().fit(
        survey := choice.Survey(shuffled.set_index("Respondent", drop=False), **ROLES), seed=1
    )
    assert fit.confusion(survey, "Brand").sum(axis=None) == fit.calibration(survey)["options"].sum() / 3 == 2400


@pytest.mark.parametrize("word", ["N/A", "NA", "None"])
@pytest.mark.parametrize("others", [["Basic", "Full"], [1, 2]])
def test_a_level_that_looks_like_a_blank(example, tmp_path, word, others):
    rows = example("survey")
    rows["Brand"] = rows["Brand"].map(dict(zip(["Ours", "Leader", "Store"], [*others, word], strict=True)))
    rows.to_csv(tmp_path / "survey.csv", index=False)
    assert answers(mb.read_table(tmp_path / "survey.csv")) == answers(rows)
    assert f"Brand={word}" in answers(rows)[2]


def test_in_partial_profiles_it_may_mean_not_shown(example):
    rows = example("survey")
    blank, spelled = (rows.assign(Size=rows["Size"].mask(rows["Task"] == 1, cell)) for cell in (None, "N/A"))
    assert answers(spelled, partial_profiles=True) == answers(blank, partial_profiles=True)


def test_one_wild_price_is_refused(example):
    rng, rows = np.random.default_rng(0), example("survey")
    for row in rng.choice(len(rows), 10):
        wild = rows.assign(Price=rows["Price"].mask(rows.index == row, rng.choice([-99, 99, 500, 9999])))
        with pytest.raises(mb.DataError, match=f"'Price' is far out of line in row {row} .*trust='values'"):
            choice.Survey(wild, **ROLES)
    assert len(choice.Survey(wild, **ROLES, trust="values").ids) == 200


@pytest.mark.parametrize(("name", "cell"), [("Price", 20), ("Price", 0), ("Brand", "Oours")])
def test_a_value_that_the_design_does_not_have(example, name, cell):
    rows = example("survey")
    with pytest.raises(mb.DataError, match=f"'{name}' has a value that is hardly ever shown in row 5 "):
        choice.Survey(rows.assign(**{name: rows[name].mask(rows.index == 5, cell)}), **ROLES)
