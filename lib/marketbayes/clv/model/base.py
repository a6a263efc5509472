"""What every customer model offers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from marketbayes.clv.data.customers import CustomerSource
from marketbayes.clv.data.subscribers import Subscribers
from marketbayes.clv.data.units import UNITS
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.fitting import estimates
from marketbayes.clv.fitting.training import Training
from marketbayes.clv.models.formulas import Formulas
from marketbayes.errors import ConvergenceError, DataError
from marketbayes.inference.priors import Prior
from marketbayes.io.arguments import listed, one_of, within


@dataclass(frozen=True, kw_only=True)
class Model(Formulas):
    """A model of a population of customers.

    Parameters
    ----------
    priors : dict, optional
        Replacements for the default priors, by parameter name, in the units of the data.
    """

    priors: Mapping[str, Prior] = field(default_factory=dict)

    def fit(
        self, customers: CustomerSource | Subscribers, *, method: str = "posterior", seed: int | None = None
    ) -> PopulationFit:
        """Fit the model.

        Parameters
        ----------
        customers : Customers
            The data. For `SBG`, a `Subscribers`.
        method : {"posterior", "mle"}
            4,000 posterior draws, or the maximum likelihood estimate.
        seed
            The same seed gives the same draws.

        Raises
        ------
        ConvergenceError
            If the likelihood has no interior maximum, or the draws do not converge.
        """
        one_of("method", method, ["posterior", "mle"])
        training = self._training(customers)
        if method == "mle":
            found = estimates.maximum_likelihood(self, training, self.priors)
        else:
            found = estimates.sample_posterior(self, training, self.priors, seed)
        fit = PopulationFit(found.posterior, self, training.unit, found.log_likelihood, training.terms, found.notes)
        if found.failure:
            raise ConvergenceError(found.failure, fit)
        return fit

    def with_params(self, *, unit: str | None = None, **params: float) -> PopulationFit:
        """Return a fit with known parameter values, such as published ones.

        Parameters
        ----------
        unit
            The time unit that the values are in. A spend model needs none.
        **params
            One positive value for each of the model's parameters.
        """
        if set(params) != set(self.names):
            raise DataError(f"{self.title} has the parameters {listed(self.names)}, not {listed(params)}.")
        if any(self._covariates().values()):
            raise DataError("`with_params` takes no covariates. Fit the model to estimate their effects.")
        if self.timed:
            one_of("unit", unit, UNITS)
        for name, value in params.items():
            within(name, value, 1e-300)
        given = estimates.fixed(self, params, "Parameters given, not fitted.")
        return PopulationFit(given.posterior, self, unit or "period", given.log_likelihood, notes=given.notes)

    def _training(self, data: object) -> Training:
        """Check the user's data, and return what the model's family is fitted to."""
        raise NotImplementedError

    def _covariates(self) -> dict[str, tuple[str, ...]]:
        """Return the columns of each role of covariate."""
        return {}
