"""The pooled logit: one set of part-worths for everyone."""

from dataclasses import dataclass

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.coding import Coding
from marketbayes.choice.contests import contests
from marketbayes.choice.fit import ChoiceFit
from marketbayes.choice.priors import HalfT
from marketbayes.choice.survey import Survey, checked
from marketbayes.errors import ConvergenceError
from marketbayes.inference import metropolis, newton
from marketbayes.inference.draws import dataset
from marketbayes.io.saved.registry import storable


@storable("choice.pooled_logit", [])
@dataclass(frozen=True)
class PooledLogit:
    """A logit that takes all respondents to be alike: the floor that a hierarchical model must beat.

    Its weak prior, that of `HalfT` on the population's means, keeps a level that always wins finite.
    """

    def fit(self, survey: Survey, *, seed: int | None = None) -> ChoiceFit:
        """Draw from the posterior. The same `seed` gives the same draws."""
        coding = Coding.of(checked(survey).attributes)
        _, steps, shown = contests(survey, survey.coded)
        # Many respondents see the same task and answer alike, so each distinct contest is worked once.
        both, weight = np.unique(np.dstack([steps, shown]), axis=0, return_counts=True)
        steps, shown = (both[..., :-1] @ coding.basis).swapaxes(0, 1).copy(), both[..., -1:].swapaxes(0, 1)
        precision = HalfT().hyper(coding, 0).precision[0]

        def odds(points: Array) -> tuple[Array, Array]:
            losers = shown * np.exp(np.minimum(steps @ points, 600))
            return losers, precision @ points**2 / -2 - weight @ np.log1p(losers.sum(axis=0))

        def objective(point: Array) -> tuple[float, Array, Array]:
            losers, value = odds(point[:, None])
            pulls = losers / (1 + losers.sum(axis=0)) * steps
            scores = pulls.sum(axis=0)
            information = np.tensordot(pulls * weight[:, None], steps, ([0, 1], [0, 1])) - scores.T * weight @ scores
            return float(value[0]), -precision * point - weight @ scores, information + np.diag(precision)

        def log_density(points: Array) -> Array:
            parts = np.array_split(points, min(1 + points.shape[1] * shown.size // 200_000, points.shape[1]), axis=1)
            return np.concatenate([odds(part)[1] for part in parts])

        mode, _, curvature, _ = newton.maximize(objective, np.zeros(len(precision)))
        for points in metropolis.sample(log_density, mode, curvature, np.random.default_rng(seed)):
            worths = np.moveaxis(points, 0, -1) @ coding.basis.T
            fit = ChoiceFit(dataset({"mean": (worths, "term")}, term=survey.attributes.terms), survey, self)
            if not (faults := fit._unconverged()):
                return fit
        raise ConvergenceError(f"The fit did not converge: {faults}. Try merging rare levels.", fit)
