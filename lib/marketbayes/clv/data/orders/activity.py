"""Telling a silence that a business might really have from one that a wrong date has made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from marketbayes.arrays import Array

_FEWEST_ORDERS = 50
"""A log smaller than this has no pace to judge a silence by."""
_RECENT_DAYS = 30
"""The days with orders that give the pace before a silence."""
_MISSING_ORDERS = 20
"""A silence is no accident if this many orders would have been expected in it."""
_YEAR = 365


@dataclass(frozen=True)
class Activity:
    """The `days` on which there were orders, in order and counted from 1970, and the `orders` on each."""

    days: Array
    orders: Array

    @cached_property
    def _gaps(self) -> Array:
        return np.diff(self.days)

    def up_to(self, day: float) -> "Activity":
        """Return the activity up to a day."""
        return Activity(self.days[self.days <= day], self.orders[self.days <= day])

    def late_strays(self) -> Array:
        """Return the days of the few orders, if any, that come long after all the others."""
        body = self._before_last_gaps(shortest_gap=7, fewest_missing=_MISSING_ORDERS)._before_trickle()
        return self.days[len(body.days) :]

    def _before_last_gaps(self, shortest_gap: int, fewest_missing: int) -> "Activity":
        """Strip the orders that follow a silence unlike this business, unless it has plainly reopened."""
        body = self
        for last in np.flatnonzero(self._gaps > shortest_gap)[::-1]:
            before, gap = self.up_to(self.days[last]), self._gaps[last]
            if before._is_unusual(gap) and before._pace * gap >= fewest_missing:
                # A few busy days that are themselves followed by strays are no reopening.
                lasts = body is self or len(body.days) - len(before.days) >= 7
                if lasts and body._resumes_after(before):
                    break
                body = before
        return body

    def _before_trickle(self) -> "Activity":
        """Strip a long tail in which orders all but stop from one day to the next, such as renewals dated ahead."""
        if len(self.days) <= _RECENT_DAYS + 1:
            return self
        days, so_far = self.days[_RECENT_DAYS:], self.orders.cumsum()
        usual_day = np.median(sliding_window_view(self.orders[1:], _RECENT_DAYS), axis=1)
        pace = usual_day * _RECENT_DAYS / (days - self.days[:-_RECENT_DAYS])
        remaining, later = self.days[-1] - days, so_far[-1] - so_far[_RECENT_DAYS:]
        next_month = so_far[np.searchsorted(self.days, days + 30, side="right") - 1] - so_far[_RECENT_DAYS:]
        expected = pace * remaining
        collapsed = (remaining > 14) & (expected >= 5 * _MISSING_ORDERS) & (later < 0.05 * expected)
        collapsed &= next_month < 0.1 * pace * np.minimum(remaining, 30)
        if not collapsed.any():
            return self
        # The best cut leaves the longest tail with the fewest orders.
        last = int(np.argmax(np.where(collapsed, pace[collapsed].max() * remaining - 10 * later, -np.inf)))
        body = self.up_to(days[last])
        return self if body._was_closed_last_year(remaining[last]) else body

    def early_strays(self) -> Array:
        """Return the days of the few orders, if any, that come over half a year before all the others."""
        # A young business is often quiet for months, so this takes more evidence.
        backward = Activity(-self.days[::-1], self.orders[::-1])
        body = backward._before_last_gaps(shortest_gap=_YEAR // 2, fewest_missing=5 * _MISSING_ORDERS)
        return self.days[: len(self.days) - len(body.days)]

    def is_false_silence(self, length: int) -> bool:
        """Say whether so many days without an order, after the last, would be unlike this business."""
        # Up to two weeks, as over Christmas, passes anywhere but in a very short log.
        allowed = np.clip((self.days[-1] - self.days[0]) / 20, 7, 14)
        return bool(length > allowed and self._is_unusual(length) and self._pace * length >= _MISSING_ORDERS)

    def _is_unusual(self, silence: int) -> bool:
        if self.orders.sum() < _FEWEST_ORDERS or len(self.days) < 2:
            return False
        return silence > 2 * self._usual_gap and not self._was_closed_last_year(silence)

    @cached_property
    def _usual_gap(self) -> float:
        """A long but ordinary step between days with orders: a weekend, or a month in a log of months."""
        return float(np.quantile(self._gaps[-_RECENT_DAYS:], 0.9, method="higher"))

    @cached_property
    def _pace(self) -> float:
        """Recent orders per day."""
        gaps = self._gaps[-_RECENT_DAYS:]
        return float(self.orders[-len(gaps) :].sum() / np.minimum(gaps, self._usual_gap).sum())

    def _was_closed_last_year(self, length: int) -> bool:
        slack = min(7, length / 4)  # Closing dates move a little from year to year.
        closed, opened = self.days[-1] - _YEAR + slack, self.days[-1] - _YEAR + length - slack
        if self.days[0] > closed or length >= _YEAR:
            return False
        during = self.orders[(self.days > closed) & (self.days < opened)].sum()
        leading_up = self.orders[(self.days > closed - 60) & (self.days <= closed)].sum()
        return bool(leading_up >= 10 and during / (opened - closed) < 0.05 * leading_up / 60)

    def _resumes_after(self, before: "Activity") -> bool:
        """Say whether the orders that follow an earlier stretch look like a business that has reopened."""
        days, orders = self.days[len(before.days) :], self.orders[len(before.days) :].sum()
        closure, share = days[0] - before.days[-1], orders / self.orders.sum()
        if (share > 0.2 and len(days) >= 5) or (share > 0.1 and len(days) >= 40):
            return True
        if closure > 300:  # More likely a wrong year.
            return False
        span = days[-1] - days[0] + 1
        keeps_pace = orders >= max(3, 0.3 * before._pace * span)
        fewest_days = 1 if closure <= 14 else 2 if closure <= 92 else 5
        is_steady = len(days) >= max(14, 0.25 * span / np.median(before._gaps[-_RECENT_DAYS:]))
        return bool((keeps_pace and len(days) >= fewest_days) or (is_steady and share > 0.02))
