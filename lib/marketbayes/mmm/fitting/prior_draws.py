"""Draws from the prior, which need no Stan."""

import numpy as np

from marketbayes.arrays import Array
from marketbayes.mmm.fitting.problem import Problem
from marketbayes.mmm.models.axes import Draws
from marketbayes.mmm.models.transforms import hill


def draw_prior(problem: Problem, count: int, rng: np.random.Generator) -> Draws:
    """Draw the Stan program's variables, each with draws on its first axis."""
    structure = problem.structure
    drawn = {}
    for name, by_channel in problem.channel_priors.items():
        drawn[name] = np.column_stack([prior.sample(rng, count) for prior in by_channel])
    size = drawn.pop("size")
    drawn = {name: values for name, values in drawn.items() if name in structure.channel_parameters}

    noise = problem.noise_prior
    drawn["sigma"] = noise.prior.sample(rng, count) ** (1 / noise.power)
    drawn["coefficients"] = rng.standard_normal((count, problem.design.shape[1] + 1))
    drawn |= structure.carryover.draw_others(problem.lags, size.shape, rng)
    if structure.ar:
        untruncated = rng.normal(0, 0.5, 2 * count + 20)
        drawn["rho"] = untruncated[np.abs(untruncated) < 1][:count, None]

    roi_per_beta = _roi_per_beta(problem, drawn)
    drawn["beta"] = np.where(problem.on_roi, size / roi_per_beta, size)
    drawn["roi"] = drawn["beta"] * roi_per_beta
    return drawn


def _roi_per_beta(problem: Problem, drawn: Draws) -> Array:
    """Return, by draw and channel, the ROI that a beta of one would give."""
    lag_weights = problem.structure.carryover.weights(problem.lags, drawn)
    slope = problem.structure.shape.slope(drawn)
    rows = problem.roi_rows
    found = []
    for channel in range(len(rows.lagged)):
        adstock = rows.lagged[channel] @ lag_weights[:, channel].T
        found.append(rows.weight[channel] @ hill(adstock, drawn["K"][:, channel], slope[:, channel]))
    return np.column_stack(found)


def media_share(problem: Problem, drawn: Draws) -> float:
    """Return the share of sales that some draws give to all media together, on average."""
    return (drawn["roi"] @ problem.spend).mean() / problem.total_sales
