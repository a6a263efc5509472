"""Finding respondents whose answers fit no better than random ones would."""

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.data.survey import Survey
from marketbayes.choice.fit import ChoiceFit
from marketbayes.choice.fitting.individuals import refitted_rlh
from marketbayes.choice.results.population import Population
from marketbayes.errors import DataError
from marketbayes.io.arguments import within

_RANDOM_RESPONDENTS = 2000
_LEAST_PER_GROUP = 200
"""Each number of tasks gets at least this many random respondents."""


def screen(fit: ChoiceFit, *, catch: float = 0.95, seed: int | None = None) -> pd.DataFrame:
    """Flag the respondents whose root likelihood a random responder could have reached.

    Random answers fit better than chance, because part-worths bend to them. So the same tasks are answered at
    random many times, and real and random respondents are fitted alike, within the population found. Each
    person is compared with random respondents who had as many tasks. A dual response plays no part.

    Parameters
    ----------
    fit
        A hierarchical fit.
    catch
        The share of random responders to catch. A higher one also flags more people with weak tastes.
    seed
        The same seed gives the same flags.

    Returns
    -------
    pandas.DataFrame
        By respondent: `rlh`, the `cutoff`, `p_random` (the share of random respondents who fit at least as
        well) and `careless`.
    """
    if fit.population is None:
        raise DataError("Screening needs a fit of `HierarchicalLogit`.")
    within("catch", catch, 0.5, 0.999)
    survey, rng = fit.survey, np.random.default_rng(seed)
    task_counts = np.bincount(survey.tasks["position"])
    groups = np.unique(task_counts)
    per_group = max(_RANDOM_RESPONDENTS // len(groups), _LEAST_PER_GROUP)
    copied = np.concatenate([rng.choice(np.flatnonzero(task_counts == count), per_group) for count in groups])

    real = _rlh_within(fit.population, survey, rng)
    random = _rlh_within(fit.population, _answered_at_random(survey, copied, rng), rng)

    table = pd.DataFrame({"rlh": real, "cutoff": np.nan, "p_random": np.nan}, survey.ids)
    for count in groups:
        in_group = task_counts == count
        by_chance = np.sort(random[task_counts[copied] == count])
        table.loc[in_group, "cutoff"] = np.quantile(by_chance, catch)
        table.loc[in_group, "p_random"] = 1 - np.searchsorted(by_chance, real[in_group]) / len(by_chance)
    return table.assign(careless=table["rlh"] <= table["cutoff"])


def _answered_at_random(survey: Survey, copied: Array, rng: np.random.Generator) -> Survey:
    """Give copies of the respondents at some positions the same tasks, and random answers."""
    respondent_of_row = np.repeat(survey.tasks["position"].to_numpy(), survey.tasks["size"])
    starts = np.searchsorted(respondent_of_row, copied, side="left")
    stops = np.searchsorted(respondent_of_row, copied, side="right")
    rows = np.concatenate([np.arange(start, stop) for start, stop in zip(starts, stops, strict=True)])
    table = survey.table.iloc[rows].reset_index(drop=True)
    table[survey.respondent] = np.repeat(np.arange(len(copied)), stops - starts)
    luck = pd.Series(rng.random(len(table))).groupby([table[survey.respondent], table[survey.task]])
    table[survey.chosen] = luck.rank(method="first") == 1
    return survey.with_table(table)


def _rlh_within(population: Population, survey: Survey, rng: np.random.Generator) -> Array:
    """Fit each respondent within the population's posterior mean, and return their root likelihood."""
    means = population.means(survey.people, draws=100).mean(axis=0, dtype=float)
    return refitted_rlh(survey, population.coding, means, population.mean_root(), rng)
