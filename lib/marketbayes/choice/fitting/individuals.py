"""Fitting each respondent alone, within a population that is taken as known."""

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.data.survey import Survey
from marketbayes.choice.models.coding import Coding
from marketbayes.display.progress import progress

_WARMUP = 100
_SWEEPS = 400


def refitted_rlh(survey: Survey, coding: Coding, means: Array, root: Array, rng: np.random.Generator) -> Array:
    """Return the posterior mean of each respondent's root likelihood, leaving out any dual response.

    `means` is by respondent and coefficient, and `root` is the Cholesky factor of the population's covariance.
    """
    from marketbayes.choice.fitting.sampler.compiled import compiling
    from marketbayes.choice.fitting.sampler.likelihood import pack
    from marketbayes.choice.fitting.sampler.respondents import Respondents, tuning_rate

    choices = pack(survey, coding, dual_response=False)
    tasks = np.bincount(survey.tasks["position"])
    by_coefficient = means.T.copy()
    draws = []
    with compiling():
        respondents = Respondents(choices, by_coefficient.copy(), rng)
        for sweep in progress("Screening", range(_SWEEPS)):
            respondents.move(by_coefficient, root, tuning_rate(sweep) if sweep < _WARMUP else 0)
            if sweep >= _WARMUP:
                draws.append(np.exp(respondents.current.log_likelihood / tasks))
    return np.mean(draws, axis=0)
