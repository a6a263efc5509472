"""The media mix model of Jin, Wang, Sun, Chan and Koehler (2017), with what real data need."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.errors import ConvergenceError, DataError
from marketbayes.inference.draws import dataset
from marketbayes.io.arguments import listed, one_of, within
from marketbayes.io.saved.registry import storable
from marketbayes.mmm import sampling
from marketbayes.mmm.data import MediaData
from marketbayes.mmm.fit import MediaFit
from marketbayes.mmm.lift import LiftTest
from marketbayes.mmm.priors import Priors
from marketbayes.mmm.problem import Problem, baseline_terms

MAX_LAGS = 120
_DEFAULT_LAGS = {"day": 56, "week": 8, "month": 3}


@storable("mmm.model", ["adstock", "lags", "shape", "log_sales", "trend", "yearly_terms", "ar", "priors", "lift_tests"])
@dataclass(frozen=True, kw_only=True)
class MMM:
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

    adstock: str = "geometric"
    lags: int | None = None
    shape: str = "hill"
    log_sales: bool = False
    trend: bool = True
    yearly_terms: int = 2
    ar: bool = True
    priors: Priors = field(default_factory=Priors)
    lift_tests: Sequence[LiftTest] = ()

    def __post_init__(self) -> None:
        one_of("adstock", self.adstock, ["geometric", "delayed"])
        one_of("shape", self.shape, ["hill", "reach"])
        if self.lags is not None:
            within("lags", self.lags, 1 + (self.adstock == "delayed"), MAX_LAGS, whole=True)
        within("yearly_terms", self.yearly_terms, 0, 26, whole=True)
        if not isinstance(self.priors, Priors):
            raise DataError("`priors` must be an `mmm.Priors`, such as `mmm.Priors(roi=mmm.roi_between(1, 4))`.")
        tests = [self.lift_tests] if isinstance(self.lift_tests, LiftTest) else self.lift_tests
        object.__setattr__(self, "lift_tests", tuple(tests))

    def lags_for(self, media: MediaData) -> int:
        """Return how many of a table's periods an effect lasts."""
        if self.lags is not None:
            return self.lags
        if media.unit == "day" and media.earlier_spend is None:
            return int(np.clip(len(media) // 4, 8, _DEFAULT_LAGS["day"]))
        return _DEFAULT_LAGS[media.unit]

    def fit(self, media: MediaData, *, seed: int | None = None) -> MediaFit:
        """Draw from the posterior with Stan, running longer until the draws converge.

        Priors that give media more than all of sales are pointed out, with a warning, before sampling.

        Raises
        ------
        ConvergenceError
            If four ever more careful runs, of up to 3,000 iterations a chain, do not converge.
        """
        problem, rng = Problem(self, _checked(media)), np.random.default_rng(seed)
        prior = problem.draw_prior(400, rng)
        if (share := (prior["roi"] @ problem.spend).mean() / np.abs(problem.sales[problem.first :]).sum()) > 1:
            message = f"The priors give media about {share:.0%} of sales. See `model.prior(media).media_share()`."
            warnings.warn(message, stacklevel=2)
        for drawn, divergent in sampling.runs(problem, prior, rng):
            fit = self._result(media, problem.in_user_units(drawn), "posterior")
            if not (faults := fit._unconverged(divergent)):
                return fit
        raise ConvergenceError(
            f"The fit did not converge: {faults}. The data may not support so free a model. Try "
            "`shape='reach'`, geometric adstock, fewer channels or firmer priors.",
            fit,
        )

    def prior(self, media: MediaData, *, draws: int = 2000, seed: int | None = None) -> MediaFit:
        """Draw from the prior. The result has all the methods of a fit, so you can see what the priors imply."""
        within("draws", draws, 4, 20_000, whole=True)
        problem = Problem(self, _checked(media))
        drawn = problem.in_user_units(problem.draw_prior(draws - draws % 4, np.random.default_rng(seed)))
        return self._result(media, {name: v.reshape(4, draws // 4, *v.shape[1:]) for name, v in drawn.items()}, "prior")

    def with_params(self, media: MediaData, **params: Any) -> MediaFit:
        """Return a fit with known values, for simulations and worked examples.

        Parameters
        ----------
        media
            The market. Its sales may be blank.
        **params
            `alpha`, `K` (in the channel's own units), `beta`, and if the model has them `theta` and `S`: each
            one number, or a dict by channel. Optionally `tau`, `sigma`, `rho`, and `gamma` as a dict by term.
        """
        needed = ["alpha", *["theta"] * (self.adstock == "delayed"), "K", *["S"] * (self.shape == "hill"), "beta"]
        scalars = ["sigma", "tau", *["rho"] * self.ar]
        if not set(needed) <= set(params) <= {*needed, *scalars, "gamma"}:
            raise DataError(f"This model needs {listed(needed)}, and can take {listed([*scalars, 'gamma'])}.")
        for name, low, high in ("sigma", 0, np.inf), ("tau", -np.inf, np.inf), ("rho", -0.999999, 0.999999):
            within(name, params.get(name, 0), low, high)
        terms = list(baseline_terms(self, media, _checked(media).table))
        found = {name: _each(name, params[name], media.channels) for name in needed}
        found |= {name: np.array(params.get(name, 0), dtype=float) for name in scalars}
        found["gamma"] = _each("gamma", dict.fromkeys(terms, 0) | dict(params.get("gamma", {})), terms)
        return self._result(media, {name: values[None, None] for name, values in found.items()}, "given values")

    def _result(self, media: MediaData, found: dict[str, Array], kind: str) -> MediaFit:
        axes = {name: ("term",) if name == "gamma" else ("channel",) * (found[name].ndim - 2) for name in found}
        terms = np.array(baseline_terms(self, media, media.table.iloc[:1]).columns, dtype=object)
        posterior = dataset({name: (found[name], *axes[name]) for name in found}, channel=media.channels, term=terms)
        return MediaFit(posterior, replace(self, lags=self.lags_for(media)), media, kind)


def _checked(media: MediaData) -> MediaData:
    if not isinstance(media, MediaData):
        raise DataError("Pass `mmm.MediaData(table, date=..., sales=..., channels=[...])`.")
    return media


def _each(name: str, value: Any, labels: Sequence[str]) -> Array:
    by_label = dict(value) if isinstance(value, Mapping | pd.Series) else dict.fromkeys(labels, value)
    if set(by_label) != set(labels):
        raise DataError(f"`{name}` must be given for {listed(labels, 20)}, not {listed(by_label, 20)}.")
    for number in by_label.values():
        within(
            name, number, {"K": 1e-300, "S": 1e-300, "gamma": -np.inf}.get(name, 0), 1 if name == "alpha" else np.inf
        )
    return np.array([by_label[label] for label in labels], dtype=float)
