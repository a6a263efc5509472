"""What a search for prices or products found."""

from dataclasses import dataclass

import pandas as pd

from marketbayes.arrays import Array
from marketbayes.display.summaries import Shown, number
from marketbayes.inference.draws import describe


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
        profit = self.profit()
        title = f"Expected profit per person in the market: {number(profit['mean'])}"
        if "lower" in profit:
            title += f" (90%: {number(profit['lower'])} to {number(profit['upper'])})"
        lines = [title]
        if self.at_edge:
            lines.append("A price is at the top of its range: the best one may be higher.")
        if self.at_floor:
            lines.append("A price is at the bottom of its range: the best one may be lower.")
        return lines, self.products
