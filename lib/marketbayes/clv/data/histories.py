"""The rows that a model is fitted to or scores, and their conversion to arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.data.units import length_in
from marketbayes.errors import DataError
from marketbayes.inference.covariates import Term, design
from marketbayes.io.arguments import listed
from marketbayes.io.tables import refuse

COUNT = "_count"
"""The column that says how many customers a row stands for, in the distinct rows that an engine sends."""

MAX_PERIODS = 400


@dataclass(frozen=True)
class Histories:
    """A checked `table` like that of `Customers`, in which a row may stand for many. Its times are in `unit`."""

    table: pd.DataFrame
    unit: str

    @classmethod
    def of_new_customer(cls, covariates: Sequence[str], unit: str) -> Self:
        """Return one customer, just after her first purchase."""
        refuse_unknown_covariates(covariates)
        return cls(pd.DataFrame({"x": 0, "t_x": 0.0, "T": 0.0, "mean_spend": np.nan}, index=["new"]), unit)

    @property
    def weights(self) -> Array:
        """How many customers each row stands for."""
        return np.broadcast_to(self.table.get(COUNT, 1), len(self.table))

    def purchase_rows(self, terms: Sequence[Term], unit: str, whole_periods: bool) -> Rows:
        """Return the purchases, with times in a fit's unit, and the design matrix of its covariate terms."""
        if whole_periods:
            self._require_whole_periods(unit)
        stretch = length_in(unit, self.unit)
        x, t_x, age = (self.table[name].to_numpy() for name in ("x", "t_x", "T"))
        return Rows.of(x, t_x * stretch, age * stretch, z=design(self.table, terms), weight=self.weights)

    def spend_rows(self) -> Rows:
        """Return the counts of repeat purchases, and their mean amount."""
        if "mean_spend" not in self.table:
            raise DataError("The customers have no column 'mean_spend'. Pass `amount` to `clv.summarize`.")
        return Rows.of(self.table["x"], spend=self.table["mean_spend"].fillna(0), weight=self.weights)

    def _require_whole_periods(self, unit: str) -> None:
        table = self.table
        remedy = "BG/BB counts whole periods: see `clv.by_period`."
        for name in ("t_x", "T"):
            refuse(table[name] % 1 != 0, table[name], "is not whole", remedy, "customer")
        refuse(table["x"] > table["t_x"], table["x"], "is above t_x", remedy, "customer")
        refuse(table["T"] > MAX_PERIODS, table["T"], f"is above {MAX_PERIODS}", "Use longer periods.", "customer")
        if self.unit != unit:
            raise DataError(
                f"The fit counts {unit}s and the customers count {self.unit}s. "
                "Whole periods cannot be converted: summarize both in the same unit."
            )


def refuse_unknown_covariates(covariates: Sequence[str]) -> None:
    """Refuse to make up a new customer for a model that needs her covariates."""
    if covariates:
        raise DataError(
            f"A new customer needs values of {listed(covariates)}. "
            "Pass `clv.Customers` with those columns, and with x, t_x and T all 0."
        )
