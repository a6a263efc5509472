"""How a channel's driver becomes an effect: carryover spreads it over time, and a shape saturates it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from marketbayes.arrays import Array
from marketbayes.inference import priors
from marketbayes.inference.priors import Prior
from marketbayes.mmm.models.axes import ByChannelAndDraw, ByDraw, ByPeriod, ByPeriodAndDraw, Draws
from marketbayes.mmm.models.transforms import adstock_weights, hill, lag_matrix


class Carryover(Protocol):
    """A kind of adstock."""

    parameters: tuple[str, ...]
    fewest_lags: int

    def weights(self, lags: int, draws: Draws) -> Array:
        """Return the share of an effect that arrives at each lag, along a new last axis."""

    def retention_prior(self, unit: str) -> Prior:
        """Return the default prior on `alpha`. An effect that lasts for weeks keeps over 0.9 of itself each day."""

    def draw_others(self, lags: int, size: tuple[int, ...], rng: np.random.Generator) -> Draws:
        """Draw the parameters other than `alpha`, whose priors are fixed."""


class Geometric(Carryover):
    """An effect that is strongest at once."""

    parameters = ("alpha",)
    fewest_lags = 1

    def weights(self, lags: int, draws: Draws) -> Array:
        """Decay by `alpha` a period."""
        return adstock_weights(lags, draws["alpha"])

    def retention_prior(self, unit: str) -> Prior:
        """Expect a quick decay from week to week."""
        return priors.beta(1.5, 1) if unit == "day" else priors.beta(1.5, 2.5)

    def draw_others(self, lags: int, size: tuple[int, ...], rng: np.random.Generator) -> Draws:
        """Draw nothing."""
        return {}


class Delayed(Carryover):
    """An effect that peaks `theta` periods later."""

    parameters = ("alpha", "theta")
    fewest_lags = 2

    def weights(self, lags: int, draws: Draws) -> Array:
        """Decay with the squared distance from the peak."""
        return adstock_weights(lags, draws["alpha"], draws["theta"])

    def retention_prior(self, unit: str) -> Prior:
        """Expect a peak that is a week or two wide."""
        return priors.beta(25, 1) if unit == "day" else priors.beta(3, 3)

    def draw_others(self, lags: int, size: tuple[int, ...], rng: np.random.Generator) -> Draws:
        """Draw the delay, which is uniform over the lags."""
        return {"theta": rng.uniform(0, lags - 1, size)}


class Shape(Protocol):
    """A kind of saturation curve."""

    parameters: tuple[str, ...]

    def slope(self, draws: Draws) -> Array:
        """Return the slope of the Hill function."""


class Hill(Shape):
    """A curve that is S-shaped if its slope is above 1."""

    parameters = ("K", "S")

    def slope(self, draws: Draws) -> Array:
        """Return `S`."""
        return draws["S"]


class Reach(Shape):
    """A curve whose returns diminish from the start."""

    parameters = ("K",)

    def slope(self, draws: Draws) -> Array:
        """Return ones."""
        return np.ones_like(draws["K"])


CARRYOVERS: Mapping[str, Carryover] = {"geometric": Geometric(), "delayed": Delayed()}
SHAPES: Mapping[str, Shape] = {"hill": Hill(), "reach": Reach()}


@dataclass(frozen=True, eq=False)
class ChannelResponse:
    """Draws of one channel's carryover and shape. A `path` is its driver, from `lags - 1` periods early."""

    weights: Array
    """By draw and lag."""
    K: ByDraw
    S: ByDraw
    beta: ByDraw

    def adstock(self, path: ByPeriod) -> ByPeriodAndDraw:
        """Return the weighted mean of the recent driver."""
        lags = self.weights.shape[-1]
        lagged = lag_matrix(path, lags)[..., lags - 1 :, :]
        return np.ascontiguousarray(lagged) @ self.weights.T

    def effect_at(self, adstock: ByPeriodAndDraw) -> ByPeriodAndDraw:
        """Return the effect of an adstock."""
        return self.beta * hill(adstock, self.K, self.S)

    def effect(self, path: ByPeriod) -> ByPeriodAndDraw:
        """Return the effect of a path."""
        return self.effect_at(self.adstock(path))


def channel_responses(
    carryover: Carryover, shape: Shape, lags: int, draws: dict[str, ByChannelAndDraw]
) -> list[ChannelResponse]:
    """Return each channel's response."""
    by_channel = zip(carryover.weights(lags, draws), draws["K"], shape.slope(draws), draws["beta"], strict=True)
    return [ChannelResponse(weights, K, S, beta) for weights, K, S, beta in by_channel]
