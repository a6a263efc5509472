"""The input of `media_mix.stan`, whose `data` block says what each part means."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from marketbayes.arrays import Array
from marketbayes.inference.priors import FAMILIES, Prior
from marketbayes.mmm.fitting.problem import Problem
from marketbayes.mmm.models.axes import ByChannel
from marketbayes.mmm.models.transforms import lag_matrix

StanData: TypeAlias = dict[str, ArrayLike]

_ARMS = 3
"""The test, the control, and what was really spent."""


def stan_data(problem: Problem, roi_scale: ByChannel) -> StanData:
    """Return all of it, given a typical ROI for each channel."""
    structure = problem.structure
    settings: StanData = {
        "delayed": "theta" in structure.carryover.parameters,
        "s_curve": "S" in structure.shape.parameters,
        "log_sales": not structure.link.additive,
        "roi_scale": roi_scale,
    }
    return settings | _channels(problem) | _priors(problem) | _baseline(problem) | _lift_tests(problem)


def _channels(problem: Problem) -> StanData:
    rows = problem.roi_rows
    known = problem.known - problem.first
    others = np.setdiff1d(np.arange(rows.weight.shape[1]), known)
    known_first = np.append(known, others)
    lagged, live = _mark_live(rows.lagged[:, known_first])
    return {
        "M": len(lagged),
        "L": problem.lags,
        "R": len(known_first),
        "lagged": lagged,
        "live": live,
        "roi_weight": rows.weight[:, known_first],
    }


def _mark_live(rows: Array) -> tuple[Array, Array]:
    """Return the rows with ones in place of all zeros, whose log is not finite, and which rows were not all zeros."""
    live = np.asarray(rows.any(axis=-1))
    return np.where(live[..., None], rows, 1), live.astype(int)


def _priors(problem: Problem) -> StanData:
    data: StanData = {
        "prior_on_roi": problem.on_roi.astype(int),
        "K_max": problem.K_max,
        "noise_prior": _coded(problem.noise_prior.prior),
        "noise_power": problem.noise_prior.power,
    }
    for name, by_channel in problem.channel_priors.items():
        data[f"{name}_prior"] = [_coded(prior) for prior in by_channel]
    return data


def _coded(prior: Prior) -> list[float]:
    return [FAMILIES.index(prior.family) + 1, prior.a, prior.b]


def _baseline(problem: Problem) -> StanData:
    known, prior = problem.known, problem.baseline_prior
    design = np.column_stack([np.ones(len(known)), problem.design.iloc[known]])
    # A gap of zero marks an error that owes nothing to the one before.
    gap_before = np.diff(known, prepend=known[0]) if problem.structure.ar else np.zeros_like(known)
    gaps, gap_of = np.unique(gap_before, return_inverse=True)
    periods = np.arange(len(known)) + 1
    return {
        "N": len(known),
        "P": len(prior.mean),
        "y": problem.y - design @ prior.mean,
        "X": design @ prior.root,
        "G": len(gaps),
        "gaps": gaps,
        "gap_of": gap_of + 1,
        "before": np.roll(periods, 1),
        "after": np.roll(periods, -1),
    }


def _lift_tests(problem: Problem) -> StanData:
    tests, lags = problem.lift_tests, problem.lags
    paths = [test.paths(problem.media, lags) for test in tests]
    longest = max((len(path.read) for path in paths), default=0)
    rows = np.zeros((len(tests), _ARMS, longest, lags))
    reading = np.zeros((len(tests), longest))
    for k, path in enumerate(paths):
        lagged = lag_matrix(path.arms / problem.peak[path.channel], lags)
        rows[k, :, : len(path.read)] = lagged[:, path.read + lags - 1]
        reading[k, : len(path.read)] = problem.structure.link.slope(problem.sales[path.read])
    arms, live = _mark_live(rows.reshape(len(tests), _ARMS * longest, lags))
    return {
        "tests": len(tests),
        "C": longest,
        "tested": [path.channel + 1 for path in paths],
        "arms": arms,
        "arms_live": live,
        "reading": reading,
        "lift": [test.lift for test in tests],
        "lift_se": [test.se for test in tests],
    }
