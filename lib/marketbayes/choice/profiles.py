"""Product profiles, and the combinations of levels that are prohibited."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, one_of, several


class Prohibitions:
    """Rules, each `{attribute: level or levels}`, that a profile breaks by matching in every attribute."""

    def __init__(self, levels: Mapping[str, Sequence[Any]], rules: Sequence[Mapping[str, Any]]) -> None:
        self.rules: list[dict[int, Array]] = []
        for rule in [rules] if isinstance(rules, Mapping) else rules:
            self.rules.append({})
            for name, banned in rule.items():
                one_of("prohibit", name, levels)
                banned = several(banned)
                if unknown := [level for level in banned if level not in list(levels[name])]:
                    raise DataError(f"`prohibit` names {listed(unknown)}, but {name!r} has {listed(levels[name], 50)}.")
                self.rules[-1][list(levels).index(name)] = np.array([level in banned for level in levels[name]])

    def broken(self, codes: Array) -> Array:
        """Mark the profiles, given as level numbers on the last axis, that break a rule."""
        found = np.zeros(codes.shape[:-1], dtype=bool)
        for rule in self.rules:
            found |= np.all([banned[codes[..., k]] for k, banned in rule.items()], axis=0)
        return found


def all_codes(sizes: Sequence[int], most: int) -> Array:
    """Return every combination of level numbers, one row each."""
    if not 0 < math.prod(sizes) <= most:
        raise DataError(
            f"The levels make {math.prod(sizes):,} combinations, and the limit is {most:,}. Narrow them down."
        )
    return np.indices(sizes, dtype=np.int32).reshape(len(sizes), -1).T


def named(levels: Mapping[str, Sequence[Any]], codes: Array) -> pd.DataFrame:
    """Turn rows of level numbers into a table of levels."""
    return pd.DataFrame({name: pd.Index(list(values))[codes[:, k]] for k, (name, values) in enumerate(levels.items())})


def all_profiles(levels: Mapping[str, Sequence[Any]], prohibit: Sequence[Mapping[str, Any]], most: int) -> pd.DataFrame:
    """Return every allowed combination of levels."""
    codes = all_codes([len(values) for values in levels.values()], most)
    codes = codes[~Prohibitions(levels, prohibit).broken(codes)]
    if not len(codes):
        raise DataError("`prohibit` rules out every product.")
    return named(levels, codes)
