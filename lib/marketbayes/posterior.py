"""What every fit shares: its draws, their summary, and the test of convergence."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from marketbayes import storage
from marketbayes.display import Shown
from marketbayes.tables import Array, within

if TYPE_CHECKING:
    import xarray as xr

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT = 0.002
"""The largest share of divergent transitions that counts as negligible."""


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Shown):
    """The result of fitting a model.

    Attributes
    ----------
    posterior : xarray.Dataset
        Draws by `chain` and `draw`. A point fit has one draw.
    """

    posterior: xr.Dataset

    @property
    def is_point(self) -> bool:
        """Whether this is a single estimate, and so has no intervals."""
        return self.posterior.sizes["chain"] * self.posterior.sizes["draw"] == 1

    @property
    def params(self) -> pd.Series:
        """The posterior median of each population-level parameter, or its point estimate."""
        index, draws = self._flat()
        return pd.Series(np.median(draws, axis=(1, 2)), index=index)

    def summary(self, level: float = 0.9) -> pd.DataFrame:
        """Summarize the population-level parameters.

        Parameters
        ----------
        level
            The probability inside the central interval.

        Returns
        -------
        pandas.DataFrame
            `mean`, `sd`, `lower`, `upper`, `ess_bulk` and `r_hat`. A point fit has only `estimate`.
        """
        index, draws = self._flat()
        if self.is_point:
            return pd.DataFrame({"estimate": draws[:, 0, 0]}, index=index)
        pooled = draws.reshape(len(index), -1)
        table = describe(pooled.T, index, level)
        table.insert(1, "sd", pooled.std(axis=1, ddof=1))
        table["ess_bulk"], table["r_hat"] = diagnostics(draws)
        return table

    def save(self, path: str | Path) -> None:
        """Write the fit to a NetCDF file, for `mb.load`. An existing file is replaced only by a whole one."""
        storage.save(self, path)

    def draws(self, name: str, most: int | None = None) -> Array:
        """Return a variable with its chains joined along the first axis, evenly thinned to `most` draws."""
        values = self.posterior.variables[name].values
        values = values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])
        if most is None or most >= len(values):
            return values
        return values[np.arange(most) * len(values) // most]

    def _population(self) -> Sequence[str]:
        """Name the variables that are summarized and must converge."""
        return [str(name) for name in self.posterior.data_vars]

    def _flat(self) -> tuple[list[str], Array]:
        """Return a label for each scalar parameter, and the draws by parameter, chain and draw."""
        index, blocks = [], []
        for name in self._population():
            variable = self.posterior.variables[name]
            if variable.ndim == 2:
                index.append(name)
            else:
                index += [f"{name}[{label}]" for label in self.posterior.indexes[variable.dims[2]]]
            blocks.append(np.moveaxis(np.atleast_3d(variable.values), 2, 0))
        return index, np.concatenate(blocks).astype(float)

    def _unconverged(self, divergent: float = 0.0) -> str:
        """Say what keeps the fit from counting as converged, or nothing."""
        index, draws = self._flat()
        ess, r_hat = diagnostics(draws)
        faults = []
        if not r_hat.max() <= MAX_R_HAT:
            faults.append(f"R-hat of {index[r_hat.argmax()]} is {r_hat.max():.3f}, above {MAX_R_HAT}")
        if not ess.min() >= MIN_ESS:
            faults.append(f"bulk ESS of {index[ess.argmin()]} is {ess.min():.0f}, below {MIN_ESS}")
        if divergent > MAX_DIVERGENT:
            faults.append(f"{divergent:.1%} of the transitions diverged")
        return "; ".join(faults)


def dataset(variables: Mapping[str, tuple[Any, ...]], **coords: Any) -> xr.Dataset:
    """Build a posterior from `name: (draws by chain and draw, *further dimensions)`."""
    import xarray as xr

    chains, draws = next(iter(variables.values()))[0].shape[:2]
    return xr.Dataset(
        {name: (("chain", "draw", *dims), values) for name, (values, *dims) in variables.items()},
        coords={"chain": pd.RangeIndex(chains), "draw": pd.RangeIndex(draws)}
        | {name: np.asarray(values) for name, values in coords.items()},
    )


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
