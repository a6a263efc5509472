"""The errors around the model's level: a stationary AR(1) process, seen in the periods whose sales are known."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from marketbayes.arrays import Array
from marketbayes.mmm.models.axes import PERIOD, ByDraw, ByPeriodAndDraw


class Errors(NamedTuple):
    """The observed level less the model's, in the periods at some `positions`."""

    positions: Array
    values: ByPeriodAndDraw


class Residuals(NamedTuple):
    """Errors less their means given other errors, and their variances given those."""

    values: ByPeriodAndDraw
    variance: ByPeriodAndDraw

    def log_density(self) -> ByPeriodAndDraw:
        """Return the normal log density of each."""
        return -0.5 * (np.log(2 * np.pi * self.variance) + self.values**2 / self.variance)


class ErrorForecast(NamedTuple):
    """The mean and variance of future errors, and one simulated path of deviations from that mean for each draw."""

    mean: ByPeriodAndDraw
    variance: ByPeriodAndDraw
    deviation: ByPeriodAndDraw


@dataclass(frozen=True, eq=False)
class Noise:
    """Draws of the errors' standard deviation and autocorrelation."""

    sigma: ByDraw
    rho: ByDraw

    def _correlation_with_previous(self, errors: Errors) -> ByPeriodAndDraw:
        gaps = np.diff(errors.positions)
        return np.vstack([np.zeros_like(self.rho), self.rho ** gaps[:, None]])

    def innovations(self, errors: Errors) -> Residuals:
        """Condition each error on those before it."""
        return self._innovations(errors, self._correlation_with_previous(errors))

    def _innovations(self, errors: Errors, correlation: ByPeriodAndDraw) -> Residuals:
        previous = np.roll(errors.values, 1, axis=PERIOD)
        return Residuals(errors.values - correlation * previous, self.sigma**2 * (1 - correlation**2))

    def leave_one_out(self, errors: Errors) -> Residuals:
        """Condition each error on all the others.

        With Q the precision matrix of the errors e, the residual is (Q e)[t] / Q[t, t] and its variance 1 / Q[t, t].
        """
        correlation = self._correlation_with_previous(errors)
        innovation, variance = self._innovations(errors, correlation)
        # The first period's correlation is zero, so nothing wraps around to the last.
        weighted = innovation / variance - np.roll(correlation * innovation / variance, -1, axis=PERIOD)
        precision = 1 / variance + np.roll(correlation**2 / variance, -1, axis=PERIOD)
        return Residuals(weighted / precision, 1 / precision)

    def forecast(self, errors: Errors, start: int, periods: int, rng: np.random.Generator) -> ErrorForecast:
        """Carry the last error before position `start` into the next periods, each of which adds noise of its own."""
        shape = periods, len(self.sigma)
        earlier = np.flatnonzero(errors.positions < start)
        if len(earlier):
            last = earlier[-1]
            steps = start + np.arange(periods) - errors.positions[last]
            correlation = self.rho ** steps[:, None]
            mean = correlation * errors.values[last]
        else:
            correlation = mean = np.zeros(shape)

        deviation = self.sigma * rng.standard_normal(shape)
        deviation[0] *= np.sqrt(1 - correlation[0] ** 2)
        for t in range(1, periods):
            deviation[t] = self.rho * deviation[t - 1] + np.sqrt(1 - self.rho**2) * deviation[t]
        return ErrorForecast(mean, self.sigma**2 * (1 - correlation**2), deviation)
