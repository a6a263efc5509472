"""From an order log to `Customers`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from marketbayes.clv.data.orders.arguments import LogColumns, Reading
from marketbayes.clv.data.orders.log import CHECKS, OrderLog
from marketbayes.clv.data.orders.periods import Periods, Tally
from marketbayes.errors import DataError
from marketbayes.io.arguments import one_of, several, trusted
from marketbayes.io.dates import DAYS


def summarize(
    orders: Any,
    *,
    customer: str,
    date: str,
    amount: str | None = None,
    quantity: str | None = None,
    price: str | None = None,
    order: str | None = None,
    end: Any = None,
    holdout_end: Any = None,
    unit: str = "day",
    tz: str | None = None,
    date_format: str | None = None,
    exact_times: bool = False,
    guests: Any = None,
    trust: str | Sequence[str] = (),
) -> Any:
    """Summarize an order log as one row per customer.

    A customer's orders on one calendar day are one purchase. A negative amount is a refund, and is netted
    against that customer's latest earlier purchases; refunds after `end` touch only the holdout. Rows whose id
    is blank, or a word such as "guest", are left out. Ids that differ only in letter case are one customer,
    unless they are generated codes of mixed case. All that is merged or left out is counted in `notes`.

    Parameters
    ----------
    orders : pandas, Polars, DuckDB or Spark table
        One row per order, or per order line. An order's total may stand on just one of its lines.
    customer, date, amount
        Column names. Only spend models need `amount`.
    quantity, price
        In place of `amount`: the columns whose product is a line's amount.
    order
        The column of order ids, for a log of lines. A total that is repeated on each line then counts once, and
        a customer or date that stands on one line holds for all.
    end
        The last day of the calibration period, included whole. By default, the day of the last order.
    holdout_end
        The last day of a holdout period, which starts the day after `end`.
    unit : {"day", "week", "month", "year"}
        The unit of `t_x` and `T`. A month is 30.4375 days. Times are never rounded to whole units.
    tz
        The time zone whose midnight divides the days, for times that carry a zone. By default each is read on
        the clock it was written in, and a Unix time in UTC.
    date_format
        A `strftime` pattern, for dates such as 08/03/2014 that could be read two ways.
    exact_times
        Keep the time of day, and merge only orders made at the same instant.
    guests
        More ids that stand for no one customer, such as a till's. Their rows are left out.
    trust : {"dates", "end", "ids", "customers", "amounts"} or list of them
        Take the log as it stands, where it would be refused or mended: a few orders dated far from the rest; a
        long silence before the end; ids exactly as they are spelled; an id with far more orders than any other;
        a purchase far larger than any other, or amounts that repeat.

    Returns
    -------
    Customers
        With `x`, `t_x`, `T` and `first_date`; given amounts, also `mean_spend` and `first_spend`; given
        `holdout_end`, also `holdout_x` and `holdout_mean_spend`. For a table that is not pandas', an
        `EngineCustomers`, which stays in that engine.
    """
    from marketbayes.clv.data.orders import lines, outliers, query

    one_of("unit", unit, DAYS)
    columns = LogColumns(customer, date, amount, quantity, price, order)
    reading = Reading(tz, date_format, exact_times, several(guests), trusted(trust, CHECKS))
    log = _opened(orders, columns, reading)
    periods = Periods.of(log.activity, log.last_day, end, holdout_end)
    periods.refuse_false_silence(log, reading.trust)

    rows, tally = log.rows(periods)
    rows, tally = lines.with_totals_once(rows, tally, log)
    purchases = query.net(rows) if tally.refunds else query.merge(rows)
    totals = log.kept(query.per_customer(purchases, periods.has_holdout))
    counts = query.counts(totals)
    _refuse_nobody(counts, periods)
    looks_like_lines = order is None and counts["bought"] < 0.9 * (tally.used - tally.refunds)
    if "amounts" not in reading.trust and amount is not None and looks_like_lines:
        lines.refuse_repeated_totals(rows, columns)
    if "customers" not in reading.trust:
        outliers.refuse_crowds(totals, counts, log)
    if "amounts" not in reading.trust and columns.has_money:
        outliers.refuse_giant_purchases(purchases, totals, counts, log)

    table = query.summary(totals, periods.close + exact_times, DAYS[unit], columns.has_money, periods.has_holdout)
    notes = (*log.notes, *_notes(tally, counts, periods, "instant" if exact_times else "day"))
    return log.customers(table, purchases, unit, periods, notes)


def _opened(orders: Any, columns: LogColumns, reading: Reading) -> OrderLog:
    if isinstance(orders, pd.DataFrame):
        from marketbayes.clv.data.orders.pandas_log import PandasLog

        return PandasLog(orders, columns, reading)
    from marketbayes.clv.data.engines.log import EngineLog

    return EngineLog(orders, columns, reading)


def _refuse_nobody(counts: dict[str, float], periods: Periods) -> None:
    if counts["unknown"] == counts["customers"]:
        raise DataError(
            f"No customer has a purchase left by `end`, {periods.end.date()}. The log starts on {periods.start.date()}."
        )


def _notes(tally: Tally, counts: dict[str, float], periods: Periods, moment: str) -> tuple[str, ...]:
    """Count what was merged or left out."""
    excess = f"Refunds with too little to cancel, whose excess of {counts['excess']:,.2f} is dropped"
    found = {
        "Further lines of an order, whose total counts once": tally.further_lines,
        f"Orders merged with another of the same {moment}": tally.used - tally.refunds - counts["bought"],
        "Refunds netted against earlier purchases": tally.refunds,
        "Purchases that they canceled": counts["bought"] - counts["purchases"],
        "Customers left with none": counts["emptied"],
        excess: counts["excessive"],
        "Rows with no customer id, left out": tally.guests,
        f"Rows after {(periods.holdout_end or periods.end).date()}, left out": tally.late,
        "Customers first seen in the holdout, left out": counts["unknown"] - counts["emptied"],
    }
    return (*(f"{what}: {count:,.0f}." for what, count in found.items() if count), *periods.silence_notes())
