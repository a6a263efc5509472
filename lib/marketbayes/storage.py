"""Fits in NetCDF files: the draws as ordinary variables, and all else as JSON and Parquet. Nothing is pickled."""

from __future__ import annotations

import dataclasses
import datetime
import hashlib
import importlib
import io
import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import UUID

import numpy as np
import pandas as pd

from marketbayes.errors import DataError
from marketbayes.writing import replacing

if TYPE_CHECKING:
    import xarray as xr

FORMAT = 2

_Class = TypeVar("_Class", bound=type)
_KNOWN: dict[str, type] = {}

_AS_TEXT: dict[str, Any] = {"uuid": UUID, "decimal": Decimal}
"""Labels that their own text restores."""


def storable(kind: _Class) -> _Class:
    """Let a dataclass be part of a saved fit. Its name and its fields' names are then part of the format.

    A method `_saved` may return a copy that holds only what needs saving.
    """
    _KNOWN[kind.__name__] = kind
    return kind


def _encode(value: Any, tables: list[bytes], posterior: xr.Dataset) -> Any:
    """Return JSON for a value, as `[kind, content]` unless it is a plain number, text or None."""
    import xarray as xr

    def inner(item: Any) -> Any:
        return _encode(item, tables, posterior)

    if isinstance(value, np.generic) and not isinstance(value, np.datetime64 | np.timedelta64):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if dataclasses.is_dataclass(value) and type(value) is _KNOWN.get(type(value).__name__):
        fields = [field.name for field in dataclasses.fields(value) if field.metadata.get("saved", True)]
        needed = value._saved() if hasattr(value, "_saved") else value
        return [type(value).__name__, {name: inner(getattr(needed, name)) for name in fields}]
    if value is posterior:
        return ["posterior", {name: inner(list(index)) for name, index in value.indexes.items()}]
    if isinstance(value, xr.Dataset):  # The draws of a fit inside the fit.
        return ["draws", inner(value.to_dict())]
    if isinstance(value, pd.DataFrame):
        plain, coded = _plain_table(value)
        tables.append(plain.to_parquet())
        return ["frame", [inner(list(value.columns)), len(tables) - 1, inner(coded)]]
    if isinstance(value, pd.Series | Mapping):
        return ["dict", [[inner(key), inner(item)] for key, item in value.items()]]
    if isinstance(value, list | tuple | range | pd.Index | np.ndarray | pd.api.extensions.ExtensionArray):
        return ["tuple", [inner(item) for item in value]]
    return _encode_label(value, inner)


def _encode_label(value: Any, inner: Callable[[Any], Any]) -> list[Any]:
    for kind, label_type in _AS_TEXT.items():
        if isinstance(value, label_type):
            return [kind, str(value)]
    if isinstance(value, bytes):
        return ["bytes", value.hex()]
    if isinstance(value, pd.Interval):
        return ["interval", [inner(value.left), inner(value.right), value.closed]]
    if isinstance(value, pd.Period):
        return ["period", [value.ordinal, value.freqstr]]
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return ["duration", pd.Timedelta(value).isoformat()]
    if isinstance(value, datetime.datetime | np.datetime64):
        return ["time", pd.Timestamp(value).isoformat()]
    if isinstance(value, datetime.date):
        return ["date", value.isoformat()]
    raise DataError(f"A fit that holds a {type(value).__name__} cannot be saved. Make such labels text, and refit.")


def _plain_table(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, list[Any]]]:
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


def _decode(value: Any, file: xr.Dataset, version: int) -> Any:
    import xarray as xr

    def inner(item: Any) -> Any:
        return _decode(item, file, version)

    if not isinstance(value, list):
        return value
    kind, content = value
    match kind:
        case "posterior":
            draws = file[[name for name in file.data_vars if not str(name).startswith("table_")]].drop_attrs()
            labels = {name: np.asarray(pd.Index(list(inner(items)))) for name, items in content.items()}
            return draws.drop_encoding().assign_coords(labels)
        case "draws":
            found = inner(content)
            for variable in *found["coords"].values(), *found["data_vars"].values():
                variable["data"] = np.array(variable["data"])
            return xr.Dataset.from_dict(found)
        case "frame":
            columns, number, *coded = map(inner, content)
            table = pd.read_parquet(io.BytesIO(file[f"table_{number}"].to_numpy().tobytes()))
            return _with_labels(table, *coded).set_axis(list(columns), axis=1)
        case "dict":
            return {inner(key): inner(item) for key, item in content}
        case "tuple":
            return tuple(map(inner, content))
        case "uuid" | "decimal":
            return _AS_TEXT[kind](content)
        case "bytes":
            return bytes.fromhex(content)
        case "interval":
            return pd.Interval(*map(inner, content))
        case "period":
            return pd.Period(ordinal=content[0], freq=content[1])
        case "duration":
            return pd.Timedelta(content)
        case "time":
            return pd.Timestamp(content)
        case "date":
            return datetime.date.fromisoformat(content)
    # The checks ran when the object was made. Its fields go back exactly as they were.
    restored: Any = object.__new__(_KNOWN[kind])
    restored.__dict__.update({name: inner(item) for name, item in content.items()})
    if version == 1:
        _from_format_1(kind, restored.__dict__)
    return restored


def _with_labels(table: pd.DataFrame, coded: Mapping[str, Any] | None = None) -> pd.DataFrame:
    for name, labels in (coded or {}).items():
        if name == "index":
            table.index = pd.Index(list(labels)).set_names(table.index.name)
        else:
            table[name] = pd.Series(list(labels)).reindex(table[name]).array
    return table


def _from_format_1(kind: str, fields: dict[str, Any]) -> None:
    """Spell out what format 1 took for granted, where today's default differs."""
    if kind == "MediaData":
        fields["week_dates"] = "start"
    if kind == "MediaFit" and fields["media"].unit == "day":
        model = fields["model"]
        weekly = _KNOWN["Prior"]("beta", *((3, 3) if model.adstock == "delayed" else (1.5, 2.5)))
        given = model.priors.given("alpha", fields["media"].channels)
        priors = dataclasses.replace(model.priors, alpha=dict.fromkeys(fields["media"].channels, weekly) | given)
        fields["model"] = dataclasses.replace(model, priors=priors)


def _checksum(file: xr.Dataset) -> str:
    digest = hashlib.sha256(file.attrs["marketbayes_fit"].encode())
    for name in sorted(map(str, file.data_vars)):
        digest.update(np.ascontiguousarray(file[name]).data)
    return digest.hexdigest()


def save(fit: Any, path: str | Path) -> None:
    """Do the work of `Fit.save`."""
    tables: list[bytes] = []
    text = json.dumps(_encode(fit, tables, fit.posterior))
    extra = {f"table_{k}": (f"table_{k}_byte", np.frombuffer(table, dtype="u1")) for k, table in enumerate(tables)}
    file = fit.posterior.assign(extra).assign_attrs(marketbayes_format=FORMAT, marketbayes_fit=text)
    file = file.assign_coords(
        {
            name: np.array([str(label) for label in index], dtype=str)
            for name, index in file.indexes.items()
            if index.dtype.kind not in "iuf"
        }
    )
    file.attrs["marketbayes_sha256"] = _checksum(file)
    with replacing(path) as scratch:
        # HDF5 crashes the process if a write of its own fails, so it writes to memory.
        content = io.BytesIO()
        file.to_netcdf(content, engine="h5netcdf")
        scratch.write_bytes(content.getbuffer())


def load(path: str | Path) -> Any:
    """Open a fit that `fit.save` wrote. It needs no refit and no CmdStan, and runs no code from the file.

    Raises
    ------
    DataError
        If the file is missing, damaged, not a saved fit, or from a newer release.
    """
    import xarray as xr

    path = Path(path).expanduser()
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    for part in "clv", "mmm", "choice":
        importlib.import_module(f"marketbayes.{part}")
    try:
        file = xr.load_dataset(path, engine="h5netcdf")
        version = int(file.attrs["marketbayes_format"])
        if version <= FORMAT and _checksum(file) == file.attrs["marketbayes_sha256"]:
            return _decode(json.loads(file.attrs["marketbayes_fit"]), file, version)
    except Exception as error:  # Damage can surface as almost any error of HDF5's or xarray's.
        raise DataError(f"{path.name} is damaged, or is not a fit saved by marketbayes.") from error
    if version > FORMAT:
        raise DataError(f"{path.name} is in format {version}, newer than this release's {FORMAT}. Upgrade marketbayes.")
    raise DataError(f"{path.name} is damaged: its contents do not match their checksum.")
