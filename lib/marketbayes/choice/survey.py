"""A choice study's checked answers."""

import copy
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.attributes import Attributes
from marketbayes.display.summaries import Shown
from marketbayes.errors import DataError
from marketbayes.inference.covariates import refuse_stray_values
from marketbayes.io.arguments import listed, several, trusted
from marketbayes.io.labels import labels, positions, with_placeholder
from marketbayes.io.saved.registry import storable
from marketbayes.io.tables import among, blank, flags, numbers, reading_notes, refuse, require

MAX_OPTIONS = 100
_MOST_ROWS = 10_000_000
"""An index of whole numbers above this is taken to be ids, such as phone numbers."""


@storable(
    "choice.survey",
    [
        "table",
        "respondent",
        "task",
        "chosen",
        "categorical",
        "linear",
        "none",
        "buy",
        "covariates",
        "keep",
        "partial_profiles",
        "drop_invalid",
        "trust",
        "attributes",
        "notes",
    ],
)
@dataclass(frozen=True, repr=False, eq=False)
class Survey(Shown):
    """Choices among described products. Tasks may differ in size, and respondents in their number of tasks.

    Parameters
    ----------
    table : pandas.DataFrame
        One row for each option shown, in any order. It is kept, checked and sorted.
    respondent, task : str
        The columns of ids. Task ids need only be unique within a respondent.
    chosen : str
        The column that is 1 for the option chosen and 0 for the rest.
    categorical, linear : list of str
        Attributes with a part-worth for each level, and attributes with one slope.
    none : str, optional
        A 0/1 column that marks the rows of a None option, whose attributes are ignored.
    buy : str, optional
        For a dual-response None: a 0/1 column that says, on the chosen row, whether they would buy it.
    covariates : list of str, optional
        Columns that describe the respondent, and shift the tastes that the model expects of them.
    keep : list of str, optional
        Other columns to carry along, such as segments. The rest are dropped, and never reach a saved fit.
    partial_profiles : bool
        Read a blank categorical attribute as "not shown", which is worth the mean of its levels.
    drop_invalid : bool
        Leave out, and count, tasks with no choice, several choices or a single option.
    trust : {"values"}, optional
        Keep a level that is hardly ever shown, and values that lie far beyond all the others.

    Attributes
    ----------
    ids : pandas.Index
        The respondents.
    attributes : Attributes
        The levels and ranges found, which parts of the survey share with the whole.
    """

    table: pd.DataFrame
    _: KW_ONLY
    respondent: str
    task: str
    chosen: str
    categorical: Sequence[str] = ()
    linear: Sequence[str] = ()
    none: str | None = None
    buy: str | None = None
    covariates: Sequence[str] = ()
    keep: Sequence[str] = ()
    partial_profiles: bool = False
    drop_invalid: bool = False
    trust: str | Sequence[str] = ()
    attributes: Attributes = field(init=False)
    notes: tuple[str, ...] = field(init=False, default=())

    def __post_init__(self) -> None:
        update = self.__dict__.update
        update({role: several(getattr(self, role)) for role in ("categorical", "linear", "covariates", "keep")})
        if self.none and self.buy:
            raise DataError("Pass `none` for a None option, or `buy` for a follow-up question, not both.")
        described, marks = [*self.categorical, *self.linear], [self.chosen, *several(self.none)]
        used = [self.respondent, self.task, *marks, *several(self.buy), *described, *self.covariates, *self.keep]
        table = require(self.table, used, "survey")[used].copy()
        table.attrs = {}
        table.index = table.index.set_names([None if among(used, name) else name for name in table.index.names])
        update(notes=reading_notes(self.table))
        for name in self.respondent, self.task:
            codes, values = labels(table[name], any_case=True)
            refuse(codes < 0, table[name], "is blank", "Give every row its respondent and task.")
            table[name] = values[codes]
        for name in marks:
            table[name] = flags(table[name])
        table = self._valid_tasks(self._with_levels(table))
        if self.buy:
            answers = np.zeros(len(table), dtype=bool)
            answers[table[self.chosen]] = flags(table.loc[table[self.chosen], self.buy])
            stray = table[self.buy].isin([1, "1"]).to_numpy() & ~answers
            refuse(
                stray, table[self.buy], "is 1 though the task's chosen row has 0", "Put the answer on the chosen row."
            )
            table[self.buy] = answers
        products = table[~table[self.none]] if self.none else table
        if not trusted(self.trust, ["values"]):
            refuse_stray_values(products, self.linear, "row", "pass trust='values'")
            _refuse_rare_levels(products, self.categorical, self.linear)
            people = table.drop_duplicates(self.respondent).set_index(self.respondent)
            refuse_stray_values(people, self.covariates, "respondent", "pass trust='values'")
        update(
            attributes=Attributes.of(products, self.categorical, self.linear, bool(self.none or self.buy)), table=table
        )
        # Options are sorted by what they are, so that the order of the rows cannot reach any result.
        order = np.lexsort([*self.coded.T[::-1], table.groupby([self.respondent, self.task]).ngroup()])
        update(table=table.iloc[order], coded=self.coded[order])
        for name in self.covariates:
            varies = table.groupby(self.respondent)[name].nunique(dropna=False) > 1
            if varies.any():
                raise DataError(
                    f"Covariate {name!r} varies within respondent {listed(varies.index[varies])}. Give each one value."
                )
        self.check_design()

    def _with_levels(self, table: pd.DataFrame) -> pd.DataFrame:
        """Give each level one spelling, and settle whether "N/A" is a level or a blank."""
        is_product = ~table[self.none].to_numpy() if self.none else np.ones(len(table), dtype=bool)
        if self.partial_profiles and not any((blank(table[name]) & is_product).any() for name in self.categorical):
            for name in self.categorical:  # With no blanks, this is how the table says "not shown".
                table[name] = table[name].mask(table[name].isin(["N/A", "n/a", "NA"]))
        elif not self.partial_profiles:
            for name in self.categorical:
                table[name] = with_placeholder(table[name], is_product, self.table)
        for name in [*self.categorical, *self.covariates]:
            codes, levels = labels(table[name], any_case=True)
            if merged := len(labels(table[name])[1]) - len(levels):
                table[name] = pd.Series(levels).reindex(codes).array
                self.__dict__["notes"] = (*self.notes, f"Other spellings of the levels of {name!r}, merged: {merged}.")
        return table

    def _saved(self) -> Self:
        """Keep the table's index only if it is row numbers. It might be anything, such as e-mail addresses."""
        index = self.table.index
        is_row_numbers = index.name is None and index.dtype.kind in "iu" and index.max() < _MOST_ROWS
        return self if is_row_numbers else self.with_table(self.table.reset_index(drop=True))

    def _valid_tasks(self, table: pd.DataFrame) -> pd.DataFrame:
        grouped = table.groupby([self.respondent, self.task])[self.chosen]
        tasks = grouped.agg(["size", "sum"])
        if (tasks["size"] == 1).all():
            raise DataError(
                f"Every task has one option: column {self.task!r} differs on every row. "
                "Use the column that a task's options share."
            )
        if tasks["size"].max() > MAX_OPTIONS:
            raise DataError(
                f"(respondent, task) {listed([tasks['size'].idxmax()])} has over {MAX_OPTIONS} options. "
                f"Check column {self.task!r}."
            )
        faults = {"no choice": tasks["sum"] == 0, "several choices": tasks["sum"] > 1}
        faults["a single option"] = (tasks["size"] == 1) & (tasks["sum"] == 1)
        bad = np.any(list(faults.values()), axis=0)
        for fault, which in faults.items():
            if which.any() and (bad.all() or not self.drop_invalid):
                who, task = tasks.index[which][0]
                raise DataError(
                    f"Column {self.chosen!r} shows {fault} for respondent {listed([who])}, task {listed([task])} "
                    f"({which.sum():,} such tasks in all). Correct them, or pass `drop_invalid=True` to leave them out."
                )
        notes = [f"Tasks with {fault}, left out: {which.sum():,}." for fault, which in faults.items() if which.any()]
        kept = table[~bad[grouped.ngroup()]]
        if lost := table[self.respondent].nunique() - kept[self.respondent].nunique():
            notes.append(f"Respondents left with no task: {lost:,}.")
        self.__dict__["notes"] = (*self.notes, *notes)
        return kept

    def code(self, attributes: Attributes) -> Array:
        """Return each row's value of each term of some attributes, such as a fit's."""
        declines = self.table[self.none].to_numpy() if self.none else np.zeros(len(self.table), dtype=bool)
        if declines.any() and not attributes.has_none:
            raise DataError("This survey has a None option, and the fitted one had none.")
        coded = np.zeros((len(declines), len(attributes.terms)))
        coded[~declines], coded[declines, -1] = attributes.code(self.table[~declines], "row", self.partial_profiles), 1
        return coded

    @cached_property
    def coded(self) -> Array:
        """Each row's value of each of `attributes.terms`."""
        return self.code(self.attributes)

    @cached_property
    def tasks(self) -> pd.DataFrame:
        """By respondent and task: its `first` row, its `size`, the `chosen` row and the respondent's `position`."""
        size = self.table.groupby([self.respondent, self.task]).size()
        found = {"first": size.cumsum() - size, "size": size, "chosen": np.flatnonzero(self.table[self.chosen])}
        return pd.DataFrame(found | {"position": pd.factorize(size.index.get_level_values(0))[0]})

    @property
    def ids(self) -> pd.Index:
        """The respondents, in sorted order."""
        return self.tasks.index.unique(0)

    @property
    def people(self) -> pd.DataFrame:
        """Each respondent's first row, for their covariates and segments."""
        return self.table.drop_duplicates(self.respondent).set_index(self.respondent)

    def check_design(self) -> None:
        """Refuse attributes whose effects the tasks cannot tell apart, since a prior would hide that."""
        blocks, columns = self.attributes.contrasts(), self.attributes.columns
        if self.buy:
            blocks.popitem()
        steps = self.coded - np.repeat(self.coded[self.tasks["first"]], self.tasks["size"], axis=0)
        for name in blocks:
            if not steps[:, columns[name]].any():
                raise DataError(
                    f"Column {name!r} is the same for every option in a task, so it cannot sway a choice. "
                    "If it describes the respondent, pass it in `covariates`. Otherwise leave it out."
                )
        free = np.hstack([steps[:, columns[name]] @ block for name, block in blocks.items()])
        strength, directions = np.linalg.eigh(free.T @ free)
        if (flat := strength < 1e-10 * strength[-1]).any():
            owner = np.repeat(list(blocks), [block.shape[1] for block in blocks.values()])
            tied = dict.fromkeys(owner[np.abs(directions[:, flat]).max(axis=1) > 1e-6])
            raise DataError(
                f"The effects of {listed(tied, 20)} cannot be told apart: within tasks, their values are collinear. "
                "Leave one out, or merge them into one attribute."
            )

    def balance(self) -> pd.DataFrame:
        """Count how often each level was `shown`, with its `share` of the attribute and the rate it was `chosen`.

        A linear attribute is listed by value if it has at most twelve.
        """
        rows = self.table[~self.table[self.none]] if self.none else self.table
        parts = {}
        for name in self.attributes.names:
            if len(self.attributes.tested.get(name, ())) <= 12:
                codes, levels = labels(rows[name])
                shown = np.bincount(codes + 1)[1:]
                chosen = np.bincount(codes + 1, rows[self.chosen])[1:] / shown
                parts[name] = pd.DataFrame(
                    {"shown": shown, "share": shown / len(rows), "chosen": chosen}, levels.astype(object)
                )
        return (
            pd.concat(parts, names=["attribute", "level"])
            if parts
            else pd.DataFrame(columns=["shown", "share", "chosen"])
        )

    def split(self, *, tasks: Any = None, respondents: Any = None) -> tuple[Self, Self]:
        """Return the rest of the survey, to train on, and the given `tasks` or `respondents`, to test on."""
        if (tasks is None) == (respondents is None):
            raise DataError("Pass the `tasks` to hold out, or the `respondents`.")
        name, wanted = (self.respondent, several(respondents)) if tasks is None else (self.task, several(tasks))
        codes, known = labels(self.table[name])
        if ((found := positions(known, wanted)) < 0).any():
            raise DataError(
                f"Column {name!r} has no {listed(pd.Index(wanted)[found < 0])}. It has {listed(known, 20)}."
            )
        held = np.isin(codes, found)
        if held.all() or not held.any():
            raise DataError("A split must leave something on each side.")
        return self.with_table(self.table[~held]), self.with_table(self.table[held])

    def without(self, respondents: Any) -> Self:
        """Return the survey less some respondents."""
        return self.split(respondents=gone)[0] if (gone := several(respondents)) else self

    def with_table(self, table: pd.DataFrame) -> Self:
        """Return the survey with some of its own rows, or other answers, in the same order and unchecked."""
        other = copy.copy(self)
        other.__dict__["table"] = table
        for cached in "tasks", "coded":
            other.__dict__.pop(cached, None)
        return other

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        sizes, found, balance = self.tasks["size"], self.attributes, self.balance()
        options = " to ".join(map(str, dict.fromkeys([sizes.min(), sizes.max()])))
        lines = [f"{len(self.ids):,} respondents, {len(sizes):,} tasks of {options} options", *self.notes]
        if found.has_none:
            took = self.table[self.buy].sum() if self.buy else (self.table[self.chosen] & ~self.table[self.none]).sum()
            lines.append(f"They would buy nothing in {1 - took / len(sizes):.0%} of the tasks.")
        if len(balance) and len(
            rare := balance.index[balance["shown"] < balance["shown"].groupby("attribute").transform("mean") / 2]
        ):
            lines.append(f"Shown under half as often as their attribute's other levels: {listed(rare)}.")
        described = {name: ("categorical", listed(levels, 8)) for name, levels in found.levels.items()}
        described |= {name: ("linear", f"{seen[0]:g} to {seen[-1]:g}") for name, seen in found.tested.items()}
        return lines, pd.DataFrame.from_dict(described, orient="index", columns=["kind", "values"])


def _refuse_rare_levels(products: pd.DataFrame, categorical: Sequence[str], linear: Sequence[str]) -> None:
    """Refuse a value that is shown once or twice in a design that shows every other over and over."""
    for name in [*categorical, *linear]:
        codes, levels = labels(pd.Series(numbers(products[name])) if name in linear else products[name])
        shown = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
        rare = shown <= 2
        if rare.all() or shown[~rare].min() < 25 or shown[rare].sum() > 0.02 * shown.sum():
            continue
        if name in linear:  # Between the tested values, a slip moves little.
            rare &= (levels < levels[~rare].min()) | (levels > levels[~rare].max())
        remedy = f"The others are {listed(levels[~rare], 12)}. Correct it or, if it is right, pass trust='values'."
        refuse(np.append(rare, False)[codes], products[name], "has a value that is hardly ever shown", remedy)


def checked(survey: Any) -> Survey:
    """Return a survey, or a part of one, once it is known to be fit for fitting."""
    if not isinstance(survey, Survey):
        raise DataError("Pass `choice.Survey(rows, respondent=..., task=..., chosen=..., ...)`.")
    survey.check_design()
    return survey
