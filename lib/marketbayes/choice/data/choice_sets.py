"""A survey's answers as the logit's likelihood reads them."""

from typing import NamedTuple

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.data.survey import Survey
from marketbayes.choice.data.terms import NONE


class ChoiceSets(NamedTuple):
    """Choices of one option from a set. Only differences in utility matter, so the chosen option is the origin.

    Attributes
    ----------
    respondent
        The position of the person who made each choice.
    differences
        The design matrix of the other options less the chosen one's row, by set, other option and term.
    available
        By set and other option, whether it was offered. Smaller sets are padded with zeros.
    """

    respondent: Array
    differences: Array
    available: Array


def choice_sets(survey: Survey, *, dual_response: bool = True) -> ChoiceSets:
    """Return a choice set for each task and, unless it is left out, what a dual response adds.

    "I would buy it" means that the option beat the others and None. "I would not" is two choices: the option
    beat the others, and None beat them all.
    """
    coded, last_row = survey.coded, len(survey.coded) - 1
    first, size, chosen, respondent = survey.tasks[["first", "size", "chosen", "position"]].to_numpy().T
    slots = np.arange(size.max())
    rows = np.minimum(first[:, None] + slots, last_row)
    offered = slots < size[:, None]

    is_past_chosen = rows[:, :-1] >= chosen[:, None]
    other_rows = np.minimum(rows[:, :-1] + is_past_chosen, last_row)
    differences = coded[other_rows] - coded[chosen, None]
    available = offered[:, 1:]

    if survey.buy and dual_response:
        none = np.zeros(coded.shape[1])
        none[survey.attributes.columns[NONE]] = 1
        buys = survey.table[survey.buy].to_numpy()[chosen]
        with_none = np.hstack([differences, none - coded[chosen, None]])
        lost_to_none = coded[rows[~buys]] - none
        differences = np.concatenate([with_none, lost_to_none])
        available = np.concatenate([np.column_stack([available, buys]), offered[~buys]])
        respondent = np.append(respondent, respondent[~buys])
    return ChoiceSets(respondent, differences * available[..., None], available)
