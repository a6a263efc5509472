"""Part-worths on the scales that reports use. Arrays are by draw, respondent and term."""

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.attributes import Attributes


def ranges(worths: Array, attributes: Attributes) -> Array:
    """Return how far each attribute's best tested level is above its worst."""
    found = []
    for name in attributes.names:
        own = worths[..., attributes.columns[name]]
        found.append(
            np.abs(own[..., 0]) * np.ptp(attributes.tested[name]) if name in attributes.tested else np.ptp(own, axis=-1)
        )
    return np.stack(found, axis=-1).astype(float)


def importances(worths: Array, attributes: Attributes) -> Array:
    """Return each range as a percentage of their sum. Someone indifferent to everything gets equal parts."""
    each = ranges(worths, attributes) + 1e-300
    return 100 * each / each.sum(axis=-1, keepdims=True)


def zero_centered_diffs(worths: Array, attributes: Attributes) -> tuple[Array, pd.MultiIndex]:
    """Return the mean rescaled part-worths by draw and level, and the levels.

    A linear attribute is given at each tested value or, if there are more than twelve, at its ends.
    """
    factor = 100 / np.maximum(ranges(worths, attributes).mean(axis=-1), 1e-30)
    mean = np.einsum("dn,dnt->dt", factor / worths.shape[1], worths)
    columns, index = [], []
    for name in attributes.names:
        own, levels = mean[:, attributes.columns[name]], attributes.levels.get(name) or attributes.tested[name]
        if name in attributes.tested:
            levels = levels if len(levels) <= 12 else (levels[0], levels[-1])
            own = own * levels
        columns.append(own - own.mean(axis=1, keepdims=True))
        index += [(name, level) for level in levels]
    return np.hstack(columns), pd.MultiIndex.from_tuples(index, names=["attribute", "level"])
