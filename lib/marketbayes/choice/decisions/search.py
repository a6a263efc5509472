"""The search for the most profitable price, product or product line.

`margins` are what you earn on a unit of each option already in the market, which is zero for a rival's.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from marketbayes.arrays import Array
from marketbayes.choice.data.attributes import Attributes
from marketbayes.choice.data.profiles import Prohibition, all_profiles
from marketbayes.choice.decisions.lineup import Lineup
from marketbayes.choice.models.rules import ChoiceRule
from marketbayes.choice.results.simulator import Simulator
from marketbayes.display.progress import progress
from marketbayes.errors import DataError
from marketbayes.io.arguments import one_of, several
from marketbayes.io.tables import numbers

Cost: TypeAlias = Callable[[pd.DataFrame], ArrayLike] | float
"""The cost per unit, or a function that returns it for a table of products."""

MAX_CANDIDATES = 50_000
_GRID_POINTS = (41, 11, 11, 11)
"""Profit can have several peaks, so the first grid spans the whole range. Each of the others closes in."""
_SHORT_LIST = 40
_STARTS = 4
_SCREENING_CELLS = 5000
_CHUNK_CELLS = 500_000


def _earnings(rule: ChoiceRule, utilities: Array, margins: Array) -> tuple[Array, Array]:
    """Return what some options earn from each person, and their inclusive value."""
    shares, inclusive_value = rule.split(utilities)
    return np.tensordot(margins, shares, 1), inclusive_value


def best_price(market: Simulator, row: int, price: str, cost: float, margins: Array) -> Lineup:
    """Search the tested range for the price of one product that earns the most, on it and your other products."""
    response = market.price_response(row, price)
    earned_without, rivals = _earnings(market.rule, market.utilities_without(row), np.delete(margins, row))

    def profit(at: float) -> Array:
        share = market.rule.wins(response.utility(at), rivals)
        return (earned_without + share * (at - cost - earned_without)).mean(axis=1)

    lowest, highest = response.tested[0], response.tested[-1]
    low, high = lowest, highest
    for points in _GRID_POINTS:
        grid = np.linspace(low, high, points)
        peak = int(np.argmax([profit(at).mean() for at in grid]))
        best = float(grid[peak])
        low, high = grid[max(peak - 1, 0)], grid[min(peak + 1, points - 1)]

    share = market.rule.wins(response.utility(best), rivals).mean()
    chosen = market.products.iloc[[row]].assign(**{price: best}, cost=cost, share=share)
    return Lineup(chosen, profit(best), at_edge=bool(best == highest), at_floor=bool(best == lowest))


def candidate_products(
    attributes: Attributes, options: Mapping[str, object], prohibit: Sequence[Prohibition]
) -> pd.DataFrame:
    """List the products that could be made. An attribute that is not among the `options` takes any tested level."""
    allowed = {name: attribute.levels for name, attribute in attributes.by_name.items()}
    for name, levels in options.items():
        one_of("options", name, attributes.names)
        allowed[name] = several(levels)
    candidates = all_profiles(allowed, prohibit, MAX_CANDIDATES)
    beyond = attributes.beyond(candidates)
    if beyond.any():
        raise DataError(f"`options` go beyond the tested ranges, as in {candidates[beyond].iloc[0].to_dict()}.")
    return candidates


def unit_costs(candidates: pd.DataFrame, cost: Cost) -> Array:
    """Return each candidate's cost."""
    given = np.asarray(cost(candidates.copy())) if callable(cost) else cost
    return numbers(pd.Series(given, candidates.index, name="cost"))


def best_line(
    market: Simulator, candidates: pd.DataFrame, price: str, costs: Array, size: int, margins: Array
) -> Lineup:
    """Search for the `size` candidates that earn the most when they are added to the market."""
    prices = numbers(candidates[price])
    coded = market.attributes.code(candidates)
    search = _LineSearch(market, coded, prices - costs, margins)
    line = search.best(size)

    utilities = np.concatenate([market.utility(coded[line]), market.utilities])
    shares = market.rule.split(utilities).shares[:size].mean(axis=(1, 2))
    names = pd.Index([f"new {k + 1}" for k in range(size)], name="product")
    chosen = candidates.iloc[line].set_axis(names).assign(cost=costs[line], share=shares)
    profit = search.profits(market, line[1:], np.array(line[:1]))[0]
    price_is_free = prices.max() > prices.min()
    return Lineup(
        chosen,
        profit,
        at_edge=bool(price_is_free and prices[line].max() == prices.max()),
        at_floor=bool(price_is_free and prices[line].min() == prices.min()),
    )


class _Addition(NamedTuple):
    """A candidate, and a line's expected profit with it."""

    profit: float
    candidate: int


class _LineSearch:
    """Builds lines greedily, and exchanges their members. A line is a list of rows of the candidates' `coded`."""

    def __init__(self, market: Simulator, coded: Array, candidate_margins: Array, margins: Array) -> None:
        self.market, self.coded = market, coded
        self.candidate_margins, self.margins = candidate_margins, margins
        # A few draws shorten the list of candidates, and all of them choose from it.
        draws, people, _ = market.worths.shape
        thinning = max(1, min(draws // 10, draws * people // _SCREENING_CELLS))
        self.rough_market = replace(market, worths=market.worths[::thinning].copy())
        self._additions: dict[frozenset[int], list[_Addition]] = {}

    def best(self, size: int) -> list[int]:
        """Return the best line found, from several starts."""
        singles = self.additions([])
        starts = singles[:: _SHORT_LIST // _STARTS] if size > 1 else singles[:1]
        _, line = max(self._improve(start, size) for start in progress("Searching", starts))
        return line

    def _improve(self, start: _Addition, size: int) -> tuple[float, list[int]]:
        """Fill a line, then try replacing each member in turn, until a whole round changes nothing."""
        profit, line, unchanged = start.profit, [start.candidate], 0
        while unchanged < size:
            is_full = len(line) == size
            others = line[1:] if is_full else line
            best = self.additions(others)[0]
            if not is_full or best.profit > profit + 1e-7 * abs(profit):
                profit, line, unchanged = best.profit, [*others, best.candidate], 0
            else:
                line = [*others, line[0]]
                unchanged += 1
        return profit, sorted(line)

    def additions(self, line: list[int]) -> list[_Addition]:
        """Return the best additions to a line, best first."""
        key = frozenset(line)
        if key not in self._additions:
            unused = np.setdiff1d(np.arange(len(self.coded)), line)
            rough_profits = self.profits(self.rough_market, line, unused).mean(axis=1)
            short_list = unused[np.argsort(-rough_profits)[:_SHORT_LIST]]
            profits = self.profits(self.market, line, short_list).mean(axis=1)
            self._additions[key] = sorted(map(_Addition, profits, short_list.tolist()), reverse=True)
        return self._additions[key]

    def profits(self, market: Simulator, line: list[int], candidates: Array) -> Array:
        """Return the profit, by candidate and draw, of adding each of some candidates to a line."""
        utilities = np.concatenate([market.utilities, market.utility(self.coded[line])])
        margins = np.append(self.margins, self.candidate_margins[line])
        earned_without, rivals = _earnings(market.rule, utilities, margins)
        chunks = min(1 + len(candidates) * earned_without.size // _CHUNK_CELLS, len(candidates))
        found = []
        for chunk in np.array_split(candidates, chunks):
            shares = market.rule.wins(market.utility(self.coded[chunk]), rivals)
            gain_per_sale = self.candidate_margins[chunk, None, None] - earned_without
            found.append(earned_without.mean(axis=1) + (shares * gain_per_sale).mean(axis=2))
        return np.concatenate(found)
