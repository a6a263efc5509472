"""The least and the most that a plan may give each channel."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from marketbayes.errors import DataError
from marketbayes.io.arguments import one_of, within
from marketbayes.mmm.models.axes import ByChannel, ByPeriodAndChannel
from marketbayes.mmm.models.transforms import lag_matrix
from marketbayes.mmm.results.window import Window

GivenBounds: TypeAlias = Mapping[str, tuple[float | None, float | None]]

_SLACK = 1e-9
"""The relative error that rounding may leave in a bound."""
_MAY_EXTRAPOLATE = " Pass `extrapolate=True` to go beyond the spend levels that the data have seen."


class Bounds(NamedTuple):
    """Limits on each channel's total."""

    low: ByChannel
    high: ByChannel


def allowed(window: Window, budget: float | None, given: GivenBounds, extrapolate: bool) -> Bounds:
    """Combine the user's bounds with the budget and, unless told to `extrapolate`, with what the data have seen."""
    low, high = _seen(window)
    if extrapolate:
        low = np.zeros_like(low)
        high = 10 * high if budget is None else np.full_like(high, budget)
    remedy = "" if extrapolate else _MAY_EXTRAPOLATE

    channels = list(window.response.media.channels)
    for channel, pair in given.items():
        one_of("bounds", channel, channels)
        m = channels.index(channel)
        least, most = _read_pair(channel, pair)
        impossible = f"{channel!r} cannot get at least {least:,.6g} and at most {min(most, high[m]):,.6g}."
        if least > most:
            raise DataError(impossible)
        if least > high[m] * (1 + _SLACK) and not extrapolate:
            raise DataError(impossible + remedy)
        # A cap below the quietest run on record is the user's own decision to cut or stop a channel.
        low[m] = np.clip(low[m], least, most)
        high[m] = np.clip(high[m], least, most)

    if budget is None:
        return Bounds(low, high)
    if not low.sum() * (1 - _SLACK) <= budget <= high.sum() * (1 + _SLACK):
        raise DataError(
            f"A budget of {budget:,.10g} is outside the bounds, which add up to "
            f"between {low.sum():,.2f} and {high.sum():,.2f}.{remedy}"
        )
    left_by_the_others = np.maximum(low + budget - low.sum(), low)
    return Bounds(low, np.clip(high, low, left_by_the_others))


def _read_pair(channel: str, pair: tuple[float | None, float | None]) -> tuple[float, float]:
    if np.shape(np.array(pair, dtype=object)) != (2,):
        raise DataError(f"The bounds of {channel!r} must be a pair (least, most), with None for no bound.")
    for bound in pair:
        within(f"bounds[{channel!r}]", bound or 0)
    least, most = pair
    return least or 0, np.inf if most is None else most


def _seen(window: Window) -> Bounds:
    """Return the totals that keep to what the data have seen.

    No period may pass the highest period on record, nor any run of `lags` periods the highest such run.
    The mean may not fall below the quietest run.
    """
    media = window.response.media
    run = min(window.response.lags, len(window), len(media))

    def run_means(drivers: ByPeriodAndChannel) -> ByPeriodAndChannel:
        return lag_matrix(drivers.T, run)[:, run - 1 :].mean(axis=-1).T

    history, per_unit = media.driven(0, len(media)), window.driver
    past_runs = run_means(history)
    with np.errstate(divide="ignore", invalid="ignore"):  # Spend that bought no exposure has no limit to pass.
        by_period = history.max(axis=0) / per_unit.max(axis=0)
        by_run = past_runs.max(axis=0) / run_means(per_unit).max(axis=0)
        most = np.minimum(by_period, by_run)
        least = np.nan_to_num(past_runs.min(axis=0) / per_unit.mean(axis=0), posinf=0)
    most = np.where(np.isfinite(most), most, media.spend.max(axis=0) * len(window))
    return Bounds(np.minimum(least, most), most)
