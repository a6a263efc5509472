"""Purchases recounted in whole calendar periods."""

import pandas as pd

from marketbayes.clv.data.customers import Customers, pandas_customers
from marketbayes.clv.data.orders.log import CHECKS
from marketbayes.clv.data.orders.periods import EPOCH
from marketbayes.clv.data.summary import summarize
from marketbayes.errors import DataError
from marketbayes.io.arguments import one_of
from marketbayes.io.dates import DAY, day

_FREQUENCIES = {"year": "Y", "month": "M", "week": "W"}


def by_period(customers: Customers, unit: str = "year") -> Customers:
    """Recount purchases for `BGBB`, with all those of one calendar year, month or week as one.

    A period that `end`, or `holdout_end`, leaves unfinished is left out of it.

    Parameters
    ----------
    customers
        From `summarize`.
    unit : {"year", "month", "week"}
        The period.
    """
    one_of("unit", unit, _FREQUENCIES)
    frequency = _FREQUENCIES[unit]
    log = pandas_customers(customers).log()

    # Number the periods and let each pass for a day, which `summarize` already merges.
    numbers = log["date"].dt.to_period(frequency).array.asi8
    numbered = log.assign(date=EPOCH + pd.to_timedelta(numbers, "D"))
    end = _last_whole_period(customers.end, frequency)
    holdout_end = holdout_periods = None
    if customers.holdout_end is not None:
        holdout_end = _last_whole_period(customers.holdout_end, frequency)
        holdout_periods = (holdout_end - end).days
        if holdout_periods <= 0:
            raise DataError(
                f"The holdout finishes no whole {unit}. Use a later `holdout_end` or none, or a shorter `unit`."
            )
    amount = "amount" if "amount" in log else None
    recounted = summarize(
        numbered, customer="customer", date="date", amount=amount, end=end, holdout_end=holdout_end, trust=CHECKS
    )
    table = recounted.table.drop(columns="first_date").rename_axis(customers.table.index.name)

    note = f"Whole {unit}s only."
    if late := len(customers) - len(table):
        note += f" Customers first seen after the last one, left out: {late:,}."
    other_columns = customers.table.drop(columns=table.columns, errors="ignore")
    return Customers(table.join(other_columns), unit, holdout_periods=holdout_periods, notes=(*customers.notes, note))


def _last_whole_period(end: pd.Timestamp | None, frequency: str) -> pd.Timestamp:
    """Return the day that stands for the last period that is over by the close of `end`."""
    unfinished = pd.Period(day(end, "end") + DAY, frequency)
    return EPOCH + (unfinished.ordinal - 1) * DAY
