"""Simulated respondents, and how many real ones a study needs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.choice.attributes import NONE, Attributes
from marketbayes.choice.coding import Coding
from marketbayes.choice.designs import KEYS
from marketbayes.choice.fit import ChoiceFit, with_part_worths
from marketbayes.choice.hierarchical import MAX_PART_WORTHS, HierarchicalLogit
from marketbayes.choice.survey import Survey
from marketbayes.display.progress import progress
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, within
from marketbayes.io.tables import require


def simulate_answers(fit: ChoiceFit, seed: int | None = None) -> Survey:
    """Return a fit's survey with new answers, simulated from one draw of its part-worths."""
    survey, rng = fit.survey, np.random.default_rng(seed)
    worths, task = rng.choice(fit.worths(100)), np.repeat(np.arange(len(survey.tasks)), survey.tasks["size"])
    own = worths[survey.tasks["position"].to_numpy()[task] % len(worths)]
    utility = pd.Series((survey.coded * own).sum(axis=1) + rng.gumbel(size=len(task)))
    answers = {survey.chosen: (utility == utility.groupby(task).transform("max")).to_numpy()}
    if survey.buy:
        answers[survey.buy] = answers[survey.chosen] & (utility > own[:, -1] + rng.gumbel(size=len(task))).to_numpy()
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
    Coding.of(attributes, signs)  # It checks the signs.
    within("respondents", respondents, 2, MAX_PART_WORTHS // len(attributes.terms), whole=True)
    worths = np.empty((respondents, len(attributes.terms)))
    for name, columns in attributes.columns.items():
        within(f"sd[{name!r}]", spread.get(name))
        z = rng.standard_normal(worths[:, columns].shape)
        if name in categorical:
            if set(mean[name]) != set(attributes.levels[name]):
                raise DataError(f"`mean` must give {name!r} a value for each of {listed(attributes.levels[name], 50)}.")
            own = [mean[name][level] for level in attributes.levels[name]] + spread[name] * z / np.sqrt(
                1 - 1 / z.shape[1]
            )
            worths[:, columns] = own - own.mean(axis=1, keepdims=True)
        elif name in (signs or {}):
            within(f"mean[{name!r}] times its sign", mean[name] * (signs or {})[name], 1e-300)
            variance = np.log1p((spread[name] / mean[name]) ** 2)
            worths[:, columns] = mean[name] * np.exp(np.sqrt(variance) * z - variance / 2)
        else:
            worths[:, columns] = mean[name] + spread[name] * z
    ids = pd.RangeIndex(1, respondents + 1, name="respondent")
    rows = pd.DataFrame({"respondent": ids, "version": np.resize(design["version"].unique(), respondents)}).merge(
        design
    )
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
    truth = with_part_worths(survey, pd.DataFrame(worths, ids, attributes.terms))
    return replace(truth, survey=simulate_answers(truth, int(rng.integers(2**31))))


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
    model, rng, rows = model or HierarchicalLogit(), np.random.default_rng(seed), []

    def study(size: int) -> ChoiceFit:
        return simulate_study(design, mean, sd, size, signs=model.signs, seed=int(rng.integers(2**31)))

    true = study(min(10_000, MAX_PART_WORTHS // (design.nunique().drop(KEYS).sum() + 1))).shares(products)["mean"]
    for size in progress("Studies", [size for size in respondents for _ in range(runs)]):
        shares = model.fit(study(size).survey, seed=int(rng.integers(2**31))).shares(products, level, population=True)
        covered = true.between(shares["lower"], shares["upper"]).mean()
        rows.append(
            [size, (shares["upper"] - shares["lower"]).max() / 2, (shares["mean"] - true).abs().mean(), covered]
        )
    return pd.DataFrame(rows, columns=["respondents", "margin", "error", "coverage"]).groupby("respondents").mean()
