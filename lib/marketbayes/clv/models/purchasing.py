"""The family of models of repeat buying."""

from typing import ClassVar

import numpy as np

from marketbayes.arrays import Array
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.models.formulas import Formulas, Params, Point

SIMULATED_FALL = 30
"""A simulated future ends where the discount factor is `exp(-SIMULATED_FALL)`."""


class PurchaseFormulas(Formulas):
    """Customers buy at random until they leave unannounced. Every result is by row and draw."""

    wanted = "a purchase model such as `clv.ParetoNBD()`"
    dropout_parameters: ClassVar[tuple[str, str] | None] = None
    """Those of the gamma or beta distribution of dropout: the one that raises its mean, then the one that lowers it."""
    whole_periods: ClassVar[bool] = False
    """Whether time passes in whole periods, with at most one purchase in each."""

    def starts(self, typical: Point, rows: Rows) -> list[Point]:
        """Also start from far lower dropout, and from far more mixed dropout."""
        if self.dropout_parameters is None:
            return [typical]
        leaving, staying = self.dropout_parameters
        lower = {staying: 20 * typical[staying]}
        more_mixed = {leaving: typical[leaving] / 7, staying: typical[staying] / 7}
        return [typical, typical | lower, typical | more_mixed]

    def p_alive(self, params: Params, rows: Rows) -> Array:
        """Return the probability that each customer has not left."""
        raise NotImplementedError

    def p_buy(self, params: Params, rows: Rows, horizon: float) -> Array:
        """Return the probability that a customer who is alive buys within the horizon."""
        raise NotImplementedError

    def purchases(self, params: Params, rows: Rows, horizon: float, discount: float) -> Array:
        """Return the expected purchases of a customer who is alive, each weighted by `exp(-discount * t)`."""
        raise NotImplementedError

    def count_probability(self, params: Params, age: Array, count: int) -> Array:
        """Return the probability that a customer makes `count` repeat purchases in her first `age`."""
        raise NotImplementedError

    def draw_future(self, params: Params, rows: Rows, horizon: float, rng: np.random.Generator) -> Array:
        """Simulate the number of purchases within the horizon."""
        raise NotImplementedError

    def draw_amounts(
        self, params: Params, rows: Rows, horizon: float, discount: float, shape: Array, rng: np.random.Generator
    ) -> Array:
        """Simulate the discounted total of future purchases whose amounts are Gamma(`shape`, 1)."""
        raise NotImplementedError

    def expected_purchases(self, params: Params, rows: Rows, horizon: float, discount: float = 0.0) -> Array:
        """Return the expected discounted purchases of a customer who may already have left."""
        return self.p_alive(params, rows) * self.purchases(params, rows, horizon, discount)
