"""The few steps that Narwhals leaves to each engine: Polars, DuckDB or Spark."""

import uuid
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa

from marketbayes.clv.data.orders.tables import LazyTable
from marketbayes.errors import DataError


def opened(table: Any, what: str) -> LazyTable:
    """Return a user's table as a lazy Narwhals frame."""
    frame = nw.from_native(table, pass_through=True)
    kind = getattr(frame, "implementation", nw.Implementation.UNKNOWN)
    if not (kind.is_polars() or kind.is_duckdb() or kind.is_spark_like()):
        raise DataError(f"The {what} must be a pandas, Polars, DuckDB or Spark table, not a {type(table).__name__}.")
    return frame.lazy()


def like(frame: LazyTable, table: Any) -> Any:
    """Return a result as the same kind of table as the user's, which may be eager."""
    return (frame.collect() if isinstance(nw.from_native(table), nw.DataFrame) else frame).to_native()


def fetched(frame: LazyTable) -> pa.Table:
    """Bring a result to Python."""
    return frame.collect(backend="pyarrow").to_native()


def sent(rows: pa.Table | pd.DataFrame, beside: LazyTable) -> LazyTable:
    """Put a table in the engine, and the connection, that another lives in."""
    rows = pa.Table.from_pandas(rows, preserve_index=False) if isinstance(rows, pd.DataFrame) else rows
    native = beside.to_native()
    if beside.implementation.is_duckdb():
        # DuckDB finds this among the local variables, unless the user has a table of the same name.
        marketbayes_sent_rows = rows  # noqa: F841
        return nw.from_native(native.query(_name(), "FROM marketbayes_sent_rows"))
    if beside.implementation.is_spark_like():
        return nw.from_native(native.sparkSession.createDataFrame(rows))
    return nw.from_arrow(rows, backend="polars").lazy()


def kept(frame: LazyTable) -> LazyTable:
    """Compute a result once, and keep it in its engine."""
    native = frame.to_native()
    if frame.implementation.is_duckdb():
        view, table = _name(), _name()
        native.query(view, f"CREATE TEMP TABLE {table} AS FROM {view}")
        return nw.from_native(native.query(view, f"FROM {table}"))
    if frame.implementation.is_spark_like():
        return nw.from_native(native.cache())
    return frame.collect().lazy()


def _name() -> str:
    return f"marketbayes_{uuid.uuid4().hex}"
