import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import choice
from marketbayes.choice.contests import contests
from marketbayes.choice.sampler.kernel import logit, pack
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
    assert logit(pack(*contests(found, found.coded), np.zeros(1)), np.zeros((1, len(sizes)))).value.sum() == approx(
        right
    )
    assert fit.rlh().to_numpy() == approx(0.25 if len(sizes) > 1 else 6**-0.5)


def test_one_id_is_never_read_as_its_letters():
    found = survey(rows({"1": [2, 2], "2": [2, 2], "12": [2, 2]}))
    assert list(found.without("12").ids) == ["1", "2"]
    assert len(found.split(tasks=1)[1].tasks) == 3


def test_what_would_give_nonsense_is_refused(design, truth):
    with pytest.raises(mb.DataError, match="'Price'"):
        choice.simulate_study(design, {"price": -1}, 1, 10, signs={"Price": -1})
    with pytest.raises(mb.DataError, match="`prior`"):
        choice.HierarchicalLogit(prior=1)
    with pytest.raises(mb.DataError, match="`draws`"):
        truth.shares(design[:2], draws=0)
    with pytest.raises(mb.DataError, match="`cost`"):
        truth.market(design[:2]).price_curve(0, cost=np.nan)


def test_the_compiled_likelihood_equals_the_plain_one(truth):
    found, worths = truth.survey, truth.worths()[0]
    scores = truth.task_scores(found)
    logs = scores["log_score"] + np.log(np.where(scores["buy"], scores["p_buy"], 1 - scores["p_buy"]))
    answers, theta = pack(*contests(found, found.coded), np.zeros(worths.shape[1])), worths.T.astype(float, order="C")
    _, value, gradient = logit(answers, theta)
    assert value == approx(logs.groupby(level=0).sum().to_numpy(), rel=1e-4)
    step = 0.01 * np.eye(worths.shape[1])[:, 5:6]
    assert gradient[5] == approx(
        (logit(answers, theta + step).value - logit(answers, theta - step).value) / 0.02, abs=0.01
    )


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


def test_designs_are_efficient_and_read_back():
    levels, banned = (
        {"brand": list("ABCD"), "size": ["S", "M", "L"], "price": [1, 2, 3, 4]},
        {"brand": "A", "price": [1]},
    )
    design = choice.design(levels, tasks=10, options=3, versions=6, prohibit=[banned], seed=0)
    assert design.query("brand == 'A' and price == 1").empty
    assert not design.drop(columns="option").duplicated().any()
    assert choice.design_efficiency(design)["d_efficiency"] > 0.95
    answers = pd.DataFrame({"id": ["x", "y"], "version": [2, 6]} | {f"q{k}": [1, 3] for k in range(10)})
    table = choice.join_answers(design, answers, respondent="id", version="version", tasks=list(answers)[2:])
    found = choice.Survey(table, respondent="respondent", task="task", chosen="chosen", categorical=list(levels))
    assert sorted(found.table.query("chosen and respondent == 'y'")["brand"]) == sorted(
        design.query("version == 6 and option == 3")["brand"]
    )


def test_an_impossible_design_says_so():
    with pytest.raises(mb.DataError, match="Only 3 profiles"):
        choice.design({"a": [1, 2], "b": [1, 2]}, tasks=8, options=4, prohibit=[{"a": 1, "b": 1}])


def sawtooth(name, find):
    if name == "cho":
        return choice.read_cho(find("cruise.cho"), find("cruise_levels.csv"))
    if name == "single":
        return choice.read_sawtooth_csv(find("sawtooth_single.csv"))
    return choice.read_sawtooth_export(find("sawtooth_design.csv"), find("sawtooth_responses.csv"), none=True)


@pytest.mark.parametrize(
    "model", [choice.PooledLogit(), pytest.param(choice.HierarchicalLogit(), marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(("name", "people"), [("cho", 600), ("single", 2044), ("export", 84)])
def test_sawtooth_samples_are_read_and_fitted(data_file, name, people, model):
    table = sawtooth(name, data_file)
    roles = {"respondent": "respondent", "task": "task", "chosen": "chosen"} | (
        {"none": "none"} if "none" in table else {}
    )
    found = choice.Survey(table, **roles, categorical=table.columns.difference([*roles, "option"]), drop_invalid=True)
    assert table["respondent"].nunique() == people
    assert ("no choice, left out: 236" in repr(found)) == (name == "single")
    assert model.fit(found, seed=1).score(found)["log_score"] > -np.log(found.tasks["size"]).mean()


def test_a_damaged_cho_file_names_its_line(tmp_path):
    (tmp_path / "a.cho").write_text("1 0 2 1 0\n2 1\n1 2\n2\n1 5\n")
    with pytest.raises(mb.DataError, match="Line 4"):
        choice.read_cho(tmp_path / "a.cho")
