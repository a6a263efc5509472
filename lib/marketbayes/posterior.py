"""What every fit shares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.display.summaries import Shown
from marketbayes.inference.draws import convergence_faults, describe, diagnostics, pooled, scalars
from marketbayes.io.saved.netcdf import write_fit

if TYPE_CHECKING:
    import xarray as xr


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
        index, draws = scalars(self.posterior, self._population())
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
        index, draws = scalars(self.posterior, self._population())
        if self.is_point:
            return pd.DataFrame({"estimate": draws[:, 0, 0]}, index=index)
        by_scalar = draws.reshape(len(index), -1)
        table = describe(by_scalar.T, index, level)
        table.insert(1, "sd", by_scalar.std(axis=1, ddof=1))
        table["ess_bulk"], table["r_hat"] = diagnostics(draws)
        return table

    def save(self, path: str | Path) -> None:
        """Write the fit to a NetCDF file, for `mb.load`. An existing file is replaced only by a whole one."""
        write_fit(self, self.posterior, path)

    def draws(self, name: str, most: int | None = None) -> Array:
        """Return a variable with its chains joined along the first axis, evenly thinned to `most` draws."""
        return pooled(self.posterior, name, most)

    def _population(self) -> Sequence[str]:
        """Name the variables that are summarized and must converge."""
        return [str(name) for name in self.posterior.data_vars]

    def _unconverged(self, divergent: float = 0.0) -> str:
        """Say what keeps the fit from counting as converged, or nothing."""
        return convergence_faults(self.posterior, self._population(), divergent)
