"""Part-worths on the scales that reports use. Arrays are by draw, respondent and term."""

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.data.attributes import Attributes


def ranges(worths: Array, attributes: Attributes) -> Array:
    """Return how far each attribute's best tested level is above its worst."""
    found = [term.utility_range(worths[..., attributes.columns[name]]) for name, term in attributes.by_name.items()]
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
    for name, attribute in attributes.by_name.items():
        levels, utilities = attribute.by_level(mean[:, attributes.columns[name]])
        columns.append(utilities - utilities.mean(axis=1, keepdims=True))
        index += [(name, level) for level in levels]
    return np.hstack(columns), pd.MultiIndex.from_tuples(index, names=["attribute", "level"])
