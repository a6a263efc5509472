"""The hierarchical logit's draws, from either engine, as a posterior."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.data.covariates import Covariates
from marketbayes.choice.models.coding import Coding
from marketbayes.inference.draws import dataset

if TYPE_CHECKING:
    import xarray as xr


class HierarchicalDraws(NamedTuple):
    """Arrays by chain and draw.

    Attributes
    ----------
    means
        The population's mean coefficients, by covariate and coefficient. The first covariate is the intercept.
    roots
        The Cholesky factor of their covariance.
    part_worths
        By respondent and term.
    """

    means: Array
    roots: Array
    part_worths: Array

    def posterior(self, coding: Coding, covariates: Covariates, terms: pd.Index, ids: pd.Index) -> xr.Dataset:
        """Label the draws, and add what they imply for the population's part-worths."""
        intercepts, slopes = self.means[:, :, 0], self.means[:, :, 1:]
        moments = coding.moments(intercepts, self.roots)
        variables: dict[str, tuple[Array | str, ...]] = {"mean": (moments.mean, "term"), "sd": (moments.sd, "term")}
        coords = {"term": terms, "respondent": ids}
        if covariates.terms:
            per_unit = slopes / covariates.scale[:, None]
            effects = (per_unit * moments.slope[:, :, None]) @ coding.basis.T
            variables["effect"] = (effects.reshape(*effects.shape[:2], -1), "shift")
            coords["shift"] = [f"{covariate.label}: {term}" for covariate, term in product(covariates.terms, terms)]
        variables["part_worth"] = (self.part_worths, "respondent", "term")
        variables["latent_mean"] = (self.means, "covariate", "coefficient")
        variables["latent_root"] = (self.roots, "coefficient", "factor")
        return dataset(variables, **coords)
