"""Sawtooth Software's exports, and answers in wide tables, as the long table that `Survey` reads.

Each function returns the columns `respondent`, `task`, `option`, the attributes and `chosen`, and also `none`
if there is a None option. Sawtooth's level 0, "not shown", becomes a blank.
"""

import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from marketbayes.choice.data.designs import KEYS
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.labels import labels, positions
from marketbayes.io.reading.files import read_table, read_text
from marketbayes.io.tables import numbers, refuse, require

Source: TypeAlias = pd.DataFrame | str | Path
_IDS = ["respondent", "task", "option"]


def _table(source: Source) -> pd.DataFrame:
    return source if isinstance(source, pd.DataFrame) else read_table(source)


class _ChoLines:
    """The lines of a `.cho` file that are not blank, read one at a time."""

    def __init__(self, path: Path) -> None:
        lines = enumerate(read_text(path).split("\n"), 1)
        self.unread = deque((number, line.split()) for number, line in lines if line.strip())
        self.file_name = path.name
        self.number = 0

    @property
    def place(self) -> str:
        """The line last read, for a message."""
        return f"Line {self.number} of {self.file_name}"

    def skip(self) -> None:
        """Pass over a line."""
        if self.unread:
            self.unread.popleft()

    def read(self, what: str, count: int) -> list[int]:
        """Read a line of so many whole numbers."""
        self.number, words = self.unread.popleft() if self.unread else (self.number + 1, [])
        if len(words) != count or not all(re.fullmatch(r"-?\d+", word) for word in words):
            raise DataError(f"{self.place} should hold {what}: {count} whole numbers, not {' '.join(words)[:60]!r}.")
        return list(map(int, words))


def read_cho(path: str | Path, levels: Source | None = None) -> pd.DataFrame:
    """Read a `.cho` file.

    Parameters
    ----------
    path
        The file.
    levels
        A table, or its file, with `attribute`, `level` (1, 2, ...) and `label`, and the attributes in the
        file's order. Without it they are `attribute1`, `attribute2`, ..., and levels stay numbers.
    """
    path = Path(path).expanduser()
    lines = _ChoLines(path)
    rows = []
    while lines.unread:
        rows += _cho_respondent(lines)
    if len(set(map(len, rows))) != 1:
        raise DataError(f"{path.name} has no tasks, or its respondents have different numbers of attributes.")
    leading = [*_IDS, "chosen"]
    names = [f"attribute{k + 1}" for k in range(len(rows[0]) - len(leading))]
    return _long_table(pd.DataFrame(rows, columns=[*leading, *names]), names, levels)


def _cho_respondent(lines: _ChoLines) -> list[tuple[int, ...]]:
    """Read one respondent, as rows of respondent, task, option, whether it was chosen, and its levels."""
    respondent, extras, attributes, tasks, none = lines.read("a respondent's header", 5)
    if none not in (0, 1):
        raise DataError(
            f"{lines.place} declares a dual-response None, which is not read from .cho files. "
            "Export a long table with the follow-up answer as a 0/1 column, and pass it to `Survey` as `buy`."
        )
    if extras:
        lines.skip()
    rows: list[tuple[int, ...]] = []
    for task in range(1, tasks + 1):
        size, _ = lines.read("a task's size", 2)
        options = [lines.read("a product's levels", attributes) for _ in range(size)]
        if none:
            options.append([0] * attributes)
        answer, _ = lines.read("the choice and its duration", 2)
        if not 0 <= answer <= len(options):
            raise DataError(f"{lines.place}: respondent {respondent}, task {task} has no option {answer}.")
        rows += [(respondent, task, option, option == answer, *codes) for option, codes in enumerate(options, 1)]
    return rows


def read_sawtooth_csv(source: Source, levels: Source | None = None) -> pd.DataFrame:
    """Read a single-file export: respondent, task and concept, then the attributes, and the response last.

    A row whose attributes are all 0 is a None option. `levels` is as in `read_cho`.
    """
    table = _table(source)
    if table.shape[1] < 5:
        raise DataError(f"Expected respondent, task, concept, attributes and response, not {listed(table.columns)}.")
    names, response = list(table.columns[3:-1]), table.iloc[:, -1]
    refuse(~np.isin(numbers(response), [0, 1]), response, "is not 0 or 1", "Only first choices are read.")
    return _long_table(table.set_axis([*_IDS, *names, "chosen"], axis=1), names, levels)


def read_sawtooth_export(
    design: Source, answers: Source, *, exercise: str | None = None, none: bool = False, levels: Source | None = None
) -> pd.DataFrame:
    """Join an exported design to the survey's wide answers.

    Parameters
    ----------
    design
        Version, task and concept, then the attributes. Version 0 holds the fixed tasks.
    answers
        With `sys_RespNum`, `sys_CBCVersion_<exercise>`, and `<exercise>_Random1`, `<exercise>_Fixed1`, ...
        Tasks get those names, less the exercise.
    exercise
        Which exercise, if the survey had several.
    none
        Whether the answer one past the last concept is a None option.
    levels
        As in `read_cho`.
    """
    design, answers = _table(design), _table(answers)
    found = [match[1] for _, match in _matching(answers.columns, "sys_CBCVersion_(.+)")]
    if exercise is None and len(found) != 1:
        raise DataError(f"The answers have {len(found)} `sys_CBCVersion_` columns. Pass `exercise`: {listed(found)}.")
    exercise, names = exercise or found[0], list(design.columns[3:])
    pattern = re.escape(exercise) + r"_((?:Random|Fixed)\d+)"
    tasks = {match[1].capitalize(): name for name, match in _matching(answers.columns, pattern)}
    design = design.set_axis([*KEYS, *names], axis=1)
    fixed = numbers(design["version"]) == 0
    design["task"] = np.where(fixed, "Fixed", "Random") + design["task"].astype(str)
    versions = design.loc[~fixed, ["version"]].drop_duplicates()
    fixed_in_every_version = versions.merge(design[fixed].drop(columns="version"), how="cross")
    design = pd.concat([design[~fixed], fixed_in_every_version])
    rows = join_answers(
        design, answers, respondent="sys_RespNum", version=f"sys_CBCVersion_{exercise}", tasks=tasks, none=none
    )
    return _long_table(rows.fillna(dict.fromkeys(names, 0)), names, levels)


def _matching(columns: Iterable[str], pattern: str) -> list[tuple[str, re.Match[str]]]:
    """Return the columns whose names fit a pattern in any letter case, each with its match."""
    matches = [(name, re.fullmatch(pattern, str(name), re.IGNORECASE)) for name in columns]
    return [(name, match) for name, match in matches if match]


def join_answers(
    design: Source,
    answers: Source,
    *,
    respondent: str,
    version: str,
    tasks: Sequence[str] | Mapping[Any, str],
    none: bool = False,
) -> pd.DataFrame:
    """Join a design from `design` to answers with one row per respondent.

    Parameters
    ----------
    design, answers
        Tables, or their files.
    respondent, version
        The answers' columns of ids, and of the version that each person saw.
    tasks
        The columns that hold the number of the option chosen: in task order, or as `{task: column}`. A blank
        gives a task with no choice, which `Survey` refuses or drops.
    none
        Whether the answer one past the last option is a None option.
    """
    columns = dict(tasks) if isinstance(tasks, Mapping) else dict(enumerate(tasks, 1))
    design = require(_table(design), KEYS, "design")
    answers = require(_table(answers), [respondent, version, *columns.values()], "table of answers")
    codes, known = labels(design["version"])
    seen, ids = positions(known, answers[version]), answers[respondent]
    refuse(labels(ids)[0] < 0, ids, "is blank", "Give every row an id.")
    refuse(ids.duplicated(), ids, "repeats an id", "Give each respondent one row.")
    answers = answers.set_index(respondent, drop=False)
    refuse(seen < 0, answers[version], "is not a version of the design", "Check that the files match.", "respondent")
    if not columns:
        raise DataError("The answers have no columns of tasks.")
    missing = [task for task in columns if task not in set(design["task"])]
    if missing:
        raise DataError(f"The design has no task {listed(missing)}.")
    design = design.assign(version=codes)
    if none:
        last = design.groupby(["version", "task"], as_index=False)["option"].max()
        design = pd.concat([design.assign(none=False), last.assign(option=last["option"] + 1, none=True)])
    parts = []
    for task, column in columns.items():
        given = pd.DataFrame(
            {
                "respondent": ids.to_numpy(),
                "version": seen,
                "_answer": numbers(answers[column], blanks=True, row="respondent"),
            }
        )
        part = given.merge(design[design["task"] == task], on="version")
        part["chosen"] = part.pop("_answer") == part["option"]
        unmatched = given["_answer"].notna() & ~given["respondent"].isin(part.loc[part["chosen"], "respondent"])
        refuse(unmatched, answers[column], "is not an option", "If it means None, pass `none=True`.", "respondent")
        parts.append(part.assign(version=known[part["version"]]))
    return pd.concat(parts).sort_values("respondent", kind="stable", ignore_index=True)


def _long_table(table: pd.DataFrame, names: list[str], levels: Source | None) -> pd.DataFrame:
    """Turn level numbers into labels, zeros into blanks, and a row of zeros into a None option."""
    codes = pd.DataFrame({name: numbers(table[name]) for name in names}, table.index)
    none = (codes == 0).all(axis=1)
    shown = codes.mask(codes == 0).convert_dtypes()
    if levels is not None:
        key = require(_table(levels), ["attribute", "level", "label"], "table of levels")
        if key["attribute"].nunique() != len(names):
            raise DataError(
                f"The table of levels has {key['attribute'].nunique()} attributes, and the data {len(names)}."
            )
        shown.columns = key["attribute"].unique()
        for name, own in key.groupby("attribute"):
            found = shown[name].map(dict(zip(own["level"], own["label"], strict=True)))
            refuse(found.isna() & shown[name].notna(), shown[name], "has a level with no label", "Add it to `levels`.")
            shown[name] = found
    result = pd.concat([table[_IDS], shown, table["chosen"].astype(int)], axis=1)
    return result.assign(none=none.astype(int)) if none.any() else result
