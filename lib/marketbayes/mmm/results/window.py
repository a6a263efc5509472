"""Sales as a function of what each channel spends in some periods."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np

from marketbayes.arrays import Array
from marketbayes.mmm.models.axes import (
    PERIOD,
    ByChannel,
    ByChannelAndDraw,
    ByDraw,
    ByPeriodAndChannel,
    ByPeriodAndDraw,
)
from marketbayes.mmm.results.response import Response


@dataclass(frozen=True)
class Window:
    """Some periods whose spend can be scaled by channel, with the carryover into them and out of them.

    ROAS and plans are both differences of `sales`, so they cannot disagree.
    """

    response: Response
    start: int
    flighting: ByPeriodAndChannel
    """How one unit of each channel's spend is spread."""
    driver: ByPeriodAndChannel
    """What that unit buys."""

    @classmethod
    def past(cls, response: Response, periods: range) -> tuple[Self, ByChannel]:
        """Return periods of the data with their real flighting, and what each channel really spent.

        A channel that spent nothing in them is spread evenly, at its average price.
        """
        media = response.media
        spend = media.spend[periods.start : periods.stop]
        totals = spend.sum(axis=0)
        ran, even = totals > 0, 1 / len(periods)
        divisor = np.where(ran, totals, 1)
        flighting = np.where(ran, spend / divisor, even)
        driver = np.where(ran, media.driven(periods.start, periods.stop) / divisor, even * media.exposure_per_spend)
        return cls(response, periods.start, flighting, driver), totals

    @classmethod
    def future(cls, response: Response, flighting: ByPeriodAndChannel) -> Self:
        """Return the periods just after the data, in which spend buys exposure at its average price."""
        return cls(response, len(response.media), flighting, flighting * response.media.exposure_per_spend)

    def __len__(self) -> int:
        return len(self.flighting)

    @property
    def _carryover_stop(self) -> int:
        return self.start + len(self) + self.response.lags - 1

    @cached_property
    def _outside(self) -> ByPeriodAndChannel:
        """The drivers from before the window through its carryover, with the window emptied."""
        before = self.response.lags - 1
        paths = self.response.paths(self.start, self._carryover_stop)
        paths[before : before + len(self)] = 0
        return paths

    @cached_property
    def _baseline(self) -> ByPeriodAndDraw:
        return self.response.usual_baseline(self.start, self._carryover_stop)

    def effect(self, channel: int, total: Array | float) -> ByPeriodAndDraw:
        """Return a channel's effect, for a total that broadcasts against period and draw."""
        response = self.response.channels[channel]
        from_outside = response.adstock(self._outside[:, channel])
        per_unit = response.adstock(np.pad(self.driver[:, channel], self.response.lags - 1))
        return response.effect_at(from_outside + total * per_unit)

    def level(self, totals: ByChannel | ByChannelAndDraw) -> ByPeriodAndDraw:
        """Return the baseline plus all effects."""
        return self._baseline + sum(self.effect(channel, total) for channel, total in enumerate(totals))

    def sales(self, totals: ByChannel | ByChannelAndDraw) -> ByDraw:
        """Return expected sales, summed through the last carryover."""
        return self.response.expected_sales(self.level(totals)).sum(axis=PERIOD)

    def changes(self, totals: ByChannel, others: ByChannel) -> ByChannelAndDraw:
        """Return the change in sales if each channel alone spent its entry of `others`."""

        @cache
        def sales_before() -> ByPeriodAndDraw:
            return self.response.expected_sales(self.level(totals))

        found = []
        for channel, (total, other) in enumerate(zip(totals, others, strict=True)):
            step = self.effect(channel, other) - self.effect(channel, total)
            found.append(self.response.link.gain(step, sales_before).sum(axis=PERIOD))
        return np.array(found)
