"""Parameters that the user gives, in place of fitting them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, within
from marketbayes.mmm.models.axes import Draws
from marketbayes.mmm.models.specification import Structure

_RANGES = {
    "alpha": (0, 1),
    "theta": (0, np.inf),
    "K": (1e-300, np.inf),
    "S": (1e-300, np.inf),
    "beta": (0, np.inf),
    "sigma": (0, np.inf),
    "tau": (-np.inf, np.inf),
    "gamma": (-np.inf, np.inf),
    "rho": (-0.999999, 0.999999),
}


def checked_values(structure: Structure, channels: Sequence[str], params: Mapping[str, Any]) -> Draws:
    """Return the arguments of `MMM.with_params` as one chain of one draw. Optional ones default to zero."""
    needed = structure.channel_parameters
    optional = (*structure.scalar_parameters, "gamma")
    if not set(needed) <= set(params) <= {*needed, *optional}:
        raise DataError(f"This model needs {listed(needed)}, and can take {listed(optional)}.")
    scalars = {name: params.get(name, 0) for name in structure.scalar_parameters}
    for name, value in scalars.items():
        within(name, value, *_RANGES[name])

    found = {name: _by_label(name, params[name], channels) for name in needed}
    found |= {name: np.array(value, dtype=float) for name, value in scalars.items()}
    terms = structure.baseline.names
    gamma = dict.fromkeys(terms, 0.0) | dict(params.get("gamma", {}))
    found["gamma"] = _by_label("gamma", gamma, terms)
    return {name: values[None, None] for name, values in found.items()}


def _by_label(name: str, value: float | Mapping[str, float] | pd.Series, labels: Sequence[str]) -> Array:
    by_label = dict(value) if isinstance(value, Mapping | pd.Series) else dict.fromkeys(labels, value)
    if set(by_label) != set(labels):
        raise DataError(f"`{name}` must be given for {listed(labels, 20)}, not {listed(by_label, 20)}.")
    for number in by_label.values():
        within(name, number, *_RANGES[name])
    return np.array([by_label[label] for label in labels], dtype=float)
