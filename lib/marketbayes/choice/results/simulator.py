"""The market simulator: the utilities of the options on offer, and the shares that follow, draw by draw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.data.attributes import Attributes
from marketbayes.choice.data.terms import Attribute
from marketbayes.choice.models.rules import ChoiceRule
from marketbayes.errors import DataError
from marketbayes.io.tables import numbers

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Simulator:
    """Some `products`, and None if `none`, offered to people whose `worths` are by draw, respondent and term.

    The options are the products in order, and then None. A `row` is a position among them.
    """

    products: pd.DataFrame
    attributes: Attributes
    worths: Array
    rule: ChoiceRule
    none: bool

    def utility(self, coded: Array) -> Array:
        """Return the utility of rows of a design matrix, by row, draw and respondent, in the part-worths' precision."""
        return np.tensordot(coded.astype(self.worths.dtype), self.worths, (1, 2))

    @cached_property
    def utilities(self) -> Array:
        """The options' utilities, by option, draw and respondent."""
        of_products = self.utility(self.attributes.code(self.products)).astype(float)
        if not self.none:
            return of_products
        return np.concatenate([of_products, self.attributes.none_utility(self.worths)[None]])

    def shares(self, utilities: Array) -> Array:
        """Return the shares of options with these utilities, by option and draw."""
        return self.rule.split(utilities).shares.mean(axis=2)

    def utilities_without(self, rows: int | list[int]) -> Array:
        """Return the utilities of the other options, of which there must be some."""
        others = np.delete(self.utilities, rows, axis=0)
        if not len(others):
            raise DataError(
                "With no competitor and no None option, a product's share is always 100%. Add a competitor."
            )
        return others

    def rivals(self, rows: int | list[int]) -> Array:
        """Return the inclusive value of the other options, by draw and respondent."""
        return self.rule.split(self.utilities_without(rows)).inclusive_value

    def price_response(self, row: int, price: str) -> "PriceResponse":
        """Return how a product's utility depends on the attribute `price`."""
        tested = self.attributes.tested_prices(price)
        now = float(numbers(self.products[price])[row])
        worths = self.worths[..., self.attributes.columns[price]].astype(float)
        return PriceResponse(self.attributes.by_name[price], tested, worths, now, self.utilities[row])

    def demand(self, row: int, price: str, prices: Array) -> Array:
        """Return a product's share at some prices, by draw and price."""
        response, rivals = self.price_response(row, price), self.rivals(row)
        shares = [self.rule.wins(response.utility(float(one)), rivals).mean(axis=1) for one in prices]
        return np.column_stack(shares)

    def elasticities(self, row: int, price: str, change: float) -> Array:
        """Return each option's arc elasticity in a product's price, by option and draw."""
        response = self.price_response(row, price)

        def shares_at(factor: float) -> Array:
            utilities = self.utilities.copy()
            utilities[row] = response.utility(response.now * factor)
            return self.shares(utilities)

        cheaper, dearer = shares_at(1 - change / 2), shares_at(1 + change / 2)
        return (dearer - cheaper) / np.maximum((cheaper + dearer) / 2, _TINY) / change

    def source_of_share(self, row: int) -> tuple[Array, Array]:
        """Return the part of a product's share that each other option gives up, and their shares without it."""
        without = self.shares(self.utilities_without(row))
        lost = without - np.delete(self.shares(self.utilities), row, axis=0)
        return lost / np.maximum(lost.sum(axis=0), _TINY), without


class PriceResponse:
    """A product's utility at any price, given the price's own part-worths and the utility at the price `now`."""

    def __init__(self, attribute: Attribute, tested: Array, worths: Array, now: float, utility_now: Array) -> None:
        self.attribute, self.tested, self.worths, self.now = attribute, tested, worths, now
        self._apart_from_price = utility_now - self._of_price(now)

    def _of_price(self, price: float | Array) -> Array:
        coded = self.attribute.code_numbers(np.atleast_1d(price))
        return (self.worths * coded[:, None]).sum(axis=2)

    def utility(self, price: float | Array) -> Array:
        """Return the utility by draw and respondent, at one price or at one for each draw."""
        return self._apart_from_price + self._of_price(price)
