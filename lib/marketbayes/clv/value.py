"""What customers are worth: their discounted future profit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.customers import InEngine
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.gamma_gamma import spend_model
from marketbayes.clv.purchasing import customer_table, purchase_model
from marketbayes.clv.rows import Rows, distinct
from marketbayes.clv.scoring import Options, Quantities, score
from marketbayes.errors import DataError
from marketbayes.io.arguments import within


def lifetime_value(
    purchases: PopulationFit,
    spend: PopulationFit,
    customers: Any = None,
    *,
    annual_rate: float,
    margin: float = 1.0,
    months: float | None = None,
    actual: bool = False,
    by: str | pd.Series | list[str | pd.Series] | None = None,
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
    options = Options(actual, by, total, level, draws, seed)
    if isinstance(customers, InEngine):
        return customers.value(purchases, spend, options, annual_rate=annual_rate, margin=margin, months=months)
    compute, rows, size = valuation(purchases, spend, customers, annual_rate, margin, months, options)
    table = score(compute, rows, customer_table(customers), size, options)
    if any(map(is_estimate, (purchases, spend))):
        options.check(1)
        return table.drop(columns=table.filter(regex="_(lower|upper)$").columns)
    return table


def is_estimate(fit: PopulationFit) -> bool:
    """Say whether a fit is a point estimate, whose uncertainty is real but unknown."""
    return fit.is_point and not np.isnan(fit.log_likelihood)


def valuation(
    purchases: PopulationFit,
    spend: PopulationFit,
    customers: Any,
    annual_rate: float,
    margin: float,
    months: float | None,
    options: Options,
) -> tuple[Quantities, Rows, int]:
    """Return a function that values rows on each draw, the customers' rows, and the number of draws."""
    buying, paying = purchase_model(purchases), spend_model(spend)
    within("annual_rate", annual_rate, 0, 1)
    within("margin", margin, 0, 1)
    if months is not None:
        within("months", months)
    elif annual_rate == 0:
        raise DataError("With no discounting, an endless future may have no finite value. Pass `months`.")
    horizon = np.inf if months is None else months * purchases.length_of("month")
    discount = float(np.log1p(annual_rate) / purchases.length_of("year"))
    values, amounts = purchases.values(options.draws), spend.values(options.draws)
    size = max(values.shape[1], amounts.shape[1])
    values, amounts = (np.broadcast_to(part, (len(part), size)) for part in (values, amounts))
    # Fits made with one seed share their random numbers. A shift makes their draws independent.
    money, rng = list(np.roll(amounts, size // 3, axis=1)[:, None]), np.random.default_rng(options.seed)

    def compute(rows: Rows) -> dict[str, Array]:
        where, rank = distinct(rows.x, *rows.z.T, rows.T, rows.t_x)
        kinds = rows[where]
        params = buying.individual(values, kinds, purchases.terms)
        future = (buying.p_alive(params, kinds) * buying.purchases(params, kinds, horizon, discount))[rank]
        found = {"value": margin * future * paying.mean_spend(money, rows), "discounted_purchases": future}
        if options.actual:
            params = buying.individual(values, rows, purchases.terms)
            standard = buying.draw_future(params, rows, horizon, rng, discount, money[0])
            found["actual"] = margin * standard * paying.draw_scale(money, rows, rng)
        return found

    return compute, replace(buying.rows(purchases, customers), spend=paying.rows(customers).spend), size
