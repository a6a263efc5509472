"""Choice probabilities for a survey's tasks, worked on each draw and then averaged."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.data.survey import Survey
from marketbayes.choice.models.logit import log_probabilities
from marketbayes.choice.results.part_worths import PartWorths
from marketbayes.errors import DataError
from marketbayes.inference.special import expit
from marketbayes.io.tables import require

_DRAWS = 1000
_NEW_PEOPLE_AT_ONCE = 100


@dataclass(frozen=True, eq=False)
class Prediction:
    """What some part-worths predict of a survey.

    Attributes
    ----------
    survey
        The tasks, and the answers to score against.
    probabilities
        Each row's probability of being chosen.
    p_buy
        Each task's probability of beating None, if there is a dual response to predict.
    """

    survey: Survey
    probabilities: Array
    p_buy: Array | None

    def task_scores(self) -> pd.DataFrame:
        """Score each task. Options that tie for the likeliest share the hit."""
        first, size, chosen = self.survey.tasks[["first", "size", "chosen"]].to_numpy().T
        highest = np.repeat(np.maximum.reduceat(self.probabilities, first), size)
        is_likeliest = self.probabilities >= highest * (1 - 1e-9)
        ties = np.add.reduceat(is_likeliest.astype(int), first)
        scores = {
            "hit": is_likeliest[chosen] / ties,
            "log_score": np.log(np.maximum(self.probabilities[chosen], 1e-300)),
        }
        if self.p_buy is not None:
            scores |= {"p_buy": self.p_buy, "buy": self.survey.table[self.survey.buy].to_numpy()[chosen]}
        return pd.DataFrame(scores, self.survey.tasks.index)

    def confusion(self, by: str) -> pd.DataFrame:
        """Count tasks by a column's value for the option chosen, and for the likeliest one."""
        values = require(self.survey.table, [by], "survey (see `keep`)")[by].to_numpy()
        tasks = self.survey.tasks
        task_of_row = np.repeat(np.arange(len(tasks)), tasks["size"])
        likeliest = pd.Series(self.probabilities).groupby(task_of_row).idxmax()
        chosen = pd.Series(values[tasks["chosen"]], name="chosen")
        return pd.crosstab(chosen, pd.Series(values[likeliest], name="predicted"))

    def calibration(self, bins: int) -> pd.DataFrame:
        """Group the options into bins of equal width in probability, and compare it with how often they won."""
        observed = self.survey.table[self.survey.chosen].to_numpy()
        rows = pd.DataFrame({"predicted": self.probabilities, "observed": observed})
        bin_of_row = np.minimum(np.floor(rows["predicted"] * bins), bins - 1).astype(int)
        groups = rows.groupby(bin_of_row.rename("bin"))
        return groups.mean().assign(options=groups.size())


def predict(worths: PartWorths, survey: Survey, seed: int) -> Prediction:
    """Predict a survey's choices. People without part-worths get draws from the population, with this `seed`."""
    if not isinstance(survey, Survey):
        raise DataError("Pass a `Survey`, such as the second result of `survey.split(...)`.")
    attributes = worths.attributes
    coded = survey.code(attributes)
    draws = worths.draws(_DRAWS)
    known = worths.positions(survey.ids)
    new_people = _new_people(worths, survey.people[known < 0], np.random.default_rng(seed))
    has_dual_response = bool(survey.buy) and attributes.has_none

    probabilities, p_buy = [], []
    for position, tasks in zip(known, _each_respondent(survey), strict=True):
        own = draws[:, position] if position >= 0 else next(new_people)
        log_p, inclusive_value = log_probabilities(coded[tasks.rows] @ own.T, tasks.first)
        probabilities.append(np.exp(log_p).mean(axis=1))
        if has_dual_response:
            p_buy.append(expit(inclusive_value - attributes.none_utility(own)).mean(axis=1))
    return Prediction(survey, np.concatenate(probabilities), np.concatenate(p_buy) if has_dual_response else None)


def root_likelihoods(worths: PartWorths, survey: Survey, most_draws: int) -> Array:
    """Return the posterior mean of each fitted respondent's root likelihood, leaving out any dual response."""
    draws = worths.draws(most_draws)
    found = []
    for position, tasks in zip(worths.positions(survey.ids), _each_respondent(survey), strict=True):
        log_p, _ = log_probabilities(survey.coded[tasks.rows] @ draws[:, position].T, tasks.first)
        found.append(np.exp(log_p[tasks.chosen].mean(axis=0)).mean())
    return np.array(found)


class _Tasks(NamedTuple):
    """One respondent's `rows` of the table, and the `first` and `chosen` rows of their tasks, counted within those."""

    rows: slice
    first: Array
    chosen: Array


def _each_respondent(survey: Survey) -> Iterator[_Tasks]:
    first, size, chosen, respondent = survey.tasks[["first", "size", "chosen", "position"]].to_numpy().T
    for tasks in np.split(np.arange(len(first)), np.flatnonzero(np.diff(respondent)) + 1):
        start, last_task = first[tasks[0]], tasks[-1]
        rows = slice(start, first[last_task] + size[last_task])
        yield _Tasks(rows, first[tasks] - start, chosen[tasks] - start)


def _new_people(worths: PartWorths, people: pd.DataFrame, rng: np.random.Generator) -> Iterator[Array]:
    """Yield each person's part-worths by draw and term. They are drawn in batches, which bounds the memory."""
    for start in range(0, len(people), _NEW_PEOPLE_AT_ONCE):
        batch = people.iloc[start : start + _NEW_PEOPLE_AT_ONCE]
        yield from worths.of_new_people(batch, _DRAWS, rng).swapaxes(0, 1)
