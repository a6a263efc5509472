"""Product profiles, and the combinations of levels that are prohibited."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, one_of, several

Levels: TypeAlias = Mapping[str, Sequence[Hashable]]
"""Each attribute's levels."""

Prohibition: TypeAlias = Mapping[str, Hashable | Sequence[Hashable]]
"""`{attribute: level or levels}`, which a profile breaks by matching in every attribute."""


class Prohibitions:
    """Checked prohibitions. Each of `rules` maps an attribute's position to a mask of its banned levels."""

    def __init__(self, levels: Levels, prohibit: Prohibition | Sequence[Prohibition]) -> None:
        prohibitions = [prohibit] if isinstance(prohibit, Mapping) else prohibit
        self.rules = [_masks(levels, prohibition) for prohibition in prohibitions]

    def broken(self, codes: Array) -> Array:
        """Mark the profiles, given as level numbers on the last axis, that break a rule."""
        found = np.zeros(codes.shape[:-1], dtype=bool)
        for rule in self.rules:
            found |= np.all([banned[codes[..., k]] for k, banned in rule.items()], axis=0)
        return found


def _masks(levels: Levels, prohibition: Prohibition) -> dict[int, Array]:
    masks = {}
    for name, given in prohibition.items():
        one_of("prohibit", name, levels)
        banned = several(given)
        unknown = [level for level in banned if level not in list(levels[name])]
        if unknown:
            raise DataError(f"`prohibit` names {listed(unknown)}, but {name!r} has {listed(levels[name], 50)}.")
        masks[list(levels).index(name)] = np.array([level in banned for level in levels[name]])
    return masks


def all_codes(sizes: Sequence[int], most: int) -> Array:
    """Return every combination of level numbers, one row each."""
    if not 0 < math.prod(sizes) <= most:
        raise DataError(
            f"The levels make {math.prod(sizes):,} combinations, and the limit is {most:,}. Narrow them down."
        )
    return np.indices(sizes, dtype=np.int32).reshape(len(sizes), -1).T


def named(levels: Levels, codes: Array) -> pd.DataFrame:
    """Turn rows of level numbers into a table of levels."""
    return pd.DataFrame({name: pd.Index(list(values))[codes[:, k]] for k, (name, values) in enumerate(levels.items())})


def all_profiles(levels: Levels, prohibit: Sequence[Prohibition], most: int) -> pd.DataFrame:
    """Return every allowed combination of levels."""
    codes = all_codes([len(values) for values in levels.values()], most)
    codes = codes[~Prohibitions(levels, prohibit).broken(codes)]
    if not len(codes):
        raise DataError("`prohibit` rules out every product.")
    return named(levels, codes)
