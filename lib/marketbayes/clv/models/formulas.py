"""What every customer model supplies."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple, TypeAlias

from marketbayes.arrays import Array
from marketbayes.clv.data.rows import Rows
from marketbayes.inference.priors import Prior, lognormal

_STEP = 1e-4
"""The relative step of a numerical derivative."""

Point: TypeAlias = dict[str, float]
"""One value of each parameter."""

Gradient: TypeAlias = dict[str, Array]
"""The derivative of each row's log-likelihood in each parameter."""


class Params(dict[str, Array]):
    """A model's parameters by name, each of shape (1, draws) or, where covariates move it, (rows, draws)."""

    @property
    def draws(self) -> int:
        """The number of draws."""
        return next(iter(self.values())).shape[1]

    def pick(self, *names: str) -> list[Array]:
        """Return some parameters, to unpack."""
        return [self[name] for name in names]

    def of_rows(self, which: Array | list[int]) -> "Params":
        """Return the parameters of some of the rows."""
        return Params({name: values[which] if len(values) > 1 else values for name, values in self.items()})


class Limit(NamedTuple):
    """The parameters for data that leave nothing to estimate, and a note that says why."""

    point: Point
    note: str


class Formulas:
    """The mathematics of a population of customers. A model subclasses one of the families below this class."""

    title: ClassVar[str]
    names: ClassVar[tuple[str, ...]]
    """The parameters, all positive, in the order of a fit's summary."""
    wanted: ClassVar[str]
    """What a message asks for when it needs a model of this family."""
    scaled: ClassVar[Mapping[str, str]] = {}
    """The parameter that each role of covariate divides by `exp(c * z)`."""
    timed: ClassVar[bool] = True
    """Whether the parameters depend on the unit of time."""
    sure_curvature: ClassVar[float] = 1.0
    """A peak that is at least this sharp in every direction, in logs, is taken to be the highest."""

    def log_likelihood(self, params: Params, rows: Rows) -> Array:
        """Return the log-likelihood by row and draw."""
        raise NotImplementedError

    def log_likelihood_and_gradient(self, params: Params, rows: Rows) -> tuple[Array, Gradient]:
        """Also return the derivatives. Central differences serve for a cheap likelihood."""
        gradient = {}
        for name, value in params.items():
            above = self.log_likelihood(Params(params | {name: value * (1 + _STEP)}), rows)
            below = self.log_likelihood(Params(params | {name: value * (1 - _STEP)}), rows)
            gradient[name] = (above - below) / (2 * _STEP * value)
        return self.log_likelihood(params, rows), gradient

    def default_priors(self, rows: Rows) -> dict[str, Prior]:
        """Return weak lognormal priors, placed by the data's own scale so that units do not matter."""
        return {name: lognormal(1, 1.5) for name in self.names}

    def starts(self, typical: Point, rows: Rows) -> list[Point]:
        """Return where to look for the maximum, likeliest first, given the default priors' medians."""
        return [typical]

    def limit(self, rows: Rows) -> Limit | None:
        """Return the parameters for data that leave nothing to estimate, if these are such."""
        return None
