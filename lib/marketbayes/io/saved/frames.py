"""Tables whose labels Parquet cannot hold, such as bins or UUIDs."""

from collections.abc import Mapping
from typing import Any

import pandas as pd


def plain_table(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, list[Any]]]:
    """Return a table that Parquet can hold. Other columns become codes, and their labels are returned apart."""
    plain, coded = table.set_axis([f"column {k}" for k in range(table.shape[1])], axis=1), {}
    plain.attrs = {}
    for name, column in list(plain.items()):
        if isinstance(column.dtype, pd.CategoricalDtype):  # It may remember people who are not in the table.
            plain[name] = column = column.cat.remove_unused_categories()
        if not _is_plain(column):
            plain[name], labels = pd.factorize(column)
            coded[name] = list(labels)
    if not _is_plain(table.index):
        plain.index, coded["index"] = pd.RangeIndex(len(table), name=table.index.name), list(table.index)
    return plain, coded


def _is_plain(values: pd.Series | pd.Index) -> bool:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.dtype.categories
    return values.dtype.kind in "biufM" or pd.api.types.infer_dtype(values) == "string"


def with_labels(table: pd.DataFrame, coded: Mapping[str, Any]) -> pd.DataFrame:
    """Undo `plain_table`."""
    for name, labels in coded.items():
        if name == "index":
            table.index = pd.Index(list(labels)).set_names(table.index.name)
        else:
            table[name] = pd.Series(list(labels)).reindex(table[name]).array
    return table
