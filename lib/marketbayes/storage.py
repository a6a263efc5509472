"""Fits in NetCDF files: the draws as ordinary variables, and all else as JSON and Parquet. Nothing is pickled."""

from __future__ import annotations

import dataclasses
import hashlib
import importlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from marketbayes.errors import DataError
from marketbayes.writing import replacing

if TYPE_CHECKING:
    import xarray as xr

FORMAT = 1

_Class = TypeVar("_Class", bound=type)
_KNOWN: dict[str, type] = {}


def storable(kind: _Class) -> _Class:
    """Let a dataclass be part of a saved fit. Its name and its fields' names are then part of the format."""
    _KNOWN[kind.__name__] = kind
    return kind


def _encode(value: Any, tables: list[bytes], posterior: xr.Dataset) -> Any:
    """Return JSON for a value, as `[kind, content]` unless it is a plain number, text or None."""
    import xarray as xr

    def inner(item: Any) -> Any:
        return _encode(item, tables, posterior)

    if isinstance(value, np.generic) and not isinstance(value, np.datetime64):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if dataclasses.is_dataclass(value) and type(value) is _KNOWN.get(type(value).__name__):
        fields = [field.name for field in dataclasses.fields(value) if field.metadata.get("saved", True)]
        return [type(value).__name__, {name: inner(getattr(value, name)) for name in fields}]
    if value is posterior:
        return ["posterior", {name: inner(list(index)) for name, index in value.indexes.items()}]
    if isinstance(value, xr.Dataset):  # The draws of a fit inside the fit.
        return ["draws", inner(value.to_dict())]
    if isinstance(value, pd.DataFrame):
        return ["frame", [inner(list(value.columns)), _stored(value, tables)]]
    if isinstance(value, pd.Series | Mapping):
        return ["dict", [[inner(key), inner(item)] for key, item in value.items()]]
    if isinstance(value, list | tuple | range | pd.Index | np.ndarray):
        return ["tuple", [inner(item) for item in value]]
    if hasattr(value, "isoformat") or isinstance(value, np.datetime64):
        return ["time", pd.Timestamp(value).isoformat()]
    raise DataError(f"A fit that holds a {type(value).__name__} cannot be saved.")


def _stored(table: pd.DataFrame, tables: list[bytes]) -> int:
    table = table.set_axis([f"column {k}" for k in range(table.shape[1])], axis=1)
    mixed = [name for name, column in table.items() if pd.api.types.infer_dtype(column).startswith("mixed")]
    tables.append(table.astype(dict.fromkeys(mixed, "string")).to_parquet())
    return len(tables) - 1


def _decode(value: Any, file: xr.Dataset) -> Any:
    import xarray as xr

    if not isinstance(value, list):
        return value
    kind, content = value
    match kind:
        case "posterior":
            draws = file[[name for name in file.data_vars if not str(name).startswith("table_")]].drop_attrs()
            labels = {name: np.asarray(pd.Index(list(_decode(items, file)))) for name, items in content.items()}
            return draws.drop_encoding().assign_coords(labels)
        case "draws":
            found = _decode(content, file)
            for variable in *found["coords"].values(), *found["data_vars"].values():
                variable["data"] = np.array(variable["data"])
            return xr.Dataset.from_dict(found)
        case "frame":
            table = pd.read_parquet(io.BytesIO(file[f"table_{content[1]}"].to_numpy().tobytes()))
            return table.set_axis(list(_decode(content[0], file)), axis=1)
        case "dict":
            return {_decode(key, file): _decode(item, file) for key, item in content}
        case "tuple":
            return tuple(_decode(item, file) for item in content)
        case "time":
            return pd.Timestamp(content)
    # The checks ran when the object was made. Its fields go back exactly as they were.
    restored: Any = object.__new__(_KNOWN[kind])
    restored.__dict__.update({name: _decode(item, file) for name, item in content.items()})
    return restored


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
            name: np.array(index.astype(str), dtype=str)
            for name, index in file.indexes.items()
            if index.dtype.kind not in "iuf"
        }
    )
    file.attrs["marketbayes_sha256"] = _checksum(file)
    with replacing(path) as scratch:
        file.to_netcdf(scratch, engine="h5netcdf")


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
            return _decode(json.loads(file.attrs["marketbayes_fit"]), file)
    except Exception as error:  # Damage can surface as almost any error of HDF5's or xarray's.
        raise DataError(f"{path.name} is damaged, or is not a fit saved by marketbayes.") from error
    if version > FORMAT:
        raise DataError(f"{path.name} is in format {version}, newer than this release's {FORMAT}. Upgrade marketbayes.")
    raise DataError(f"{path.name} is damaged: its contents do not match their checksum.")
