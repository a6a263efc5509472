"""A survey's answers as the logit sees them: contests between a winner and some losers."""

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.survey import Survey


def contests(survey: Survey, coded: Array, dual: bool = True) -> tuple[Array, Array, Array]:
    """Return each logit choice's respondent, its losers less its winner, and which of those slots are used.

    In a dual response, "I would buy it" means that the option beat the others and None. "I would not" is two
    choices: the option beat the others, and None beat them all.
    """
    first, size, chosen, who = survey.tasks[["first", "size", "chosen", "position"]].to_numpy().T
    slots = np.arange(size.max())
    rows, used = np.minimum(first[:, None] + slots, len(coded) - 1), slots < size[:, None]
    skipping = np.minimum(rows[:, :-1] + (rows[:, :-1] >= chosen[:, None]), len(coded) - 1)
    steps, shown = coded[skipping] - coded[chosen, None], used[:, 1:]
    if survey.buy and dual:
        none, buys = np.eye(coded.shape[1])[-1], survey.table[survey.buy].to_numpy()[chosen]
        steps = np.concatenate([np.hstack([steps, none - coded[chosen, None]]), coded[rows[~buys]] - none])
        shown, who = np.concatenate([np.column_stack([shown, buys]), used[~buys]]), np.append(who, who[~buys])
    return who, steps * shown[..., None], shown
