"""An order log that stays in Polars, DuckDB or Spark. Only its distinct dates come to Python, to be read there."""

from collections.abc import Hashable, Sequence
from typing import Any, NoReturn

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from marketbayes.arrays import Array
from marketbayes.clv.data.engines import native
from marketbayes.clv.data.engines.customers import EngineCustomers, free_name
from marketbayes.clv.data.engines.ids import named_ids, with_one_spelling
from marketbayes.clv.data.orders import lines
from marketbayes.clv.data.orders.activity import Activity
from marketbayes.clv.data.orders.arguments import LogColumns, Reading
from marketbayes.clv.data.orders.log import BLANK_AMOUNT, no_customers, respelled_note, rounded_ids
from marketbayes.clv.data.orders.periods import Periods, Tally, date_of
from marketbayes.clv.data.orders.query import count_rows
from marketbayes.clv.data.orders.tables import LazyTable, Table
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.dates import dates
from marketbayes.io.tables import spellings

MAX_DISTINCT_DATES = 10_000_000
_UTC = ("UTC", "Etc/UTC", "+00:00")


class EngineLog:
    """An `OrderLog` in an engine."""

    def __init__(self, orders: Any, columns: LogColumns, reading: Reading) -> None:
        if reading.exact_times:
            raise DataError("`exact_times` needs the order log as a pandas DataFrame.")
        self.columns, self._orders, self.notes = columns, orders, tuple[str, ...]()
        rows = _standard(native.opened(orders, "order log"), columns, reading)
        if "ids" not in reading.trust:
            if rows.collect_schema()["customer"].is_float() and count_rows(rows.filter(nw.col("customer") >= 2.0**53)):
                raise rounded_ids(columns.customer)
            rows, respelled = with_one_spelling(rows)
            self.notes = respelled_note(respelled)
        if columns.order is not None:
            if count_rows(rows.filter(nw.col("order").is_null())):
                raise DataError(f"Column {columns.order!r} has blanks. Give every line its order's id.")
            rows = lines.completed(rows, ["customer", "key"]).lazy()
        self._rows = rows

        self._keys, self._by_key, self._undated = self._count_by_key()
        if not self._by_key["named"].any():
            raise no_customers(columns.customer)
        self._days = self._read_days(reading)
        self.last_day = int(self._days.max())
        by_day = (self._by_key["named"] - self._by_key["refunds"]).groupby(self._days).sum()
        self.activity = Activity(by_day.index[by_day > 0].to_numpy(), by_day[by_day > 0].to_numpy())

    def _count_by_key(self) -> tuple[pa.ChunkedArray, pd.DataFrame, int]:
        """Return the distinct dates as written, the kinds of rows on each, and the count of wholly empty rows."""
        named, amount = ~nw.col("customer").is_null(), nw.col("amount")
        marks = {
            "named": named,
            "refunds": named & (amount < 0),
            "blank": named & amount.is_null(),
            "infinite": named & ~amount.is_finite(),
            "filled": named | (~amount.is_null() & self.columns.has_money),
        }
        marked = self._rows.select(
            "key", **{name: mark.fill_null(False).cast(nw.Int32) for name, mark in marks.items()}
        )
        grouped = marked.group_by("key").agg(nw.col(*marks).sum(), rows=nw.len())
        found = native.fetched(grouped.head(MAX_DISTINCT_DATES + 1))
        if not len(found):
            raise DataError("The order log has no rows.")
        if len(found) > MAX_DISTINCT_DATES:
            raise DataError(
                f"Column {self.columns.date!r} has over {MAX_DISTINCT_DATES:,} distinct values. "
                "Cast it to a date type first."
            )
        counts = found.drop_columns("key").to_pandas().astype("int64")
        empty = found["key"].is_null().to_numpy() & (counts["filled"] == 0).to_numpy()
        return found["key"].filter(~empty), counts[~empty], int(counts["rows"][empty].sum())

    def _read_days(self, reading: Reading) -> Array:
        keys = self._keys.to_pandas().rename(self.columns.date)
        zone, engine = getattr(keys.dtype, "tz", None), self._rows.implementation
        if zone and not reading.tz and (engine.is_duckdb() or str(zone) in _UTC) and keys.ne(keys.dt.floor("D")).any():
            raise DataError(
                f"Column {self.columns.date!r} holds instants, and {engine} does not keep the clock that they were "
                "written on. Say whose midnight divides the days: pass `tz`, such as 'America/New_York' or 'UTC'."
            )
        times = dates(keys.set_axis("with " + keys.astype(str).fillna("no date")), reading.date_format, reading.tz)
        return times.to_numpy().astype("datetime64[D]").astype("int64")

    def rows(self, periods: Periods) -> tuple[Table, Tally]:
        """Return the rows to use."""
        inside, counts = self._days <= periods.final, self._by_key
        used = counts[inside].sum()
        if used["infinite"]:
            raise self._bad_amounts(used["infinite"], self._days[inside & (counts["infinite"] > 0)])
        tally = Tally(
            guests=(counts["rows"] - counts["named"]).sum() + self._undated,
            late=counts["named"].sum() - used["named"],
            used=used["named"],
            refunds=used["refunds"],
            blank=used["blank"],
        )
        calendar = pa.table({"key": self._keys, "time": self._days.astype("int32"), "held": self._days > periods.close})
        named = self._rows.filter(~nw.col("customer").is_null())
        return named.join(native.sent(calendar.filter(inside), named), on="key").drop("key"), tally

    def kept(self, table: Table) -> Table:
        """Compute a table once, in the engine."""
        return native.kept(table.lazy())

    def ids(self, customers: Sequence[Hashable]) -> list[Hashable]:
        """Return the ids, which an engine uses as they are."""
        return list(customers)

    def where_dated(self, days: Array) -> str:
        """Say nothing, since an engine's rows have no names."""
        return ""

    def where_largest(self, customer: Hashable) -> str:
        """Say nothing, since an engine's rows have no names."""
        return ""

    def refuse_blank_amounts(self, blank: Table) -> NoReturn:
        """Name the days of the rows that lack an amount."""
        raise self._bad_amounts(
            count_rows(blank), native.fetched(blank.lazy().select("time").unique())["time"].to_numpy()
        )

    def _bad_amounts(self, count: int, days: Array) -> DataError:
        return DataError(
            f"Column {' or '.join(map(repr, self.columns.money))} is blank or not finite in {count:,} rows, dated "
            f"{listed(str(date_of(day).date()) for day in np.unique(days))}. {BLANK_AMOUNT}"
        )

    def customers(
        self, table: Table, purchases: Table, unit: str, periods: Periods, notes: tuple[str, ...]
    ) -> EngineCustomers:
        """Return the summary, as a table of the user's engine."""
        table = table.lazy().drop("first")
        id_column = free_name(self.columns.customer, table.drop("customer").collect_schema().names())
        table = native.like(table.rename({"customer": id_column}), self._orders)
        return EngineCustomers(table, id_column, unit, periods.end, periods.holdout_end, notes, self.columns.customer)


def _standard(frame: LazyTable, columns: LogColumns, reading: Reading) -> LazyTable:
    """Return the columns `customer` (null for a guest), `amount`, a `key` that decides the day, and any `order`."""
    schema = frame.collect_schema()
    spelled = {wanted: str(found) for found, wanted in spellings(schema.names(), columns.used, "order log").items()}
    amount = nw.lit(float(columns.has_money), nw.Float64)
    for name in columns.money:
        if not schema[spelled[name]].is_numeric():
            raise DataError(f"Column {name!r} holds {schema[spelled[name]]}, not numbers. Cast it to a number first.")
        amount = amount * nw.col(spelled[name]).cast(nw.Float64)
    found = {
        "customer": named_ids(frame, spelled[columns.customer], reading.guests),
        "key": _day_key(frame, spelled[columns.date], reading),
        "amount": nw.when(~amount.is_nan()).then(amount) if columns.has_money else amount,
    }
    if columns.order is not None:
        found["order"] = nw.col(spelled[columns.order])
    return frame.select(**found)


def _day_key(frame: LazyTable, name: str, reading: Reading) -> nw.Expr:
    """Return as little of a date column as decides the day, so that it has few distinct values."""
    kind, key = frame.collect_schema()[name], nw.col(name)
    if isinstance(kind, nw.Datetime):
        # Spark gives every time its session's zone, and shows it on that clock.
        on_own_clock = not kind.time_zone or (frame.implementation.is_spark_like() and not reading.tz)
        return key.dt.date() if on_own_clock else key.dt.truncate("1m")
    if kind in (nw.Categorical, nw.Enum, nw.String):
        return nw.when(key.cast(nw.String) != "").then(key.cast(nw.String))
    return key
