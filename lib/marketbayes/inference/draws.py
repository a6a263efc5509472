"""Draws by chain: their dataset, their summaries, and the test of convergence."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.io.arguments import within

if TYPE_CHECKING:
    import xarray as xr

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT = 0.002
"""The largest share of divergent transitions that counts as negligible."""


def dataset(variables: Mapping[str, tuple[Any, ...]], **coords: Any) -> xr.Dataset:
    """Build a posterior from `name: (draws by chain and draw, *further dimensions)`."""
    import xarray as xr

    chains, draws = next(iter(variables.values()))[0].shape[:2]
    return xr.Dataset(
        {name: (("chain", "draw", *dims), values) for name, (values, *dims) in variables.items()},
        coords={"chain": pd.RangeIndex(chains), "draw": pd.RangeIndex(draws)}
        | {name: np.asarray(values) for name, values in coords.items()},
    )


def pooled(posterior: xr.Dataset, name: str, most: int | None = None) -> Array:
    """Return a variable with its chains joined along the first axis, evenly thinned to `most` draws."""
    values = posterior.variables[name].values
    values = values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])
    if most is None or most >= len(values):
        return values
    return values[np.arange(most) * len(values) // most]


def scalars(posterior: xr.Dataset, names: Sequence[str]) -> tuple[list[str], Array]:
    """Split variables of any shape into scalars: labels such as `beta[tv, east]`, and draws by scalar, chain, draw."""
    labels, blocks = [], []
    for name in names:
        variable = posterior.variables[name]
        axes = [posterior.get_index(axis) for axis in variable.dims[2:]]
        labels += [f"{name}[{', '.join(map(str, place))}]" if axes else name for place in itertools.product(*axes)]
        by_scalar = variable.values.reshape(*variable.shape[:2], int(np.prod(variable.shape[2:])))
        blocks.append(np.moveaxis(by_scalar, 2, 0))
    return labels, np.concatenate(blocks).astype(float)


def convergence_faults(posterior: xr.Dataset, names: Sequence[str], divergent: float = 0.0) -> str:
    """Say what keeps some variables from counting as converged, or nothing."""
    labels, draws = scalars(posterior, names)
    ess, r_hat = diagnostics(draws)
    faults = []
    if not r_hat.max() <= MAX_R_HAT:
        faults.append(f"R-hat of {labels[r_hat.argmax()]} is {r_hat.max():.3f}, above {MAX_R_HAT}")
    if not ess.min() >= MIN_ESS:
        faults.append(f"bulk ESS of {labels[ess.argmin()]} is {ess.min():.0f}, below {MIN_ESS}")
    if divergent > MAX_DIVERGENT:
        faults.append(f"{divergent:.1%} of the transitions diverged")
    return "; ".join(faults)


def diagnostics(draws: Array) -> tuple[Array, Array]:
    """Return bulk ESS and rank-normalized R-hat of draws whose last two axes are chain and draw."""
    from arviz_stats.base import array_stats

    with np.errstate(invalid="ignore", divide="ignore"):  # A stuck chain gives NaN, which fails the test.
        return array_stats.ess(draws), array_stats.rhat(draws)


def interval(draws: Array, level: float = 0.9, axis: int = 0) -> Array:
    """Return the two ends of the central interval. Each is one of the draws, so counts stay whole."""
    within("level", level, 0.01, 0.999)
    size = draws.shape[axis]
    outside = int(size * (1 - level) / 2 + 1e-9)
    return np.moveaxis(np.sort(draws, axis=axis).take([outside, size - 1 - outside], axis=axis), axis, 0)


def describe(draws: Array, index: Any, level: float = 0.9) -> pd.DataFrame:
    """Summarize each column of draws by `mean`, `lower` and `upper`. One draw gives no interval."""
    table = pd.DataFrame({"mean": draws.mean(axis=0)}, index=index)
    if len(draws) > 1:
        table["lower"], table["upper"] = interval(draws, level)
    return table
