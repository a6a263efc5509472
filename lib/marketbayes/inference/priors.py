"""The families of priors: their densities and their draws."""

from dataclasses import dataclass

import numpy as np

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.saved.registry import storable

FAMILIES = ("lognormal", "gamma", "half_normal", "beta", "inverse_gamma", "normal")
"""The families, in the order that `stan/priors.stanfunctions` numbers them."""


@storable("prior", ["family", "a", "b", "above"])
@dataclass(frozen=True)
class Prior:
    """A distribution with two settings. Make one with the functions of this module."""

    family: str
    a: float
    b: float
    above: float = 0.0

    def __post_init__(self) -> None:
        if not (np.isfinite([self.a, self.b]).all() and self.b > 0 and (self.a > 0 or self.family == "normal")):
            raise DataError(f"The settings of a {self.family} prior must be finite and positive.")

    def log_density(self, value: Array) -> Array:
        """Return the log density of `value - above`, up to a constant."""
        a, b = self.a, self.b
        match self.family:
            case "lognormal":
                return -np.log(value) - 0.5 * (np.log(value / a) / b) ** 2
            case "gamma":
                return (a - 1) * np.log(value) - b * value
            case "half_normal":
                return -0.5 * (value / a) ** 2
            case "beta":
                return (a - 1) * np.log(value) + (b - 1) * np.log1p(-value)
            case "inverse_gamma":
                return -(a + 1) * np.log(value) - b / value
        return -0.5 * ((value - a) / b) ** 2

    def times(self, factor: float) -> "Prior":
        """Return the distribution of a multiple of a positive quantity."""
        a, b = self.a, self.b
        settings = {"gamma": (a, b / factor), "inverse_gamma": (a, b * factor)}.get(self.family, (a * factor, b))
        return Prior(self.family, *settings, self.above * factor)

    def sample(self, rng: np.random.Generator, size: int | tuple[int, ...] | None = None) -> Array:
        """Draw from the distribution."""
        a, b = self.a, self.b
        match self.family:
            case "lognormal":
                drawn = rng.lognormal(np.log(a), b, size)
            case "gamma":
                drawn = rng.gamma(a, 1 / b, size)
            case "half_normal":
                drawn = np.abs(rng.normal(0, a, size))
            case "beta":
                drawn = rng.beta(a, b, size)
            case "inverse_gamma":
                drawn = b / rng.gamma(a, 1, size)
            case _:
                drawn = rng.normal(a, b, size)
        return np.asarray(self.above + drawn)


def lognormal(median: float, sigma: float, above: float = 0.0) -> Prior:
    """Return `above` plus a lognormal with this median, and standard deviation `sigma` on the log scale."""
    return Prior("lognormal", median, sigma, above)


def gamma(shape: float, rate: float) -> Prior:
    """Return a gamma distribution, whose mean is `shape / rate`."""
    return Prior("gamma", shape, rate)


def half_normal(scale: float) -> Prior:
    """Return the positive half of a normal distribution centered on zero."""
    return Prior("half_normal", scale, 1.0)


def beta(a: float, b: float) -> Prior:
    """Return a beta distribution on (0, 1), whose mean is `a / (a + b)`."""
    return Prior("beta", a, b)


def inverse_gamma(shape: float, scale: float) -> Prior:
    """Return the distribution of `scale` divided by a standard gamma variable."""
    return Prior("inverse_gamma", shape, scale)


def normal(mean: float, sd: float) -> Prior:
    """Return a normal distribution."""
    return Prior("normal", mean, sd)
