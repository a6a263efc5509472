import itertools
import signal
import threading
import time

import marketbayes as mb
import numpy as np
import pytest
from marketbayes import choice
from marketbayes.choice.fitting.sampler import joint, population, respondents
from marketbayes.choice.fitting.sampler.chain import Chain, design_scale
from marketbayes.choice.fitting.sampler.likelihood import pack
from marketbayes.choice.fitting.sampler.runs import runs
from marketbayes.choice.models.coding import Coding


def test_one_compilation_serves_every_survey(truth, fit):
    table = truth.survey.table.assign(age=lambda rows: rows["respondent"] % 7, old=lambda rows: rows["respondent"] % 2)
    roles = {"respondent": "respondent", "task": "task", "chosen": "chosen", "covariates": ["age", "old"]}
    other = choice.HierarchicalLogit(prior=choice.InverseWishart()).fit(
        choice.Survey(table, **roles, linear=["price"]), seed=1
    )
    for found in fit, other:
        choice.screen(found, seed=1)
    moves = joint.interweave, respondents._move, population.draw_population
    assert [len(move.signatures) for move in moves] == [1, 1, 1]


def test_a_short_run_is_refused_and_can_be_inspected(truth):
    with pytest.raises(mb.ConvergenceError, match="max_sweeps") as raised:
        choice.HierarchicalLogit(max_sweeps=500).fit(truth.survey.split(tasks=range(3, 11))[0], seed=1)
    assert raised.value.fit.posterior.sizes["draw"] == 500
    summary = raised.value.fit.summary()
    assert summary["r_hat"].max() > 1.01 or summary["ess_bulk"].min() < 400


def test_a_longer_run_keeps_every_other_draw(truth):
    survey = truth.survey.split(respondents=range(1, 21))[1]
    coding = Coding.of(survey.attributes)
    rounds = runs(
        pack(survey, coding),
        coding,
        np.ones((1, 20)),
        choice.HalfT().hyper(coding, 0),
        10,
        40,
        np.random.default_rng(0),
    )
    first, second, third = ([part.copy() for part in draws] for draws in rounds)
    for before, after in zip(first + second, second + third, strict=True):
        assert np.array_equal(after[:, :5], before[:, 1::2])
        assert not np.array_equal(after[:, 5:], before[:, 5:])
    assert len(np.unique(first[0][:, -1, 0, 0])) == 4


@pytest.mark.parametrize("signs", [{}, {"price": -1}])
def test_chains_start_on_the_scale_of_raw_prices(design, signs):
    survey = choice.simulate_study(design.assign(price=1000 * design["price"]), {"price": -0.001}, 0, 60, seed=0).survey
    coding = Coding.of(survey.attributes, signs, effects=True)
    choices, prior = pack(survey, coding), choice.InverseWishart().hyper(coding, 0)
    chain = Chain(choices, np.ones((1, 60)), prior, design_scale(choices), np.random.default_rng(0))
    # A slope near 1 would make utilities differ by thousands.
    assert np.median(np.abs(coding.part_worths(chain.respondents.current.theta.T))) < 0.02


def press_ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


def fail():
    raise MemoryError


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize(("mishap", "error"), [(press_ctrl_c, KeyboardInterrupt), (fail, MemoryError)])
def test_ctrl_c_or_a_failure_stops_every_chain(truth, monkeypatch, mishap, error):
    sweeps, threads = itertools.count(), set()

    def slow_sweep(chain, rate=0.0):
        threads.add(threading.current_thread())
        time.sleep(0.005)
        if next(sweeps) == 50:
            mishap()

    monkeypatch.setattr(Chain, "sweep", slow_sweep)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
    try:
        with pytest.raises(error):
            choice.HierarchicalLogit(max_sweeps=500).fit(truth.survey, seed=1)
    finally:
        signal.signal(signal.SIGINT, before)
    workers = threads - {threading.main_thread()}
    assert workers and not any(worker.is_alive() for worker in workers)
    assert next(sweeps) < 400  # One chain that ran on would make 800.
