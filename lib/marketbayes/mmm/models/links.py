"""The link between sales and the linear predictor: the baseline plus the channels' effects, here called the level."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.inference import priors
from marketbayes.inference.priors import Prior
from marketbayes.io.tables import refuse


class Link(Protocol):
    """The scale on which effects add up and errors are normal."""

    additive: bool
    """Whether a channel brings the same sales whatever the baseline and the other channels do."""

    def check(self, sales: pd.Series, unit: str) -> None:
        """Refuse sales that have no level."""

    def level(self, sales: Array) -> Array:
        """Put sales on the model's scale."""

    def sales(self, level: Array) -> Array:
        """Undo `level`."""

    def expected_sales(self, level: Array, variance: Array) -> Array:
        """Return the mean of sales, when errors of this variance are added to a level."""

    def level_for_mean(self, sales: Array, variance: Array) -> Array:
        """Undo `expected_sales`."""

    def slope(self, sales: Array) -> Array:
        """Return the derivative of sales by the level, at these sales."""

    def gain(self, effect: Array, sales: Callable[[], Array]) -> Array:
        """Return the sales that one more effect adds. The `sales` without it are computed only if they matter."""

    def lift(self, test: Array, control: Array, real: Array, sales: Array) -> Array:
        """Return the sales under one effect less those under another, given the `real` effect and its `sales`."""

    def sales_per_effect(self, effect: Array, sales: Array) -> Array | float:
        """Return the `gain` from an effect over that effect, by which channels share their joint gain."""

    def intercept_prior(self, levels: Array, media_share: float) -> Prior:
        """Return the default prior on the mean baseline, given the observed levels."""


class Identity(Link):
    """Effects add to sales."""

    additive = True

    def check(self, sales: pd.Series, unit: str) -> None:
        """Accept any sales."""

    def level(self, sales: Array) -> Array:
        """Return the sales themselves."""
        return sales

    def sales(self, level: Array) -> Array:
        """Return the level itself."""
        return level

    def expected_sales(self, level: Array, variance: Array) -> Array:
        """Return the level, since the errors average zero."""
        return level

    def level_for_mean(self, sales: Array, variance: Array) -> Array:
        """Return the sales themselves."""
        return sales

    def slope(self, sales: Array) -> Array:
        """Return ones."""
        return np.ones(len(sales))

    def gain(self, effect: Array, sales: Callable[[], Array]) -> Array:
        """Return the effect itself."""
        return effect

    def lift(self, test: Array, control: Array, real: Array, sales: Array) -> Array:
        """Return the difference in effects."""
        return test - control

    def sales_per_effect(self, effect: Array, sales: Array) -> float:
        """Return one."""
        return 1.0

    def intercept_prior(self, levels: Array, media_share: float) -> Prior:
        """Center on the share of sales that is left after media."""
        return priors.normal(levels.mean() * (1 - media_share), abs(levels.mean()) / 2 + levels.std())


class Log(Link):
    """Effects add to the log of sales, and so multiply sales."""

    additive = False

    def check(self, sales: pd.Series, unit: str) -> None:
        """Refuse sales of zero or less."""
        refuse(sales <= 0, sales, "is not positive", "Leave it blank if unknown, or use `log_sales=False`.", unit)

    def level(self, sales: Array) -> Array:
        """Return the log of sales."""
        return np.log(sales)

    def sales(self, level: Array) -> Array:
        """Return the exponential of the level."""
        return np.exp(level)

    def expected_sales(self, level: Array, variance: Array) -> Array:
        """Return the mean of a lognormal."""
        return np.exp(level + variance / 2)

    def level_for_mean(self, sales: Array, variance: Array) -> Array:
        """Return the location of a lognormal with this mean."""
        return np.log(sales) - variance / 2

    def slope(self, sales: Array) -> Array:
        """Return the sales themselves."""
        return sales

    def gain(self, effect: Array, sales: Callable[[], Array]) -> Array:
        """Return the growth of the sales."""
        return sales() * np.expm1(effect)

    def lift(self, test: Array, control: Array, real: Array, sales: Array) -> Array:
        """Scale the real sales to each arm, and take the difference."""
        return sales * (np.exp(test - real) - np.exp(control - real))

    def sales_per_effect(self, effect: Array, sales: Array) -> Array:
        """Return the sales times `expm1(effect) / effect`, whose limit at zero is one."""
        return sales * np.divide(np.expm1(effect), effect, out=np.ones_like(effect), where=effect > 0)

    def intercept_prior(self, levels: Array, media_share: float) -> Prior:
        """Center on the log of the share of sales that is left after media."""
        return priors.normal(levels.mean() + np.log1p(-media_share), 1 + levels.std())
