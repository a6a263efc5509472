"""The file around a saved fit, with its version and checksum."""

from __future__ import annotations

import hashlib
import io
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from marketbayes.errors import DataError
from marketbayes.io.saved.registry import FORMAT
from marketbayes.io.saved.values import Decoder, Encoder
from marketbayes.io.writing import replacing

if TYPE_CHECKING:
    import xarray as xr

_TABLE = "table_"


def write_fit(fit: object, posterior: xr.Dataset, path: str | Path) -> None:
    """Write a fit, whose draws become the file's variables."""
    encoder = Encoder(posterior)
    settings = json.dumps(encoder.encode(fit))
    tables = {
        f"{_TABLE}{k}": (f"{_TABLE}{k}_byte", np.frombuffer(table, dtype="u1"))
        for k, table in enumerate(encoder.tables)
    }
    # The JSON has the labels in their own types. These are for other programs.
    labels = {
        name: np.array([str(label) for label in index], dtype=str)
        for name, index in posterior.indexes.items()
        if index.dtype.kind not in "iuf"
    }
    file = posterior.assign(tables).assign_coords(labels)
    file = file.assign_attrs(marketbayes_format=FORMAT, marketbayes_fit=settings)
    file.attrs["marketbayes_sha256"] = _checksum(file)
    with replacing(path) as scratch:
        # HDF5 crashes the process if a write of its own fails, so it writes to memory.
        content = io.BytesIO()
        file.to_netcdf(content, engine="h5netcdf")
        scratch.write_bytes(content.getbuffer())


def read_fit(path: str | Path) -> Any:
    """Read a fit, of any class that has been made `storable`."""
    import xarray as xr

    path = Path(path).expanduser()
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    try:
        file = xr.load_dataset(path, engine="h5netcdf")
        version = int(file.attrs["marketbayes_format"])
        if version <= FORMAT and _checksum(file) == file.attrs["marketbayes_sha256"]:
            return _decoded(file, version)
    except Exception as error:  # Damage can surface as almost any error of HDF5's or xarray's.
        raise DataError(f"{path.name} is damaged, or is not a fit saved by marketbayes.") from error
    if version > FORMAT:
        raise DataError(f"{path.name} is in format {version}, newer than this release's {FORMAT}. Upgrade marketbayes.")
    raise DataError(f"{path.name} is damaged: its contents do not match their checksum.")


def _decoded(file: xr.Dataset, version: int) -> Any:
    names = [str(name) for name in file.data_vars]
    tables = {int(name[len(_TABLE) :]): file[name].to_numpy().tobytes() for name in names if name.startswith(_TABLE)}
    draws = file[[name for name in names if not name.startswith(_TABLE)]].drop_attrs().drop_encoding()
    return Decoder(draws, tables, version).decode(json.loads(file.attrs["marketbayes_fit"]))


def _checksum(file: xr.Dataset) -> str:
    digest = hashlib.sha256(file.attrs["marketbayes_fit"].encode())
    for name in sorted(map(str, file.data_vars)):
        digest.update(np.ascontiguousarray(file[name]).data)
    return digest.hexdigest()
