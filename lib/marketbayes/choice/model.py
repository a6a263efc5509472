"""The models of choice: one set of part-worths for everyone, or each respondent's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from marketbayes.choice.data.covariates import Covariates
from marketbayes.choice.data.profiles import Levels
from marketbayes.choice.data.survey import Survey, checked
from marketbayes.choice.fit import ChoiceFit
from marketbayes.choice.fitting.hierarchical import DRAWS, ENGINES, Problem
from marketbayes.choice.fitting.pooled import pooled_runs
from marketbayes.choice.models.coding import Coding
from marketbayes.choice.models.priors import HalfT, InverseWishart
from marketbayes.errors import ConvergenceError, DataError
from marketbayes.inference.draws import dataset
from marketbayes.io.arguments import one_of, within
from marketbayes.io.saved.registry import storable

MAX_PART_WORTHS = 500_000
"""Respondents times terms. Their 2,000 draws then take 4 GB."""


@storable("choice.pooled_logit", [])
@dataclass(frozen=True)
class PooledLogit:
    """A logit that takes all respondents to be alike: the floor that a hierarchical model must beat.

    Its weak prior, that of `HalfT` on the population's means, keeps a level that always wins finite.
    """

    def fit(self, survey: Survey, *, seed: int | None = None) -> ChoiceFit:
        """Draw from the posterior. The same `seed` gives the same draws."""
        for worths in pooled_runs(checked(survey), np.random.default_rng(seed)):
            fit = ChoiceFit(dataset({"mean": (worths, "term")}, term=survey.attributes.terms), survey, self)
            faults = fit._unconverged()
            if not faults:
                return fit
        raise ConvergenceError(f"The fit did not converge: {faults}. Try merging rare levels.", fit)


@storable("choice.hierarchical_logit", ["signs", "order", "prior", "max_sweeps"])
@dataclass(frozen=True, kw_only=True)
class HierarchicalLogit:
    """Each respondent chooses by a logit with their own part-worths, which are jointly normal across people.

    Parameters
    ----------
    signs : dict, optional
        1 or -1 for linear attributes whose direction is certain. Those slopes are lognormal.
    order : dict, optional
        For categorical attributes whose ranking is certain: all the levels, from worst to best.
    prior : HalfT or InverseWishart
        The prior on the population.
    max_sweeps : int
        The most sweeps that each of the four chains may make before the fit gives up.
    """

    signs: Mapping[str, int] = field(default_factory=dict)
    order: Levels = field(default_factory=dict)
    prior: HalfT | InverseWishart = field(default_factory=HalfT)
    max_sweeps: int = 32_000

    def __post_init__(self) -> None:
        within("max_sweeps", self.max_sweeps, DRAWS, whole=True)
        if not isinstance(self.prior, HalfT | InverseWishart):
            raise DataError("`prior` must be a `choice.HalfT(...)` or a `choice.InverseWishart(...)`.")

    def coding(self, survey: Survey) -> Coding:
        """Return the coefficients that this model gives a survey's attributes."""
        return Coding.of(survey.attributes, self.signs, self.order, effects=self.prior.uses_effects_coding)

    def fit(self, survey: Survey, *, seed: int | None = None, engine: str = "numba") -> ChoiceFit:
        """Draw from the posterior, running longer until the population's parameters converge.

        Parameters
        ----------
        survey
            The answers.
        seed
            The same seed gives the same draws.
        engine : {"numba", "stan"}
            Stan gives the same posterior far more slowly, in one run of 2,000 iterations a chain. It takes the
            default kind of prior and tasks of one size, with no covariates or dual response.

        Raises
        ------
        ConvergenceError
            If the draws have not converged after `max_sweeps`.
        """
        one_of("engine", engine, ENGINES)
        _check_size(checked(survey))
        coding = self.coding(survey)
        covariates = Covariates.of(survey.people, survey.covariates)
        problem = Problem(survey, coding, covariates, self.prior, self.max_sweeps)
        for run in ENGINES[engine].runs(problem, np.random.default_rng(seed)):
            posterior = run.draws.posterior(coding, covariates, survey.attributes.terms, survey.ids)
            fit = ChoiceFit(posterior, survey, self, coding, covariates)
            faults = fit._unconverged(run.divergent)
            if not faults:
                return fit
        remedy = f"Try {ENGINES[engine].remedy}, fewer constraints or fewer levels."
        raise ConvergenceError(f"The fit did not converge: {faults}. {remedy}", fit)


def _check_size(survey: Survey) -> None:
    size = len(survey.ids) * len(survey.attributes.terms)
    if size > MAX_PART_WORTHS or len(survey.ids) < 2:
        raise DataError(
            f"A hierarchical model takes at least 2 respondents and at most {MAX_PART_WORTHS:,} part-worths in "
            f"all, not {len(survey.ids):,} with {size:,}. Check column {survey.respondent!r}, or fit a sample."
        )
