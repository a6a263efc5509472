"""A market of products offered to the respondents: shares, prices and willingness to pay, draw by draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice import lineup
from marketbayes.choice.attributes import NONE, Attributes
from marketbayes.display.summaries import Shown
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe, interval
from marketbayes.inference.special import expit
from marketbayes.io.arguments import listed, one_of, within
from marketbayes.io.tables import numbers, require

MAX_PRODUCTS = 200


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
        one_of("rule", self.rule, ["logit", "first"])
        object.__setattr__(self, "products", require(self.products, self.attributes.names, "table of products").copy())
        if len(self.products) > MAX_PRODUCTS:
            raise DataError(f"A market may have at most {MAX_PRODUCTS} products, not {len(self.products):,}.")
        if self.names.has_duplicates:
            raise DataError(
                f"Several products are named {listed(self.names[self.names.duplicated()])}. Rename them in the index."
            )
        self.attributes.code(self.products)

    @property
    def names(self) -> pd.Index:
        """The products, and None if people may decline."""
        return (self.products.index.append(pd.Index([NONE])) if self.none else self.products.index).rename("product")

    def utility(self, products: pd.DataFrame) -> Array:
        """Return the utility of any products, by product, draw and respondent."""
        coded = self.attributes.code(products).astype(self.worths.dtype)
        return np.tensordot(coded, self.worths, (1, 2)).astype(float)

    @cached_property
    def _utilities(self) -> Array:
        own = self.utility(self.products)
        return np.concatenate([own, self.worths[None, ..., -1]]) if self.none else own

    def split(self, utilities: Array) -> tuple[Array, Array]:
        """Return each person's split among options on the first axis, and the utility of facing them all."""
        top = utilities.max(axis=0)
        weights = np.exp(utilities - top) if self.rule == "logit" else 1.0 * (utilities >= top - 1e-9)
        total = weights.sum(axis=0)
        return weights / total, top + np.log(total) * (1 if self.rule == "logit" else lineup.TIE)

    def wins(self, utility: Array, rivals: Array) -> Array:
        """Return an option's share of each person against rivals whose joint utility is given."""
        return expit((utility - rivals) / (1 if self.rule == "logit" else lineup.TIE))

    def share_draws(self) -> pd.DataFrame:
        """Return each product's share by draw."""
        return pd.DataFrame(self.split(self._utilities)[0].mean(axis=2).T, columns=self.names)

    def shares(self, level: float = 0.9) -> pd.DataFrame:
        """Return each product's share. If one lies outside the tested ranges, `extrapolated` marks it."""
        table, beyond = (
            describe(self.share_draws().to_numpy(), self.names, level),
            self.attributes.beyond(self.products),
        )
        return table.assign(extrapolated=np.append(beyond, [False] * self.none).astype(bool)) if beyond.any() else table

    def changed(self, product: Any, changes: Mapping[str, Any]) -> Self:
        """Return the market with some of one product's attributes changed."""
        products, row = self.products.astype(object), self._row(product)
        for name, value in changes.items():
            one_of("changes", name, self.attributes.names)
            products.iloc[row, products.columns.get_loc(name)] = value
        return replace(self, products=products.infer_objects())

    def _row(self, product: Any) -> int:
        one_of("product", product, self.products.index)
        return self.products.index.get_loc(product)

    def rivals(self, rows: Any) -> Array:
        """Return the joint utility of everything but these products, by draw and respondent."""
        others = np.delete(self._utilities, rows, axis=0)
        if not len(others):
            raise DataError(
                "With no competitor and no None option, a product's share is always 100%. Add a competitor."
            )
        return self.split(others)[1]

    def _repriced(self, product: Any, price: str) -> tuple[float, Callable[[Any], Array]]:
        """Return a product's price, and its utility as a function of one other price, or one for each draw."""
        row = self._row(product)
        self.attributes.scale(price)
        now, slopes = (
            float(numbers(self.products[price])[row]),
            self.worths[..., self.attributes.columns[price]].astype(float),
        )

        def cost(prices: Any) -> Array:
            return (slopes * self.attributes.along(price, np.atleast_1d(prices))[:, None]).sum(axis=2)

        rest = self._utilities[row] - cost(now)
        return now, lambda prices: rest + cost(prices)

    def _demand(self, product: Any, price: str, prices: Any) -> Array:
        utility, rivals = self._repriced(product, price)[1], self.rivals(self._row(product))
        return np.column_stack([self.wins(utility(float(one)), rivals).mean(axis=1) for one in prices])

    def price_curve(
        self, product: Any, prices: Any = None, *, cost: float | None = None, price: str = "price", level: float = 0.9
    ) -> pd.DataFrame:
        """Return a product's share at each price or, given its unit `cost`, its profit per person in the market.

        By default the prices are 25 that span the tested range. Those outside it are marked `extrapolated`.
        """
        within("cost", cost or 0)
        tested = self.attributes.scale(price)
        prices = (
            np.linspace(tested[0], tested[-1], 25)
            if prices is None
            else numbers(pd.Series(np.atleast_1d(prices), name="prices"))
        )
        draws = self._demand(product, price, prices) * (1 if cost is None else prices - cost)
        return describe(draws, pd.Index(prices, name=price), level).assign(
            extrapolated=(prices < tested[0]) | (prices > tested[-1])
        )

    def elasticities(
        self, product: Any, *, change: float = 0.01, price: str = "price", level: float = 0.9
    ) -> pd.DataFrame:
        """Return the percentage change in every share for each 1% on one product's price, measured over `change`."""
        within("change", change, 1e-6, 0.9)
        (now, utility), sides = self._repriced(product, price), []
        for factor in 1 - change / 2, 1 + change / 2:
            utilities = self._utilities.copy()
            utilities[self._row(product)] = utility(now * factor)
            sides.append(self.split(utilities)[0].mean(axis=2))
        return describe(
            ((sides[1] - sides[0]) / np.maximum(np.mean(sides, axis=0), 1e-300) / change).T, self.names, level
        )

    def source_of_share(self, product: Any, level: float = 0.9) -> pd.DataFrame:
        """Return what part of a product's share each other option would have without it, and their `fair_share`.

        The fair share is what an option would lose if the product drew on all in proportion to their size.
        """
        row = self._row(product)
        self.rivals(row)
        before = self.split(np.delete(self._utilities, row, axis=0))[0].mean(axis=2)
        lost = before - np.delete(self.share_draws().to_numpy().T, row, axis=0)
        parts = lost / np.maximum(lost.sum(axis=0), 1e-300)
        return describe(parts.T, self.names.delete(row), level).assign(fair_share=before.mean(axis=1))

    def willingness_to_pay(
        self, product: Any, changes: Mapping[str, Any], *, price: str = "price", level: float = 0.9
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
        row, tested = self._row(product), self.attributes.scale(price)
        (now, better), rivals = self.changed(product, changes)._repriced(product, price), self.rivals(row)
        target = self.wins(self._utilities[row], rivals).mean(axis=1)
        rise = _root(
            lambda more: self.wins(better(now + more), rivals).mean(axis=1) - target, np.ptp(tested), len(target)
        )
        slope = (better(tested[0]) - better(tested[-1])) / np.ptp(tested)
        own = (better(now) - self._utilities[row]) / np.maximum(slope, 1e-30)
        middle = float(np.quantile(rise, 0.5, method="lower"))
        found: dict[str, Any] = {"median": middle}
        if len(rise) > 1:
            found["lower"], found["upper"] = interval(rise, level)
        found["respondent_median"] = np.median(np.median(own, axis=1))
        found["p_beyond"] = ((now + rise < tested[0]) | (now + rise > tested[-1])).mean()
        return pd.Series(
            found | {"extrapolated": not tested[0] <= now + middle <= tested[-1]}, name="willingness to pay"
        )

    def best_price(
        self, product: Any, cost: float, *, own: Mapping[Any, float] | None = None, price: str = "price"
    ) -> lineup.Lineup:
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
        return lineup.best_price(self, product, cost, own or {}, price)

    def best_products(
        self,
        options: Mapping[str, Any],
        cost: Callable[[pd.DataFrame], Any] | float,
        *,
        size: int = 1,
        own: Mapping[Any, float] | None = None,
        prohibit: Sequence[Mapping[str, Any]] = (),
        price: str = "price",
    ) -> lineup.Lineup:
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
        return lineup.best_products(self, options, cost, size, own or {}, prohibit, price)

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        return [f"Shares by the {'logit' if self.rule == 'logit' else 'first-choice'} rule"], self.shares()


def _root(excess: Callable[[Array], Array], span: float, draws: int) -> Array:
    """Find, for each draw, where a falling function first crosses zero on the way out from 0."""
    side = np.sign(excess(np.zeros(draws)).round(12))
    near, far = np.zeros(draws), side * span / 16
    for _ in range(24):
        short = side * excess(far) > 0
        if not short.any():
            break
        near, far = np.where(short, far, near), np.where(short, 2 * far, far)
    for _ in range(24):
        middle = (near + far) / 2
        before = side * excess(middle) > 0
        near, far = np.where(before, middle, near), np.where(before, far, middle)
    return np.where(short, np.copysign(np.inf, side), (near + far) / 2)
