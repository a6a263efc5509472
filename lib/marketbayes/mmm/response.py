"""A fit's draws as a function from spend to sales. Everything derived from a fit goes through here."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.mmm.problem import baseline_terms
from marketbayes.mmm.transforms import adstock_weights, hill, lag_matrix

if TYPE_CHECKING:
    from marketbayes.mmm.fit import MediaFit


class Response:
    """Some of a fit's draws. Results have periods on the second-to-last axis and draws on the last."""

    def __init__(self, fit: MediaFit, draws: int | None = None) -> None:
        self.model, self.media, self.lags = fit.model, fit.media, fit.lags
        drawn = {str(name): fit.draws(str(name), draws).T for name in fit.posterior.data_vars}
        self.K, self.beta, self.tau, self.gamma, self.sigma = (drawn[k] for k in ("K", "beta", "tau", "gamma", "sigma"))
        self.S, self.rho = drawn.get("S", np.ones_like(self.K)), drawn.get("rho", np.zeros_like(self.tau))
        self.weights = adstock_weights(self.lags, drawn["alpha"], drawn.get("theta"))
        # Under log sales a return scales with the baseline, so a prior's is taken at the observed sales.
        self.anchored = fit.kind == "prior" and fit.model.log_sales
        self.first, self.channels = self.media.first_modeled(self.lags), range(len(self.K))

    def adstock(self, m: int, path: Array) -> Array:
        """Return a channel's adstock, given its driver from `lags - 1` periods earlier."""
        return np.ascontiguousarray(lag_matrix(path, self.lags)[..., self.lags - 1 :, :]) @ self.weights[m].T

    def shape(self, m: int, adstock: Array) -> Array:
        """Return a channel's effect at an adstock."""
        return self.beta[m] * hill(adstock, self.K[m], self.S[m])

    def effect(self, m: int, path: Array) -> Array:
        """Return a channel's effect, given its driver from `lags - 1` periods earlier."""
        return self.shape(m, self.adstock(m, path))

    def baseline(self, table: pd.DataFrame) -> Array:
        """Return the baseline, given controls by date."""
        return self.tau + baseline_terms(self.model, self.media, table).to_numpy() @ self.gamma

    def usual_baseline(self, start: int, stop: int) -> Array:
        """Return the baseline of these periods. Past the data, controls stay at their means."""
        if self.anchored:
            sales = self.media.table[self.media.sales].reindex(self.media.dates(start, stop))
            path = self.media.driven(start + 1 - self.lags, stop)
            level = (
                np.log(sales.fillna(self.media.table[self.media.sales].mean()).to_numpy()[:, None]) - self.sigma**2 / 2
            )
            return level - sum(self.effect(m, path[:, m]) for m in self.channels)
        controls = self.media.table[list(self.media.controls)]
        return self.baseline(controls.reindex(self.media.dates(start, stop)).fillna(controls.mean()))

    def sales(self, level: Array) -> Array:
        """Return expected sales, given the baseline plus the effects."""
        return np.exp(level + self.sigma**2 / 2) if self.model.log_sales else level

    def history(self, m: int) -> Array:
        """Return a channel's effect in the modeled periods."""
        return self.effect(m, self.media.driven(self.first + 1 - self.lags, len(self.media))[:, m])

    @cached_property
    def parts(self) -> tuple[Array, Array]:
        """The baseline, and the sum of all effects, in the modeled periods."""
        return self.baseline(self.media.table.iloc[self.first :]), np.asarray(sum(map(self.history, self.channels)))

    @cached_property
    def errors(self) -> tuple[Array, Array]:
        """The positions of the modeled periods with known sales, and their errors on the model's scale."""
        sales = self.media.table[self.media.sales].to_numpy()[self.first :]
        known = np.flatnonzero(~np.isnan(sales))
        y = np.log(sales[known]) if self.model.log_sales else sales[known]
        return self.first + known, y[:, None] - (self.parts[0] + self.parts[1])[known]


@dataclass(frozen=True)
class Window:
    """Some periods whose spend can be scaled by channel, with the carryover into them and out of them.

    ROAS and plans are both differences of `sales`, so they cannot disagree.
    """

    response: Response
    start: int
    spend: Array
    """By period and channel, adding up to one for each channel."""
    driver: Array
    """What that spend buys."""

    @classmethod
    def past(cls, response: Response, start: int, stop: int) -> tuple[Window, Array]:
        """Return periods of the data with their real flighting, and what each channel really spent."""
        media = response.media
        totals = media.spend[start:stop].sum(axis=0)
        ran, even = totals > 0, 1 / (stop - start)
        spend = np.where(ran, media.spend[start:stop] / np.where(ran, totals, 1), even)
        driver = np.where(ran, media.driven(start, stop) / np.where(ran, totals, 1), even * media.exposure_per_spend)
        return cls(response, start, spend, driver), totals

    @cached_property
    def _around(self) -> Array:
        """Each channel's driver from before the window through its carryover, with the window emptied."""
        before, periods = self.response.lags - 1, len(self.spend)
        path = self.response.media.driven(self.start - before, self.start + periods + before)
        path[before : before + periods] = 0
        return path

    @cached_property
    def _baseline(self) -> Array:
        return self.response.usual_baseline(self.start, self.start + len(self.spend) + self.response.lags - 1)

    def effect(self, m: int, totals: Array | float) -> Array:
        """Return a channel's effect by period and draw, for totals that broadcast against those two axes."""
        response = self.response
        inside = response.adstock(m, np.pad(self.driver[:, m], response.lags - 1))
        return response.shape(m, response.adstock(m, self._around[:, m]) + totals * inside)

    def level(self, totals: Array) -> Array:
        """Return the baseline plus all effects, for a total by channel (or by channel and draw)."""
        return self._baseline + sum(self.effect(m, totals[m]) for m in self.response.channels)

    def sales(self, totals: Array) -> Array:
        """Return expected sales by draw, summed through the last carryover."""
        return self.response.sales(self.level(totals)).sum(axis=0)

    def changes(self, totals: Array, others: Array) -> Array:
        """Return, by channel and draw, the change in sales if that channel alone spent its entry of `others`."""
        response = self.response
        level = self.level(totals) if response.model.log_sales else None
        found = []
        for m in response.channels:
            step = self.effect(m, others[m]) - self.effect(m, totals[m])
            found.append((step if level is None else response.sales(level) * np.expm1(step)).sum(axis=0))
        return np.array(found)
