"""Worked examples of returns and contributions, with known parameters."""

from dataclasses import replace

import numpy as np
from marketbayes import mmm
from pytest import approx

WEEK_3, WEEK_5 = "2024-01-15", "2024-01-29"


def test_a_window_counts_its_carryover(known):
    fit = known([7, 7, 14, 0, 0, 0])
    assert fit.roas(WEEK_3, WEEK_3)["mean"].item() == approx(0.709751, abs=1e-6)
    assert fit.mroas(WEEK_3, WEEK_3)["mean"].item() == approx(0.399720, abs=1e-6)
    assert known([7, 7, 14]).mroas(WEEK_3, WEEK_3)["mean"].item() == approx(0.399720, abs=1e-6)


def test_lift_reads_its_window(known):
    fit = known([7, 7, 14, 0, 0, 0])
    found = [
        fit.lift(mmm.LiftTest("x", {WEEK_3: 0}, lift=0, se=1, read_until=until))["mean"] for until in (None, WEEK_5)
    ]
    assert found == approx([-3.047619, -9.936508])


def test_contributions_cover_their_window_alone(known):
    found = known([7, 7, 14, 0, 0, 0], tau=100).contributions(WEEK_3, WEEK_5)
    media = sum(10 * adstock / (adstock + 4) for adstock in (11, 5, 2))
    assert found["mean"].tolist() == approx([300, media])
    assert found.loc["x", "share"] == approx(media / (300 + media))


def test_under_log_sales_effects_multiply(known):
    fit = known({"a": [4, 4], "b": [12, 12]}, 1, log_sales=True, beta=0.4, tau=np.log(100), sigma=0.5)
    alone = 100 * np.exp(0.5**2 / 2)
    together = alone * np.exp(0.2 + 0.3)
    assert fit.decomposition().iloc[0].tolist() == approx([alone, 0.4 * (together - alone), 0.6 * (together - alone)])
    assert fit.roas().loc["a", "mean"] == approx((together - alone * np.exp(0.3)) / 4)
    assert fit.response_curve("a", 4)["mean"].item() == approx(together - alone * np.exp(0.3))
    seen = replace(fit, media=fit.media.with_sales(np.array([90.0, 200.0])))
    assert seen.media_share()["mean"] == approx(1 - np.exp(-0.5))
