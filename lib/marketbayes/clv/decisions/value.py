"""What customers and subscribers are worth: their discounted future profit."""

from dataclasses import replace

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.customers import CustomerSource
from marketbayes.clv.data.histories import Histories
from marketbayes.clv.data.rows import Rows, distinct
from marketbayes.clv.data.scorer import Grouping, Options
from marketbayes.clv.data.subscribers import Subscribers
from marketbayes.clv.models.gamma_gamma import SpendFormulas
from marketbayes.clv.models.population import Population
from marketbayes.clv.models.purchasing import PurchaseFormulas
from marketbayes.clv.models.sbg import RenewalFormulas
from marketbayes.clv.results.fits import Fitted, population_of, purchase_rows
from marketbayes.clv.results.renewals import ActiveCohorts
from marketbayes.clv.results.scoring import Scoring
from marketbayes.errors import DataError
from marketbayes.io.arguments import within


def lifetime_value(
    purchases: Fitted,
    spend: Fitted,
    customers: CustomerSource | None = None,
    *,
    annual_rate: float,
    margin: float = 1.0,
    months: float | None = None,
    actual: bool = False,
    by: Grouping = None,
    total: bool = False,
    level: float = 0.9,
    draws: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """Value customers by their future purchases, each discounted from the moment it happens.

    Parameters
    ----------
    purchases, spend
        Fits of a purchase model and of `GammaGamma`.
    customers : Customers, optional
        By default, one new customer just after a first purchase, which is not counted.
    annual_rate
        The discount rate per year: 0.15 for 15%.
    margin
        The share of an amount that is profit.
    months
        Count only purchases within this many months. By default there is no end.
    actual, by, total, level, draws, seed
        As in `PopulationFit.predict`.

    Returns
    -------
    pandas.DataFrame
        By customer id, or by group: the expected `value` and `discounted_purchases`. If a fit is a posterior
        and neither is a mere estimate, `value_lower` and `value_upper` bound the expectation, and
        `actual_lower` and `actual_upper` the profit that will really come.
    """
    options = Options(actual=actual, by=by, total=total, level=level, draws=draws, seed=seed)
    buying = population_of(purchases, PurchaseFormulas, draws)
    paying = population_of(spend, SpendFormulas, draws)
    return valuation(buying, paying, options, annual_rate=annual_rate, margin=margin, months=months).of(customers)


def valuation(
    buying: Population[PurchaseFormulas],
    paying: Population[SpendFormulas],
    options: Options,
    *,
    annual_rate: float,
    margin: float = 1.0,
    months: float | None = None,
) -> Scoring:
    """Return the scoring of each customer's `value` and `discounted_purchases`."""
    within("annual_rate", annual_rate, 0, 1)
    within("margin", margin, 0, 1)
    if months is not None:
        within("months", months)
    elif annual_rate == 0:
        raise DataError("With no discounting, an endless future may have no finite value. Pass `months`.")
    horizon = np.inf if months is None else months * buying.length_of("month")
    discount = buying.discount_rate(annual_rate)
    rng = np.random.default_rng(options.seed)

    draws = max(buying.draws, paying.draws)
    buying = buying.resized(draws)
    # Fits made with one seed share their random numbers. A shift makes their draws independent.
    paying = paying.resized(draws).take(np.roll(np.arange(draws), draws // 3))

    def rows_of(histories: Histories) -> Rows:
        return replace(purchase_rows(buying, histories), spend=histories.spend_rows().spend)

    def quantities(rows: Rows) -> dict[str, Array]:
        # Customers who differ only in spend expect the same purchases.
        examples, rank = distinct(rows.x, *rows.z.T, rows.T, rows.t_x)
        unique = rows[examples]
        purchases = buying.model.expected_purchases(buying.individual(unique), unique, horizon, discount)[rank]
        found = {
            "value": margin * purchases * paying.model.mean_spend(paying.params, rows),
            "discounted_purchases": purchases,
        }
        if options.actual:
            shape = paying.model.amount_shape(paying.params)
            unscaled = buying.model.draw_amounts(buying.individual(rows), rows, horizon, discount, shape, rng)
            found["actual"] = margin * unscaled * paying.model.draw_scale(paying.params, rows, rng)
        return found

    return Scoring(
        rows_of=rows_of,
        quantities=quantities,
        draws=draws,
        unit=buying.unit,
        options=options,
        covariates=buying.covariates,
        uses_spend=True,
        has_intervals=draws > 1 and not (buying.is_estimate or paying.is_estimate),
    )


def residual_value(
    fit: Fitted,
    subscribers: Subscribers | None = None,
    *,
    payment: float,
    annual_rate: float,
    actual: bool = False,
    total: bool = False,
    level: float = 0.9,
    seed: int = 0,
) -> pd.DataFrame:
    """Value the remaining subscribers by all their future renewals, the first a full period away.

    Parameters
    ----------
    fit
        Of `SBG`.
    subscribers
        By default, one new subscriber, whose first payment is not counted.
    payment
        The profit on one renewal.
    annual_rate
        The discount rate per year.
    actual, total, level, seed
        As in `PopulationFit.predict`.

    Returns
    -------
    pandas.DataFrame
        By cohort: `active` subscribers and their expected `value`, with intervals as in `lifetime_value`.
    """
    within("payment", payment)
    within("annual_rate", annual_rate, 1e-3, 1)
    options = Options(actual=actual, total=total, level=level, seed=seed)
    population = population_of(fit, RenewalFormulas, options.draws)
    model, params = population.model, population.params
    cohorts = ActiveCohorts.of(subscribers, population.unit)
    discount = population.discount_rate(annual_rate)
    quantities = {"value": payment * cohorts.active * model.renewals(params, cohorts.renewed, np.inf, discount)}
    if actual:
        periods = int(15 / discount)  # Later payments are discounted to under a millionth.
        rng = np.random.default_rng(seed)
        _, renewals = model.draw_cohorts(params, cohorts.renewed, cohorts.active, periods, discount, rng)
        quantities["actual"] = payment * renewals
    return cohorts.table(quantities, options, has_intervals=population.draws > 1)
