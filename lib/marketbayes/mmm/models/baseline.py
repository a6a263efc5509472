"""The baseline: an intercept `tau`, plus a coefficient `gamma` for each of its terms.

A fit stores its terms, each with what it is measured from, because the draws mean nothing without them.
"""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.dates import DAY, DAYS
from marketbayes.io.saved.registry import storable
from marketbayes.mmm.data.media import MediaData

_WEEKDAYS = {"Tuesday": 1, "Wednesday": 2, "Thursday": 3, "Friday": 4, "Saturday": 5, "Sunday": 6}
"""Each is measured against Monday."""


class Term(Protocol):
    """A column of the baseline's design matrix."""

    @property
    def name(self) -> str:
        """Its label in `gamma`."""

    def column(self, regressors: pd.DataFrame) -> ArrayLike:
        """Return its values, given the controls and holidays by date."""


@storable("mmm.regressor", ["name"])
@dataclass(frozen=True)
class Regressor:
    """A control or a holiday."""

    name: str

    def column(self, regressors: pd.DataFrame) -> ArrayLike:
        """Return it as the data have it."""
        return regressors[self.name]


@storable("mmm.trend", ["name", "origin", "days"])
@dataclass(frozen=True)
class Trend:
    """A straight line that is zero at `origin`, and rises by one in so many `days`."""

    name: str
    origin: pd.Timestamp
    days: float

    def column(self, regressors: pd.DataFrame) -> ArrayLike:
        """Return the time since the origin."""
        return (regressors.index - self.origin) / DAY / self.days


@storable("mmm.harmonic", ["name", "wave", "cycles", "days"])
@dataclass(frozen=True)
class Harmonic:
    """A wave over the day of the year, with some `cycles` in so many `days`."""

    name: str
    wave: Literal["sin", "cos"]
    cycles: int
    days: float

    def column(self, regressors: pd.DataFrame) -> ArrayLike:
        """Return the wave's height."""
        phase = 2 * np.pi * self.cycles * regressors.index.day_of_year.to_numpy() / self.days
        return np.sin(phase) if self.wave == "sin" else np.cos(phase)


@storable("mmm.weekday", ["name", "day_of_week"])
@dataclass(frozen=True)
class Weekday:
    """One day of the week, counting Monday as 0."""

    name: str
    day_of_week: int

    def column(self, regressors: pd.DataFrame) -> ArrayLike:
        """Mark the dates that fall on it."""
        return regressors.index.day_of_week == self.day_of_week


@storable("mmm.baseline", ["terms"])
@dataclass(frozen=True)
class Baseline:
    """The terms of a baseline, in the order of its design matrix."""

    terms: tuple[Term, ...]

    def __post_init__(self) -> None:
        names = pd.Index(self.names)
        if names.has_duplicates:
            raise DataError(f"Two baseline terms are named {listed(names[names.duplicated()])}. Rename one.")

    @property
    def names(self) -> list[str]:
        """The terms' labels."""
        return [term.name for term in self.terms]

    def design_matrix(self, regressors: pd.DataFrame) -> pd.DataFrame:
        """Return the terms by date, given the controls and holidays by date. The intercept is not among them."""
        columns = {term.name: np.asarray(term.column(regressors), dtype=float) for term in self.terms}
        return pd.DataFrame(columns, index=regressors.index, dtype=float)


def choose_baseline(media: MediaData, trend: bool, yearly_terms: int) -> Baseline:
    """Return the terms for a new fit to some data."""
    year = DAYS["year"]
    terms: list[Term] = [Regressor(name) for name in (*media.controls, *media.holidays)]
    if trend:
        terms.append(Trend("trend", media.table.index[0], year))
    for cycles in range(1, yearly_terms + 1):
        terms.append(Harmonic(f"sin_{cycles}", "sin", cycles, year))
        terms.append(Harmonic(f"cos_{cycles}", "cos", cycles, year))
    if media.unit == "day":
        terms += [Weekday(name, number) for name, number in _WEEKDAYS.items()]
    return Baseline(tuple(terms))
