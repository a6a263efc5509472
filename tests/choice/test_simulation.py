import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import choice
from pytest import approx

MARKET = pd.DataFrame({"brand": ["A", "B"], "size": ["S", "L"], "price": [2, 2]}, ["ours", "rival"])


def test_more_respondents_narrow_the_margin(design):
    mean = {"brand": {"A": 0.5, "B": 0.2, "C": -0.7}, "size": {"S": -0.4, "L": 0.4}, "price": -0.8}
    margins = choice.sample_size(design, mean, 0.8, MARKET, respondents=[60, 240], seed=0)["margin"]
    assert margins[240] / margins[60] == approx(np.sqrt(60 / 240), abs=0.2)


def test_what_would_give_nonsense_is_refused(design, truth):
    with pytest.raises(mb.DataError, match="'Price'"):
        choice.simulate_study(design, {"price": -1}, 1, 10, signs={"Price": -1})
    with pytest.raises(mb.DataError, match="`prior`"):
        choice.HierarchicalLogit(prior=1)
    with pytest.raises(mb.DataError, match="`draws`"):
        truth.shares(design[:2], draws=0)
    with pytest.raises(mb.DataError, match="`cost`"):
        truth.market(design[:2]).price_curve(0, cost=np.nan)
