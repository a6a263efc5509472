"""Draws of each customer's traits, against Stan and the truth."""

import numpy as np
import pytest
from marketbayes import clv
from pytest import approx

POPULATION = clv.ParetoNBD().with_params(r=1, alpha=4, s=1, beta=10, unit="week")


def test_exact_draws_match_stan_and_both_are_calibrated(assert_uniform, simulated):
    cohort, customers = simulated(POPULATION, 300, 0)
    slow, exact = (
        clv.fit_customers_in_stan(POPULATION, customers, seed=1),
        clv.draw_customers(POPULATION, customers, draws=4000, seed=1),
    )
    ranks = [clv.q_values(fit, cohort.truth) for fit in (slow, exact)]
    assert_uniform(np.hstack(ranks))
    assert (ranks[0] - ranks[1]).abs().max(axis=None) < 0.07
    assert slow.draws("alive").mean(axis=0) == approx(exact.draws("alive").mean(axis=0), abs=0.06)


@pytest.mark.parametrize("kind", [clv.ParetoNBD, clv.BGNBD, clv.MBGNBD])
def test_exact_draws_are_calibrated(kind, assert_uniform, simulated):
    truth = kind().with_params(**dict(zip(kind.names, [0.8, 3, 0.9, 6], strict=True)), unit="week")
    cohort, customers = simulated(truth, 4000, 0)
    fit = clv.draw_customers(truth, customers, seed=1)
    assert_uniform(clv.q_values(fit, cohort.truth))
    assert fit.draws("alive").mean() == approx(cohort.truth["left"].isna().mean(), abs=0.02)
