"""Triangles of subscribers, and what fills their empty corner."""

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import clv
from pytest import approx

TRIANGLE = pd.DataFrame(
    [[1000, 800, 690, 620], [900, 730, 620, None], [1100, 870, None, None], [1000, None, None, None]],
    ["Jan", "Feb", "Mar", "Apr"],
)


def test_zeros_for_dates_still_to_come():
    found = clv.Subscribers(TRIANGLE.fillna(0), "month")
    pd.testing.assert_frame_equal(found.table, clv.Subscribers(TRIANGLE, "month").table)
    assert "read as blanks: 6" in repr(found)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([1000, 800, 690, 0, 0], "drops to 0 all at once"),
        (TRIANGLE.drop("Mar").fillna(0), "drops to 0 all at once"),
        (TRIANGLE.ffill(axis=1), "repeats its last count"),
    ],
)
def test_other_fillers_are_refused(table, message):
    with pytest.raises(mb.DataError, match=message):
        clv.Subscribers(table, "month")
    assert not clv.Subscribers(table, "month", trust="counts").table.isna().any(axis=None)


def test_small_cohorts_may_really_die_out_or_hold_steady():
    rng = np.random.default_rng(0)
    for _ in range(50):
        stays = rng.geometric(rng.beta(1, 2, (12, rng.choice([4, 30]))).clip(1e-6))
        counts = pd.DataFrame({age: (stays > age).sum(axis=1) for age in range(12)})
        assert clv.Subscribers(counts, "month").table.to_numpy() == approx(counts.to_numpy())
