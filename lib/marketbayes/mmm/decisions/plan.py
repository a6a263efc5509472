"""Budgets: the best split, what it gains, and how sure that is."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import pandas as pd

from marketbayes.display.summaries import Shown, number
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe
from marketbayes.io.arguments import listed
from marketbayes.io.tables import numbers, refuse
from marketbayes.mmm.decisions.search import Search
from marketbayes.mmm.models.axes import CHANNEL, ByChannel, ByChannelAndDraw, ByDraw
from marketbayes.mmm.results.window import Window

_Totals: TypeAlias = Mapping[str, float] | pd.Series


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
        when = window.response.media.dates(window.start, window.start + len(window))
        return pd.DataFrame(window.flighting * self.allocation.to_numpy(), index=when, columns=self.allocation.index)

    def _worth(self, window: Window, totals: ByChannel | ByChannelAndDraw) -> ByDraw:
        sales = window.sales(totals)
        return sales if self.margin is None else self.margin * sales - totals.sum(axis=CHANNEL)

    def _totals(self, allocation: _Totals) -> ByChannel:
        given = pd.Series(allocation, name="allocation")
        if set(given.index) != set(self.allocation.index):
            raise DataError(f"An allocation needs a total for each of {listed(self.allocation.index, 20)}.")
        totals = numbers(given[self.allocation.index], row="channel")
        refuse(totals < 0, given[self.allocation.index], "is negative", "Give each channel's spend.", "channel")
        return totals

    def gain(self, allocation: _Totals | None = None, over: _Totals | None = None, level: float = 0.9) -> pd.Series:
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
        new = self._totals(self.allocation if allocation is None else allocation)
        old = self._totals(self.today if over is None else over)
        gains = self._worth(self._window, new) - self._worth(self._window, old)
        found = describe(gains[:, None], ["gain"], level)
        if len(gains) > 1:
            found["p_positive"] = (gains > 0).mean()
        return found.iloc[0]

    @cached_property
    def optimal_mix(self) -> pd.DataFrame:
        """The posterior of the best allocation: one row for each of up to 500 draws, were it the truth."""
        return pd.DataFrame(self._search.best_by_draw(self.allocation.to_numpy()).T, columns=self.allocation.index)

    def regret(self, allocation: _Totals | None = None) -> float:
        """Return what the plan, or other totals by channel, is expected to lose by not knowing the truth."""
        totals = self._totals(self.allocation if allocation is None else allocation)
        window = self._search.window
        knowing_the_truth = self._worth(window, self.optimal_mix.to_numpy().T)
        return float((knowing_the_truth - self._worth(window, totals)).mean())

    def table(self, level: float = 0.9) -> pd.DataFrame:
        """Return `today`, `plan`, the `lower` and `upper` of the best allocation's posterior, and the bounds."""
        spread = describe(self.optimal_mix.to_numpy(), self.allocation.index, level).drop(columns="mean")
        return pd.concat([self.today.rename("today"), self.allocation.rename("plan"), spread, self.bounds], axis=1)

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        gain, when = self.gain(), self.schedule.index
        what = "sales" if self.margin is None else "profit"
        title = f"A plan for {len(when)} {self._window.response.media.unit}s from {when[0].date()}"
        line = f"Expected gain in {what} over today's mix: {number(gain['mean'])}"
        if "p_positive" in gain:
            line += f", with a {gain['p_positive']:.0%} chance of being a gain at all"
        return [title, line + "."], self.table()
