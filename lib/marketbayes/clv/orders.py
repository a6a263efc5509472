"""From an order log to `Customers`."""

from typing import Any

import numpy as np
import pandas as pd

from marketbayes.clv.customers import Customers
from marketbayes.clv.periods import NO_ID, PLACEHOLDERS, Periods, Tally
from marketbayes.clv.rows import sorted_order
from marketbayes.dates import DAYS, dates
from marketbayes.errors import DataError
from marketbayes.tables import Array, labels, numbers, one_of, require

_MICROSECONDS = 86_400_000_000


def summarize(
    orders: Any,
    *,
    customer: str,
    date: str,
    amount: str | None = None,
    end: Any = None,
    holdout_end: Any = None,
    unit: str = "day",
    tz: str | None = None,
    date_format: str | None = None,
    exact_times: bool = False,
) -> Any:
    """Summarize an order log as one row per customer.

    A customer's orders on one calendar day are one purchase. A negative amount is a refund, and is netted
    against that customer's latest earlier purchases; refunds after `end` touch only the holdout. Rows whose id
    is blank, or a word such as "guest", are left out. All that is merged or left out is counted in `notes`.

    Parameters
    ----------
    orders : pandas, Polars, DuckDB or Spark table
        One row per order, or per order line.
    customer, date, amount
        Column names. Only spend models need `amount`.
    end
        The last day of the calibration period, included whole. By default, the day of the last order.
    holdout_end
        The last day of a holdout period, which starts the day after `end`.
    unit : {"day", "week", "month", "year"}
        The unit of `t_x` and `T`. A month is 30.4375 days. Times are never rounded to whole units.
    tz
        The time zone whose midnight divides the days, for dates that carry a zone.
    date_format
        A `strftime` pattern, for dates such as 08/03/2014 that could be read two ways.
    exact_times
        Keep the time of day, and merge only orders made at the same instant.

    Returns
    -------
    Customers
        With `x`, `t_x`, `T` and `first_date`; given `amount`, also `mean_spend` and `first_spend`; given
        `holdout_end`, also `holdout_x` and `holdout_mean_spend`. For a table that is not pandas', an
        `EngineCustomers`, which stays in that engine.
    """
    one_of("unit", unit, DAYS)
    if not isinstance(orders, pd.DataFrame):
        from marketbayes.clv.engine import summarize_in_engine

        if exact_times:
            raise DataError("`exact_times` needs the order log as a pandas DataFrame.")
        return summarize_in_engine(orders, customer, date, amount, end, holdout_end, unit, tz, date_format)

    import narwhals as nw

    from marketbayes.clv import query

    orders = require(orders, [customer, date] + ([] if amount is None else [amount]), "order log")
    codes, ids = labels(orders[customer])
    when = dates(orders[date], date_format, tz).dt.as_unit("us").to_numpy().view("int64")
    numbered = ids.dtype.kind in "iuf"
    words = ids if numbered else ids.astype(str).str.lower()
    days, guest = when // _MICROSECONDS, codes < 0 if numbered else np.append(words.isin(NO_ID), True)[codes]
    periods = Periods.of(days, end, holdout_end)
    wanted = ~guest & (days <= periods.final)
    used = slice(None) if wanted.all() else wanted
    codes, time = codes[used].astype("int32"), when[used] if exact_times else days[used].astype("int32")
    money = np.zeros(len(codes)) if amount is None else numbers(orders[amount].iloc[used])
    tally = Tally(len(days), int(guest.sum()), len(codes), int((money < 0).sum()))
    order = sorted_order(codes, time)
    time = time[order] / _MICROSECONDS if exact_times else time[order]
    rows = {"customer": codes[order], "time": time, "held": time >= periods.close + 1, "amount": money[order]}

    merged = (query.net if tally.refunds else query.merge)(nw.from_native(pd.DataFrame(rows, copy=False)))
    totals = query.per_customer(merged, holdout_end is not None)
    doubtful = np.flatnonzero(words.isin(PLACEHOLDERS.values() if numbered else PLACEHOLDERS))
    found = query.counts(totals, nw.col("customer").is_in(doubtful.tolist()))
    notes = periods.notes(tally, found, customer, "instant" if exact_times else "day")
    close, held = periods.close + exact_times, holdout_end is not None
    table = query.summary(totals, close, DAYS[unit], amount is not None, held).to_native()
    log = (merged.filter(nw.col("kept")) if tally.refunds else merged).to_native()
    who = table.pop("customer").to_numpy()
    table["first_date"] = _times(table.pop("first"))
    log = log if len(who) == len(ids) else log[np.isin(log["customer"], who)]
    purchases = {"customer": ids.take(log["customer"]), "date": _times(log["time"])}
    if amount is not None:
        purchases["amount"] = log["amount"].to_numpy(copy=True)
    return Customers(
        table.set_axis(ids.take(who).rename(customer)),
        unit,
        end=periods.end,
        holdout_end=periods.holdout_end,
        purchases=pd.DataFrame(purchases, copy=False),
        exact_times=exact_times,
        notes=notes,
    )


def _times(days: pd.Series) -> Array:
    return np.round(days.to_numpy() * float(_MICROSECONDS)).astype("int64").view("datetime64[us]")
