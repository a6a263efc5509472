"""Which products to show in which tasks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.data.attributes import MAX_TERMS
from marketbayes.choice.data.exchange import CoordinateExchange, RandomTasks, information, level_codes
from marketbayes.choice.data.profiles import Levels, Prohibition, Prohibitions, all_codes, named
from marketbayes.choice.data.terms import MAX_LEVELS
from marketbayes.display.progress import progress
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, within
from marketbayes.io.labels import labels
from marketbayes.io.tables import require

KEYS = ["version", "task", "option"]
MAX_DESIGN_ROWS = 100_000


def design(
    attributes: Levels,
    *,
    tasks: int,
    options: int,
    versions: int = 1,
    prohibit: Sequence[Prohibition] = (),
    seed: int | None = None,
) -> pd.DataFrame:
    """Build a balanced, D-efficient design for the main effects, by coordinate exchange.

    Each version is efficient by itself, and makes up for what the earlier ones lack. No task shows one
    product twice. Efficiency is judged with all part-worths at zero.

    Parameters
    ----------
    attributes
        Each attribute's levels.
    tasks, options
        Tasks for each respondent, and products in each task.
    versions
        Different questionnaires, to deal out among the respondents.
    prohibit
        Combinations never to show, each as `{attribute: level or levels}`.
    seed
        The same seed gives the same design.

    Returns
    -------
    pandas.DataFrame
        `version`, `task` and `option`, counted from 1, and a column per attribute. `join_answers` adds the
        answers, for `Survey` to read.
    """
    levels = {name: list(values) for name, values in attributes.items()}
    for name, values in levels.items():
        if name in KEYS or not 2 <= len(set(values)) == len(values) <= MAX_LEVELS:
            raise DataError(
                f"{name!r} needs from 2 to {MAX_LEVELS} distinct levels, and a name other than {listed(KEYS)}."
            )
    sizes = [len(values) for values in levels.values()]
    prohibitions = Prohibitions(levels, prohibit)
    _check_size(sizes, tasks, options, versions)

    rng = np.random.default_rng(seed)
    random_tasks = RandomTasks(levels, prohibitions, options, rng)
    search = CoordinateExchange(sizes, prohibitions, rng)
    codes = [search.improve(random_tasks.draw(tasks)) for _ in progress("Designing", range(versions))]

    keys = pd.DataFrame(all_codes([versions, tasks, options], MAX_DESIGN_ROWS).astype(int) + 1, columns=KEYS)
    table = keys.join(named(levels, np.concatenate(codes).reshape(-1, len(sizes))))
    if design_efficiency(table)["d_efficiency"] == 0:
        raise DataError(
            "Under these prohibitions some effects cannot be told apart. Drop one, or merge its attributes."
        )
    return table


def _check_size(sizes: Sequence[int], tasks: int, options: int, versions: int) -> None:
    within("the number of levels", sum(sizes), 2, MAX_TERMS, whole=True)
    within("tasks", tasks, 1, 200, whole=True)
    within("options", options, 2, 30, whole=True)
    within("versions", versions, 1, 1000, whole=True)
    within("versions * tasks * options", versions * tasks * options, 2, MAX_DESIGN_ROWS, whole=True)
    effects = sum(sizes) - len(sizes)
    if versions * tasks * (options - 1) < effects:
        raise DataError(
            f"The design makes too few comparisons to estimate {effects} effects. Add tasks, options or versions."
        )


def design_efficiency(table: pd.DataFrame) -> pd.Series:
    """Measure a design laid out like those of `design`.

    Returns
    -------
    pandas.Series
        `d_efficiency`: 1 if levels are perfectly balanced, orthogonal and repeated within tasks as little as
        can be; 0.8 means that 1 / 0.8 times the respondents are needed. `worst_version`: the same for the
        poorest version alone. `imbalance`: the furthest that any level's count is from even, as a share.
    """
    table = require(table, KEYS, "design").sort_values(KEYS)
    sizes = table.groupby(["version", "task"]).size()
    if sizes.nunique() > 1:
        raise DataError("Every task of the design must have the same number of options.")
    options = sizes.iloc[0]
    blocks, ideal_information, imbalance = [], [], 0.0
    for name in table.columns.difference(KEYS):
        codes, levels = labels(table[name])
        coding, effects = level_codes(len(levels)), len(levels) - 1
        blocks.append(coding[codes])
        least_overlap = coding[np.arange(options) % len(levels)]
        ideal_information += [np.trace(information(least_overlap)) / effects] * effects
        relative_counts = np.bincount(codes) * len(levels) / len(codes)
        imbalance = max(imbalance, np.abs(relative_counts - 1).max())
    coded = (np.hstack(blocks) / np.sqrt(ideal_information)).reshape(len(sizes), options, -1)
    worst = min(_d_efficiency(coded[tasks]) for tasks in sizes.groupby("version").indices.values())
    return pd.Series({"d_efficiency": _d_efficiency(coded), "worst_version": worst, "imbalance": imbalance})


def _d_efficiency(coded: Array) -> float:
    """Return the geometric mean of the information's eigenvalues, for a design matrix by task, option and effect."""
    centered = (coded - coded.mean(axis=1, keepdims=True)).reshape(-1, coded.shape[2])
    eigenvalues = np.linalg.eigvalsh(centered.T @ centered / len(centered))
    return float(np.exp(np.log(eigenvalues).mean())) if eigenvalues[0] > 1e-10 else 0.0
