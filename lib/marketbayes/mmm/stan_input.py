"""The input of `media_mix.stan`, whose `data` block says what each part means."""

from typing import Any

import numpy as np

from marketbayes.arrays import Array
from marketbayes.inference.priors import FAMILIES, Prior
from marketbayes.mmm.problem import Problem
from marketbayes.mmm.transforms import lag_matrix


def stan_data(problem: Problem, roi_scale: Array) -> dict[str, Any]:
    """Return all of it, given a typical ROI for each channel."""
    model, (lagged, weight), (noise, power) = problem.model, problem.rows, problem.noise_prior
    known = problem.known - problem.first
    order = np.append(known, np.setdiff1d(np.arange(weight.shape[1]), known))
    lagged, live = _live(lagged[:, order])
    return (
        {"M": len(lagged), "L": problem.lags, "R": len(order), "lagged": lagged, "live": live}
        | {"delayed": model.adstock == "delayed", "s_curve": model.shape == "hill", "log_sales": model.log_sales}
        | {"roi_weight": weight[:, order], "roi_scale": roi_scale, "prior_on_roi": problem.on_roi.astype(int)}
        | {f"{name}_prior": [_coded(prior) for prior in each] for name, each in problem.channel_priors.items()}
        | {"K_max": problem.K_max, "noise_prior": _coded(noise), "noise_power": power}
        | _baseline(problem)
        | _lift_tests(problem)
    )


def _coded(prior: Prior) -> list[float]:
    return [FAMILIES.index(prior.family) + 1, prior.a, prior.b]


def _live(rows: Array) -> tuple[Array, Array]:
    live = np.asarray(rows.any(axis=-1))
    return np.where(live[..., None], rows, 1), live.astype(int)


def _baseline(problem: Problem) -> dict[str, Any]:
    known, (mean, root) = problem.known, problem.baseline_prior
    terms, periods = np.column_stack([np.ones(len(known)), problem.terms.iloc[known]]), np.arange(len(known)) + 1
    gaps, gap_of = np.unique(np.diff(known, prepend=known[0]) * problem.model.ar, return_inverse=True)
    return {"N": len(known), "P": len(mean), "y": problem.y - terms @ mean, "X": terms @ root} | {
        "G": len(gaps),
        "gaps": gaps,
        "gap_of": gap_of + 1,
        "before": np.roll(periods, 1),
        "after": np.roll(periods, -1),
    }


def _lift_tests(problem: Problem) -> dict[str, Any]:
    tests, lags = problem.model.lift_tests, problem.lags
    paths = [test.paths(problem.media, lags) for test in tests]
    longest = max((len(read) for _, read, _ in paths), default=0)
    rows, reading = np.zeros((len(tests), 3, longest, lags)), np.zeros((len(tests), longest))
    for k, (m, read, arms) in enumerate(paths):
        rows[k, :, : len(read)] = lag_matrix(arms / problem.peak[m], lags)[:, read + lags - 1]
        reading[k, : len(read)] = problem.sales[read] if problem.model.log_sales else 1
    arms, live = _live(rows.reshape(len(tests), 3 * longest, lags))
    return {"tests": len(tests), "C": longest, "tested": [m + 1 for m, _, _ in paths]} | {
        "arms": arms,
        "arms_live": live,
        "reading": reading,
        "lift": [test.lift for test in tests],
        "lift_se": [test.se for test in tests],
    }
