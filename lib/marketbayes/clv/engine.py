"""Summarizing an order log that stays in Polars, DuckDB or Spark."""

from typing import Any

import narwhals as nw
import pyarrow as pa

from marketbayes.clv import native, query
from marketbayes.clv.engine_customers import EngineCustomers
from marketbayes.clv.periods import EPOCH, NO_ID, PLACEHOLDERS, Periods, Tally
from marketbayes.dates import DAYS, dates
from marketbayes.errors import DataError
from marketbayes.tables import listed, spellings

MAX_DISTINCT_DATES = 10_000_000


def summarize_in_engine(
    orders: Any,
    customer: str,
    date: str,
    amount: str | None,
    end: Any,
    holdout_end: Any,
    unit: str,
    tz: str | None,
    date_format: str | None,
) -> EngineCustomers:
    """Do the work of `summarize`. Only the distinct dates come to Python, to be read as they are for pandas."""
    rows = _standard(native.opened(orders, "order log"), customer, date, amount)
    named, money = ~nw.col("customer").is_null(), nw.col("amount")
    marks = {"named": named, "refunds": named & (money < 0), "bad": named & (money.is_null() | ~money.is_finite())}
    marked = rows.select("key", **{name: mark.fill_null(False).cast(nw.Int32) for name, mark in marks.items()})
    found = native.fetched(marked.group_by("key").agg(nw.col(*marks).sum(), rows=nw.len()).head(MAX_DISTINCT_DATES + 1))
    if not 0 < len(found) <= MAX_DISTINCT_DATES:
        many = f"Column {date!r} has over {MAX_DISTINCT_DATES:,} distinct values. Cast it to a date type first."
        raise DataError(many if len(found) else "The order log has no rows.")
    by_key = found.drop_columns("key").to_pandas().astype("int64")
    keys = found["key"].to_pandas().rename(date)
    when = dates(keys.set_axis("with " + keys.astype(str).fillna("no date")), date_format, tz)
    days = (when.dt.normalize() - EPOCH).dt.days.to_numpy()
    periods = Periods.of(days, end, holdout_end)
    inside = days <= periods.final
    used = by_key[inside].sum()
    if used["bad"]:
        raise DataError(
            f"Column {amount!r} is blank or not finite in {used['bad']:,} rows, dated "
            f"{listed(keys[inside & (by_key['bad'] > 0)])}. Fill it in: a blank is never taken for zero."
        )
    tally = Tally(by_key["rows"].sum(), (by_key["rows"] - by_key["named"]).sum(), used["named"], used["refunds"])

    calendar = pa.table({"key": found["key"], "time": days.astype("int32"), "held": days > periods.close})
    rows = rows.filter(named).join(native.sent(calendar.filter(inside), rows), on="key").drop("key")
    totals = native.kept(
        query.per_customer((query.net if tally.refunds else query.merge)(rows), holdout_end is not None)
    )
    counts = query.counts(totals, _placeholder(totals.collect_schema()["customer"]))
    notes = periods.notes(tally, counts, customer, "day")
    table = query.summary(totals, periods.close, DAYS[unit], amount is not None, holdout_end is not None)
    table = table.drop("first").rename({"customer": customer})
    return EngineCustomers(native.like(table, orders), customer, unit, periods.end, periods.holdout_end, notes)


def _placeholder(kind: Any) -> Any:
    if kind.is_numeric():
        return nw.col("customer").cast(nw.Float64).is_in(list(map(float, PLACEHOLDERS.values())))
    return nw.col("customer").is_in(list(PLACEHOLDERS)) if kind == nw.String else nw.lit(False)


def _standard(frame: Any, customer: str, date: str, amount: str | None) -> Any:
    """Return the columns `customer` (null for a guest), `amount`, and a `key` that decides the day."""
    schema = frame.collect_schema()
    wanted = [customer, date] + ([] if amount is None else [amount])
    who, when, *paid = (str(name) for name in spellings(schema.names(), wanted, "order log"))
    ids, key = nw.col(who), nw.col(when)
    if schema[who].is_float():
        ids = nw.when(~ids.is_nan()).then(ids)
    elif not schema[who].is_numeric() and schema[who] != nw.Binary:
        ids = ids.cast(nw.String).str.strip_chars()
        ids = nw.when(~ids.str.to_lowercase().is_in(NO_ID)).then(ids)
    if schema[when] == nw.Datetime:
        key = key.dt.truncate("1m") if schema[when].time_zone else key.dt.date()
    elif schema[when] in (nw.Categorical, nw.Enum):
        key = key.cast(nw.String)
    if paid and not schema[paid[0]].is_numeric():
        raise DataError(f"Column {amount!r} holds {schema[paid[0]]}, not numbers. Cast it to a number first.")
    return frame.select(customer=ids, key=key, amount=(nw.col(paid[0]) if paid else nw.lit(0)).cast(nw.Float64))
