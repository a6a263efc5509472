"""Budgets: the best split, what it gains, and how sure that is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.display.summaries import Shown, number
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe
from marketbayes.io.arguments import listed, one_of, within
from marketbayes.io.tables import numbers, refuse, require
from marketbayes.mmm.calendar import is_dated
from marketbayes.mmm.response import Response, Window
from marketbayes.mmm.search import Search
from marketbayes.mmm.transforms import lag_matrix

if TYPE_CHECKING:
    from marketbayes.mmm.fit import MediaFit

MAX_PLAN_PERIODS = 1100
_SEARCH_DRAWS = 500


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Shown):
    """The split of spend with the highest expected sales, or profit.

    Attributes
    ----------
    allocation : pandas.Series
        Each channel's total.
    today : pandas.Series
        The plan to beat: the last year's mix, scaled to the same budget if there is one. For past periods,
        the mix that was really spent.
    bounds : pandas.DataFrame
        The `least` and the `most` that each channel was allowed.
    margin : float or None
        If given, gains and regret are profit after media cost. Otherwise they are sales.
    """

    allocation: pd.Series
    today: pd.Series
    bounds: pd.DataFrame
    margin: float | None
    _window: Window
    _search: Search

    @property
    def schedule(self) -> pd.DataFrame:
        """The plan's spend by date and channel."""
        window = self._window
        when = window.response.media.dates(window.start, window.start + len(window.spend))
        return pd.DataFrame(window.spend * self.allocation.to_numpy(), index=when, columns=self.allocation.index)

    def _worth(self, window: Window, totals: Array) -> Array:
        sales = window.sales(totals)
        return sales if self.margin is None else self.margin * sales - totals.sum(axis=0)

    def _totals(self, allocation: Any) -> Array:
        given = pd.Series(allocation, name="allocation")
        if set(given.index) != set(self.allocation.index):
            raise DataError(f"An allocation needs a total for each of {listed(self.allocation.index, 20)}.")
        totals = numbers(given[self.allocation.index], row="channel")
        refuse(totals < 0, given[self.allocation.index], "is negative", "Give each channel's spend.", "channel")
        return totals

    def gain(self, allocation: Any = None, over: Any = None, level: float = 0.9) -> pd.Series:
        """Return the expected gain of the plan over `today`, carryover included.

        Parameters
        ----------
        allocation, over
            Totals by channel, to use in place of the plan or of `today`.
        level
            The probability inside the interval.

        Returns
        -------
        pandas.Series
            `mean`, `lower`, `upper`, and `p_positive`, the probability that it is a gain at all.
        """
        new, old = (
            self._totals(own if given is None else given)
            for own, given in [(self.allocation, allocation), (self.today, over)]
        )
        gains = self._worth(self._window, new) - self._worth(self._window, old)
        found = describe(gains[:, None], ["gain"], level)
        return (found.assign(p_positive=(gains > 0).mean()) if len(gains) > 1 else found).iloc[0]

    @cached_property
    def optimal_mix(self) -> pd.DataFrame:
        """The posterior of the best allocation: one row for each of up to 500 draws, were it the truth."""
        return pd.DataFrame(self._search.best_by_draw(self.allocation.to_numpy()).T, columns=self.allocation.index)

    def regret(self, allocation: Any = None) -> float:
        """Return what the plan, or other totals by channel, is expected to lose by not knowing the truth."""
        totals, window = self._totals(self.allocation if allocation is None else allocation), self._search.window
        return float((self._worth(window, self.optimal_mix.to_numpy().T) - self._worth(window, totals)).mean())

    def table(self, level: float = 0.9) -> pd.DataFrame:
        """Return `today`, `plan`, the `lower` and `upper` of the best allocation's posterior, and the bounds."""
        spread = describe(self.optimal_mix.to_numpy(), self.allocation.index, level).drop(columns="mean")
        return pd.concat([self.today.rename("today"), self.allocation.rename("plan"), spread, self.bounds], axis=1)

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        gain, what, when = self.gain(), "sales" if self.margin is None else "profit", self.schedule.index
        line = f"Expected gain in {what} over today's mix: {number(gain['mean'])}"
        if "p_positive" in gain:
            line += f", with a {gain['p_positive']:.0%} chance of being a gain at all"
        return [
            f"A plan for {len(when)} {self._window.response.media.unit}s from {when[0].date()}",
            line + ".",
        ], self.table()


def optimize(
    fit: MediaFit,
    budget: float | None,
    periods: int | None,
    margin: float | None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None,
    flighting: Any,
    extrapolate: bool,
    past: tuple[int, int] | None,
) -> Plan:
    """Do the work of `MediaFit.optimize`."""
    media, response = fit.media, Response(fit)
    if past is not None:
        if periods is not None or flighting is not None:
            raise DataError("Past periods keep their own length and flighting. Leave out `periods` and `flighting`.")
        window, today = Window.past(response, *past)
        budget = today.sum() if budget is None and margin is None else budget
    else:
        spend = _flighting(fit, periods, flighting)
        window = Window(response, len(media), spend, spend * media.exposure_per_spend)
        today = fit.recent_spend.to_numpy() * len(spend)
    if margin is not None:
        within("margin", margin, 1e-6, 1)
    if budget is not None:
        within("budget", budget, 1e-300)
        mix = today if today.any() else media.spend.sum(axis=0)
        today = mix * budget / mix.sum()
    elif margin is None:
        raise DataError("Pass a `budget` to split, or a `margin` to find the most profitable spend.")
    low, high = _bounds(window, budget, bounds or {}, extrapolate)
    cost = 1 / margin if budget is None and margin else 0.0
    search = Search(replace(window, response=Response(fit, _SEARCH_DRAWS)), low, high, budget, cost)
    index = pd.Index(media.channels, name="channel")
    allocation, limits = (
        pd.Series(search.best(today), index, name="spend"),
        pd.DataFrame({"least": low, "most": high}, index),
    )
    return Plan(allocation, pd.Series(today, index, name="spend"), limits, margin, window, search)


def _flighting(fit: MediaFit, periods: int | None, flighting: Any) -> Array:
    """Return each channel's share of its total by period."""
    channels = list(fit.media.channels)
    within(
        "periods",
        len(flighting) if periods is None and flighting is not None else periods,
        1,
        MAX_PLAN_PERIODS,
        whole=True,
    )
    if not isinstance(flighting, pd.DataFrame):
        flighting = pd.DataFrame(dict.fromkeys(channels, np.ones(periods or 1) if flighting is None else flighting))
    if periods not in (None, len(flighting)):
        raise DataError(f"`flighting` has {len(flighting)} periods, and `periods` is {periods}.")
    flighting = require(flighting, channels, "flighting")
    dated = is_dated(flighting, fit.media.date)
    table = fit.future(flighting, starts_at=len(fit.media))[1] if dated else flighting
    weights = fit.media.read(table, channels).to_numpy()
    if len(idle := np.array(channels)[~weights.any(axis=0)]):
        raise DataError(f"`flighting` is all zero for {listed(idle)}. Use `bounds` to turn it off.")
    return weights / weights.sum(axis=0)


def _seen(window: Window) -> tuple[Array, Array]:
    """Return the least and the most of each channel that keep to what the data have seen.

    No period may pass the highest period on record, nor any run of `lags` periods the highest such run.
    The mean may not fall below the quietest run.
    """
    media = window.response.media
    x, run = media.driven(0, len(media)).T, min(window.response.lags, len(window.driver), len(media))
    seen, planned = (lag_matrix(path, run)[:, run - 1 :].mean(axis=2) for path in (x, window.driver.T))
    with np.errstate(divide="ignore", invalid="ignore"):  # Spend that bought no exposure has no limit to pass.
        most = np.minimum(x.max(axis=1) / window.driver.max(axis=0), seen.max(axis=1) / planned.max(axis=1))
        least = np.nan_to_num(seen.min(axis=1) / window.driver.mean(axis=0), posinf=0)
    most = np.where(np.isfinite(most), most, media.spend.max(axis=0) * len(window.driver))
    return np.minimum(least, most), most


def _bounds(window: Window, budget: float | None, given: Mapping[str, Any], extrapolate: bool) -> tuple[Array, Array]:
    channels, (least, most) = list(window.response.media.channels), _seen(window)
    low, high = (0 * least, 10 * most if budget is None else 0 * most + budget) if extrapolate else (least, most)
    option = "" if extrapolate else " Pass `extrapolate=True` to go beyond the spend levels that the data have seen."
    for channel, pair in given.items():
        one_of("bounds", channel, channels)
        m = channels.index(channel)
        if np.shape(pair) != (2,):
            raise DataError(f"The bounds of {channel!r} must be a pair (least, most), with None for no bound.")
        for bound in pair:
            within(f"bounds[{channel!r}]", bound or 0)
        lower, upper = pair[0] or 0, np.inf if pair[1] is None else pair[1]
        if lower > min(upper, high[m] * (1 + 1e-9)) and (lower > upper or not extrapolate):
            raise DataError(
                f"{channel!r} cannot get at least {lower:,.6g} and at most {min(upper, high[m]):,.6g}."
                + option * (lower <= upper)
            )
        # A cap below the quietest run on record is the user's own decision to cut or stop a channel.
        low[m], high[m] = min(max(low[m], lower), upper), max(min(high[m], upper), lower)
    if budget is not None and not low.sum() * (1 - 1e-9) <= budget <= high.sum() * (1 + 1e-9):
        raise DataError(
            f"A budget of {budget:,.10g} is outside the bounds, which add up to "
            f"between {low.sum():,.2f} and {high.sum():,.2f}.{option}"
        )
    return low, high if budget is None else np.clip(high, low, np.maximum(low + budget - low.sum(), low))
