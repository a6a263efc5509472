"""Draws of part-worths: each respondent's own, or one set that everyone shares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.data.attributes import Attributes
from marketbayes.choice.results.population import Population
from marketbayes.errors import DataError
from marketbayes.inference.draws import pooled
from marketbayes.io.arguments import listed
from marketbayes.io.labels import positions

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class PartWorths(ABC):
    """A posterior's part-worths of some `attributes`, for the respondents with these `ids` and any `population`."""

    posterior: xr.Dataset
    attributes: Attributes
    ids: pd.Index
    population: Population | None

    @abstractmethod
    def draws(self, most: int | None = None) -> Array:
        """Return part-worths by draw, respondent and term."""

    @abstractmethod
    def positions(self, ids: pd.Index) -> Array:
        """Return where some people are on the second axis of `draws`, or -1 for those who are not there."""

    @abstractmethod
    def of_respondents(self, members: Array, most: int | None = None) -> Array:
        """Return the `draws` of some respondents, given as distinct and sorted positions among `ids`."""

    def of_new_people(self, people: pd.DataFrame, draws: int, rng: np.random.Generator) -> Array:
        """Draw part-worths, by draw, person and term, for people who were not in the survey."""
        if self.population is None:
            raise DataError(
                f"There are no part-worths for respondent {listed(people.index)}, and no population to draw from."
            )
        return self.population.draw(people, draws, rng)

    def by_respondent(self, values: Array, columns: pd.Index | list[str]) -> pd.DataFrame:
        """Label values whose rows are like the second axis of `draws`, with a row for every respondent."""
        return pd.DataFrame(np.broadcast_to(values, (len(self.ids), len(columns))), self.ids, columns)


class IndividualPartWorths(PartWorths):
    """Each respondent has their own."""

    def draws(self, most: int | None = None) -> Array:
        """Return the posterior's `part_worth`."""
        return pooled(self.posterior, "part_worth", most)

    def positions(self, ids: pd.Index) -> Array:
        """Match the people by id."""
        return positions(self.ids, ids)

    def of_respondents(self, members: Array, most: int | None = None) -> Array:
        """Pick out the members, with no copy if they are everyone."""
        draws = self.draws(most)
        return draws if len(members) == len(self.ids) else draws[:, members]


class SharedPartWorths(PartWorths):
    """One respondent stands for everyone, in the survey or not."""

    def draws(self, most: int | None = None) -> Array:
        """Return the posterior's `mean`, as that respondent's."""
        return pooled(self.posterior, "mean", most)[:, None]

    def positions(self, ids: pd.Index) -> Array:
        """Put everyone in that respondent's place."""
        return np.zeros(len(ids), dtype=int)

    def of_respondents(self, members: Array, most: int | None = None) -> Array:
        """Return the same draws for any segment."""
        return self.draws(most)
