"""Each customer's own purchase and dropout rates: drawn exactly, or by the Stan program."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.clv.customers import Customers
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.pareto import ParetoNBD
from marketbayes.clv.purchasing import PoissonModel, purchase_model
from marketbayes.clv.scoring import chunks
from marketbayes.errors import ConvergenceError, DataError
from marketbayes.inference import stan
from marketbayes.inference.draws import MAX_DIVERGENT, MAX_R_HAT, dataset, diagnostics, scalars
from marketbayes.io.arguments import within
from marketbayes.io.labels import rows_for
from marketbayes.io.saved.registry import storable
from marketbayes.io.tables import numbers, require
from marketbayes.posterior import Fit

MAX_CUSTOMER_DRAWS = 50_000_000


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
    stan: Any = None

    @property
    def rates(self) -> tuple[str, str]:
        """The names of the purchase and dropout variables."""
        return "lambda", purchase_model(self.population).dropout_name

    def _population(self) -> tuple[str, str]:
        return self.rates

    def _saved(self) -> "CustomerFit":
        return replace(self, customers=self.customers.with_only(term.column for term in self.population.terms))

    def warmup(self) -> Any:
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


def _check_size(customers: Customers, draws: int) -> None:
    within("draws", draws, 4, whole=True)
    if len(customers) * draws > MAX_CUSTOMER_DRAWS:
        raise DataError(
            f"{len(customers):,} customers with {draws:,} draws each is past the limit of {MAX_CUSTOMER_DRAWS:,} "
            "stored draws. Use `customers.sample(n)` or fewer draws; `predict` and `lifetime_value` have no limit."
        )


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
    model, rng = purchase_model(fit, PoissonModel), np.random.default_rng(seed)
    rows = model.rows(fit, customers)
    _check_size(customers, draws)
    draws -= draws % 4
    values = fit.values()
    values = values if fit.is_point else values[:, np.arange(draws) * values.shape[1] // draws]
    drawn = [np.empty((draws, len(rows)), dtype=kind) for kind in (float, float, bool)]
    for chunk in chunks(len(rows), draws):
        part = rows[chunk]
        for whole, found in zip(
            drawn, model.draw_traits(model.individual(values, part, fit.terms), part, rng, draws), strict=True
        ):
            whole[:, chunk] = found.T
    names = ("lambda", model.dropout_name, "alive")
    variables = {name: (found.reshape(4, draws // 4, -1), "customer") for name, found in zip(names, drawn, strict=True)}
    return CustomerFit(dataset(variables, customer=customers.table.index), fit, customers)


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
    model, rng = purchase_model(population), np.random.default_rng(seed)
    if not isinstance(model, ParetoNBD) or not population.is_point or population.terms:
        raise DataError("The Stan program needs fixed Pareto/NBD parameters. For other fits use `draw_customers`.")
    rows = model.rows(population, customers)
    _check_size(customers, 4 * (warmup + draws))
    x, t_x, age = rows.x[:, 0], rows.t_x[:, 0], rows.T[:, 0]
    data = {"N": len(rows), "x": x, "t_x": t_x, "T": age} | population.params.to_dict()
    run = stan.sample("pareto_nbd", data, rng, iter_warmup=warmup, iter_sampling=draws, save_warmup=True, sig_figs=6)
    rate, dropout = stan.by_chain(run, "lambda"), stan.by_chain(run, "mu")
    stayed = rate * np.exp(-(rate + dropout) * (age - t_x))
    alive = rng.random(rate.shape) * (dropout + stayed) < stayed * (1 + dropout / rate)
    variables = {"lambda": (rate, "customer"), "mu": (dropout, "customer"), "alive": (alive, "customer")}
    fit = CustomerFit(dataset(variables, customer=customers.table.index), population, customers)
    fit, r_hat = replace(fit, stan=run), diagnostics(scalars(fit.posterior, fit.rates)[1])[1]
    if stan.divergent(run) > MAX_DIVERGENT or not (np.quantile(r_hat, 0.95) <= MAX_R_HAT and r_hat.max() <= 1.1):
        raise ConvergenceError(
            f"Stan did not converge: {(r_hat > MAX_R_HAT).mean():.0%} of the R-hats are above {MAX_R_HAT} and "
            f"{stan.divergent(run):.1%} of the transitions diverged. Use more `draws`, or `draw_customers`.",
            fit,
        )
    return fit


def q_values(fit: CustomerFit, truth: pd.DataFrame) -> pd.DataFrame:
    """Return the share of each customer's draws that fall below her true rates.

    If the model and the sampler are right, these are uniform across customers.

    Parameters
    ----------
    fit
        Draws for simulated customers.
    truth
        Their true rates by customer id, as in `Cohort.truth`.
    """
    ids = fit.customers.table.index
    truth = require(rows_for(ids, truth, "table of true rates", "customer"), fit.rates, "table of true rates")
    below = {name: (fit.draws(name) < numbers(truth[name])).mean(axis=0) for name in fit.rates}
    return pd.DataFrame(below, index=ids)
