"""How much each channel's history can reveal: whether it varies, and whether it varies apart from the others."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.io.arguments import listed

COLLINEAR = 0.95
"""Channels whose spend correlates this much are reported together."""


def channel_table(
    channels: Sequence[str], spend: Array, drivers: Array, correlations: Array, regressors: pd.DataFrame
) -> pd.DataFrame:
    """Return the table that `MediaData.checks` describes, given spend and drivers by period and channel."""
    names = np.array(channels, dtype=object)
    with_others = np.where(np.eye(len(names), dtype=bool), -np.inf, correlations)
    alone = len(names) == 1
    return pd.DataFrame(
        {
            "spend_share": spend.sum(axis=0) / spend.sum(),
            "active": (spend > 0).mean(axis=0),
            "variation": drivers.std(axis=0) / drivers.mean(axis=0),
            "closest": None if alone else names[with_others.argmax(axis=1)],
            "correlation": np.nan if alone else with_others.max(axis=1),
            "explained": _explained(drivers, regressors),
        },
        index=pd.Index(channels, name="channel"),
    )


def _explained(drivers: Array, regressors: pd.DataFrame) -> Array:
    """Return the R-squared of each driver on the other drivers and the regressors."""
    columns = np.column_stack([drivers, regressors])
    standardized = (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-300)
    fitted = []
    for channel in range(drivers.shape[1]):
        others = np.delete(standardized, channel, axis=1)
        coefficients = np.linalg.lstsq(others, standardized[:, channel])[0]
        fitted.append(others @ coefficients)
    return np.var(fitted, axis=1)


def collinear_groups(channels: Sequence[str], correlations: Array) -> list[list[str]]:
    """Return the groups of two or more channels that high correlations link."""
    from scipy.sparse.csgraph import connected_components

    count, group_of = connected_components(correlations >= COLLINEAR)
    groups: list[list[str]] = [[] for _ in range(count)]
    for channel, group in zip(channels, group_of, strict=True):
        groups[group].append(channel)
    return [members for members in groups if len(members) > 1]


def notes(table: pd.DataFrame, collinear: list[list[str]]) -> list[str]:
    """Put into words what a `channel_table` and the collinear groups show."""
    found = [f"{listed(group)} move together: trust only their joint ROAS." for group in collinear]
    flat = table.index[table["variation"] < 0.1]
    if len(flat):
        found.append(f"Hardly varies, so its ROAS will come from the prior: {listed(flat)}.")
    grouped = [name for group in collinear for name in group]
    predictable = table.index[table["explained"] > 0.9].difference(grouped)
    if len(predictable):
        found.append(f"Over 90% predictable from the other channels and the controls: {listed(predictable)}.")
    return found
