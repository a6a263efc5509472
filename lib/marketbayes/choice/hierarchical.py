"""The hierarchical logit: everyone has their own part-worths, drawn from a population that is learned too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.coding import Coding
from marketbayes.choice.contests import contests
from marketbayes.choice.fit import ChoiceFit, standardized
from marketbayes.choice.priors import HalfT, InverseWishart
from marketbayes.choice.survey import Survey, checked
from marketbayes.errors import ConvergenceError, DataError
from marketbayes.inference import stan
from marketbayes.inference.covariates import Term, design, find_terms
from marketbayes.inference.draws import dataset
from marketbayes.io.arguments import one_of, within
from marketbayes.io.saved.registry import storable

MAX_PART_WORTHS = 500_000
"""Respondents times terms. Their 2,000 draws then take 4 GB."""

_DRAWS = 500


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
    order: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    prior: HalfT | InverseWishart = field(default_factory=HalfT)
    max_sweeps: int = 32_000

    def __post_init__(self) -> None:
        within("max_sweeps", self.max_sweeps, _DRAWS, whole=True)
        if not isinstance(self.prior, HalfT | InverseWishart):
            raise DataError("`prior` must be a `choice.HalfT(...)` or a `choice.InverseWishart(...)`.")

    def coding(self, survey: Survey) -> Coding:
        """Return the coefficients that this model gives a survey's attributes."""
        return Coding.of(survey.attributes, self.signs, self.order, isinstance(self.prior, InverseWishart))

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
        one_of("engine", engine, ["numba", "stan"])
        size = len(checked(survey).ids) * len(survey.attributes.terms)
        if size > MAX_PART_WORTHS or len(survey.ids) < 2:
            raise DataError(
                f"A hierarchical model takes at least 2 respondents and at most {MAX_PART_WORTHS:,} part-worths in "
                f"all, not {len(survey.ids):,} with {size:,}. Check column {survey.respondent!r}, or fit a sample."
            )
        coding, rng = self.coding(survey), np.random.default_rng(seed)
        terms = find_terms(survey.people, "covariate", survey.covariates, "respondent")
        fit, faults = (self._run_stan if engine == "stan" else self._run)(survey, coding, terms, rng)
        if faults:
            longer = "the default `engine`" if engine == "stan" else "more `max_sweeps`"
            raise ConvergenceError(
                f"The fit did not converge: {faults}. Try {longer}, fewer constraints or fewer levels.", fit
            )
        return fit

    def _run(
        self, survey: Survey, coding: Coding, terms: list[Term], rng: np.random.Generator
    ) -> tuple[ChoiceFit, str]:
        from marketbayes.choice.sampler.kernel import pack
        from marketbayes.choice.sampler.runs import runs

        who, steps, shown = contests(survey, survey.coded)
        answers, prior = pack(who, steps @ coding.basis, shown, coding.signs), self.prior.hyper(coding, len(terms))
        covariates = standardized(survey.people, survey.people, terms).T
        for drawn in runs(answers, coding, covariates, prior, _DRAWS, self.max_sweeps, rng):
            fit = self._result(survey, coding, terms, *drawn)
            if not (faults := fit._unconverged()):
                break
        return fit, faults

    def _run_stan(
        self, survey: Survey, coding: Coding, terms: list[Term], rng: np.random.Generator
    ) -> tuple[ChoiceFit, str]:
        tasks = survey.tasks
        if terms or survey.buy or tasks["size"].nunique() > 1 or not isinstance(self.prior, HalfT):
            raise DataError(
                "The Stan program takes the `HalfT` prior and tasks of one size, with no covariates or `buy`."
            )
        prior, size = self.prior.hyper(coding, 0), len(coding.owners)
        data = {"N": len(survey.ids), "K": size, "T": len(tasks), "J": tasks["size"].iloc[0], "A": len(prior.scale)}
        data |= {
            "respondent": tasks["position"] + 1,
            "chosen": tasks["chosen"] - tasks["first"] + 1,
            "sign": coding.signs,
        }
        data |= {"X": (survey.coded @ coding.basis).reshape(len(tasks), -1, size), "attribute": prior.group + 1}
        data |= {"mu_mean": prior.center[0], "mu_sd": prior.precision[0] ** -0.5, "scale": prior.scale, "nu": prior.nu}
        run = stan.sample("hierarchical_logit", data, rng, inits=0.3, adapt_delta=0.9)
        mu, root, z = (stan.by_chain(run, name) for name in ("mu", "L", "z"))
        worths = coding.part_worths(mu[:, :, None] + (root @ z).swapaxes(2, 3))
        fit = self._result(survey, coding, terms, mu[:, :, None], root, worths)
        return fit, fit._unconverged(stan.divergent(run))

    def _result(
        self, survey: Survey, coding: Coding, terms: list[Term], means: Array, roots: Array, worths: Array
    ) -> ChoiceFit:
        mean, sd, slope = coding.moments(means[:, :, 0], roots)
        variables: dict[str, Any] = {"mean": (mean, "term"), "sd": (sd, "term")}
        coords: dict[str, Any] = {"term": survey.attributes.terms, "respondent": survey.ids}
        if terms:
            per_unit = means[:, :, 1:] / design(survey.people, terms).std(axis=0)[:, None]
            variables["effect"] = (
                ((per_unit * slope[:, :, None]) @ coding.basis.T).reshape(*mean.shape[:2], -1),
                "shift",
            )
            coords["shift"] = [f"{term.label}: {name}" for term in terms for name in survey.attributes.terms]
        variables["part_worth"] = (worths, "respondent", "term")
        variables["latent_mean"] = (means, "covariate", "coefficient")
        variables["latent_root"] = (roots, "coefficient", "factor")
        return ChoiceFit(dataset(variables, **coords), survey, self)
