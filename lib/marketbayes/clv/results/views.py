"""Tables that show what a fitted model believes."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.customers import Customers, pandas_customers
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.data.scorer import Options
from marketbayes.clv.models.formulas import Params
from marketbayes.clv.models.gamma_gamma import SpendFormulas
from marketbayes.clv.models.poisson import PoissonFormulas
from marketbayes.clv.results.fits import BAND_DRAWS, Fitted, population_of, purchase_rows
from marketbayes.clv.results.predictions import predict
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe
from marketbayes.io.arguments import one_of, within
from marketbayes.io.dates import DAY, day
from marketbayes.io.tables import require


def alive_path(
    fit: Fitted, customers: Customers, customer: Hashable, ahead: float = 0, level: float = 0.9
) -> pd.DataFrame:
    """Trace one customer's P(alive) day by day, as it would have looked at the time.

    Parameters
    ----------
    fit, customers
        A purchase model, and customers who came from `summarize`.
    customer
        Her id.
    ahead
        Carry on this long past `end`, in the fit's time unit, as if she bought nothing more.
    level
        The probability inside the intervals.

    Returns
    -------
    pandas.DataFrame
        By date: `purchases` that day, and P(alive) as `mean`. A posterior adds `lower` and `upper`.
    """
    within("ahead", ahead)
    population = population_of(fit, PoissonFormulas, BAND_DRAWS)
    one = pandas_customers(customers).select([customer])
    a_day, end = population.length_of("day"), day(one.end, "end")
    dates = one.log()["date"]
    bought = pd.DatetimeIndex(dates[dates < end + DAY])
    days = pd.date_range(bought[0].normalize(), end + round(ahead / a_day) * DAY, name="date")

    # Her history as it stood at the close of each day.
    closes = days + DAY if one.exact_times else days
    x = bought.searchsorted(days + DAY) - 1
    t_x = ((bought - bought[0]) / DAY * a_day)[x]
    age = (closes - bought[0]) / DAY * a_day
    design = np.repeat(purchase_rows(population, one.histories()).z, len(days), axis=0)
    rows = Rows.of(x, t_x, age, z=design)

    table = describe(population.model.p_alive(population.individual(rows), rows).T, days, level)
    table.insert(0, "purchases", np.diff(x, prepend=-1))
    return table


def recency_frequency(
    fit: Fitted, age: float, horizon: float | None = None, most: int = 30, steps: int = 60
) -> pd.DataFrame:
    """Tabulate P(alive), or given a `horizon` the expected purchases, for customers of one age.

    Returns
    -------
    pandas.DataFrame
        `steps` rows of `t_x` up to `age`, by columns of `x` from 1 to `most`. Times are in the fit's unit.
    """
    population = fit.population_draws(BAND_DRAWS)
    grid = pd.MultiIndex.from_product([np.linspace(0, age, steps + 1)[1:], range(1, most + 1)], names=["t_x", "x"])
    customers = Customers(grid.to_frame(index=False).assign(T=age), population.unit)
    predicted = predict(population, customers, horizon or 0, Options())
    return predicted["p_alive" if horizon is None else "purchases"].set_axis(grid).unstack()


def heterogeneity(fit: Fitted, trait: str, level: float = 0.9) -> pd.DataFrame:
    """Tabulate the share of new customers whose `"lambda"`, or `"mu"` or `"p"`, lies below each value.

    With covariates, these are customers like the reference customer, whom the fit's summary describes.

    Returns
    -------
    pandas.DataFrame
        By value: the share as `mean`. A posterior adds `lower` and `upper`.
    """
    population = population_of(fit, PoissonFormulas, BAND_DRAWS)
    model = population.model
    distributions = {"lambda": model.rate_distribution, model.dropout_name: model.dropout_distribution}
    one_of("trait", trait, distributions)
    distribution = distributions[trait](Params({name: draws.T for name, draws in population.params.items()}))
    largest = np.median(distribution.ppf(1))
    if np.isinf(largest):
        largest = np.median(distribution.ppf(0.99))
    grid = np.linspace(0, 1, 300) ** 2 * largest
    return describe(distribution.cdf(grid), pd.Index(grid, name=trait), level)


def mean_spend_density(spend: Fitted, orders: Sequence[int], amounts: Array) -> pd.DataFrame:
    """Tabulate the density across customers of the observed mean of so many `orders`, at positive `amounts`."""
    population = population_of(spend, SpendFormulas, BAND_DRAWS)
    columns = {}
    for x in orders:
        log_density = population.model.log_likelihood(population.params, Rows.of(x, spend=amounts))
        columns[x] = np.exp(log_density).mean(axis=1)
    return pd.DataFrame(columns, index=pd.Index(amounts, name="mean spend")).rename_axis(columns="orders")


def spend_posterior(spend: Fitted, customers: Customers, amounts: Array) -> pd.DataFrame:
    """Tabulate the posterior density of a few customers' long-run mean spend, at positive `amounts`."""
    require(pandas_customers(customers).table, ["mean_spend"], "customer table")
    if len(customers) > 50:
        raise DataError("This is for at most 50 customers. Pick them with `customers.select(ids)`.")
    population = population_of(spend, SpendFormulas, BAND_DRAWS)
    rows = customers.spenders().spend_rows()
    density = population.model.mean_spend_density(population.params, rows, np.asarray(amounts)).mean(axis=2)
    return pd.DataFrame(density, index=pd.Index(amounts, name="mean spend"), columns=customers.table.index)
