"""The search for the most profitable price, product or product line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.profiles import all_profiles
from marketbayes.display.progress import progress
from marketbayes.display.summaries import Shown, number
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe
from marketbayes.io.arguments import one_of, several, within
from marketbayes.io.tables import numbers

if TYPE_CHECKING:
    from marketbayes.choice.market import Market

TIE = 1e-7
"""The first-choice rule is a logit this sharp, so that equal products share."""

MAX_CANDIDATES = 50_000
_SHORT_LIST = 40
_SCREENING_CELLS = 5000


@dataclass(frozen=True, repr=False, eq=False)
class Lineup(Shown):
    """The most profitable offer found.

    Attributes
    ----------
    products : pandas.DataFrame
        The products chosen, with their unit `cost` and expected `share`.
    draws : numpy.ndarray
        Profit per person in the market, by draw, from these products and any others of your own.
    at_edge : bool
        Whether a price is the highest allowed, so that a higher one, untested, might earn more.
    at_floor : bool
        Whether a price is the lowest allowed, so that a lower one might.
    """

    products: pd.DataFrame
    draws: Array
    at_edge: bool
    at_floor: bool

    def profit(self, level: float = 0.9) -> pd.Series:
        """Return the expected profit per person in the market, with that expectation's interval."""
        return describe(self.draws[:, None], ["profit"], level).iloc[0]

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        mean, *ends = map(number, self.profit())
        title = f"Expected profit per person in the market: {mean}" + (
            f" (90%: {ends[0]} to {ends[1]})" if ends else ""
        )
        return [
            title,
            *["A price is at the top of its range: the best one may be higher."] * self.at_edge,
            *["A price is at the bottom of its range: the best one may be lower."] * self.at_floor,
        ], self.products


def _margins(market: Market, own: Mapping[Any, float], price: str) -> Array:
    margins, prices = np.zeros(len(market.names)), numbers(market.products[price], row="product")
    for name, cost in own.items():
        within("cost", cost)
        margins[market._row(name)] = prices[market._row(name)] - cost
    return margins


def _standing(market: Market, utilities: Array, margins: Array) -> tuple[Array, Array]:
    """Return what some options earn from each person, and their joint utility."""
    shares, joint = market.split(utilities)
    return np.tensordot(margins, shares, 1), joint


def best_price(market: Market, product: Any, cost: float, own: Mapping[Any, float], price: str) -> Lineup:
    """Do the work of `Market.best_price`."""
    within("cost", cost)
    tested, row, (_, utility) = market.attributes.scale(price), market._row(product), market._repriced(product, price)
    rivals = market.rivals(row)
    earned, _ = _standing(
        market, np.delete(market._utilities, row, axis=0), np.delete(_margins(market, own, price), row)
    )

    def profit(at: float) -> Array:
        return (earned + market.wins(utility(at), rivals) * (at - cost - earned)).mean(axis=1)

    low, high = tested[0], tested[-1]
    for points in 41, 11, 11, 11:  # Profit can have several peaks, so the first grid spans the whole range.
        grid = np.linspace(low, high, points)
        k = int(np.argmax([profit(at).mean() for at in grid]))
        low, best, high = grid[max(k - 1, 0)], float(grid[k]), grid[min(k + 1, points - 1)]
    chosen = market.products.iloc[[row]].assign(
        **{price: best}, cost=cost, share=market.wins(utility(best), rivals).mean()
    )
    return Lineup(chosen, profit(best), bool(best == tested[-1]), bool(best == tested[0]))


def best_products(
    market: Market,
    options: Mapping[str, Any],
    cost: Any,
    size: int,
    own: Mapping[Any, float],
    prohibit: Sequence[Mapping[str, Any]],
    price: str,
) -> Lineup:
    """Do the work of `Market.best_products`."""
    attributes = market.attributes
    attributes.scale(price)
    for name in options:
        one_of("options", name, attributes.names)
    allowed = {**attributes.levels, **attributes.tested} | {name: list(several(v)) for name, v in options.items()}
    candidates = all_profiles(allowed, prohibit, MAX_CANDIDATES)
    if (beyond := attributes.beyond(candidates)).any():
        raise DataError(f"`options` go beyond the tested ranges, as in {candidates[beyond].iloc[0].to_dict()}.")
    within("size", size, 1, min(6, len(candidates)), whole=True)
    costs = numbers(
        pd.Series(np.asarray(cost(candidates.copy())) if callable(cost) else cost, candidates.index, name="cost")
    )
    margins, standing = numbers(candidates[price]) - costs, _margins(market, own, price)
    coded = attributes.code(candidates).astype(market.worths.dtype)

    def profits(where: Market, line: list[int], tried: Array) -> Array:
        """Return the profit, by candidate and draw, of adding each of some candidates to a line."""
        utilities = np.concatenate([where._utilities, np.tensordot(coded[line], where.worths, (1, 2))])
        earned, joint = _standing(where, utilities, np.append(standing, margins[line]))
        found = []
        for part in np.array_split(tried, min(1 + len(tried) * earned.size // 500_000, len(tried))):
            wins = where.wins(np.tensordot(coded[part], where.worths, (1, 2)), joint)
            found.append(earned.mean(axis=1) + (wins * (margins[part, None, None] - earned)).mean(axis=2))
        return np.concatenate(found)

    # A few draws shorten the list, and all of them choose from it.
    draws, people, _ = market.worths.shape
    rough = replace(
        market, worths=market.worths[:: max(1, min(draws // 10, draws * people // _SCREENING_CELLS))].copy()
    )
    answers: dict[tuple[int, ...], list[tuple[float, int]]] = {}

    def additions(line: list[int]) -> list[tuple[float, int]]:
        """Return the best additions to a line with their profits, best first."""
        if (key := tuple(sorted(line))) not in answers:
            rest = np.setdiff1d(np.arange(len(candidates)), line)
            short = rest[np.argsort(-profits(rough, line, rest).mean(axis=1))[:_SHORT_LIST]]
            answers[key] = sorted(
                zip(profits(market, line, short).mean(axis=1), short.tolist(), strict=True), reverse=True
            )
        return answers[key]

    lines = []
    for value, start in progress("Searching", additions([])[:: _SHORT_LIST // 4] if size > 1 else additions([])[:1]):
        line, settled = [start], 0
        while settled < size:
            rest = line[1:] if len(line) == size else line
            better, pick = additions(rest)[0]
            if len(line) < size or better > value + 1e-7 * abs(value):
                line, value, settled = [*rest, pick], better, 0
            else:
                line, settled = [*rest, line[0]], settled + 1
        lines.append((value, sorted(line)))
    line = max(lines)[1]
    chosen = candidates.iloc[line].set_axis(pd.Index([f"new {k + 1}" for k in range(size)], name="product"))
    shares = market.split(np.concatenate([market.utility(chosen), market._utilities]))[0][:size].mean(axis=(1, 2))
    ends = candidates[price].max(), candidates[price].min()
    at_ends = (bool(ends[0] > ends[1] and (chosen[price] == end).any()) for end in ends)
    return Lineup(
        chosen.assign(cost=costs[line], share=shares), profits(market, line[1:], np.array(line[:1]))[0], *at_ends
    )
