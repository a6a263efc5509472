"""Values that lie so far from all the others that they are surely slips, such as 99999 or an amount in cents."""

import numpy as np
import pandas as pd

from marketbayes.arrays import Array

_FEWEST = 20
"""Fewer values than this say too little of what is usual."""


def far_out(values: Array, factor: float) -> Array:
    """Mark the few values that are `factor` times as far from the median as any of the rest. NaN is ignored.

    A column of two values, such as a rare 0/1 event, has none.
    """
    known = values[~np.isnan(values)]
    if len(known) < _FEWEST:
        return np.zeros(len(values), dtype=bool)
    distance = np.abs(values - np.median(known))
    most = max(len(known) // 200, 3 if len(known) >= 50 else 1)
    largest = np.sort(distance[~np.isnan(distance)])[::-1][: most + 1]
    gaps = np.flatnonzero((largest[:-1] > factor * largest[1:]) & (largest[1:] > 0))
    return distance >= largest[gaps[-1]] if len(gaps) else np.zeros(len(values), dtype=bool)


def far_out_remedy(column: pd.Series, stray: Array, insist: str) -> str:
    """Say what the other values are like, and what to do."""
    rest = column[~stray].astype(float)
    return f"The others run from {rest.min():,.6g} to {rest.max():,.6g}. Correct it or, if it is right, {insist}."
