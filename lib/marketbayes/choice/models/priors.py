"""Priors on the population of tastes."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.data.terms import NONE
from marketbayes.choice.models.coding import Coding
from marketbayes.io.arguments import within
from marketbayes.io.saved.registry import storable

_LOG_MEAN = -0.7
"""The prior mean of the log of a signed coefficient."""


class Hyperparameters(NamedTuple):
    """Either prior, as the sampler sees it.

    The covariance is inverse Wishart with `df` degrees of freedom and the diagonal scale `nu * spread ** 2`.
    The coefficients of a `group` share a spread, which is half-normal with its `scale`, or 1 if there are no
    scales. The means, by covariate and coefficient, are normal: with `center` and `precision` of their own,
    plus `mean_precision` times the precision of the tastes.
    """

    center: Array
    precision: Array
    mean_precision: float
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

    uses_effects_coding: ClassVar[bool] = False

    scale: float = 1.0
    nu: float = 4.0
    mean_sd: float = 3.0
    covariate_sd: float = 0.5

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            within(name, value, 2 if name == "nu" else 1e-6)

    def hyper(self, coding: Coding, covariates: int) -> Hyperparameters:
        """Lay the prior over some coefficients."""
        relative_size = np.where(np.array(coding.owners) == NONE, 2.0, 1.0)
        relative_size[coding.is_signed] = 0.5
        _, first_of_group, group = np.unique(coding.owners, return_index=True, return_inverse=True)
        # The first row of the means is the intercept, and each covariate adds one.
        sd = np.outer([self.mean_sd] + [self.covariate_sd] * covariates, relative_size)
        center = np.zeros(sd.shape)
        center[0, coding.is_signed] = _LOG_MEAN
        return Hyperparameters(
            center=center,
            precision=sd**-2.0,
            mean_precision=0.0,
            df=self.nu + len(coding.owners) - 1.0,
            nu=float(self.nu),
            scale=self.scale * relative_size[first_of_group],
            group=group,
        )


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

    uses_effects_coding: ClassVar[bool] = True

    df: float | None = None
    scale: float | None = None
    mean_precision: float = 0.01

    def hyper(self, coding: Coding, covariates: int) -> Hyperparameters:
        """Lay the prior over some coefficients."""
        size = len(coding.owners)
        df = size + 3 if self.df is None else self.df
        scale = df if self.scale is None else self.scale
        within("df", df, size)
        within("scale", scale, 1e-9)
        within("mean_precision", self.mean_precision, 1e-9)
        zeros = np.zeros((covariates + 1, size))
        return Hyperparameters(
            center=zeros,
            precision=zeros,
            mean_precision=float(self.mean_precision),
            df=float(df),
            nu=float(scale),
            scale=np.empty(0),
            group=np.zeros(size, dtype=int),
        )
