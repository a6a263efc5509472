"""The type of the tables that the query passes along."""

from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import narwhals as nw

Table: TypeAlias = "nw.DataFrame[Any] | nw.LazyFrame[Any]"
"""A Narwhals frame: eager over pandas, and lazy over an engine."""
LazyTable: TypeAlias = "nw.LazyFrame[Any]"
