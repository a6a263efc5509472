"""Experiments that measured what a change in one channel's spend did to sales."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, one_of, within
from marketbayes.io.dates import dates, day
from marketbayes.io.saved.registry import storable
from marketbayes.io.tables import numbers, refuse
from marketbayes.mmm.data import MediaData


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
    spend: Any
    _: KW_ONLY
    lift: float
    se: float
    control: Any = None
    read_from: Any = None
    read_until: Any = None

    def __post_init__(self) -> None:
        within("lift", self.lift, -np.inf)
        within("se", self.se, 1e-300)

    def paths(self, media: MediaData, lags: int) -> tuple[int, Array, Array]:
        """Return the channel's position, the periods read, and the test, control and real drivers.

        The drivers start `lags - 1` periods before the data.
        """
        one_of("channel", self.channel, media.channels)
        m, changed = list(media.channels).index(self.channel), []
        arms = np.tile(media.driven(1 - lags, len(media))[:, m], (3, 1))
        for arm, given in enumerate([self.spend, self.control]):
            if given is not None and len(given):
                path = pd.Series(given, name=self.channel)
                when = pd.DatetimeIndex(dates(path.index.to_series(name="date"))).normalize()
                if len(odd := when.difference(media.table.index)):
                    raise DataError(f"The lift test on {self.channel!r} has {listed(odd)}, which the data do not.")
                amount, at = numbers(path, row=media.unit), media.positions(when)
                refuse(amount < 0, path, "is negative", "Give the arm's spend, not its change.", media.unit)
                real, rate = media.spend[at, m], np.full(len(at), media.exposure_per_spend[m])
                arms[arm, at + lags - 1] = amount * np.divide(arms[2, at + lags - 1], real, out=rate, where=real > 0)
                changed += list(when)
        if np.array_equal(arms[0], arms[1]):
            raise DataError(f"The two arms of the lift test on {self.channel!r} spend the same. Pass `control`.")
        start, end = media.positions(
            [day(self.read_from or min(changed), "read_from"), day(self.read_until or max(changed), "read_until")]
        )
        if not media.first_modeled(lags) <= start <= end < len(media):
            first, last = media.dates(media.first_modeled(lags), len(media))[[0, -1]].date
            raise DataError(f"The lift test on {self.channel!r} must be read between {first} and {last}, in order.")
        return m, np.arange(start, end + 1), arms
