"""What a survey's table must pass: whole tasks, one spelling of each level, no stray values, and a sound design."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.labels import labels, with_placeholder
from marketbayes.io.tables import blank, flags, numbers, refuse

MAX_OPTIONS = 100


def settle_blanks(
    table: pd.DataFrame, categorical: Sequence[str], is_product: Array, partial_profiles: bool, source: pd.DataFrame
) -> None:
    """Settle, in place, whether "N/A" is a level or a blank. `source` is the table as the user gave it."""
    if not partial_profiles:
        for name in categorical:
            table[name] = with_placeholder(table[name], is_product, source)
    elif not any((blank(table[name]) & is_product).any() for name in categorical):
        for name in categorical:  # With no blanks, this is how the table says "not shown".
            table[name] = table[name].mask(table[name].isin(["N/A", "n/a", "NA"]))


def merge_spellings(table: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    """Give each level one spelling, in place, and return notes on what was merged."""
    notes = []
    for name in columns:
        codes, levels = labels(table[name], any_case=True)
        merged = len(labels(table[name])[1]) - len(levels)
        if merged:
            table[name] = pd.Series(levels).reindex(codes).array
            notes.append(f"Other spellings of the levels of {name!r}, merged: {merged}.")
    return notes


def valid_tasks(
    table: pd.DataFrame, respondent: str, task: str, chosen: str, drop_invalid: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows of tasks with one choice among several options, and notes on what was left out."""
    grouped = table.groupby([respondent, task])[chosen]
    options, choices = grouped.size(), grouped.sum()
    if (options == 1).all():
        raise DataError(
            f"Every task has one option: column {task!r} differs on every row. "
            "Use the column that a task's options share."
        )
    if options.max() > MAX_OPTIONS:
        raise DataError(
            f"(respondent, task) {listed([options.idxmax()])} has over {MAX_OPTIONS} options. Check column {task!r}."
        )
    faults = {
        "no choice": choices == 0,
        "several choices": choices > 1,
        "a single option": (options == 1) & (choices == 1),
    }
    invalid = np.any(list(faults.values()), axis=0)
    notes = []
    for fault, has_fault in faults.items():
        if not has_fault.any():
            continue
        if invalid.all() or not drop_invalid:
            who, which = options.index[has_fault][0]
            raise DataError(
                f"Column {chosen!r} shows {fault} for respondent {listed([who])}, task {listed([which])} "
                f"({has_fault.sum():,} such tasks in all). Correct them, or pass `drop_invalid=True` to leave them out."
            )
        notes.append(f"Tasks with {fault}, left out: {has_fault.sum():,}.")
    kept = table[~invalid[grouped.ngroup()]]
    lost = table[respondent].nunique() - kept[respondent].nunique()
    if lost:
        notes.append(f"Respondents left with no task: {lost:,}.")
    return kept, notes


def dual_responses(buy: pd.Series, chosen: pd.Series) -> Array:
    """Read the answers to "Would you buy it?", which belong on the chosen rows."""
    answers = np.zeros(len(buy), dtype=bool)
    answers[chosen] = flags(buy[chosen.to_numpy()])
    stray = buy.isin([1, "1"]).to_numpy() & ~answers
    refuse(stray, buy, "is 1 though the task's chosen row has 0", "Put the answer on the chosen row.")
    return answers


def refuse_rare_levels(products: pd.DataFrame, categorical: Sequence[str], linear: Sequence[str]) -> None:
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


def refuse_varying_covariates(table: pd.DataFrame, respondent: str, covariates: Sequence[str]) -> None:
    """Refuse a covariate that has more than one value for some respondent."""
    for name in covariates:
        varies = table.groupby(respondent)[name].nunique(dropna=False) > 1
        if varies.any():
            raise DataError(
                f"Covariate {name!r} varies within respondent {listed(varies.index[varies])}. Give each one value."
            )


def refuse_unidentified(differences: Array, columns: Mapping[str, slice], contrasts: Mapping[str, Array]) -> None:
    """Refuse terms whose effects cannot be told apart, given the design matrix's `differences` within tasks."""
    for name in contrasts:
        if not differences[:, columns[name]].any():
            raise DataError(
                f"Column {name!r} is the same for every option in a task, so it cannot sway a choice. "
                "If it describes the respondent, pass it in `covariates`. Otherwise leave it out."
            )
    free = np.hstack([differences[:, columns[name]] @ block for name, block in contrasts.items()])
    eigenvalues, directions = np.linalg.eigh(free.T @ free)
    flat = eigenvalues < 1e-10 * eigenvalues[-1]
    if flat.any():
        owners = np.repeat(list(contrasts), [block.shape[1] for block in contrasts.values()])
        involved = np.abs(directions[:, flat]).max(axis=1) > 1e-6
        collinear = dict.fromkeys(owners[involved])
        raise DataError(
            f"The effects of {listed(collinear, 20)} cannot be told apart: within tasks, their values are collinear. "
            "Leave one out, or merge them into one attribute."
        )
