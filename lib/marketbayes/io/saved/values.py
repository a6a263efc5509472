"""A fit's contents as JSON. Anything but a plain number, text or None becomes `[kind, content]`."""

from __future__ import annotations

import datetime
import io
from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from uuid import UUID

import numpy as np
import pandas as pd

from marketbayes.errors import DataError
from marketbayes.io.saved.frames import plain_table, with_labels
from marketbayes.io.saved.registry import BY_CLASS, restored

if TYPE_CHECKING:
    import xarray as xr


class Encoder:
    """Takes a fit apart. Its `posterior` stays out of the JSON, and its frames go to `tables` as Parquet."""

    def __init__(self, posterior: xr.Dataset) -> None:
        self.posterior = posterior
        self.tables: list[bytes] = []

    def encode(self, value: Any) -> Any:
        """Return JSON for a value."""
        if isinstance(value, np.generic) and not isinstance(value, np.datetime64 | np.timedelta64):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if stored := BY_CLASS.get(type(value)):
            return [stored.tag, {name: self.encode(field) for name, field in stored.fields_of(value).items()}]
        if value is self.posterior:
            return ["posterior", {name: self.encode(list(index)) for name, index in value.indexes.items()}]
        if isinstance(value, type(self.posterior)):  # The draws of a fit inside the fit.
            return ["draws", self.encode(value.to_dict())]
        if isinstance(value, pd.DataFrame):
            plain, labels = plain_table(value)
            self.tables.append(plain.to_parquet())
            return ["frame", [self.encode(list(value.columns)), len(self.tables) - 1, self.encode(labels)]]
        if isinstance(value, pd.Series | Mapping):
            return ["dict", [[self.encode(key), self.encode(item)] for key, item in value.items()]]
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return ["array", [value.dtype.name, list(value.shape), value.ravel().tolist()]]
        if isinstance(value, list | tuple | range | pd.Index | np.ndarray | pd.api.extensions.ExtensionArray):
            return ["tuple", [self.encode(item) for item in value]]
        return self._label(value)

    def _label(self, value: Any) -> list[Any]:
        match value:
            case UUID():
                return ["uuid", str(value)]
            case Decimal():
                return ["decimal", str(value)]
            case bytes():
                return ["bytes", value.hex()]
            case pd.Interval():
                return ["interval", [self.encode(value.left), self.encode(value.right), value.closed]]
            case pd.Period():
                return ["period", [value.ordinal, value.freqstr]]
            case datetime.timedelta() | np.timedelta64():
                return ["duration", pd.Timedelta(value).isoformat()]
            case datetime.datetime() | np.datetime64():
                return ["time", pd.Timestamp(value).isoformat()]
            case datetime.date():
                return ["date", value.isoformat()]
        raise DataError(f"A fit that holds a {type(value).__name__} cannot be saved. Make such labels text, and refit.")


class Decoder:
    """Puts a fit together from the `draws` and `tables` of a file in some `version` of the format."""

    def __init__(self, draws: xr.Dataset, tables: Mapping[int, bytes], version: int) -> None:
        self.draws, self.tables, self.version = draws, tables, version

    def decode(self, value: Any) -> Any:
        """Return the value that some JSON stands for."""
        if not isinstance(value, list):
            return value
        kind, content = value
        match kind:
            case "posterior":
                labels = {name: np.asarray(pd.Index(list(self.decode(items)))) for name, items in content.items()}
                return self.draws.assign_coords(labels)
            case "draws":
                parts = self.decode(content)
                for variable in *parts["coords"].values(), *parts["data_vars"].values():
                    variable["data"] = np.array(variable["data"])
                return type(self.draws).from_dict(parts)
            case "frame":
                return self._frame(*map(self.decode, content))
            case "dict":
                return {self.decode(key): self.decode(item) for key, item in content}
            case "array":
                dtype, shape, numbers = content
                return np.array(numbers, dtype).reshape(shape)
            case "tuple":
                return tuple(map(self.decode, content))
            case "uuid":
                return UUID(content)
            case "decimal":
                return Decimal(content)
            case "bytes":
                return bytes.fromhex(content)
            case "interval":
                return pd.Interval(*map(self.decode, content))
            case "period":
                return pd.Period(ordinal=content[0], freq=content[1])
            case "duration":
                return pd.Timedelta(content)
            case "time":
                return pd.Timestamp(content)
            case "date":
                return datetime.date.fromisoformat(content)
        return restored(kind, {name: self.decode(field) for name, field in content.items()}, self.version)

    def _frame(self, columns: tuple[Any, ...], number: int, labels: Mapping[str, Any] | None = None) -> pd.DataFrame:
        plain = pd.read_parquet(io.BytesIO(self.tables[number]))
        return with_labels(plain, labels or {}).set_axis(list(columns), axis=1)
