"""A choice study's checked answers."""

import copy
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.data import validation
from marketbayes.choice.data.attributes import Attributes
from marketbayes.choice.data.terms import NONE
from marketbayes.display.summaries import Shown
from marketbayes.errors import DataError
from marketbayes.inference.covariates import refuse_stray_values
from marketbayes.io.arguments import listed, several, trusted
from marketbayes.io.labels import labels, positions
from marketbayes.io.saved.registry import storable
from marketbayes.io.tables import among, flags, reading_notes, refuse, require

Ids: TypeAlias = Hashable | Iterable[Hashable]
"""One id, or several."""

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
        for role in "categorical", "linear", "covariates", "keep":
            self._set(**{role: several(getattr(self, role))})
        if self.none and self.buy:
            raise DataError("Pass `none` for a None option, or `buy` for a follow-up question, not both.")

        table = self._used_columns()
        validation.settle_blanks(table, self.categorical, self._is_product(table), self.partial_profiles, self.table)
        merged = validation.merge_spellings(table, [*self.categorical, *self.covariates])
        table, dropped = validation.valid_tasks(table, self.respondent, self.task, self.chosen, self.drop_invalid)
        if self.buy:
            table[self.buy] = validation.dual_responses(table[self.buy], table[self.chosen])
        self._set(notes=(*reading_notes(self.table), *merged, *dropped), table=table)

        products = self._products()
        if not trusted(self.trust, ["values"]):
            refuse_stray_values(products, self.linear, "row", "pass trust='values'")
            validation.refuse_rare_levels(products, self.categorical, self.linear)
            refuse_stray_values(self.people, self.covariates, "respondent", "pass trust='values'")
        self._set(attributes=Attributes.of(products, self.categorical, self.linear, bool(self.none or self.buy)))
        self._sort()
        validation.refuse_varying_covariates(table, self.respondent, self.covariates)
        self.check_design()

    def _set(self, **fields: object) -> None:
        """Set fields of this frozen object while it is being made."""
        self.__dict__.update(fields)

    def _used_columns(self) -> pd.DataFrame:
        """Copy the columns that have a role, and read the ids and the 0/1 marks."""
        marks = [self.chosen, *several(self.none)]
        described = [*self.categorical, *self.linear]
        used = [self.respondent, self.task, *marks, *several(self.buy), *described, *self.covariates, *self.keep]
        table = require(self.table, used, "survey")[used].copy()
        table.attrs = {}
        table.index = table.index.set_names([None if among(used, name) else name for name in table.index.names])
        for name in self.respondent, self.task:
            codes, ids = labels(table[name], any_case=True)
            refuse(codes < 0, table[name], "is blank", "Give every row its respondent and task.")
            table[name] = ids[codes]
        for name in marks:
            table[name] = flags(table[name])
        return table

    def _is_product(self, table: pd.DataFrame) -> Array:
        return ~table[self.none].to_numpy() if self.none else np.ones(len(table), dtype=bool)

    def _products(self) -> pd.DataFrame:
        """Return the rows that are not a None option."""
        return self.table[self._is_product(self.table)] if self.none else self.table

    def _sort(self) -> None:
        """Sort each task's options by what they are, so that the order of the rows cannot reach any result."""
        task_numbers = self.table.groupby([self.respondent, self.task]).ngroup()
        order = np.lexsort([*self.coded.T[::-1], task_numbers])
        self._set(table=self.table.iloc[order], coded=self.coded[order])

    def _saved(self) -> Self:
        """Keep the table's index only if it is row numbers. It might be anything, such as e-mail addresses."""
        index = self.table.index
        is_row_numbers = index.name is None and index.dtype.kind in "iu" and index.max() < _MOST_ROWS
        return self if is_row_numbers else self.with_table(self.table.reset_index(drop=True))

    def code(self, attributes: Attributes) -> Array:
        """Return each row's value of each term of some attributes, such as a fit's."""
        is_product = self._is_product(self.table)
        coded = np.zeros((len(self.table), len(attributes.terms)))
        if not is_product.all():
            if not attributes.has_none:
                raise DataError("This survey has a None option, and the fitted one had none.")
            coded[~is_product, attributes.columns[NONE]] = 1
        coded[is_product] = attributes.code(self.table[is_product], "row", self.partial_profiles)
        return coded

    @cached_property
    def coded(self) -> Array:
        """Each row's value of each of `attributes.terms`."""
        return self.code(self.attributes)

    @cached_property
    def tasks(self) -> pd.DataFrame:
        """By respondent and task: its `first` row, its `size`, the `chosen` row and the respondent's `position`."""
        size = self.table.groupby([self.respondent, self.task]).size()
        return pd.DataFrame(
            {
                "first": size.cumsum() - size,
                "size": size,
                "chosen": np.flatnonzero(self.table[self.chosen]),
                "position": pd.factorize(size.index.get_level_values(0))[0],
            }
        )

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
        # A dual response has no row for None, whose utility the follow-up question measures.
        in_tasks = self.attributes.by_name.values() if self.buy else self.attributes.utility_terms
        contrasts = {term.name: term.contrasts() for term in in_tasks}
        first_options = np.repeat(self.coded[self.tasks["first"]], self.tasks["size"], axis=0)
        validation.refuse_unidentified(self.coded - first_options, self.attributes.columns, contrasts)

    def balance(self) -> pd.DataFrame:
        """Count how often each level was `shown`, with its `share` of the attribute and the rate it was `chosen`.

        A linear attribute is listed by value if it has at most twelve.
        """
        products = self._products()
        parts = {}
        for name, attribute in self.attributes.by_name.items():
            if attribute.has_few_levels:
                codes, levels = labels(products[name])
                shown = np.bincount(codes + 1)[1:]  # A blank's code is -1.
                chosen = np.bincount(codes + 1, products[self.chosen])[1:]
                counts = {"shown": shown, "share": shown / len(products), "chosen": chosen / shown}
                parts[name] = pd.DataFrame(counts, levels.astype(object))
        if not parts:
            return pd.DataFrame(columns=["shown", "share", "chosen"])
        return pd.concat(parts, names=["attribute", "level"])

    def split(self, *, tasks: Ids = None, respondents: Ids = None) -> tuple[Self, Self]:
        """Return the rest of the survey, to train on, and the given `tasks` or `respondents`, to test on."""
        if (tasks is None) == (respondents is None):
            raise DataError("Pass the `tasks` to hold out, or the `respondents`.")
        name, wanted = (self.respondent, several(respondents)) if tasks is None else (self.task, several(tasks))
        codes, known = labels(self.table[name])
        found = positions(known, wanted)
        if (found < 0).any():
            raise DataError(
                f"Column {name!r} has no {listed(pd.Index(wanted)[found < 0])}. It has {listed(known, 20)}."
            )
        held = np.isin(codes, found)
        if held.all() or not held.any():
            raise DataError("A split must leave something on each side.")
        return self.with_table(self.table[~held]), self.with_table(self.table[held])

    def without(self, respondents: Ids) -> Self:
        """Return the survey less some respondents."""
        gone = several(respondents)
        return self.split(respondents=gone)[0] if gone else self

    def with_table(self, table: pd.DataFrame) -> Self:
        """Return the survey with some of its own rows, or other answers, in the same order and unchecked."""
        other = copy.copy(self)
        other._set(table=table)
        for cached in "tasks", "coded":
            other.__dict__.pop(cached, None)
        return other

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        sizes = self.tasks["size"]
        options = f"{sizes.min()}" if sizes.min() == sizes.max() else f"{sizes.min()} to {sizes.max()}"
        lines = [f"{len(self.ids):,} respondents, {len(sizes):,} tasks of {options} options", *self.notes]
        if self.attributes.has_none:
            purchases = self._products()[self.buy or self.chosen].sum()
            lines.append(f"They would buy nothing in {1 - purchases / len(sizes):.0%} of the tasks.")
        shown = self.balance()["shown"]
        if len(shown):
            rare = shown.index[shown < shown.groupby("attribute").transform("mean") / 2]
            if len(rare):
                lines.append(f"Shown under half as often as their attribute's other levels: {listed(rare)}.")
        described = {name: (term.kind, term.describe()) for name, term in self.attributes.by_name.items()}
        return lines, pd.DataFrame.from_dict(described, orient="index", columns=["kind", "values"])


def checked(survey: object) -> Survey:
    """Return a survey, or a part of one, once it is known to be fit for fitting."""
    if not isinstance(survey, Survey):
        raise DataError("Pass `choice.Survey(rows, respondent=..., task=..., chosen=..., ...)`.")
    survey.check_design()
    return survey
