"""The ways to name some of a survey's respondents."""

from collections.abc import Hashable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.data.survey import Ids, Survey
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, several
from marketbayes.io.labels import is_row_numbers, labels, positions
from marketbayes.io.tables import require

Segment: TypeAlias = Ids | pd.Series | Mapping[str, Ids] | None
"""One id or several, a boolean Series by id, `{column: value or values}`, or None for everyone."""


def members(survey: Survey, segment: Segment) -> Array:
    """Return the sorted positions, among `survey.ids`, of a segment's respondents."""
    wanted = survey.ids if segment is None else pd.Index(_ids(survey, segment), dtype=object)
    if wanted.empty:
        raise DataError("The segment has no respondents.")
    found = positions(survey.ids, wanted)
    if (found < 0).any():
        raise DataError(f"There is no respondent {listed(wanted[found < 0])}.")
    return np.unique(found)


def _ids(survey: Survey, segment: Segment) -> tuple[Hashable, ...]:
    if isinstance(segment, Mapping):
        people = require(survey.people, list(segment), "survey (see `keep`)")
        matches = [_has_level(people[name], levels) for name, levels in segment.items()]
        return several(survey.ids[np.all(matches, axis=0)])
    if isinstance(segment, pd.Series) and segment.dtype.kind == "b":
        if is_row_numbers(segment.index, survey.ids):
            raise DataError("The segment is indexed by row numbers. Index it by respondent id, as `survey.people` is.")
        return several(segment.index[segment])
    given = np.asarray(segment)
    if given.ndim == 1 and given.size and given.dtype.kind == "b":
        raise DataError("Give a segment of True and False as a Series indexed by respondent id.")
    return several(segment)


def _has_level(column: pd.Series, levels: Ids) -> Array:
    codes, known = labels(column, any_case=True)
    wanted = several(levels)
    found = positions(known, wanted)
    missing = [level for level, position in zip(wanted, found, strict=True) if position < 0]
    if missing:
        raise DataError(f"No respondent has {listed(missing)} in column {column.name!r}. It has {listed(known, 20)}.")
    return np.isin(codes, found)
