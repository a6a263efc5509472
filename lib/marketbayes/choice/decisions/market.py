"""A market of products offered to the respondents: shares, prices and willingness to pay, draw by draw."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from marketbayes.arrays import Array
from marketbayes.choice.data.attributes import Attributes
from marketbayes.choice.data.profiles import Prohibition
from marketbayes.choice.data.terms import NONE
from marketbayes.choice.decisions import search
from marketbayes.choice.decisions.lineup import Lineup
from marketbayes.choice.decisions.willingness import willingness_to_pay
from marketbayes.choice.models.rules import RULES
from marketbayes.choice.results.simulator import Simulator
from marketbayes.display.summaries import Shown
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe
from marketbayes.io.arguments import listed, one_of, within
from marketbayes.io.tables import numbers, require

MAX_PRODUCTS = 200
MAX_NEW_PRODUCTS = 6


@dataclass(frozen=True, repr=False, eq=False)
class Market(Shown):
    """Products on offer, and the people choosing among them. `ChoiceFit.market` makes one.

    Shares are of choices in the study's conditions, where everyone knows every product and can get it.
    Intervals are for the expected share. `price` arguments name the price attribute, which is linear or has
    numbers for levels.
    """

    products: pd.DataFrame
    attributes: Attributes
    worths: Array
    rule: str
    none: bool

    def __post_init__(self) -> None:
        one_of("rule", self.rule, RULES)
        object.__setattr__(self, "products", require(self.products, self.attributes.names, "table of products").copy())
        if len(self.products) > MAX_PRODUCTS:
            raise DataError(f"A market may have at most {MAX_PRODUCTS} products, not {len(self.products):,}.")
        if self.names.has_duplicates:
            raise DataError(
                f"Several products are named {listed(self.names[self.names.duplicated()])}. Rename them in the index."
            )
        self.attributes.code(self.products)  # An unknown level is refused now, not at the first question.

    @cached_property
    def _simulator(self) -> Simulator:
        return Simulator(self.products, self.attributes, self.worths, RULES[self.rule], self.none)

    @property
    def names(self) -> pd.Index:
        """The products, and None if people may decline."""
        products = self.products.index
        options = products.append(pd.Index([NONE])) if self.none else products
        return options.rename("product")

    def utility(self, products: pd.DataFrame) -> Array:
        """Return the utility of any products, by product, draw and respondent."""
        return self._simulator.utility(self.attributes.code(products)).astype(float)

    def split(self, utilities: Array) -> tuple[Array, Array]:
        """Return each person's split among options on the first axis, and the utility of facing them all."""
        return self._simulator.rule.split(utilities)

    def wins(self, utility: Array, rivals: Array) -> Array:
        """Return an option's share of each person against rivals whose joint utility is given."""
        return self._simulator.rule.wins(utility, rivals)

    def share_draws(self) -> pd.DataFrame:
        """Return each product's share by draw."""
        shares = self._simulator.shares(self._simulator.utilities)
        return pd.DataFrame(shares.T, columns=self.names)

    def shares(self, level: float = 0.9) -> pd.DataFrame:
        """Return each product's share. If one lies outside the tested ranges, `extrapolated` marks it."""
        table = describe(self.share_draws().to_numpy(), self.names, level)
        beyond = self.attributes.beyond(self.products)
        if beyond.any():
            table["extrapolated"] = np.append(beyond, False) if self.none else beyond
        return table

    def changed(self, product: Hashable, changes: Mapping[str, object]) -> Self:
        """Return the market with some of one product's attributes changed."""
        products, row = self.products.astype(object), self._row(product)
        for name, value in changes.items():
            one_of("changes", name, self.attributes.names)
            products.iloc[row, products.columns.get_loc(name)] = value
        return replace(self, products=products.infer_objects())

    def _row(self, product: Hashable) -> int:
        one_of("product", product, self.products.index)
        return self.products.index.get_loc(product)

    def _margins(self, own: Mapping[Any, float] | None, price: str) -> Array:
        """Return what you earn on a unit of each option, given the costs of those that are your own."""
        margins = np.zeros(len(self.names))
        prices = numbers(self.products[price], row="product")
        for product, cost in (own or {}).items():
            within("cost", cost)
            row = self._row(product)
            margins[row] = prices[row] - cost
        return margins

    def rivals(self, rows: int | list[int]) -> Array:
        """Return the joint utility of everything but these products, by draw and respondent."""
        return self._simulator.rivals(rows)

    def price_curve(
        self,
        product: Hashable,
        prices: ArrayLike | None = None,
        *,
        cost: float | None = None,
        price: str = "price",
        level: float = 0.9,
    ) -> pd.DataFrame:
        """Return a product's share at each price or, given its unit `cost`, its profit per person in the market.

        By default the prices are 25 that span the tested range. Those outside it are marked `extrapolated`.
        """
        within("cost", cost or 0)
        tested = self.attributes.tested_prices(price)
        if prices is None:
            grid = np.linspace(tested[0], tested[-1], 25)
        else:
            grid = numbers(pd.Series(np.atleast_1d(prices), name="prices"))
        shares = self._simulator.demand(self._row(product), price, grid)
        draws = shares if cost is None else shares * (grid - cost)
        table = describe(draws, pd.Index(grid, name=price), level)
        return table.assign(extrapolated=(grid < tested[0]) | (grid > tested[-1]))

    def elasticities(
        self, product: Hashable, *, change: float = 0.01, price: str = "price", level: float = 0.9
    ) -> pd.DataFrame:
        """Return the percentage change in every share for each 1% on one product's price, measured over `change`."""
        within("change", change, 1e-6, 0.9)
        return describe(self._simulator.elasticities(self._row(product), price, change).T, self.names, level)

    def source_of_share(self, product: Hashable, level: float = 0.9) -> pd.DataFrame:
        """Return what part of a product's share each other option would have without it, and their `fair_share`.

        The fair share is what an option would lose if the product drew on all in proportion to their size.
        """
        row = self._row(product)
        parts, shares_without = self._simulator.source_of_share(row)
        return describe(parts.T, self.names.delete(row), level).assign(fair_share=shares_without.mean(axis=1))

    def willingness_to_pay(
        self, product: Hashable, changes: Mapping[str, object], *, price: str = "price", level: float = 0.9
    ) -> pd.Series:
        """Return the rise in price at which a changed product just holds its share against the rest.

        Medians are given, since a ratio of part-worths has no useful mean.

        Returns
        -------
        pandas.Series
            The posterior `median`, `lower` and `upper`, infinite where no price would do. `respondent_median`:
            the rise that leaves the median respondent indifferent, with no regard to competitors. `p_beyond`:
            the probability that the new price is past the tested ones, and `extrapolated`: whether the median is.
        """
        if price in changes:
            raise DataError(f"Leave {price!r} out of the changes: it is what is being solved for.")
        row = self._row(product)
        changed = self.changed(product, changes)._simulator.price_response(row, price)
        return willingness_to_pay(self._simulator, row, changed, level)

    def best_price(
        self, product: Hashable, cost: float, *, own: Mapping[Any, float] | None = None, price: str = "price"
    ) -> Lineup:
        """Find the price within the tested range with the highest expected profit, if rivals do not react.

        Parameters
        ----------
        product, cost
            The product to price, and its cost per unit.
        own
            The unit costs of your other products in the market, whose lost sales then count too.
        price
            The price attribute.
        """
        within("cost", cost)
        self.attributes.tested_prices(price)  # It refuses an attribute that is no price.
        return search.best_price(self._simulator, self._row(product), price, cost, self._margins(own, price))

    def best_products(
        self,
        options: Mapping[str, object],
        cost: search.Cost,
        *,
        size: int = 1,
        own: Mapping[Any, float] | None = None,
        prohibit: Sequence[Prohibition] = (),
        price: str = "price",
    ) -> Lineup:
        """Find the new product, or line of products, with the highest expected profit, if rivals do not react.

        One product is chosen from all the candidates. A line is built greedily from several starts, and its
        members are exchanged until no exchange helps, which does not guarantee the best line.

        Parameters
        ----------
        options
            For some attributes, the value or values allowed. The others may take any tested level.
        cost
            The cost per unit, or a function that returns it for a table of products.
        size
            How many products to add.
        own
            The unit costs of your products already in the market, whose lost sales then count too.
        prohibit
            Combinations that cannot be made, each as `{attribute: level or levels}`.
        price
            The price attribute.
        """
        self.attributes.tested_prices(price)  # It refuses an attribute that is no price.
        candidates = search.candidate_products(self.attributes, options, prohibit)
        within("size", size, 1, min(MAX_NEW_PRODUCTS, len(candidates)), whole=True)
        costs = search.unit_costs(candidates, cost)
        return search.best_line(self._simulator, candidates, price, costs, size, self._margins(own, price))

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        return [f"Shares by the {self._simulator.rule.title} rule"], self.shares()
