"""A fit's draws as a function from spend to sales. Everything derived from a fit goes through here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketbayes.errors import DataError
from marketbayes.inference.draws import pooled
from marketbayes.io.arguments import listed, one_of
from marketbayes.mmm.data.media import MediaData
from marketbayes.mmm.data.periods import modeled_dates
from marketbayes.mmm.models.axes import DRAW, PARAMETER_AXES, ByPeriod, ByPeriodAndChannel, ByPeriodAndDraw, Draws
from marketbayes.mmm.models.channels import ChannelResponse, channel_responses
from marketbayes.mmm.models.links import Link
from marketbayes.mmm.models.noise import Errors, Noise
from marketbayes.mmm.models.specification import Structure

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Response:
    """Draws of a model on one market's data. A level is the baseline plus the effects, on the link's scale."""

    posterior: xr.Dataset
    structure: Structure
    media: MediaData
    is_prior: bool = False
    most_draws: int | None = None

    def thinned(self, draws: int) -> Response:
        """Return the same with at most this many draws, evenly spaced."""
        return replace(self, most_draws=draws)

    @cached_property
    def _draws(self) -> Draws:
        """The parameters with draws on their last axis, lined up by name with the channels and the terms."""
        labels = {"channel": self.media.channels, "term": self.structure.baseline.names}
        order = {axis: _positions(self.posterior, axis, wanted) for axis, wanted in labels.items()}
        found = {}
        for name in (*self.structure.channel_parameters, *self.structure.scalar_parameters, "gamma"):
            values = pooled(self.posterior, name, self.most_draws)
            for number, axis in enumerate(PARAMETER_AXES[name], 1):
                values = values.take(order[axis], axis=number)
            found[name] = np.moveaxis(values, 0, DRAW)
        return found

    @cached_property
    def channels(self) -> list[ChannelResponse]:
        """Each channel's carryover and shape, in the data's order."""
        return channel_responses(self.structure.carryover, self.structure.shape, self.lags, self._draws)

    @cached_property
    def noise(self) -> Noise:
        """The process of the errors."""
        sigma = self._draws["sigma"]
        return Noise(sigma, self._draws["rho"] if self.structure.ar else np.zeros_like(sigma))

    @property
    def draw_count(self) -> int:
        """How many draws there are."""
        return len(self._draws["tau"])

    @property
    def link(self) -> Link:
        """The link between levels and sales."""
        return self.structure.link

    @property
    def lags(self) -> int:
        """How many periods an effect lasts."""
        return self.structure.lags

    @property
    def first(self) -> int:
        """The position of the first modeled period."""
        return self.media.first_modeled(self.lags)

    @property
    def dates(self) -> pd.DatetimeIndex:
        """The modeled periods."""
        return modeled_dates(self.media, self.lags)

    @property
    def observed(self) -> ByPeriod:
        """The sales of all the data's periods, with NaN where they are unknown."""
        return self.media.table[self.media.sales].to_numpy()

    def position_of(self, channel: str) -> int:
        """Return where a channel stands among `channels`."""
        one_of("channel", channel, self.media.channels)
        return list(self.media.channels).index(channel)

    def baseline(self, table: pd.DataFrame) -> ByPeriodAndDraw:
        """Return the baseline, given controls by date."""
        design = self.structure.baseline.design_matrix(self.media.regressors(table))
        return self._draws["tau"] + design.to_numpy() @ self._draws["gamma"]

    def media_effect(self, paths: ByPeriodAndChannel) -> ByPeriodAndDraw:
        """Return the sum of the channels' effects, given their drivers from `lags - 1` periods earlier."""
        return np.asarray(sum(channel.effect(paths[:, m]) for m, channel in enumerate(self.channels)))

    def paths(self, start: int, stop: int) -> ByPeriodAndChannel:
        """Return the real drivers that reach these periods, which start `lags - 1` periods earlier."""
        return self.media.driven(start + 1 - self.lags, stop)

    @cached_property
    def _variance(self) -> ByPeriodAndDraw:
        return self.noise.sigma**2

    def expected_sales(self, level: ByPeriodAndDraw) -> ByPeriodAndDraw:
        """Return the mean of sales at a level."""
        return self.link.expected_sales(level, self._variance)

    def usual_baseline(self, start: int, stop: int) -> ByPeriodAndDraw:
        """Return the baseline of these periods. Past the data, controls stay at their means."""
        dates = self.media.dates(start, stop)
        if self.is_prior and not self.link.additive:
            # A return then scales with the baseline, so a prior's is taken at the observed sales.
            sales = self.media.table[self.media.sales]
            sales = sales.reindex(dates).fillna(sales.mean()).to_numpy()
            level = self.link.level_for_mean(sales[:, None], self._variance)
            return level - self.media_effect(self.paths(start, stop))
        controls = self.media.table[list(self.media.controls)]
        return self.baseline(controls.reindex(dates).fillna(controls.mean()))

    def past_effect(self, channel: int) -> ByPeriodAndDraw:
        """Return one channel's effect in the modeled periods."""
        return self.channels[channel].effect(self.paths(self.first, len(self.media))[:, channel])

    @cached_property
    def past_baseline(self) -> ByPeriodAndDraw:
        """The baseline in the modeled periods."""
        return self.baseline(self.media.table.iloc[self.first :])

    @cached_property
    def past_media_effect(self) -> ByPeriodAndDraw:
        """The sum of all effects in the modeled periods."""
        return self.media_effect(self.paths(self.first, len(self.media)))

    @property
    def past_level(self) -> ByPeriodAndDraw:
        """The level in the modeled periods."""
        return self.past_baseline + self.past_media_effect

    @cached_property
    def known(self) -> ByPeriod:
        """The positions of the modeled periods whose sales are known."""
        return self.first + np.flatnonzero(~np.isnan(self.observed[self.first :]))

    @cached_property
    def errors(self) -> Errors:
        """The errors of the `known` periods."""
        observed = self.link.level(self.observed[self.known])
        return Errors(self.known, observed[:, None] - self.past_level[self.known - self.first])


def _positions(posterior: xr.Dataset, axis: str, labels: Sequence[str]) -> list[int]:
    """Return where each label lies along an axis of the posterior."""
    position = {label: k for k, label in enumerate(posterior.get_index(axis))}
    if position.keys() != set(labels):
        raise DataError(f"The draws are for the {axis}s {listed(position, 20)}, not {listed(labels, 20)}.")
    return [position[label] for label in labels]
