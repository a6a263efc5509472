"""A model laid over one market's data: what the likelihood sees, and the priors on the data's scale."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.inference import priors
from marketbayes.inference.priors import Prior
from marketbayes.io.arguments import listed
from marketbayes.mmm.data.lift import LiftTest
from marketbayes.mmm.data.media import MediaData
from marketbayes.mmm.models.axes import ByChannel, Draws
from marketbayes.mmm.models.priors import Priors
from marketbayes.mmm.models.specification import Structure
from marketbayes.mmm.models.transforms import lag_matrix

MAX_TERMS = 200


class NoisePrior(NamedTuple):
    """A prior on sigma raised to a power: 1 for the standard deviation, 2 for the variance."""

    prior: Prior
    power: int


class BaselinePrior(NamedTuple):
    """A normal prior on tau followed by the gammas: they are `mean + root @ z`, for standard normal z."""

    mean: Array
    root: Array


class RoiRows(NamedTuple):
    """Rows whose responses, weighted and summed, are a channel's ROI per unit of beta."""

    lagged: Array
    """Drivers as shares of the peak, by channel, row and lag. The modeled periods come first."""
    weight: Array
    """By channel and row."""


class Problem:
    """What sampling needs, whether from the posterior or from the prior.

    Attributes
    ----------
    first, known
        The position of the first modeled period, and those of the modeled periods with known sales.
    y
        The known sales, on the link's scale.
    sales
        The sales of all periods, with the mean in place of unknown ones.
    spend, peak
        Each channel's total spend in the modeled periods, and its highest driver.
    design
        The baseline's design matrix in all periods.
    """

    def __init__(self, structure: Structure, given: Priors, lift_tests: Sequence[LiftTest], media: MediaData) -> None:
        self.structure, self.given, self.lift_tests, self.media = structure, given, lift_tests, media
        self.lags = structure.lags
        self.first = media.first_modeled(self.lags)

        sales = media.table[media.sales]
        self.known = np.flatnonzero(sales.notna() & (np.arange(len(media)) >= self.first))
        observed = sales.iloc[self.known]
        if len(observed) < 5 or observed.nunique() == 1:
            raise DataError(
                f"Column {media.sales!r} needs at least 5 {media.unit}s of known, varying sales after the first "
                f"{self.first}, which only feed the carryover. Use fewer `lags`, or pass `earlier_spend`."
            )
        structure.link.check(observed, media.unit)
        self.y = structure.link.level(observed.to_numpy())
        self.sales = sales.fillna(observed.mean()).to_numpy()

        self.spend = media.spend[self.first :].sum(axis=0)
        self.peak = media.driven(1 - self.lags, len(media)).max(axis=0)
        idle = (self.spend == 0) | ~media.driven(self.first, len(media)).any(axis=0)
        if idle.any():
            raise DataError(
                f"{listed(np.array(media.channels)[idle])} ran only in the first {self.first} {media.unit}s, "
                "which only feed the carryover. Pass `earlier_spend`, or leave it out."
            )

        self.design = structure.baseline.design_matrix(media.regressors(media.table))
        if self.design.shape[1] > MAX_TERMS:
            raise DataError(f"The baseline has {self.design.shape[1]} terms, past the limit of {MAX_TERMS}.")

    @property
    def total_sales(self) -> float:
        """The size of sales over the modeled periods."""
        return np.abs(self.sales[self.first :]).sum()

    @cached_property
    def channel_priors(self) -> dict[str, list[Prior]]:
        """Each channel's priors on `alpha`, `K`, `S` and `size`, which is its ROI or its beta."""
        channels = self.media.channels
        roi, beta = self.given.given("roi", channels), self.given.given("beta", channels)
        if both := [name for name in roi if name in beta]:
            raise DataError(f"{listed(both)} has a prior on both `roi` and `beta`. Give one.")

        drivers = self.media.driven(0, len(self.media))
        mean_when_active = drivers.sum(axis=0) / (drivers > 0).sum(axis=0) / self.peak
        mean_roi = self.given.media_share * self.total_sales / self.spend.sum()
        defaults = {
            "alpha": dict.fromkeys(channels, self.structure.carryover.retention_prior(self.media.unit)),
            "K": {name: priors.lognormal(mean, 0.7) for name, mean in zip(channels, mean_when_active, strict=True)},
            "S": dict.fromkeys(channels, priors.gamma(7, 5.5)),
        }
        chosen = {name: default | self.given.given(name, channels) for name, default in defaults.items()}
        chosen["size"] = dict.fromkeys(channels, priors.gamma(1, 1 / mean_roi)) | roi | beta
        return {name: list(by_channel.values()) for name, by_channel in chosen.items()}

    @cached_property
    def on_roi(self) -> ByChannel:
        """Whether each channel's size prior is on its ROI."""
        on_beta = self.given.given("beta", self.media.channels)
        return np.array([channel not in on_beta for channel in self.media.channels])

    @property
    def K_max(self) -> ByChannel:
        """The upper bound of each K, which only a beta prior has."""
        return np.array([1 if prior.family == "beta" else np.inf for prior in self.channel_priors["K"]])

    @cached_property
    def noise_prior(self) -> NoisePrior:
        """The prior on the size of the errors."""
        if self.given.noise_variance:
            return NoisePrior(self.given.noise_variance, 2)
        return NoisePrior(self.given.noise or priors.half_normal(self.y.std()), 1)

    @cached_property
    def baseline_prior(self) -> BaselinePrior:
        """The joint prior on tau and the gammas."""
        design = self.design.iloc[self.known]
        # A term that is constant wherever sales are known takes its scale from all the periods.
        scale = design.std(ddof=0).where(design.nunique() > 1, self.design.std(ddof=0)).replace(0, 1)
        gammas = {name: priors.normal(0, self.y.std() / scale[name]) for name in design}
        gammas |= self.given.given("gamma", list(design))
        intercept = self.given.tau or self.structure.link.intercept_prior(self.y, self.given.media_share)
        mean, sd = np.array([(prior.a, prior.b) for prior in (intercept, *gammas.values())]).T

        # The default intercept is the baseline at the terms' means, and tau is the baseline at zero.
        uncenter = np.eye(len(mean))
        if not self.given.tau:
            uncenter[0, 1:] = -design.mean()
        return BaselinePrior(uncenter @ mean, uncenter * sd)

    @cached_property
    def roi_rows(self) -> RoiRows:
        """The rows that give the ROI of all the modeled periods' spend.

        That is the response through the last carryover, less the response that earlier spend alone would have
        given. Each period counts by the link's slope at its sales.
        """
        tail = self.lags - 1
        whole = (self.media.driven(self.first - tail, len(self.media) + tail) / self.peak).T
        paths = [whole]
        if tail:
            earlier_alone = np.pad(whole[:, :tail], ((0, 0), (0, tail)))
            paths.append(earlier_alone)
        lagged = np.concatenate([lag_matrix(path, self.lags)[:, tail:] for path in paths], axis=1)

        sales = np.append(self.sales[self.first :], np.full(tail, self.sales.mean()))
        slope = self.structure.link.slope(sales)
        return RoiRows(lagged, np.append(slope, -slope[:tail]) / self.spend[:, None])

    def in_user_units(self, drawn: Draws) -> Draws:
        """Turn the Stan program's variables, with any leading axes, into the parameters of a fit."""
        found = {name: drawn[name] for name in (*self.structure.channel_parameters, "sigma")}
        found["K"] = drawn["K"] * self.peak
        coefficients = self.baseline_prior.mean + drawn["coefficients"] @ self.baseline_prior.root.T
        found["tau"], found["gamma"] = coefficients[..., 0], coefficients[..., 1:]
        if self.structure.ar:
            found["rho"] = drawn["rho"][..., 0]
        return found
