"""The free coefficients that a sampler sees, and how they become part-worths."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from marketbayes.arrays import Array
from marketbayes.choice.data.attributes import Attributes
from marketbayes.choice.data.profiles import Levels
from marketbayes.choice.data.terms import Categorical, Linear
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.saved.registry import storable

_MAX_LOG = 30
"""The log of a signed coefficient is capped here, so that utilities cannot overflow."""


class Moments(NamedTuple):
    """The part-worths' `mean` and `sd` in a population, and the `slope` of each beta's mean in its coefficient's."""

    mean: Array
    sd: Array
    slope: Array


def check_signs(attributes: Attributes, signs: Mapping[str, int]) -> None:
    """Refuse a sign other than 1 or -1, or one for anything but a linear attribute."""
    linear = attributes.of_kind(Linear)
    for name, sign in signs.items():
        if name not in linear or sign not in (1, -1):
            raise DataError(
                f"`signs` gives 1 or -1 to linear attributes, which are {listed(linear, 20) or 'none'}, "
                f"not {sign!r} to {name!r}. For a categorical attribute, use `order`."
            )


@storable("choice.coding", ["basis", "signs", "owners"])
@dataclass(frozen=True, eq=False)
class Coding:
    """Part-worths are `basis @ beta`, where beta is a coefficient or, if it has a sign, `sign * exp` of it."""

    basis: Array
    signs: Array
    owners: tuple[str, ...]
    """The attribute of each coefficient."""

    @classmethod
    def of(
        cls,
        attributes: Attributes,
        signs: Mapping[str, int] | None = None,
        order: Levels | None = None,
        effects: bool = False,
    ) -> Self:
        """Code by orthonormal contrasts and standardized slopes or, with `effects`, in the classic way.

        An ordered attribute is coded by the increments from each level to the next, which are positive.
        """
        from scipy.linalg import block_diag

        signs = dict(signs or {})
        check_signs(attributes, signs)
        blocks = {
            term.name: term.effects_coding() if effects else term.contrasts() for term in attributes.utility_terms
        }
        categorical = attributes.of_kind(Categorical)
        for name, ranked in (order or {}).items():
            if name not in categorical:
                raise DataError(
                    f"`order` is for categorical attributes, and {name!r} is not one. For a linear one, use `signs`."
                )
            increments = categorical[name].increments(ranked)
            # Scaled so that the whole climb, not each increment, is the size of a typical attribute's range.
            blocks[name] = increments if effects else increments * (2 / increments.shape[1])
            signs[name] = 1
        owners: list[str] = []
        for name, block in blocks.items():
            owners += [name] * block.shape[1]
        by_coefficient = np.array([signs.get(name, 0) for name in owners], dtype=float)
        return cls(block_diag(*blocks.values()), by_coefficient, tuple(owners))

    @property
    def is_signed(self) -> Array:
        """Which coefficients are logs."""
        return self.signs != 0

    def beta(self, theta: Array) -> Array:
        """Apply the signs to coefficients on the last axis."""
        beta, signed = theta.copy(), self.is_signed
        beta[..., signed] = self.signs[signed] * np.exp(np.minimum(theta[..., signed], _MAX_LOG))
        return beta

    def part_worths(self, theta: Array) -> Array:
        """Turn coefficients on the last axis into part-worths."""
        return self.beta(theta) @ self.basis.T.astype(theta.dtype)

    def moments(self, mean: Array, root: Array) -> Moments:
        """Describe the part-worths of a normal population of coefficients, given its covariance's Cholesky factor."""
        signed = self.is_signed
        covariance = root @ root.swapaxes(-1, -2)
        variance = np.diagonal(covariance, axis1=-2, axis2=-1)
        beta_mean = self.beta(np.where(signed, mean + variance / 2, mean))
        slope = np.where(signed, beta_mean, 1)
        # No part-worth mixes signed and free coefficients, so their covariance with each other is never used.
        lognormal = np.expm1(np.minimum(covariance, 2 * _MAX_LOG))
        beta_covariance = np.where(np.outer(signed, signed), lognormal, covariance)
        beta_covariance *= slope[..., None] * slope[..., None, :]
        worth_variance = ((self.basis @ beta_covariance) * self.basis).sum(axis=-1)
        return Moments(beta_mean @ self.basis.T, np.sqrt(worth_variance), slope)
