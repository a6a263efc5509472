"""Willingness to pay: the rise in price at which a changed product just holds its share."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.results.simulator import PriceResponse, Simulator
from marketbayes.inference.draws import interval

_MOST_DOUBLINGS = 24
_BISECTIONS = 24


def willingness_to_pay(market: Simulator, row: int, changed: PriceResponse, level: float) -> pd.Series:
    """Summarize what the `changed` product could charge over the one in a `row` of the market."""
    now, lowest, highest = changed.now, changed.tested[0], changed.tested[-1]
    rivals = market.rivals(row)
    share_now = market.rule.wins(market.utilities[row], rivals).mean(axis=1)

    def share_gained(rise: Array) -> Array:
        return market.rule.wins(changed.utility(now + rise), rivals).mean(axis=1) - share_now

    rise = _first_root(share_gained, highest - lowest, len(share_now))
    median = float(np.quantile(rise, 0.5, method="lower"))

    utility_of_money = (changed.utility(lowest) - changed.utility(highest)) / (highest - lowest)
    indifferent_at = (changed.utility(now) - market.utilities[row]) / np.maximum(utility_of_money, 1e-30)

    summary = {"median": median}
    if len(rise) > 1:
        summary["lower"], summary["upper"] = interval(rise, level)
    summary["respondent_median"] = np.median(np.median(indifferent_at, axis=1))
    summary["p_beyond"] = ((now + rise < lowest) | (now + rise > highest)).mean()
    summary["extrapolated"] = not lowest <= now + median <= highest
    return pd.Series(summary, name="willingness to pay")


def _first_root(falling: Callable[[Array], Array], span: float, draws: int) -> Array:
    """Find, for each draw, where a falling function first crosses zero on the way out from 0. It may be infinite."""
    direction = np.sign(falling(np.zeros(draws)).round(12))
    near, far = np.zeros(draws), direction * span / 16
    for _ in range(_MOST_DOUBLINGS):
        falls_short = direction * falling(far) > 0
        if not falls_short.any():
            break
        near = np.where(falls_short, far, near)
        far = np.where(falls_short, 2 * far, far)
    for _ in range(_BISECTIONS):
        middle = (near + far) / 2
        is_before_root = direction * falling(middle) > 0
        near = np.where(is_before_root, middle, near)
        far = np.where(is_before_root, far, middle)
    return np.where(falls_short, np.copysign(np.inf, direction), (near + far) / 2)
