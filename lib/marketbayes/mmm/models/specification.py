"""A model's settings, and the pieces that they choose."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from marketbayes.errors import DataError
from marketbayes.io.arguments import one_of, within
from marketbayes.mmm.data.lift import LiftTest
from marketbayes.mmm.data.media import MediaData
from marketbayes.mmm.models.baseline import Baseline, choose_baseline
from marketbayes.mmm.models.channels import CARRYOVERS, SHAPES, Carryover, Shape
from marketbayes.mmm.models.links import Identity, Link, Log
from marketbayes.mmm.models.priors import Priors

MAX_LAGS = 120
_DEFAULT_LAGS = {"day": 56, "week": 8, "month": 3}


@dataclass(frozen=True, kw_only=True)
class Specification:
    """The checked settings of `MMM`, which documents them."""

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
        one_of("adstock", self.adstock, CARRYOVERS)
        one_of("shape", self.shape, SHAPES)
        if self.lags is not None:
            within("lags", self.lags, CARRYOVERS[self.adstock].fewest_lags, MAX_LAGS, whole=True)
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


class Structure(NamedTuple):
    """The pieces of a model for one table. Fitting and results use these, and never the settings that chose them."""

    link: Link
    baseline: Baseline
    carryover: Carryover
    shape: Shape
    lags: int
    ar: bool

    @property
    def channel_parameters(self) -> tuple[str, ...]:
        """The parameters that each channel has."""
        return (*self.carryover.parameters, *self.shape.parameters, "beta")

    @property
    def scalar_parameters(self) -> tuple[str, ...]:
        """The parameters that are one number."""
        return ("sigma", "tau", "rho") if self.ar else ("sigma", "tau")


def structure_of(model: Specification, media: MediaData, baseline: Baseline | None = None) -> Structure:
    """Choose a model's pieces. A fit passes the `baseline` that its draws belong to."""
    return Structure(
        link=Log() if model.log_sales else Identity(),
        baseline=baseline or choose_baseline(media, model.trend, model.yearly_terms),
        carryover=CARRYOVERS[model.adstock],
        shape=SHAPES[model.shape],
        lags=model.lags_for(media),
        ar=model.ar,
    )
