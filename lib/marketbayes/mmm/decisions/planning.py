"""From a planner's question to a plan: the periods, today's spend in them, and the search."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, within
from marketbayes.io.tables import require
from marketbayes.mmm.data.calendar import is_dated
from marketbayes.mmm.data.media import MediaData
from marketbayes.mmm.data.periods import future, recent_spend
from marketbayes.mmm.decisions.bounds import GivenBounds, allowed
from marketbayes.mmm.decisions.plan import Plan
from marketbayes.mmm.decisions.search import Search
from marketbayes.mmm.models.axes import ByChannel, ByPeriodAndChannel
from marketbayes.mmm.results.response import Response
from marketbayes.mmm.results.window import Window

MAX_PLAN_PERIODS = 1100
_SEARCH_DRAWS = 500

Flighting: TypeAlias = Sequence[float] | Array | pd.Series | pd.DataFrame


def next_periods(response: Response, periods: int | None, flighting: Flighting | None) -> tuple[Window, ByChannel]:
    """Return the periods after the data, and what each channel would spend in them at the last year's rate."""
    window = Window.future(response, _shares(response.media, response.lags, periods, flighting))
    return window, recent_spend(response.media).to_numpy() * len(window)


def _shares(media: MediaData, lags: int, periods: int | None, flighting: Flighting | None) -> ByPeriodAndChannel:
    """Return each channel's share of its total by period."""
    if periods is None and flighting is not None:
        periods = len(flighting)
    within("periods", periods, 1, MAX_PLAN_PERIODS, whole=True)
    channels = list(media.channels)
    if isinstance(flighting, pd.DataFrame):
        table = flighting
    elif flighting is None:
        table = pd.DataFrame(1.0, index=pd.RangeIndex(periods), columns=channels)
    else:
        table = pd.DataFrame(dict.fromkeys(channels, flighting))
    if len(table) != periods:
        raise DataError(f"`flighting` has {len(table)} periods, and `periods` is {periods}.")

    table = require(table, channels, "flighting")
    if is_dated(table, media.date):
        _, table = future(media, lags, table, starts_at=len(media))
    weights = media.read(table, channels).to_numpy()
    idle = np.array(channels)[~weights.any(axis=0)]
    if len(idle):
        raise DataError(f"`flighting` is all zero for {listed(idle)}. Use `bounds` to turn it off.")
    return weights / weights.sum(axis=0)


def best_plan(
    window: Window, today: ByChannel, budget: float | None, margin: float | None, given: GivenBounds, extrapolate: bool
) -> Plan:
    """Split a `budget` for the most sales or, with none, spend for the most profit at a `margin`."""
    media = window.response.media
    if margin is not None:
        within("margin", margin, 1e-6, 1)
    if budget is not None:
        within("budget", budget, 1e-300)
        mix = today if today.any() else media.spend.sum(axis=0)
        today = mix * budget / mix.sum()
        cost = 0.0
    elif margin is not None:
        cost = 1 / margin
    else:
        raise DataError("Pass a `budget` to split, or a `margin` to find the most profitable spend.")

    low, high = allowed(window, budget, given, extrapolate)
    search = Search(replace(window, response=window.response.thinned(_SEARCH_DRAWS)), low, high, budget, cost)
    index = pd.Index(media.channels, name="channel")
    return Plan(
        allocation=pd.Series(search.best(today), index, name="spend"),
        today=pd.Series(today, index, name="spend"),
        bounds=pd.DataFrame({"least": low, "most": high}, index),
        margin=margin,
        _window=window,
        _search=search,
    )
