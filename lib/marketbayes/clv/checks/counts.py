"""Observed counts of purchases beside those that a model expects."""

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.customers import Customers, pandas_customers
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.models.poisson import PoissonFormulas
from marketbayes.clv.models.population import Population
from marketbayes.clv.models.purchasing import PurchaseFormulas
from marketbayes.clv.results.fits import BAND_DRAWS, population_of, purchase_rows
from marketbayes.clv.results.scoring import totals
from marketbayes.inference.draws import describe
from marketbayes.io.arguments import within
from marketbayes.io.dates import DAY, day

_KNOTS = 48
"""Expected purchases are smooth in age, so they are computed at this many ages and interpolated."""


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
    population = population_of(fit, PurchaseFormulas, BAND_DRAWS)
    index = _capped_counts(most)
    rows = purchase_rows(population, pandas_customers(customers).histories())

    def probabilities(part: Rows) -> dict[str, Array]:
        params = population.individual(part)
        return {str(count): population.model.count_probability(params, part.T, count) for count in range(most)}

    by_count = totals(probabilities, rows.as_new(age=rows.T[:, 0]), population.draws)
    expected = np.array(list(by_count.values()))
    the_rest = np.maximum(len(rows) - expected.sum(axis=0), 0)
    table = describe(np.vstack([expected, the_rest]).T, index, level)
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
    group = pandas_customers(customers).table["x"].clip(upper=most)
    index = _capped_counts(most)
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
    population = population_of(fit, PoissonFormulas, BAND_DRAWS)
    log = pandas_customers(customers).log()
    first_dates = customers.table["first_date"].dt.normalize()
    start, last = first_dates.min(), day(customers.holdout_end or customers.end, "end")
    dates = pd.date_range(start, last, periods=points, name="date").normalize().unique()

    # Customers who arrive on one day with the same covariates are one cohort, whose T is that day.
    arrival_days = ((first_dates - start) / DAY).to_numpy()
    cohorts, _ = purchase_rows(population, customers.histories()).as_new(age=arrival_days).collapse()
    rest_of_first_day = 0.5 if customers.exact_times else 0.0
    ages = np.clip(((dates - start) / DAY).to_numpy() - cohorts.T + rest_of_first_day, 0, None)
    expected = _expected_by_date(population, cohorts, ages, oldest=(last - start) / DAY + 1)

    table = describe(expected.T, dates, level)
    repeats = np.sort(log["date"][log["customer"].duplicated()])
    table.insert(0, "observed", np.searchsorted(repeats, (dates + DAY).to_numpy()))
    return table


def _expected_by_date(population: Population[PoissonFormulas], cohorts: Rows, ages: Array, oldest: float) -> Array:
    """Total new customers' expected purchases by date and draw, given their ages in days by cohort and date."""
    from scipy.interpolate import make_interp_spline

    knots = np.expm1(np.linspace(0, np.log1p(oldest), _KNOTS))
    profiles, profile = cohorts.as_new().collapse()
    params, a_day = population.individual(profiles), population.length_of("day")
    curves = np.array([population.model.expected_purchases(params, profiles, age * a_day) for age in knots])

    spline_weights = make_interp_spline(np.log1p(knots), np.eye(_KNOTS), k=5)
    expected = np.empty((ages.shape[1], population.draws))
    for date, age in enumerate(ages.T):
        weights = np.zeros((len(profiles), _KNOTS))
        np.add.at(weights, profile, spline_weights(np.log1p(age)) * cohorts.weight[:, None])
        expected[date] = np.einsum("pk,kpd->d", weights, curves)
    return expected


def _capped_counts(most: int) -> pd.Index:
    within("most", most, 1, 200, whole=True)
    return pd.Index([*map(str, range(most)), f"{most}+"], name="repeat purchases")
