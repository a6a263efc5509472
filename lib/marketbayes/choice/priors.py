"""Priors on the population of tastes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.attributes import NONE
from marketbayes.choice.coding import Coding
from marketbayes.io.arguments import within
from marketbayes.io.saved.registry import storable


class Hyper(NamedTuple):
    """Either prior, as the sampler sees it.

    The covariance is inverse Wishart with `df` degrees of freedom and the diagonal scale `nu * spread ** 2`.
    The coefficients of a `group` share a spread, which is half-normal with its `scale`, or 1 if there are no
    scales. The means, by covariate and coefficient, are normal: with `center` and `precision` of their own,
    plus `tied` times the precision of the tastes.
    """

    center: Array
    precision: Array
    tied: float
    df: float
    nu: float
    scale: Array
    group: Array


@storable("choice.half_t", ["scale", "nu", "mean_sd", "covariate_sd"])
@dataclass(frozen=True)
class HalfT:
    """The default prior: half-t standard deviations (Huang and Wand 2013), which may be near zero.

    It is set on orthonormal contrasts and standardized slopes, with one scale for all levels of an
    attribute, so neither units nor the order of levels matter. For a coefficient with a sign, whose log is
    what varies, the mean is Normal(-0.7, `mean_sd` / 2) and the other settings are halved. For None they
    are doubled.

    Parameters
    ----------
    scale : float
        Of the half-t on each standard deviation of tastes.
    nu : float
        Its degrees of freedom. At 2 the correlations are uniform, and more pulls them toward zero.
    mean_sd : float
        Of the normal prior on the population's means.
    covariate_sd : float
        Of the normal prior on the shift in tastes for one standard deviation of a covariate.
    """

    scale: float = 1.0
    nu: float = 4.0
    mean_sd: float = 3.0
    covariate_sd: float = 0.5

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            within(name, value, 2 if name == "nu" else 1e-6)

    def hyper(self, coding: Coding, covariates: int) -> Hyper:
        """Lay the prior over some coefficients."""
        signed = coding.signs != 0
        size = np.where(signed, 0.5, np.where(np.array(coding.owners) == NONE, 2, 1))
        _, first, group = np.unique(coding.owners, return_index=True, return_inverse=True)
        sd = np.outer([self.mean_sd, *[self.covariate_sd] * covariates], size)
        center = np.outer(np.arange(covariates + 1) == 0, -0.7 * signed)
        return Hyper(center, sd**-2.0, 0.0, self.nu + len(size) - 1.0, float(self.nu), self.scale * size[first], group)


@storable("choice.inverse_wishart", ["df", "scale", "mean_precision"])
@dataclass(frozen=True)
class InverseWishart:
    """The classic prior, as in bayesm: on effects coding, with slopes in the data's own units.

    It depends on units and on which level comes last, and it keeps variances away from zero.

    Parameters
    ----------
    df : float, optional
        Degrees of freedom. By default, the number of coefficients plus 3.
    scale : float, optional
        The scale matrix is this times the identity. By default, `df`.
    mean_precision : float
        The population's means have the covariance of the tastes, divided by this.
    """

    df: float | None = None
    scale: float | None = None
    mean_precision: float = 0.01

    def hyper(self, coding: Coding, covariates: int) -> Hyper:
        """Lay the prior over some coefficients."""
        size = len(coding.owners)
        df = size + 3 if self.df is None else self.df
        scale = df if self.scale is None else self.scale
        for name, value, least in (
            ("df", df, size),
            ("scale", scale, 1e-9),
            ("mean_precision", self.mean_precision, 1e-9),
        ):
            within(name, value, least)
        nothing = np.zeros((covariates + 1, size))
        settings = float(self.mean_precision), float(df), float(scale)
        return Hyper(nothing, nothing, *settings, np.empty(0), np.zeros(size, dtype=int))
