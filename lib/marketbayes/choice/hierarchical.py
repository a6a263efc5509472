"""The hierarchical logit: everyone has their own part-worths, drawn from a population that is learned too."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from marketbayes import stan
from marketbayes.choice.coding import Coding
from marketbayes.choice.contests import contests
from marketbayes.choice.fit import ChoiceFit
from marketbayes.choice.priors import HalfT, InverseWishart
from marketbayes.choice.survey import Survey, checked
from marketbayes.covariates import Term, design, find_terms
from marketbayes.display import progress
from marketbayes.errors import ConvergenceError, DataError
from marketbayes.posterior import dataset
from marketbayes.storage import storable
from marketbayes.tables import Array, one_of, within

MAX_PART_WORTHS = 500_000
"""Respondents times terms. Their 2,000 draws then take 4 GB."""

_CHAINS, _DRAWS, _WARMUP = 4, 500, 300


@storable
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
        within("max_sweeps", self.max_sweeps, _DRAWS, whole=True)
        size = len(checked(survey).ids) * len(survey.attributes.terms)
        if size > MAX_PART_WORTHS or len(survey.ids) < 2:
            raise DataError(
                f"A hierarchical model takes at least 2 respondents and at most {MAX_PART_WORTHS:,} part-worths in "
                f"all, not {len(survey.ids):,} with {size:,}. Check column {survey.respondent!r}, or fit a sample."
            )
        coding, rng = self.coding(survey), np.random.default_rng(seed)
        terms = find_terms(survey.people, "covariate", survey.covariates, "respondent")
        if engine == "stan":
            fit, faults = self._run_stan(survey, coding, terms, rng)
        else:
            fit, faults = self._run(survey, coding, terms, rng)
        if faults:
            raise ConvergenceError(
                f"The fit did not converge: {faults}. Try more `max_sweeps`, fewer constraints or fewer levels.",
                fit,
            )
        return fit

    def _run(
        self, survey: Survey, coding: Coding, terms: list[Term], rng: np.random.Generator
    ) -> tuple[ChoiceFit, str]:
        from marketbayes.choice.sampler.chain import Chain
        from marketbayes.choice.sampler.compiled import compiling
        from marketbayes.choice.sampler.kernel import pack

        who, steps, shown = contests(survey, survey.coded)
        answers, z = pack(who, steps @ coding.basis, shown, coding.signs), design(survey.people, terms)
        covariates = np.vstack([np.ones(len(z)), ((z - z.mean(axis=0)) / z.std(axis=0)).T])
        prior = self.prior.hyper(coding, len(terms))
        with compiling():
            chains = [Chain(answers, covariates, prior, own) for own in rng.spawn(_CHAINS)]
        means, roots = (np.empty((_CHAINS, _DRAWS, *part.shape)) for part in (chains[0].means, chains[0].root))
        worths = np.empty((_CHAINS, _DRAWS, len(z), len(coding.basis)), dtype="f4")

        def run(number: int, tick: Callable[[], None]) -> None:
            chain = chains[number]
            for sweep in range(_WARMUP * (thin == 1)):
                chain.sweep(tuning=1 / (2 + sweep / 20))
                tick()
            # Each round doubles the run and keeps every other draw, so memory never grows.
            kept = 0 if thin == 1 else _DRAWS // 2
            for draw in range(kept):
                for store in means, roots, worths:
                    store[number, draw] = store[number, 2 * draw + 1]
            for draw in range(kept, _DRAWS):
                for _ in range(thin):
                    chain.sweep()
                    tick()
                means[number, draw], roots[number, draw] = chain.means, chain.root
                worths[number, draw] = coding.part_worths(chain.respondents.people.theta.T)

        thin = 1
        while True:
            sweeps = _WARMUP + _DRAWS if thin == 1 else thin * _DRAWS // 2
            _each_chain(run, _CHAINS * sweeps)
            fit = self._result(survey, coding, terms, means, roots, worths)
            thin *= 2
            if not (faults := fit._unconverged()) or thin * _DRAWS > self.max_sweeps:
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


def _each_chain(run: Callable[[int, Callable[[], None]], None], sweeps: int) -> None:
    """Run all the chains, with a progress bar. If one fails, or on Ctrl-C, the others stop within a sweep."""
    from threadpoolctl import threadpool_limits

    stop = threading.Event()

    def tick() -> None:
        if stop.is_set():
            raise InterruptedError
        bar.update()

    workers = min(_CHAINS, os.cpu_count() or 1)
    with threadpool_limits(1), progress("Sampling", total=sweeps) as bar, ThreadPoolExecutor(workers) as pool:
        try:
            list(pool.map(lambda number: run(number, tick), range(_CHAINS)))
        finally:
            stop.set()
