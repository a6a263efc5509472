"""From a fit that a user passes to the draws that results are made of."""

from typing import Protocol, TypeVar, cast

from marketbayes.clv.data.histories import Histories
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.models.formulas import Formulas
from marketbayes.clv.models.population import Population
from marketbayes.clv.models.purchasing import PurchaseFormulas
from marketbayes.errors import DataError

BAND_DRAWS = 200
"""Posterior draws behind the bands in the tables that are made to be plotted."""

_Family = TypeVar("_Family", bound=Formulas)


class Fitted(Protocol):
    """What is used of a `PopulationFit`."""

    def population_draws(self, draws: int | None = None) -> Population[Formulas]:
        """Return the model with its draws, evenly thinned to at most this many."""


def model_of(fit: Fitted, family: type[_Family]) -> _Family:
    """Return a fit's model, if it is of this family."""
    model = getattr(fit, "model", None)
    if not isinstance(model, family):
        raise DataError(f"This needs a fit of {family.wanted}, not {getattr(model, 'title', type(fit).__name__)}.")
    return model


def population_of(fit: Fitted, family: type[_Family], draws: int | None = None) -> Population[_Family]:
    """Return a fit's draws, if its model is of this family."""
    model_of(fit, family)
    return cast("Population[_Family]", fit.population_draws(draws))


def purchase_rows(population: Population[PurchaseFormulas], histories: Histories) -> Rows:
    """Return histories as a population's model sees them."""
    return histories.purchase_rows(population.terms, population.unit, population.model.whole_periods)
