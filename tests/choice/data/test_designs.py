import marketbayes as mb
import pandas as pd
import pytest
from marketbayes import choice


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
