"""The priors of a media mix model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from marketbayes.errors import DataError
from marketbayes.inference import priors
from marketbayes.inference.priors import Prior
from marketbayes.io.arguments import listed, within
from marketbayes.io.saved.registry import storable

Each: TypeAlias = Prior | Mapping[str, Prior] | None
"""One prior for all, or priors by name for some, or `None` for the default."""

_NORMAL_95TH_PERCENTILE = 1.6448536269514722
_POSITIVE = ("lognormal", "gamma", "half_normal", "inverse_gamma")
_ALLOWED = {"alpha": ("beta",), "K": (*_POSITIVE, "beta"), "tau": ("normal",), "gamma": ("normal",)}


@storable("mmm.priors", ["media_share", "roi", "beta", "alpha", "K", "S", "tau", "gamma", "noise", "noise_variance"])
@dataclass(frozen=True, kw_only=True)
class Priors:
    """Replacements for the default priors, from `marketbayes.priors`. Those by channel may be dicts.

    Parameters
    ----------
    media_share : float
        The share of sales that the default `roi` prior expects of all media together.
    roi
        Each channel's ROAS over the whole history. By default it is exponential, with the one mean for all
        channels that gives them `media_share`. See `roi_between`.
    beta
        In place of `roi`: a channel's effect at saturation, in sales (or log sales) per period.
    alpha
        The retention rate. By default Beta(1.5, 2.5); for delayed adstock, Beta(3, 3). For daily data they
        are Beta(1.5, 1) and Beta(25, 1), which leave room for effects that last weeks. The delay is uniform.
    K
        The half-saturation point, as a share of the channel's highest period. By default lognormal around
        its mean active period, with sigma 0.7.
    S
        The slope. By default Gamma(7, 5.5), about 0.6 to 2.2. A longer tail would let a curve become a step, and
        stand in for a holiday.
    tau
        Sales (or log sales) with no media and all controls at zero. By default a wide normal is put on
        the baseline at the controls' means.
    gamma
        The effect of one unit of a control or holiday, or of a `trend` or seasonal term. By default normal,
        so that one standard deviation of a control may well move sales by one of theirs.
    noise, noise_variance
        The errors' standard deviation, or their variance. By default `noise` is half-normal, with the
        standard deviation of sales as its scale.
    """

    media_share: float = 0.2
    roi: Each = None
    beta: Each = None
    alpha: Each = None
    K: Each = None
    S: Each = None
    tau: Prior | None = None
    gamma: Each = None
    noise: Prior | None = None
    noise_variance: Prior | None = None

    def __post_init__(self) -> None:
        within("media_share", self.media_share, 1e-4, 0.9)
        if self.noise and self.noise_variance:
            raise DataError("Give a prior for `noise` or for `noise_variance`, not both.")
        for name, given in vars(self).items():
            if name != "media_share" and given is not None:
                _check_families(name, given)

    @classmethod
    def paper(cls) -> Self:
        """Return the priors of Jin et al.'s simulation. They suit only sales of about that size, near 5."""
        return cls(
            beta=priors.half_normal(1),
            alpha=priors.beta(3, 3),
            K=priors.beta(2, 2),
            S=priors.gamma(3, 1),
            tau=priors.normal(0, 5),
            gamma=priors.normal(0, 1),
            noise_variance=priors.inverse_gamma(0.05, 0.0005),
        )

    def given(self, name: str, labels: Sequence[str]) -> dict[str, Prior]:
        """Return the priors that were given for a parameter, by channel or term."""
        value = getattr(self, name)
        if not isinstance(value, Mapping):
            return {} if value is None else dict.fromkeys(labels, value)
        if unknown := [label for label in value if label not in labels]:
            raise DataError(f"The prior of `{name}` names {listed(unknown)}. Use {listed(labels, 20)}.")
        return dict(value)


def _check_families(name: str, given: Prior | Mapping[str, Prior]) -> None:
    families = _ALLOWED.get(name, _POSITIVE)
    for prior in given.values() if isinstance(given, Mapping) else [given]:
        if not isinstance(prior, Prior) or prior.family not in families or prior.above:
            raise DataError(f"The prior of `{name}` must be an unshifted {' or '.join(families)} from `mb.priors`.")


def roi_between(low: float, high: float) -> Prior:
    """Return the lognormal prior that is 90% sure that an ROI lies between `low` and `high`."""
    within("low", low, 1e-12)
    within("high", high, low * 1.001)
    median = np.sqrt(low * high)
    sigma = np.log(high / low) / (2 * _NORMAL_95TH_PERCENTILE)
    return priors.lognormal(float(median), float(sigma))
