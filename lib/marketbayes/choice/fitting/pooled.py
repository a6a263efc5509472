"""Sampling the pooled logit, by Metropolis from its mode."""

from collections.abc import Iterator

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.data.choice_sets import choice_sets
from marketbayes.choice.data.survey import Survey
from marketbayes.choice.models.coding import Coding
from marketbayes.choice.models.logit import PooledPosterior
from marketbayes.choice.models.priors import HalfT
from marketbayes.inference import metropolis, newton


def pooled_runs(survey: Survey, rng: np.random.Generator) -> Iterator[Array]:
    """Yield part-worths by chain, draw and term, from longer and longer runs."""
    coding = Coding.of(survey.attributes)
    precision = HalfT().hyper(coding, 0).precision[0]
    posterior = PooledPosterior(choice_sets(survey), coding.basis, precision)
    mode, _, curvature, _ = newton.maximize(posterior.with_derivatives, np.zeros(len(precision)))
    for points in metropolis.sample(posterior.log_density, mode, curvature, rng):
        yield np.moveaxis(points, 0, -1) @ coding.basis.T
