"""Experiments that measured what a change in one channel's spend did to sales."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, one_of, within
from marketbayes.io.dates import dates, day
from marketbayes.io.saved.registry import storable
from marketbayes.io.tables import numbers, refuse
from marketbayes.mmm.data.calendar import DateLike
from marketbayes.mmm.data.media import MediaData

_SpendByDate: TypeAlias = Mapping[DateLike, float] | pd.Series


class LiftPaths(NamedTuple):
    """A lift test laid over the data."""

    channel: int
    """The position of the channel."""
    read: Array
    """The positions of the periods in which sales were compared."""
    arms: Array
    """The test, control and real drivers by period, from `lags - 1` periods before the data."""


@storable("mmm.lift_test", ["channel", "spend", "lift", "se", "control", "read_from", "read_until"])
@dataclass(frozen=True, eq=False)
class LiftTest:
    """A measured difference in sales between two spend paths, scaled to the whole market.

    Each arm follows the data's own spend, except on the dates given for it.

    Parameters
    ----------
    channel : str
        The channel that was changed.
    spend : dict or pandas.Series
        The test arm's spend by date: zeros for a blackout.
    lift, se : float
        The test arm's sales less the control arm's over the reading window, of either sign, and the
        standard error of that.
    control : dict or pandas.Series, optional
        The control arm's spend by date, for when the data hold the test's path and not the usual one.
    read_from, read_until : date, optional
        The first and last periods in which sales were compared. By default, those of the change.
    """

    channel: str
    spend: _SpendByDate
    _: KW_ONLY
    lift: float
    se: float
    control: _SpendByDate | None = None
    read_from: DateLike | None = None
    read_until: DateLike | None = None

    def __post_init__(self) -> None:
        within("lift", self.lift, -np.inf)
        within("se", self.se, 1e-300)

    def paths(self, media: MediaData, lags: int) -> LiftPaths:
        """Return the channel's position, the periods read, and the test, control and real drivers.

        The drivers start `lags - 1` periods before the data.
        """
        one_of("channel", self.channel, media.channels)
        channel = list(media.channels).index(self.channel)
        real = media.driven(1 - lags, len(media))[:, channel]
        test, control = real.copy(), real.copy()
        changed: list[pd.Timestamp] = []
        for arm, spend in (test, self.spend), (control, self.control):
            if spend is not None and len(spend):
                when, driver = self._bought(media, channel, spend)
                arm[media.positions(when) + lags - 1] = driver
                changed += list(when)
        if np.array_equal(test, control):
            raise DataError(f"The two arms of the lift test on {self.channel!r} spend the same. Pass `control`.")
        return LiftPaths(channel, self._read(media, lags, changed), np.array([test, control, real]))

    def _bought(self, media: MediaData, channel: int, spend: _SpendByDate) -> tuple[pd.DatetimeIndex, Array]:
        """Return an arm's dates, and the driver that its spend buys at each period's price, or else the average."""
        path = pd.Series(spend, name=self.channel)
        when = pd.DatetimeIndex(dates(path.index.to_series(name="date"))).normalize()
        if len(odd := when.difference(media.table.index)):
            raise DataError(f"The lift test on {self.channel!r} has {listed(odd)}, which the data do not.")
        amount = numbers(path, row=media.unit)
        refuse(amount < 0, path, "is negative", "Give the arm's spend, not its change.", media.unit)

        positions = media.positions(when)
        real_spend = media.spend[positions, channel]
        real_driver = media.driven(0, len(media))[positions, channel]
        average = np.full(len(positions), media.exposure_per_spend[channel])
        return when, amount * np.divide(real_driver, real_spend, out=average, where=real_spend > 0)

    def _read(self, media: MediaData, lags: int, changed: list[pd.Timestamp]) -> Array:
        read_from = day(self.read_from or min(changed), "read_from")
        read_until = day(self.read_until or max(changed), "read_until")
        start, end = media.positions([read_from, read_until])
        if not media.first_modeled(lags) <= start <= end < len(media):
            first, last = media.dates(media.first_modeled(lags), len(media))[[0, -1]].date
            raise DataError(f"The lift test on {self.channel!r} must be read between {first} and {last}, in order.")
        return np.arange(start, end + 1)
