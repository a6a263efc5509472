"""The engines that sample the hierarchical logit. Each yields longer and longer runs, until the caller has enough."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from marketbayes.choice.data.covariates import Covariates
from marketbayes.choice.data.survey import Survey
from marketbayes.choice.fitting.draws import HierarchicalDraws
from marketbayes.choice.models.coding import Coding
from marketbayes.choice.models.priors import HalfT, InverseWishart
from marketbayes.errors import DataError
from marketbayes.inference import stan

DRAWS = 500
"""How many the compiled sampler keeps from each chain."""


@dataclass(frozen=True, eq=False)
class Problem:
    """All that an engine needs to know of the data and the model."""

    survey: Survey
    coding: Coding
    covariates: Covariates
    prior: HalfT | InverseWishart
    max_sweeps: int


class Run(NamedTuple):
    """Some draws, and the share of their transitions that diverged."""

    draws: HierarchicalDraws
    divergent: float = 0.0


class NumbaEngine:
    """The library's own sampler."""

    remedy = "more `max_sweeps`"

    def runs(self, problem: Problem, rng: np.random.Generator) -> Iterator[Run]:
        """Double the run each time, up to `max_sweeps`."""
        from marketbayes.choice.fitting.sampler.likelihood import pack
        from marketbayes.choice.fitting.sampler.runs import runs

        choices = pack(problem.survey, problem.coding)
        prior = problem.prior.hyper(problem.coding, len(problem.covariates.terms))
        covariates = problem.covariates.design_matrix(problem.survey.people).T
        for draws in runs(choices, problem.coding, covariates, prior, DRAWS, problem.max_sweeps, rng):
            yield Run(draws)


class StanEngine:
    """The short Stan program that the book shows."""

    remedy = "the default `engine`"

    def runs(self, problem: Problem, rng: np.random.Generator) -> Iterator[Run]:
        """Make one run."""
        run = stan.sample("hierarchical_logit", _stan_data(problem), rng, inits=0.3, adapt_delta=0.9)
        mu, root, z = (stan.by_chain(run, name) for name in ("mu", "L", "z"))
        means = mu[:, :, None]
        theta = means + (root @ z).swapaxes(2, 3)
        yield Run(HierarchicalDraws(means, root, problem.coding.part_worths(theta)), stan.divergent(run))


ENGINES: dict[str, NumbaEngine | StanEngine] = {"numba": NumbaEngine(), "stan": StanEngine()}


def _stan_data(problem: Problem) -> dict[str, object]:
    survey, coding, tasks = problem.survey, problem.coding, problem.survey.tasks
    if problem.covariates.terms or survey.buy or tasks["size"].nunique() > 1 or not isinstance(problem.prior, HalfT):
        raise DataError("The Stan program takes the `HalfT` prior and tasks of one size, with no covariates or `buy`.")
    prior, size = problem.prior.hyper(coding, 0), len(coding.owners)
    return {
        "N": len(survey.ids),
        "K": size,
        "T": len(tasks),
        "J": tasks["size"].iloc[0],
        "A": len(prior.scale),
        "respondent": tasks["position"] + 1,
        "chosen": tasks["chosen"] - tasks["first"] + 1,
        "sign": coding.signs,
        "X": (survey.coded @ coding.basis).reshape(len(tasks), -1, size),
        "attribute": prior.group + 1,
        "mu_mean": prior.center[0],
        "mu_sd": prior.precision[0] ** -0.5,
        "scale": prior.scale,
        "nu": prior.nu,
    }
