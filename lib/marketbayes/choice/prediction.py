"""Choice probabilities for a survey's tasks, worked on each draw and then averaged."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.survey import Survey
from marketbayes.errors import DataError
from marketbayes.inference.special import expit
from marketbayes.io.labels import positions

if TYPE_CHECKING:
    from marketbayes.choice.fit import ChoiceFit

_DRAWS = 1000


def _each_respondent(survey: Survey) -> Iterator[tuple[slice, Array, Array]]:
    """Yield a respondent's rows, and the first and chosen rows of their tasks, counted within those."""
    first, chosen, who = survey.tasks[["first", "chosen", "position"]].to_numpy().T
    edges = np.append(np.flatnonzero(np.diff(who, prepend=-1)), len(who))
    rows = np.append(first, len(survey.table))[edges]
    for k in range(len(edges) - 1):
        mine = slice(edges[k], edges[k + 1])
        yield slice(rows[k], rows[k + 1]), first[mine] - rows[k], chosen[mine] - rows[k]


def _log_shares(utility: Array, first: Array) -> tuple[Array, Array]:
    """Return log probabilities by row and draw, and the log of each task's total attraction."""
    sizes, top = np.diff(first, append=len(utility)), np.maximum.reduceat(utility, first)
    total = top + np.log(np.add.reduceat(np.exp(utility - np.repeat(top, sizes, axis=0)), first))
    return utility - np.repeat(total, sizes, axis=0), total


def predict(fit: ChoiceFit, survey: Survey, seed: int) -> tuple[Array, Array]:
    """Return each row's probability of being chosen, and each task's of beating a dual-response None."""
    if not isinstance(survey, Survey):
        raise DataError("Pass a `Survey`, such as the second result of `survey.split(...)`.")
    coded, worths, rng = survey.code(fit.attributes), fit.worths(_DRAWS), np.random.default_rng(seed)
    known = (
        positions(fit.survey.ids, survey.ids) if "part_worth" in fit.posterior else np.zeros(len(survey.ids), dtype=int)
    )
    new, chances, buys = survey.people[known < 0], [], []
    # New people are drawn a hundred at a time, which bounds the memory.
    batches = (fit.new_worths(new.iloc[k : k + 100], _DRAWS, rng) for k in range(0, len(new), 100))
    strangers = (one for batch in batches for one in batch.swapaxes(0, 1))
    for position, (rows, first, _) in zip(known, _each_respondent(survey), strict=True):
        own = (worths[:, position] if position >= 0 else next(strangers)).T
        log_shares, total = _log_shares(coded[rows] @ own, first)
        chances.append(np.exp(log_shares).mean(axis=1))
        buys.append(expit(total - own[-1]).mean(axis=1))
    return np.concatenate(chances), np.concatenate(buys)


def task_scores(fit: ChoiceFit, survey: Survey, seed: int) -> pd.DataFrame:
    """Do the work of `ChoiceFit.task_scores`."""
    chances, buys = predict(fit, survey, seed)
    first, size, chosen = survey.tasks[["first", "size", "chosen"]].to_numpy().T
    best = chances >= np.repeat(np.maximum.reduceat(chances, first), size) * (1 - 1e-9)
    found = {
        "hit": best[chosen] / np.add.reduceat(best.astype(int), first),
        "log_score": np.log(np.maximum(chances[chosen], 1e-300)),
    }
    if survey.buy and fit.attributes.has_none:
        found |= {"p_buy": buys, "buy": survey.table[survey.buy].to_numpy()[chosen]}
    return pd.DataFrame(found, survey.tasks.index)


def rlh(worths: Array, survey: Survey) -> Array:
    """Return the posterior mean of each respondent's root likelihood, leaving out any dual response."""
    found = []
    for position, (rows, first, chosen) in enumerate(_each_respondent(survey)):
        log_shares, _ = _log_shares(survey.coded[rows] @ worths[:, position % worths.shape[1]].T, first)
        found.append(np.exp(log_shares[chosen].mean(axis=0)).mean())
    return np.array(found)
