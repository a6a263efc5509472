"""Which products to show in which tasks."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.attributes import MAX_LEVELS, MAX_TERMS
from marketbayes.choice.profiles import Prohibitions, all_codes, named
from marketbayes.display.progress import progress
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, within
from marketbayes.io.labels import labels
from marketbayes.io.tables import require

KEYS = ["version", "task", "option"]
MAX_DESIGN_ROWS = 100_000


def design(
    attributes: Mapping[str, Sequence[Any]],
    *,
    tasks: int,
    options: int,
    versions: int = 1,
    prohibit: Sequence[Mapping[str, Any]] = (),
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
    sizes, rules, rng = (
        [len(values) for values in levels.values()],
        Prohibitions(levels, prohibit),
        np.random.default_rng(seed),
    )
    within("the number of levels", sum(sizes), 2, MAX_TERMS, whole=True)
    for name, value, least, most in (
        ("tasks", tasks, 1, 200),
        ("options", options, 2, 30),
        ("versions", versions, 1, 1000),
    ):
        within(name, value, least, most, whole=True)
    within("versions * tasks * options", versions * tasks * options, 2, MAX_DESIGN_ROWS, whole=True)
    if versions * tasks * (options - 1) < (free := sum(sizes) - len(sizes)):
        raise DataError(
            f"The design makes too few comparisons to estimate {free} effects. Add tasks, options or versions."
        )
    draw, search = _allowed(levels, rules, options, rng), _Exchange(sizes, rules, rng)
    codes = np.concatenate(
        [search.improve(np.array([draw() for _ in range(tasks)])) for _ in progress("Designing", range(versions))]
    )
    keys = pd.DataFrame(all_codes([versions, tasks, options], MAX_DESIGN_ROWS).astype(int) + 1, columns=KEYS)
    table = keys.join(named(levels, codes.reshape(-1, len(sizes))))
    if design_efficiency(table)["d_efficiency"] == 0:
        raise DataError(
            "Under these prohibitions some effects cannot be told apart. Drop one, or merge its attributes."
        )
    return table


def _allowed(levels: Mapping[str, list[Any]], rules: Prohibitions, options: int, rng: np.random.Generator) -> Any:
    """Check that the prohibitions leave enough, and return a function that draws one task."""
    sizes = np.array([len(values) for values in levels.values()])
    ruled = np.isin(range(len(sizes)), [k for rule in rules.rules for k in rule])
    pool = all_codes(np.where(ruled, sizes, 1).tolist(), 2_000_000)
    pool = pool[~rules.broken(pool)]
    if (count := len(pool) * math.prod(sizes[~ruled].tolist())) < options:
        raise DataError(f"Only {count} profiles are allowed, too few for {options} different options in a task.")
    for k, (name, values) in enumerate(levels.items()):
        if ruled[k] and (never := set(range(sizes[k])) - set(np.unique(pool[:, k]))):
            raise DataError(f"`prohibit` rules out every profile with {name!r} at {listed(values[j] for j in never)}.")

    def draw() -> list[tuple[int, ...]]:
        task: dict[tuple[int, ...], None] = {}
        while len(task) < options:
            task[tuple(pool[rng.integers(len(pool))] + rng.integers(sizes) * ~ruled)] = None
        return list(task)

    return draw


def _contrasts(size: int) -> Array:
    """Return level codes whose mean square is the identity, when the levels are shown equally."""
    from scipy.linalg import helmert

    return helmert(size).T * np.sqrt(size)


def _information(x: Array) -> Array:
    """Return the logit's information at zero part-worths, for coded options on the last two axes."""
    centered = x - x.mean(axis=-2, keepdims=True)
    return centered.swapaxes(-1, -2) @ centered / x.shape[-2]


class _Exchange:
    """Improves one version after another, remembering the information and level counts so far."""

    def __init__(self, sizes: list[int], rules: Prohibitions, rng: np.random.Generator) -> None:
        from scipy.linalg import block_diag

        self.rules, self.rng, self.first = rules, rng, np.cumsum([0, *sizes[:-1]])
        self.coding = block_diag(*map(_contrasts, sizes))
        self.owner = np.repeat(range(len(sizes)), sizes)
        self.level = np.arange(sum(sizes)) - self.first[self.owner]
        self.earlier, self.counts = np.zeros((self.coding.shape[1],) * 2), np.zeros(sum(sizes))

    def _x(self, codes: Array) -> Array:
        return self.coding[codes + self.first].sum(axis=-2)

    def improve(self, codes: Array) -> Array:
        """Improve a version, given as level numbers by task, option and attribute."""
        tasks, options, _ = codes.shape
        # What the earlier versions have too much of counts against this one, so the whole evens out.
        surplus = self.earlier - np.linalg.eigvalsh(self.earlier)[0] * np.eye(len(self.earlier))
        total = _information(self._x(codes)).sum(axis=0) + surplus / max(1, np.trace(surplus) / len(surplus) / tasks)
        total += 0.05 * np.eye(len(total))
        self.counts += np.bincount((codes + self.first).ravel(), minlength=len(self.counts))
        for _ in range(6):
            if not sum(self._revise(codes[task], total, 0.02 / tasks) for task in self.rng.permutation(tasks)):
                break
        self.earlier += _information(self._x(codes)).sum(axis=0)
        return self.rng.permutation(codes)[:, self.rng.permutation(options)]

    def _revise(self, task: Array, total: Array, balance: float) -> int:
        """Make the best single change or swap within a task until none helps. Return how many were made."""
        options, attributes = task.shape
        row, term = np.indices((options, len(self.owner))).reshape(2, -1)
        one, other = (np.repeat(rows, attributes) for rows in np.triu_indices(options, 1))
        swapped = np.arange(len(one)) % attributes
        changes, swaps = np.arange(len(row)), len(row) + np.arange(len(one))
        for made in range(task.size):
            tried = np.repeat(task[None], len(row) + len(one), axis=0)
            tried[changes, row, self.owner[term]] = self.level[term]
            tried[swaps, one, swapped], tried[swaps, other, swapped] = task[other, swapped], task[one, swapped]
            rest, x = total - _information(self._x(task)), self._x(tried)
            x -= x.mean(axis=1, keepdims=True)
            # The determinant lemma leaves one small determinant, of options by options, for each candidate.
            score = np.linalg.slogdet(np.eye(options) + x @ np.linalg.inv(rest) @ x.swapaxes(1, 2) / options)[1]
            old = self.first[self.owner[term]] + task[row, self.owner[term]]
            score[changes] -= 2 * balance * (self.counts[term] - self.counts[old] + 1) * (term != old)
            twins = (tried[:, :, None] == tried[:, None]).all(axis=3).sum(axis=(1, 2)) > options
            score[twins | self.rules.broken(tried).any(axis=1)] = -np.inf
            if score[best := int(score.argmax())] <= score[task[0, 0]] + 1e-6:
                return made
            np.subtract.at(self.counts, task + self.first, 1)
            task[:] = tried[best]
            np.add.at(self.counts, task + self.first, 1)
            total[:] = rest + _information(self._x(task))
        return task.size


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
    sizes = table.groupby(KEYS[:2]).size()
    if sizes.nunique() > 1:
        raise DataError("Every task of the design must have the same number of options.")
    options, blocks, ideal, imbalance = sizes.iloc[0], [], [], 0.0
    for name in table.columns.difference(KEYS):
        codes, levels = labels(table[name])
        blocks.append(_contrasts(len(levels))[codes])
        best = np.trace(_information(_contrasts(len(levels))[np.arange(options) % len(levels)]))
        ideal += [best / (len(levels) - 1)] * (len(levels) - 1)
        imbalance = max(imbalance, np.abs(np.bincount(codes) * len(levels) / len(codes) - 1).max())
    x = (np.hstack(blocks) / np.sqrt(ideal)).reshape(len(sizes), options, -1)

    def efficiency(part: Array) -> float:
        centered = (part - part.mean(axis=1, keepdims=True)).reshape(-1, part.shape[2])
        values = np.linalg.eigvalsh(centered.T @ centered / len(centered))
        return float(np.exp(np.log(values).mean())) if values[0] > 1e-10 else 0.0

    worst = min(efficiency(x[rows]) for rows in sizes.groupby("version").indices.values())
    return pd.Series({"d_efficiency": efficiency(x), "worst_version": worst, "imbalance": imbalance})
