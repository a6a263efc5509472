"""Tables that show what a fitted model believes, and how it compares with the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.customers import Customers, checked
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.gamma_gamma import spend_model
from marketbayes.clv.purchasing import PoissonModel, customer_table, purchase_model
from marketbayes.clv.rows import Rows
from marketbayes.clv.scoring import totals
from marketbayes.errors import DataError
from marketbayes.inference.draws import describe
from marketbayes.io.arguments import one_of, within
from marketbayes.io.dates import DAY, day
from marketbayes.io.tables import require

_DRAWS = 200
"""Posterior draws behind the bands in these tables."""


def _capped(most: int) -> pd.Index:
    within("most", most, 1, 200, whole=True)
    return pd.Index([*map(str, range(most)), f"{most}+"], name="repeat purchases")


def _at_birth(rows: Rows, age: Any) -> Rows:
    return Rows.of(np.zeros(len(rows)), age=age, z=rows.z)


def count_distribution(fit: PopulationFit, customers: Customers, most: int = 7, level: float = 0.9) -> pd.DataFrame:
    """Compare how many customers made 0, 1, 2, ... repeat purchases with how many the model expects.

    Parameters
    ----------
    fit, customers
        A purchase model, and the customers whose ages it is applied to.
    most
        Counts from here up share the last row.
    level
        The probability inside the intervals.

    Returns
    -------
    pandas.DataFrame
        `observed`, and the expected number as `mean`. A posterior adds that expectation's `lower` and `upper`.
    """
    model, index, values = purchase_model(fit), _capped(most), fit.values(_DRAWS)
    rows = model.rows(fit, customers)

    def compute(part: Rows) -> dict[str, Array]:
        params = model.individual(values, part, fit.terms)
        return {str(count): model.count_probability(params, part.T, count) for count in range(most)}

    sums = totals(compute, _at_birth(rows, rows.T[:, 0]), np.zeros(len(rows), dtype=int), values.shape[1])
    expected = np.concatenate(list(sums.values()))
    table = describe(np.vstack([expected, np.maximum(len(rows) - expected.sum(axis=0), 0)]).T, index, level)
    table.insert(0, "observed", np.bincount(customers.table["x"].clip(upper=most), minlength=most + 1))
    return table


def holdout_by_count(fit: PopulationFit, customers: Customers, most: int = 7, level: float = 0.9) -> pd.DataFrame:
    """Compare mean holdout purchases with the forecast, for customers grouped by their calibration count.

    Returns
    -------
    pandas.DataFrame
        `customers`, `observed`, and the forecast as `mean`. A posterior adds `lower` and `upper`, which bound
        the group's mean as it will really turn out. Counts from `most` up share the last row.
    """
    group, index = checked(customers).table["x"].clip(upper=most), _capped(most)
    horizon = customers.holdout_length * fit.length_of(customers.unit)
    found = fit.predict(customers, horizon, by=group, actual=not fit.is_point, level=level)
    means = found.filter(["purchases", "actual_lower", "actual_upper"]).div(found["customers"], axis=0)
    table = means.rename(columns={"purchases": "mean", "actual_lower": "lower", "actual_upper": "upper"})
    table.insert(0, "observed", customers.table["holdout_x"].groupby(group).mean())
    table.insert(0, "customers", found["customers"])
    return table.set_axis(index[table.index])


def tracking(fit: PopulationFit, customers: Customers, points: int = 60, level: float = 0.9) -> pd.DataFrame:
    """Compare cumulative repeat purchases with the model's expectation, through calibration and holdout.

    The expectation uses only the date of each customer's first purchase.

    Returns
    -------
    pandas.DataFrame
        By date: `observed` and `mean`. A posterior adds that expectation's `lower` and `upper`.
    """
    model, log, values = purchase_model(fit, PoissonModel), checked(customers).log(), fit.values(_DRAWS)
    first, last = customers.table["first_date"].dt.normalize(), day(customers.holdout_end or customers.end, "end")
    when = pd.date_range(first.min(), last, periods=points, name="date").normalize().unique()
    born, a_day = ((first - when[0]) / DAY).to_numpy(), fit.length_of("day")
    starts, _ = _at_birth(model.rows(fit, customers), born).collapse()
    # Expected purchases are smooth in age, so they are computed at a few ages and interpolated.
    ages = np.expm1(np.linspace(0, np.log1p((last - when[0]) / DAY + 1), 48))
    waits = np.clip(((when - when[0]) / DAY).to_numpy() - starts.T + customers.exact_times / 2, 0, None)
    kinds, kind = _at_birth(starts, 0).collapse()
    params = model.individual(values, kinds, fit.terms)
    curves = [model.p_alive(params, kinds) * model.purchases(params, kinds, age * a_day, 0.0) for age in ages]
    from scipy.interpolate import make_interp_spline

    basis = make_interp_spline(np.log1p(ages), np.eye(len(ages)), k=5)
    expected = np.empty((len(when), values.shape[1]))
    for k, wait in enumerate(waits.T):
        shares = np.zeros((len(kinds), len(ages)))
        np.add.at(shares, kind, basis(np.log1p(wait)) * starts.weight[:, None])
        expected[k] = np.einsum("ka,akd->d", shares, curves)
    table = describe(expected.T, when, level)
    repeats = np.sort(log["date"][log["customer"].duplicated()])
    table.insert(0, "observed", np.searchsorted(repeats, (when + DAY).to_numpy()))
    return table


def alive_path(
    fit: PopulationFit, customers: Customers, customer: Any, ahead: float = 0, level: float = 0.9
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
    model, one, a_day = purchase_model(fit, PoissonModel), checked(customers).select([customer]), fit.length_of("day")
    end = day(one.end, "end")
    bought = pd.DatetimeIndex(one.log()["date"][one.log()["date"] < end + DAY])
    when = pd.date_range(bought[0].normalize(), end + round(ahead / a_day) * DAY, name="date")
    times, ages = ((moments - bought[0]) / DAY * a_day for moments in (bought, when + int(one.exact_times) * DAY))
    x = bought.searchsorted(when + DAY) - 1
    rows = Rows.of(x, times[x], ages, z=np.repeat(model.rows(fit, one).z, len(when), axis=0))
    table = describe(model.p_alive(model.individual(fit.values(_DRAWS), rows, fit.terms), rows).T, when, level)
    table.insert(0, "purchases", np.diff(x, prepend=-1))
    return table


def recency_frequency(
    fit: PopulationFit, age: float, horizon: float | None = None, most: int = 30, steps: int = 60
) -> pd.DataFrame:
    """Tabulate P(alive), or given a `horizon` the expected purchases, for customers of one age.

    Returns
    -------
    pandas.DataFrame
        `steps` rows of `t_x` up to `age`, by columns of `x` from 1 to `most`. Times are in the fit's unit.
    """
    grid = pd.MultiIndex.from_product([np.linspace(0, age, steps + 1)[1:], range(1, most + 1)], names=["t_x", "x"])
    found = fit.predict(Customers(grid.to_frame(index=False).assign(T=age), fit.unit), horizon or 0, draws=_DRAWS)
    return found["p_alive" if horizon is None else "purchases"].set_axis(grid).unstack()


def heterogeneity(fit: PopulationFit, trait: str, level: float = 0.9) -> pd.DataFrame:
    """Tabulate the share of new customers whose `"lambda"`, or `"mu"` or `"p"`, lies below each value.

    With covariates, these are customers like the reference customer, whom the fit's summary describes.

    Returns
    -------
    pandas.DataFrame
        By value: the share as `mean`. A posterior adds `lower` and `upper`.
    """
    from scipy import stats

    model = purchase_model(fit, PoissonModel)
    one_of("trait", trait, ["lambda", model.dropout_name])
    shape, other = fit.values(_DRAWS)[slice(0, 2) if trait == "lambda" else slice(2, 4), :, None]
    spread = stats.beta(shape, other) if trait == "p" else stats.gamma(shape, scale=1 / other)
    grid = np.linspace(0, 1, 300) ** 2 * (1 if trait == "p" else np.median(spread.ppf(0.99)))
    return describe(spread.cdf(grid), pd.Index(grid, name=trait), level)


def mean_spend_density(spend: PopulationFit, orders: Sequence[int], amounts: Array) -> pd.DataFrame:
    """Tabulate the density across customers of the observed mean of so many `orders`, at positive `amounts`."""
    model, params = spend_model(spend), list(spend.values(_DRAWS)[:, None])
    columns = {x: np.exp(model.log_likelihood(params, Rows.of(x, spend=amounts))[0]).mean(axis=1) for x in orders}
    return pd.DataFrame(columns, index=pd.Index(amounts, name="mean spend")).rename_axis(columns="orders")


def spend_posterior(spend: PopulationFit, customers: Customers, amounts: Array) -> pd.DataFrame:
    """Tabulate the posterior density of a few customers' long-run mean spend, at positive `amounts`."""
    from scipy import stats

    require(customer_table(customers), ["mean_spend"], "customer table")
    if len(customers) > 50:
        raise DataError("This is for at most 50 customers. Pick them with `customers.select(ids)`.")
    rows, (p, q, gamma) = spend_model(spend).rows(customers), spend.values(_DRAWS)
    posterior = stats.invgamma(p * rows.x + q, scale=p * (gamma + rows.x * rows.spend))
    density = posterior.pdf(np.asarray(amounts)[:, None, None]).mean(axis=2)
    return pd.DataFrame(density, index=pd.Index(amounts, name="mean spend"), columns=customers.table.index)
