"""Each customer's own purchase and dropout rates: drawn exactly, or by the Stan program."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from marketbayes.clv.data.customers import Customers, pandas_customers
from marketbayes.clv.fit import CustomerFit, PopulationFit
from marketbayes.clv.fitting.traits import sample_in_stan, stan_failure
from marketbayes.clv.models.pareto import ParetoNBDFormulas
from marketbayes.clv.models.poisson import PoissonFormulas, Traits
from marketbayes.clv.models.purchasing import PurchaseFormulas
from marketbayes.clv.results.fits import population_of, purchase_rows
from marketbayes.clv.results.scoring import chunks
from marketbayes.errors import ConvergenceError, DataError
from marketbayes.inference.draws import dataset
from marketbayes.io.arguments import within

if TYPE_CHECKING:
    import xarray as xr

MAX_CUSTOMER_DRAWS = 50_000_000
_CHAINS = 4


def draw_customers(
    fit: PopulationFit, customers: Customers, *, draws: int = 1000, seed: int | None = None
) -> CustomerFit:
    """Draw each customer's rates and alive state straight from their posterior, with no Markov chain.

    Parameters
    ----------
    fit
        A Pareto/NBD, BG/NBD or MBG/NBD fit. If it is a posterior, its uncertainty carries through.
    customers
        Whom to draw.
    draws
        Draws per customer, rounded down to a multiple of four.
    seed
        The same seed gives the same draws.
    """
    population = population_of(fit, PoissonFormulas)
    model, rng = population.model, np.random.default_rng(seed)
    rows = purchase_rows(population, pandas_customers(customers).histories())
    _check_size(customers, draws)
    draws -= draws % _CHAINS
    if not fit.is_point:
        population = population.resized(draws)

    shape = (_CHAINS, draws // _CHAINS, len(rows))
    traits = Traits(rate=np.empty(shape), dropout=np.empty(shape), alive=np.empty(shape, dtype=bool))
    for chunk in chunks(len(rows), draws):
        part = rows[chunk]
        drawn = model.draw_traits(population.individual(part), part, rng, draws)
        for whole, by_customer in zip(traits, drawn, strict=True):
            whole.reshape(draws, -1)[:, chunk] = by_customer.T
    return CustomerFit(_posterior(traits, model.dropout_name, customers), fit, customers)


def fit_customers_in_stan(
    population: PopulationFit, customers: Customers, *, warmup: int = 500, draws: int = 500, seed: int | None = None
) -> CustomerFit:
    """Sample each customer's λ and μ with the Stan program `pareto_nbd.stan`, in four chains.

    `draw_customers` gives the same posterior hundreds of times as fast. This is the version to learn
    from, and to extend.

    Parameters
    ----------
    population
        A Pareto/NBD fit with fixed parameters, from `with_params` or `method="mle"`.
    customers
        Whom to fit.
    warmup, draws
        Iterations per chain.
    seed
        The same seed gives the same draws.

    Raises
    ------
    ConvergenceError
        Unless divergences are negligible, 95% of the R-hats are at most 1.01 and none is above 1.1.
        Among thousands of well-mixed parameters, a few pass 1.01 by chance.
    """
    known = population_of(population, PurchaseFormulas)
    if not isinstance(known.model, ParetoNBDFormulas) or known.draws > 1 or known.terms:
        raise DataError("The Stan program needs fixed Pareto/NBD parameters. For other fits use `draw_customers`.")
    rows = purchase_rows(known, pandas_customers(customers).histories())
    _check_size(customers, _CHAINS * (warmup + draws))
    traits, run = sample_in_stan(known.params, rows, warmup, draws, np.random.default_rng(seed))
    fit = CustomerFit(_posterior(traits, known.model.dropout_name, customers), population, customers, run)
    if failure := stan_failure(traits, run):
        raise ConvergenceError(failure, fit)
    return fit


def _check_size(customers: Customers, draws: int) -> None:
    within("draws", draws, 4, whole=True)
    if len(customers) * draws > MAX_CUSTOMER_DRAWS:
        raise DataError(
            f"{len(customers):,} customers with {draws:,} draws each is past the limit of {MAX_CUSTOMER_DRAWS:,} "
            "stored draws. Use `customers.sample(n)` or fewer draws; `predict` and `lifetime_value` have no limit."
        )


def _posterior(traits: Traits, dropout_name: str, customers: Customers) -> xr.Dataset:
    """Name traits that are by chain, draw and customer."""
    named = {"lambda": traits.rate, dropout_name: traits.dropout, "alive": traits.alive}
    return dataset({name: (draws, "customer") for name, draws in named.items()}, customer=customers.table.index)
