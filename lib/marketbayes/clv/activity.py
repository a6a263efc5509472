"""Telling a silence that a business might really have from one that a wrong date has made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from marketbayes.tables import Array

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

    def late_strays(self, shortest_gap: int = 0, fewest_missing: int = 0) -> Array:
        """Return the days of the few orders, if any, that come long after all the others."""
        body = self
        for last in np.flatnonzero(self._gaps > max(shortest_gap, 7))[::-1]:
            before = self.up_to(self.days[last])
            if before.is_false_silence(self._gaps[last]) and before._pace * self._gaps[last] >= fewest_missing:
                if body._resumes_after(before):
                    break
                body = before
        return self.days[len(body.days) :]

    def early_strays(self) -> Array:
        """Return the days of the few orders, if any, that come over half a year before all the others."""
        # A young business is often quiet for months, so this takes more evidence.
        backward = Activity(-self.days[::-1], self.orders[::-1])
        return -backward.late_strays(_YEAR // 2, 5 * _MISSING_ORDERS)[::-1]

    def is_false_silence(self, length: int) -> bool:
        """Say whether so many days without an order, after the last, would be unlike this business."""
        if self.orders.sum() < _FEWEST_ORDERS or len(self.days) < 2:
            return False
        # Up to two weeks, as over Christmas, passes anywhere but in a very short log.
        allowed = max(np.clip((self.days[-1] - self.days[0]) / 20, 7, 14), 2 * self._usual_gap)
        return length > allowed and self._pace * length >= _MISSING_ORDERS and not self._was_closed_last_year(length)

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
        if closure > 300:  # More likely a wrong year.
            return bool(share > 0.2 and len(days) >= 5)
        keeps_pace = orders >= max(3, 0.3 * before._pace * (days[-1] - days[0] + 1))
        return bool((keeps_pace and len(days) >= (2 if closure <= 92 else 5)) or (len(days) >= 14 and share > 0.02))
