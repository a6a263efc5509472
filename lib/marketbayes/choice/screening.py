"""Finding respondents whose answers fit no better than random ones would."""

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.contests import contests
from marketbayes.choice.fit import ChoiceFit
from marketbayes.choice.survey import Survey
from marketbayes.display.progress import progress
from marketbayes.errors import DataError
from marketbayes.io.arguments import within

_RANDOM = 2000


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
    if "latent_mean" not in fit.posterior:
        raise DataError("Screening needs a fit of `HierarchicalLogit`.")
    within("catch", catch, 0.5, 0.999)
    survey, rng = fit.survey, np.random.default_rng(seed)
    counts = np.bincount(survey.tasks["position"])
    kinds = np.unique(counts)
    copied = np.concatenate(
        [rng.choice(np.flatnonzero(counts == kind), max(_RANDOM // len(kinds), 200)) for kind in kinds]
    )
    real, random = _refitted_rlh(fit, survey, rng), _refitted_rlh(fit, _at_random(survey, copied, rng), rng)
    table = pd.DataFrame({"rlh": real, "cutoff": np.nan, "p_random": np.nan}, survey.ids)
    for kind in kinds:
        mine, chance = counts == kind, np.sort(random[counts[copied] == kind])
        table.loc[mine, "cutoff"] = np.quantile(chance, catch)
        table.loc[mine, "p_random"] = 1 - np.searchsorted(chance, real[mine]) / len(chance)
    return table.assign(careless=table["rlh"] <= table["cutoff"])


def _at_random(survey: Survey, copied: Array, rng: np.random.Generator) -> Survey:
    """Give copies of some respondents the same tasks, and random answers."""
    owner = np.repeat(survey.tasks["position"].to_numpy(), survey.tasks["size"])
    rows = [np.arange(*np.searchsorted(owner, [who, who + 1])) for who in copied]
    table = survey.table.iloc[np.concatenate(rows)].reset_index(drop=True)
    table[survey.respondent] = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    luck = pd.Series(rng.random(len(table))).groupby([table[survey.respondent], table[survey.task]])
    table[survey.chosen] = luck.rank(method="first") == 1
    return survey.with_table(table)


def _refitted_rlh(fit: ChoiceFit, survey: Survey, rng: np.random.Generator) -> Array:
    """Fit each respondent within the population's posterior mean, and return their root likelihood."""
    from marketbayes.choice.sampler.compiled import compiling
    from marketbayes.choice.sampler.kernel import pack
    from marketbayes.choice.sampler.respondents import Respondents, tuning_rate

    coding, roots = fit.model.coding(fit.survey), fit.draws("latent_root")
    root = np.linalg.cholesky((roots @ roots.swapaxes(1, 2)).mean(axis=0))
    means = fit.latent_means(survey.people, 100).mean(axis=0, dtype=float).T.copy()
    who, steps, shown = contests(survey, survey.coded, dual=False)
    answers, tasks, kept = pack(who, steps @ coding.basis, shown, coding.signs), np.bincount(who), []
    with compiling():
        own = Respondents(answers, means.copy(), rng)
        for sweep in progress("Screening", range(400)):
            own.move(means, root, tuning_rate(sweep) if sweep < 100 else 0)
            kept.append(np.exp(own.people.value / tasks))
    return np.mean(kept[100:], axis=0)
