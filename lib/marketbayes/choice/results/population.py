"""The population that the respondents came from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.data.covariates import Covariates
from marketbayes.choice.models.coding import Coding
from marketbayes.inference.draws import pooled

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Population:
    """Draws of a normal population (`latent_mean` and `latent_root`), with the coding and covariates they are in."""

    posterior: xr.Dataset
    coding: Coding
    covariates: Covariates

    def means(self, people: pd.DataFrame, draws: int | None = None) -> Array:
        """Return the coefficients expected of people with these covariates, by draw, person and coefficient."""
        design_matrix = self.covariates.design_matrix(people).astype("f4")
        return design_matrix @ pooled(self.posterior, "latent_mean", draws).astype("f4")

    def mean_root(self) -> Array:
        """Return the Cholesky factor of the posterior mean of the covariance."""
        roots = pooled(self.posterior, "latent_root")
        return np.linalg.cholesky((roots @ roots.swapaxes(1, 2)).mean(axis=0))

    def draw(self, people: pd.DataFrame, draws: int, rng: np.random.Generator) -> Array:
        """Draw part-worths for new people, by draw, person and term."""
        means = self.means(people, draws)
        roots = pooled(self.posterior, "latent_root", draws).astype("f4")
        theta = means + rng.standard_normal(means.shape) @ roots.swapaxes(1, 2)
        return self.coding.part_worths(theta)
