"""The media mix model of Jin, Wang, Sun, Chan and Koehler (2017), with what real data need."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from marketbayes.errors import ConvergenceError, DataError
from marketbayes.inference.draws import dataset
from marketbayes.io.arguments import within
from marketbayes.io.saved.registry import storable
from marketbayes.mmm.data.media import MediaData
from marketbayes.mmm.fit import MediaFit
from marketbayes.mmm.fitting import sampling
from marketbayes.mmm.fitting.given import checked_values
from marketbayes.mmm.fitting.prior_draws import draw_prior, media_share
from marketbayes.mmm.fitting.problem import Problem
from marketbayes.mmm.models.axes import PARAMETER_AXES, Draws
from marketbayes.mmm.models.baseline import Baseline
from marketbayes.mmm.models.specification import Specification, structure_of

_PRIOR_CHAINS = 4


@storable("mmm.model", ["adstock", "lags", "shape", "log_sales", "trend", "yearly_terms", "ar", "priors", "lift_tests"])
@dataclass(frozen=True, kw_only=True)
class MMM(Specification):
    """Sales are a baseline, plus `beta * hill(adstock(x))` for each channel, plus noise.

    Parameters
    ----------
    adstock : {"geometric", "delayed"}
        Whether a period's effect is strongest at once, or peaks later.
    lags : int, optional
        How many periods an effect lasts: 8 means lags 0 to 7. By default it lasts about eight weeks, which is 56
        days or 3 months, but no more than a quarter of a daily table with no `earlier_spend`.
    shape : {"hill", "reach"}
        The reach curve is Hill with its slope fixed at 1.
    log_sales : bool
        Model the log of sales, so that effects multiply.
    trend : bool
        Give the baseline a straight-line trend.
    yearly_terms : int
        Pairs of yearly sines and cosines in the baseline. Daily data also get weekday effects.
    ar : bool
        Let each period's error carry part of the last one's. Without it, errors that come in runs make
        every interval too narrow.
    priors : Priors
        Replacements for the default priors.
    lift_tests : list of LiftTest
        Experiments, which join the likelihood.
    """

    def fit(self, media: MediaData, *, seed: int | None = None) -> MediaFit[Self]:
        """Draw from the posterior with Stan, running longer until the draws converge.

        Priors that give media more than all of sales are pointed out, with a warning, before sampling.

        Raises
        ------
        ConvergenceError
            If four ever more careful runs, of up to 3,000 iterations a chain, do not converge.
        """
        problem, rng = self._problem(media), np.random.default_rng(seed)
        prior = draw_prior(problem, 400, rng)
        share = media_share(problem, prior)
        if share > 1:
            message = f"The priors give media about {share:.0%} of sales. See `model.prior(media).media_share()`."
            warnings.warn(message, stacklevel=2)
        for run in sampling.runs(problem, prior, rng):
            fit = self._result(media, problem.structure.baseline, problem.in_user_units(run.draws), "posterior")
            faults = fit._unconverged(run.divergent)
            if not faults:
                return fit
        raise ConvergenceError(
            f"The fit did not converge: {faults}. The data may not support so free a model. Try "
            "`shape='reach'`, geometric adstock, fewer channels or firmer priors.",
            fit,
        )

    def prior(self, media: MediaData, *, draws: int = 2000, seed: int | None = None) -> MediaFit[Self]:
        """Draw from the prior. The result has all the methods of a fit, so you can see what the priors imply."""
        within("draws", draws, 4, 20_000, whole=True)
        problem, per_chain = self._problem(media), draws // _PRIOR_CHAINS
        drawn = problem.in_user_units(draw_prior(problem, _PRIOR_CHAINS * per_chain, np.random.default_rng(seed)))
        by_chain = {name: values.reshape(_PRIOR_CHAINS, per_chain, *values.shape[1:]) for name, values in drawn.items()}
        return self._result(media, problem.structure.baseline, by_chain, "prior")

    def with_params(self, media: MediaData, **params: Any) -> MediaFit[Self]:
        """Return a fit with known values, for simulations and worked examples.

        Parameters
        ----------
        media
            The market. Its sales may be blank.
        **params
            `alpha`, `K` (in the channel's own units), `beta`, and if the model has them `theta` and `S`: each
            one number, or a dict by channel. Optionally `tau`, `sigma`, `rho`, and `gamma` as a dict by term.
        """
        structure = structure_of(self, _checked(media))
        values = checked_values(structure, media.channels, params)
        return self._result(media, structure.baseline, values, "given values")

    def _problem(self, media: MediaData) -> Problem:
        return Problem(structure_of(self, _checked(media)), self.priors, self.lift_tests, media)

    def _result(self, media: MediaData, baseline: Baseline, draws: Draws, kind: str) -> MediaFit[Self]:
        variables = {name: (values, *PARAMETER_AXES[name]) for name, values in draws.items()}
        posterior = dataset(variables, channel=media.channels, term=np.array(baseline.names, dtype=object))
        return MediaFit(posterior, replace(self, lags=self.lags_for(media)), media, kind, baseline)


def _checked(media: MediaData) -> MediaData:
    if not isinstance(media, MediaData):
        raise DataError("Pass `mmm.MediaData(table, date=..., sales=..., channels=[...])`.")
    return media
