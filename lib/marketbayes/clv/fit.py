"""The results of fitting: a population's parameters, and each customer's own traits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.customers import Customers, CustomerSource
from marketbayes.clv.data.scorer import Grouping, Options
from marketbayes.clv.data.subscribers import Subscribers
from marketbayes.clv.data.units import length_in
from marketbayes.clv.models.formulas import Formulas, Params
from marketbayes.clv.models.poisson import PoissonFormulas
from marketbayes.clv.models.population import Population
from marketbayes.clv.results.fits import model_of
from marketbayes.clv.results.predictions import predict
from marketbayes.errors import DataError
from marketbayes.inference import stan
from marketbayes.inference.covariates import Term, reference_in_words
from marketbayes.inference.draws import dataset
from marketbayes.io.saved.registry import storable
from marketbayes.posterior import Fit

if TYPE_CHECKING:
    import xarray as xr
    from cmdstanpy import CmdStanMCMC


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

    model: Formulas
    unit: str
    log_likelihood: float
    terms: tuple[Term, ...] = ()
    notes: tuple[str, ...] = ()

    def predict(
        self,
        customers: CustomerSource | Subscribers | None = None,
        horizon: float | None = None,
        *,
        actual: bool = False,
        by: Grouping = None,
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
        options = Options(actual=actual, by=by, total=total, level=level, draws=draws, seed=seed)
        return predict(self.population_draws(draws), customers, horizon, options)

    def values(self, draws: int | None = None) -> Array:
        """Return the parameters and then the covariates' coefficients, one row each, by draw."""
        return np.concatenate([np.atleast_2d(self.draws(name, draws).T) for name in self._population()])

    def population_draws(self, draws: int | None = None) -> Population[Formulas]:
        """Return the model with its draws, evenly thinned to at most this many, as the library's formulas take them."""
        params = Params({name: self.draws(name, draws)[None] for name in self.model.names})
        roles = dict.fromkeys(term.role for term in self.terms)
        by_role = [self.draws(role, draws).T for role in roles]
        coefficients = np.concatenate(by_role) if by_role else np.empty((0, params.draws))
        is_estimate = params.draws == 1 and not np.isnan(self.log_likelihood)
        return Population(self.model, params, self.terms, coefficients, self.unit, is_estimate)

    def length_of(self, unit: str) -> float:
        """Return the length of another time unit in the fit's own."""
        return length_in(self.unit, unit)

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        kind = "point values" if self.is_point else "posterior"
        unit = f", time in {self.unit}s" if self.model.timed else ""
        reference = [f"Parameters are for a customer with {reference_in_words(self.terms)}."] if self.terms else []
        return [f"{self.model.title}: {kind}{unit}", *self.notes, *reference], self.summary()


@storable("clv.customer_fit", ["posterior", "population", "customers"])
@dataclass(frozen=True, repr=False, eq=False)
class CustomerFit(Fit):
    """Draws of `lambda`, `mu` (or `p`) and `alive` for each customer, in the population fit's time unit.

    Attributes
    ----------
    population : PopulationFit
        The population that the customers come from.
    customers : Customers
        Whose draws these are.
    stan : cmdstanpy.CmdStanMCMC or None
        The Stan run, if Stan made the draws. It is not saved.
    """

    population: PopulationFit
    customers: Customers
    stan: CmdStanMCMC | None = None

    @property
    def rates(self) -> tuple[str, str]:
        """The names of the purchase and dropout variables."""
        return "lambda", model_of(self.population, PoissonFormulas).dropout_name

    def _population(self) -> tuple[str, str]:
        return self.rates

    def _saved(self) -> CustomerFit:
        return replace(self, customers=self.customers.with_only(term.column for term in self.population.terms))

    def warmup(self) -> xr.Dataset:
        """Return Stan's draws of the rates with the warm-up in front, as an `xarray.Dataset`."""
        if self.stan is None:
            raise DataError("Exact draws need no warm-up, and have none. Use `clv.fit_customers_in_stan`.")
        found = {name: (stan.by_chain(self.stan, name, warmup=True), "customer") for name in self.rates}
        return dataset(found, customer=self.customers.table.index)

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        sizes = self.posterior.sizes
        title = f"{sizes['chain'] * sizes['draw']:,} draws for each of {sizes['customer']:,} customers"
        first = self.posterior.isel(customer=slice(5)).mean(["chain", "draw"]).to_dataframe()
        return [title, f"Posterior means of the first few, with time in {self.population.unit}s:"], first
