"""The periods that a question is about: a window of the modeled ones, the recent ones, or future ones."""

import pandas as pd

from marketbayes.errors import DataError
from marketbayes.io.dates import DAYS, day
from marketbayes.mmm.data import calendar
from marketbayes.mmm.data.calendar import DateLike
from marketbayes.mmm.data.media import MediaData


def modeled_dates(media: MediaData, lags: int) -> pd.DatetimeIndex:
    """Return the dates of the periods whose whole carryover is known."""
    return media.table.index[media.first_modeled(lags) :]


def window(media: MediaData, lags: int, start: DateLike | None, end: DateLike | None) -> range:
    """Return the positions from the period that holds `start` to the one that holds `end`."""
    first, last = modeled_dates(media, lags)[[0, -1]]
    start_date = first if start is None else day(start, "start")
    end_date = last if end is None else day(end, "end")
    start_position, end_position = media.positions([start_date, end_date])
    if not media.first_modeled(lags) <= start_position <= end_position < len(media):
        raise DataError(
            f"`start` and `end` must lie, in order, in the modeled periods: {first.date()} to {last.date()}. "
            "Earlier periods have unknown carryover, unless `earlier_spend` is given."
        )
    return range(start_position, end_position + 1)


def future(media: MediaData, lags: int, table: pd.DataFrame, starts_at: int | None = None) -> tuple[int, pd.DataFrame]:
    """Check that a table's dates carry on from the data. Return its first position, and it by date."""
    table = calendar.by_date(table, media.date)
    start = int(media.positions(table.index[:1])[0])
    carryover_known = min(media.first_modeled(lags), len(media)) <= start <= len(media)
    if not carryover_known or starts_at not in (None, start):
        next_date = media.dates(len(media), len(media) + 1)[0]
        raise DataError(
            f"The dates start on {table.index[0].date()}. "
            f"Start on {next_date.date()}, the {media.unit} after the data, so that the carryover is known."
        )
    calendar.check_regular(media.table.index[:start].append(table.index), media.unit)
    return start, table


def recent_spend(media: MediaData) -> pd.Series:
    """Return each channel's mean spend over the last year of whole periods."""
    whole = media.spend[~media.table.index.isin(media.incomplete)]
    year = round(DAYS["year"] / DAYS[media.unit])
    return pd.Series(whole[-year:].mean(axis=0), pd.Index(media.channels, name="channel"))
