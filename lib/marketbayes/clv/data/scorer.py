"""What customers need to know of a prediction or a valuation, to apply it wherever they are held."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import pandas as pd

from marketbayes.clv.data.histories import Histories
from marketbayes.io.arguments import within

Grouping: TypeAlias = str | pd.Series | list[str | pd.Series] | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to summarize: see `PopulationFit.predict`."""

    actual: bool = False
    by: Grouping = None
    total: bool = False
    level: float = 0.9
    draws: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        within("draws", self.draws, 2, whole=True)

    @property
    def is_grouped(self) -> bool:
        """Whether totals are wanted, in place of a row for each customer."""
        return self.total or self.by is not None


class Scorer(Protocol):
    """Turns histories into scores."""

    @property
    def options(self) -> Options:
        """How the scores are summarized."""

    @property
    def covariates(self) -> Sequence[str]:
        """The columns that the scores depend on, beyond the history."""

    @property
    def uses_spend(self) -> bool:
        """Whether the scores depend on mean spend. Their expectations are then linear in it."""

    def table(self, histories: Histories) -> pd.DataFrame:
        """Return each row's scores, or their totals by group."""

    def lines_in_spend(self, histories: Histories) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the intercepts and the slopes of each row's expectations, as functions of mean spend."""
