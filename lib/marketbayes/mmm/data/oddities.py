"""Periods whose figures cannot be what the business did: part of a week at either end, a closure, or a slip."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.io.strays import far_out, far_out_remedy
from marketbayes.io.tables import refusal

_FEWEST_PERIODS = 12
_NEIGHBORS = 4
_UNUSUAL = 3
"""Standard deviations below what is expected, at which an end period is taken to be incomplete."""
_INSIST = "pass trust='values'"


def incomplete_ends(sales: Array, spend: Array, regressors: Array, unit: str) -> Array:
    """Mark the periods at either end whose sales fall far short, as when an export stops in mid-week.

    Leaving out one honest period costs little, and keeping one part-week can multiply ROAS.
    """
    short = np.zeros(len(sales), dtype=bool)
    known = np.flatnonzero(~np.isnan(sales))
    if len(known) < _FEWEST_PERIODS or np.median(sales[known]) <= 0:
        return short
    step = 7 if unit == "day" and len(known) >= 7 * _FEWEST_PERIODS / 2 else 1  # Days are compared by weekday.
    carried = np.vstack([spend[:1], spend[:-1]])
    drivers = np.column_stack([np.sqrt(spend), np.sqrt(carried), regressors])
    for inward in known, known[::-1]:
        # Rows for periods that have not been reported yet often hold 0.
        unreported = int(np.argmax(sales[inward] != 0))
        rest = inward[unreported:]
        if not _has_closures(sales[rest]):
            short[inward[:unreported]] = True
        for position in range(min(3, len(rest) - _FEWEST_PERIODS + 1)):
            rows = rest[position:]
            # Late reporting can thin more than one period, but that takes plainer evidence.
            plain = position == 0 or sales[rows[0]] < 0.5 * sales[rows[step]]
            if not (plain and _first_falls_short(sales[rows], spend[rows].sum(axis=1), drivers[rows], step)):
                break
            short[rows[0]] = True
    return short


def _has_closures(sales: Array) -> bool:
    return bool((np.trim_zeros(sales) == 0).mean() > 0.02)


def _level_further_in(values: Array, step: int) -> Array:
    """Return, for each period that has enough after it, the median of the next few."""
    stop = len(values) - _NEIGHBORS * step
    return np.median([values[k * step : stop + k * step] for k in range(1, _NEIGHBORS + 1)], axis=0)


def _first_falls_short(sales: Array, spend: Array, drivers: Array, step: int) -> bool:
    level, usual_spend = _level_further_in(sales, step), _level_further_in(spend, step)
    if level[0] <= 0:
        return False
    share = sales[0] / level[0]
    spend_fell_too = spend[0] < 0.7 * max(usual_spend[0], spend[step])
    if share < 0.75 and sales[0] < 0.7 * sales[step] and spend_fell_too:
        return True
    usable = np.flatnonzero((level > 0) & (sales[: len(level)] > 0))
    if not len(usable) or usable[0] != 0 or len(usable) < _FEWEST_PERIODS // 2:
        return False
    jumps = np.log(sales[usable] / level[usable])
    if share < 0.9 and _stands_below(jumps, np.empty((len(jumps), 0))):
        return True
    # Spend and controls explain part of each jump, and a smaller shortfall then shows.
    moves = (drivers[: len(level)] - _level_further_in(drivers, step))[usable]
    return len(jumps) > 3 * moves.shape[1] and _stands_below(jumps, moves)


def _stands_below(jumps: Array, predictors: Array) -> bool:
    """Say whether the first value is far below what a regression on the others expects."""
    design = np.column_stack([np.ones(len(jumps)), predictors])
    inverse = np.linalg.pinv(design[1:])
    residuals = jumps - design @ (inverse @ jumps[1:])
    freedom = len(jumps) - 1 - design.shape[1]
    noise = 1.4826 * np.median(np.abs(residuals[1:])) * np.sqrt((len(jumps) - 1) / freedom)
    leverage = np.sum((design[0] @ inverse) ** 2)
    return bool(residuals[0] < min(np.log(0.92), -_UNUSUAL * noise * np.sqrt(1 + leverage)))


def closures(sales: Array, regressors: Array, unit: str) -> Array:
    """Mark the periods of a business that was shut: no sales at all, where it otherwise never comes near zero."""
    shut, open_sales = sales == 0, sales[sales > 0]
    if len(open_sales) < _FEWEST_PERIODS or np.quantile(open_sales, 0.02) < 0.15 * np.median(open_sales):
        return np.zeros(len(sales), dtype=bool)
    indicators = [column == 1 for column in regressors.T if np.isin(column, [0, 1]).all()]
    if unit == "day":  # The model has a term for each weekday.
        indicators += [np.arange(len(sales)) % 7 == weekday for weekday in range(7)]
    explained = [marks for marks in indicators if marks.any() and (sales[marks] == 0).mean() > 0.8]
    return shut & ~np.any([np.zeros_like(shut), *explained], axis=0)


def freaks(sales: Array, spend: Array, regressors: Array) -> Array:
    """Mark a few lone periods with far more or less sales than any near them, which nothing accounts for."""
    series = pd.Series(np.where(sales != 0, sales, np.nan))
    if series.count() < 2 * _FEWEST_PERIODS or not (series > 0).mean() > 0.5 or (series < 0).sum() > 3:
        return np.zeros(len(sales), dtype=bool)
    nearby = series.rolling(9, center=True, min_periods=1).median()
    jumps = np.log((series / nearby).clip(lower=1e-9)).abs()
    suspect = jumps > max(6 * 1.4826 * jumps[jumps > 0].median(), np.log(1.5))
    around = series.mask(suspect).rolling(53, center=True, min_periods=1)
    high = (series > 1.5 * around.max()).to_numpy() & ~_record_spend(spend.sum(axis=1))
    found = suspect.to_numpy() & (high | (series < around.min() / 1.5).to_numpy()) & ~_marked(regressors)
    # Peaks that come again and again are the business's own pattern.
    return found if found.sum() <= max(2, len(sales) // 100) else np.zeros_like(found)


def _record_spend(total: Array) -> Array:
    """Mark the periods of a push well beyond the usual, which may really have multiplied sales."""
    return total > 1.5 * np.quantile(total, 0.97)


def _marked(regressors: Array) -> Array:
    """Mark the periods that a rare 0/1 column, such as a holiday, singles out."""
    rare = np.isin(regressors, [0, 1]).all(axis=0) & (regressors.mean(axis=0) <= 0.05)
    return np.asarray(regressors[:, rare].any(axis=1))


def refuse_slips(table: pd.DataFrame, sales: str, channels: Sequence[str], regressors: Array, unit: str) -> None:
    """Refuse a cell so far beyond the rest of its column that it would decide the fit."""
    total = table[list(channels)].to_numpy().sum(axis=1)
    for name, column in table.items():
        values = column.to_numpy()
        if name == sales:
            # A shop's biggest week can be several times any other, but it is advertised or marked.
            expected = _marked(regressors) | _record_spend(total)
            stray = far_out(values, 50) | (far_out(values, 8) & ~expected)
            stray &= values > 5 * np.nanmax(values[~stray], initial=0)
        else:
            stray = far_out(values, 8) & ((values != 0).sum() >= _FEWEST_PERIODS)
            if name in channels:  # A small channel may well have had one big push.
                stray &= values > 2 * total[~stray].max()
        if stray.any():
            raise refusal(stray, column, "is far out of line", far_out_remedy(column, stray, _INSIST), unit)
