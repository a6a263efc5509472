import numpy as np
from marketbayes import choice
from scipy import stats


def test_screening_catches_random_answers(design):
    honest = choice.simulate_study(design, {"brand": {"A": 2, "B": 0, "C": -2}, "price": -2}, 1, 200, seed=0).survey
    table, rng = honest.table.copy(), np.random.default_rng(0)
    random = table["respondent"] <= 40
    table.loc[random, "chosen"] = rng.permuted(np.tile([True, False, False], (400, 1)), axis=1).ravel()
    screened = choice.screen(choice.HierarchicalLogit().fit(honest.with_table(table), seed=1), seed=1)
    flagged = screened["careless"]
    assert stats.kstest(screened.loc[:40, "p_random"], "uniform").pvalue > 0.001
    assert screened.loc[~flagged, "p_random"].max() <= 0.051
    assert screened.loc[flagged, "p_random"].min() >= 0.049
    assert flagged.loc[:40].mean() > 0.82
    assert flagged.loc[41:].mean() < 0.15
