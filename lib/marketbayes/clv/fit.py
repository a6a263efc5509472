"""The result of fitting any customer model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.customers import InEngine
from marketbayes.clv.scoring import Options
from marketbayes.errors import DataError
from marketbayes.inference.covariates import Term, reference_in_words
from marketbayes.io.dates import DAYS
from marketbayes.io.saved.registry import storable
from marketbayes.posterior import Fit

if TYPE_CHECKING:
    from marketbayes.clv.model import Model


@storable("clv.population_fit", ["posterior", "model", "unit", "log_likelihood", "terms", "notes"])
@dataclass(frozen=True, repr=False, eq=False)
class PopulationFit(Fit):
    """A customer model with its population parameters.

    Attributes
    ----------
    model : Model
        What was fitted.
    unit : str
        The time unit of the parameters, and of horizons.
    log_likelihood : float
        At `params`. NaN when the parameters were given.
    """

    model: Model
    unit: str
    log_likelihood: float
    terms: tuple[Term, ...] = ()
    notes: tuple[str, ...] = ()

    def predict(
        self,
        customers: Any = None,
        horizon: float | None = None,
        *,
        actual: bool = False,
        by: str | pd.Series | list[str | pd.Series] | None = None,
        total: bool = False,
        level: float = 0.9,
        draws: int = 1000,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Predict what customers will do.

        Parameters
        ----------
        customers : Customers, optional
            In any time unit. By default, one new customer just after a first purchase.
        horizon
            How far ahead to look, in the fit's time unit. A spend model needs none.
        actual
            Also simulate what will really happen, and give its interval.
        by
            Total over groups: a column of `customers.table`, a Series indexed by customer id, or a list of them.
        total
            Total over all customers.
        level
            The probability inside each interval.
        draws
            How many of the posterior's draws to use.
        seed
            For the simulation behind `actual`.

        Returns
        -------
        pandas.DataFrame
            By customer id, or by group. A purchase model gives `p_alive`, `p_buy` (the chance of buying
            within the horizon) and `purchases`; in a total, the first two are numbers of customers. A spend
            model gives `spend` per purchase. Each is an expectation, and a posterior adds its interval as
            `<name>_lower` and `<name>_upper`. `actual_lower` and `actual_upper` bound the real number of
            purchases, or the real amount of the next one. A point fit has no intervals.
        """
        options = Options(actual, by, total, level, draws, seed)
        if isinstance(customers, InEngine):
            return customers.predict(self, horizon, options)
        return self.model.predict(self, customers, horizon, options)

    def values(self, draws: int | None = None) -> Array:
        """Return the parameters and then the covariates' coefficients, one row each, by draw."""
        return np.concatenate([np.atleast_2d(self.draws(name, draws).T) for name in self._population()])

    def length_of(self, unit: str) -> float:
        """Return the length of another time unit in the fit's own."""
        if unit == self.unit:
            return 1.0
        if unit not in DAYS or self.unit not in DAYS:
            raise DataError(
                f"The fit's time is in {self.unit}s, and {unit}s cannot be converted to those: a period has "
                f"no length. Give the customers a `unit` of day, week, month or year."
            )
        return DAYS[unit] / DAYS[self.unit]

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        kind = "point values" if self.is_point else "posterior"
        unit = f", time in {self.unit}s" if self.model.timed else ""
        reference = [f"Parameters are for a customer with {reference_in_words(self.terms)}."] if self.terms else []
        return [f"{self.model.title}: {kind}{unit}", *self.notes, *reference], self.summary()
