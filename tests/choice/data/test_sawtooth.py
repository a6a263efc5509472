import marketbayes as mb
import numpy as np
import pytest
from marketbayes import choice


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
