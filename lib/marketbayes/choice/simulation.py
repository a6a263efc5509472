"""Simulated respondents, and how many real ones a study needs."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.data.attributes import Attributes
from marketbayes.choice.data.designs import KEYS
from marketbayes.choice.data.survey import Survey
from marketbayes.choice.data.terms import NONE, Categorical
from marketbayes.choice.fit import ChoiceFit, with_part_worths
from marketbayes.choice.model import MAX_PART_WORTHS, HierarchicalLogit
from marketbayes.choice.models.coding import check_signs
from marketbayes.display.progress import progress
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, within
from marketbayes.io.tables import require

_TRUE_POPULATION = 10_000


def simulate_answers(fit: ChoiceFit, seed: int | None = None) -> Survey:
    """Return a fit's survey with new answers, simulated from one draw of its part-worths."""
    survey, rng = fit.survey, np.random.default_rng(seed)
    worths = np.broadcast_to(rng.choice(fit.worths(100)), (len(survey.ids), len(fit.attributes.terms)))
    task_of_row = np.repeat(np.arange(len(survey.tasks)), survey.tasks["size"])
    worths_by_row = worths[survey.tasks["position"].to_numpy()[task_of_row]]

    utility = pd.Series((survey.coded * worths_by_row).sum(axis=1) + rng.gumbel(size=len(task_of_row)))
    chosen = (utility == utility.groupby(task_of_row).transform("max")).to_numpy()
    answers = {survey.chosen: chosen}
    if survey.buy:
        none_utility = fit.attributes.none_utility(worths_by_row) + rng.gumbel(size=len(task_of_row))
        answers[survey.buy] = chosen & (utility > none_utility).to_numpy()
    return survey.with_table(survey.table.assign(**answers))


def simulate_study(
    design: pd.DataFrame,
    mean: Mapping[str, Any],
    sd: Mapping[str, float] | float,
    respondents: int,
    *,
    signs: Mapping[str, int] | None = None,
    seed: int | None = None,
) -> ChoiceFit:
    """Deal a design's versions out to simulated respondents, whose tastes are independent across attributes.

    Parameters
    ----------
    design
        As from `design`.
    mean
        The population's mean part-worths: `{level: value}` for a categorical attribute, or a slope for a linear
        one. An entry "None" adds a dual response, in a column `buy`.
    sd
        The standard deviation of each part-worth across people: one number, or one for each entry of `mean`.
    respondents
        How many to simulate.
    signs
        Linear attributes whose slopes are lognormal, with that mean and sd, and so never change sign.
    seed
        The same seed gives the same study.

    Returns
    -------
    ChoiceFit
        The true part-worths, which answer every question that a fit does. Its `survey` holds the answers.
    """
    described = [name for name in mean if name != NONE]
    design, rng = require(design, [*KEYS, *described], "design"), np.random.default_rng(seed)
    spread = dict(sd) if isinstance(sd, Mapping) else dict.fromkeys(mean, sd)
    categorical = [name for name in described if isinstance(mean[name], Mapping)]
    linear = [name for name in described if name not in categorical]
    attributes = Attributes.of(design, categorical, linear, NONE in mean)
    signs = signs or {}
    check_signs(attributes, signs)
    within("respondents", respondents, 2, MAX_PART_WORTHS // len(attributes.terms), whole=True)

    blocks = []
    for term in attributes.utility_terms:
        name, given = term.name, mean[term.name]
        within(f"sd[{name!r}]", spread.get(name))
        z = rng.standard_normal((respondents, len(term.labels)))
        if isinstance(given, Mapping):
            blocks.append(_level_worths(attributes.of_kind(Categorical)[name], given, spread[name], z))
        elif name in signs:
            within(f"mean[{name!r}] times its sign", given * signs[name], 1e-300)
            blocks.append(_lognormal(given, spread[name], z))
        else:
            blocks.append(given + spread[name] * z)

    ids = pd.RangeIndex(1, respondents + 1, name="respondent")
    dealt = pd.DataFrame({"respondent": ids, "version": np.resize(design["version"].unique(), respondents)})
    rows = dealt.merge(design)
    # A survey needs answers, so everyone takes the first option until the real ones are simulated.
    rows = rows.assign(chosen=~rows.duplicated(["respondent", "task"]), buy=False)
    survey = Survey(
        rows,
        respondent="respondent",
        task="task",
        chosen="chosen",
        categorical=categorical,
        linear=linear,
        buy="buy" if NONE in mean else None,
        keep=["version", "option"],
    )
    truth = with_part_worths(survey, pd.DataFrame(np.hstack(blocks), ids, attributes.terms))
    return replace(truth, survey=simulate_answers(truth, int(rng.integers(2**31))))


def _level_worths(attribute: Categorical, mean: Mapping[Hashable, float], sd: float, z: Array) -> Array:
    """Turn standard normals, by respondent and level, into part-worths that add up to zero."""
    levels = attribute.levels
    if set(mean) != set(levels):
        raise DataError(f"`mean` must give {attribute.name!r} a value for each of {listed(levels, 50)}.")
    left_by_centering = np.sqrt(1 - 1 / len(levels))
    worths = np.array([mean[level] for level in levels]) + sd * z / left_by_centering
    return worths - worths.mean(axis=1, keepdims=True)


def _lognormal(mean: float, sd: float, z: Array) -> Array:
    """Turn standard normals into values with this mean and sd, which all have the sign of the mean."""
    log_variance = np.log1p((sd / mean) ** 2)
    return mean * np.exp(np.sqrt(log_variance) * z - log_variance / 2)


def sample_size(
    design: pd.DataFrame,
    mean: Mapping[str, Any],
    sd: Mapping[str, float] | float,
    products: pd.DataFrame,
    *,
    respondents: Sequence[int] = (100, 200, 400),
    runs: int = 1,
    model: HierarchicalLogit | None = None,
    level: float = 0.9,
    seed: int | None = None,
) -> pd.DataFrame:
    """Simulate and fit studies of several sizes, to see how well each would pin down some market shares.

    The shares are the whole population's, so the margins include the luck of who is sampled.

    Parameters
    ----------
    design, mean, sd
        As in `simulate_study`.
    products
        The market whose shares matter.
    respondents
        The sizes to try.
    runs
        Studies of each size. Each costs one fit.
    model
        What to fit. By default, `HierarchicalLogit()`. Its `signs` also shape the simulated tastes.
    level
        The probability inside the intervals.
    seed
        The same seed gives the same table.

    Returns
    -------
    pandas.DataFrame
        By size: `margin`, half the width of the widest share's interval; the mean absolute `error` of the
        shares; and `coverage`, how often an interval held the true share.
    """
    within("runs", runs, 1, whole=True)
    model = model or HierarchicalLogit()
    rng = np.random.default_rng(seed)

    def study(size: int) -> ChoiceFit:
        return simulate_study(design, mean, sd, size, signs=model.signs, seed=int(rng.integers(2**31)))

    most_terms = design.nunique().drop(KEYS).sum() + 1
    true_shares = study(min(_TRUE_POPULATION, MAX_PART_WORTHS // most_terms)).shares(products)["mean"]
    rows = []
    for size in progress("Studies", np.repeat(list(respondents), runs).tolist()):
        fit = model.fit(study(size).survey, seed=int(rng.integers(2**31)))
        shares = fit.shares(products, level, population=True)
        margin = (shares["upper"] - shares["lower"]).max() / 2
        error = (shares["mean"] - true_shares).abs().mean()
        coverage = true_shares.between(shares["lower"], shares["upper"]).mean()
        rows.append([size, margin, error, coverage])
    return pd.DataFrame(rows, columns=["respondents", "margin", "error", "coverage"]).groupby("respondents").mean()
