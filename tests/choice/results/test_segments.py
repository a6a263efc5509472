import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import choice

ROLES = {"respondent": "Respondent", "task": "Task", "chosen": "Chosen"}
ROLES |= {"categorical": ["Brand", "Size"], "linear": ["Price"]}
PRODUCTS = pd.DataFrame({"Brand": ["Ours", "Leader"], "Size": "Large", "Price": 5})


@pytest.fixture(scope="module")
def by_region(example):
    rows = example("survey")
    survey = choice.Survey(rows.assign(Region=np.where(rows["Respondent"] % 3, "East", "West")), **ROLES, keep="Region")
    worths = np.random.default_rng(0).normal(size=(200, len(survey.attributes.terms)))
    return choice.with_part_worths(survey, pd.DataFrame(worths, survey.ids, survey.attributes.terms))


def test_a_misspelled_segment_is_refused(by_region):
    with pytest.raises(mb.DataError, match="No respondent has 'Wets' in column 'Region'"):
        by_region.shares(PRODUCTS, segment={"Region": ["East", "Wets"]})
    assert by_region.shares(PRODUCTS, segment={"region": ["east", "WEST"]}).equals(by_region.shares(PRODUCTS))


def test_a_segment_by_row_number_is_refused(by_region):
    in_west = by_region.survey.people["Region"] == "West"
    assert by_region.importances(in_west).equals(by_region.importances({"Region": "West"}))
    for mask in in_west.reset_index(drop=True), in_west.to_numpy():
        with pytest.raises(mb.DataError, match="respondent id"):
            by_region.importances(mask)
