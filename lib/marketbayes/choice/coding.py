"""The free coefficients that a sampler sees, and how they become part-worths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.attributes import Attributes
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.labels import positions


@dataclass(frozen=True)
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
        order: Mapping[str, Sequence[Any]] | None = None,
        effects: bool = False,
    ) -> Self:
        """Code by orthonormal contrasts and standardized slopes or, with `effects`, in the classic way.

        An ordered attribute is coded by the steps up from each level to the next.
        """
        from scipy.linalg import block_diag

        signs, order, blocks = dict(signs or {}), order or {}, attributes.contrasts()
        if effects:
            for name, (rows, free) in ((name, block.shape) for name, block in blocks.items()):
                blocks[name] = np.eye(1) if rows == free else np.vstack([np.eye(free), -np.ones(free)])
        for name, sign in signs.items():
            if name not in attributes.tested or sign not in (1, -1):
                raise DataError(
                    f"`signs` gives 1 or -1 to linear attributes, which are {listed(attributes.tested, 20) or 'none'}, "
                    f"not {sign!r} to {name!r}. For a categorical attribute, use `order`."
                )
        for name, ranked in order.items():
            if name not in attributes.levels:
                raise DataError(
                    f"`order` is for categorical attributes, and {name!r} is not one. For a linear one, use `signs`."
                )
            levels = attributes.levels[name]
            found = positions(pd.Index(levels), ranked)
            if sorted(found) != list(range(len(levels))):
                raise DataError(
                    f"The `order` of {name!r} must list each level once, worst first: {listed(levels, 50)}."
                )
            steps = np.tri(len(levels), len(levels) - 1, -1)[np.argsort(found)]
            # Scaled so that the whole climb, not each step, is the size of a typical attribute's range.
            blocks[name], signs[name] = (steps - steps.mean(axis=0)) * (1 if effects else 2 / (len(levels) - 1)), 1
        owners = tuple(name for name, block in blocks.items() for _ in range(block.shape[1]))
        return cls(block_diag(*blocks.values()), np.array([signs.get(name, 0) for name in owners], dtype=float), owners)

    def beta(self, theta: Array) -> Array:
        """Apply the signs to coefficients on the last axis."""
        beta, signed = theta.copy(), self.signs != 0
        beta[..., signed] = self.signs[signed] * np.exp(np.minimum(theta[..., signed], 30))
        return beta

    def part_worths(self, theta: Array) -> Array:
        """Turn coefficients on the last axis into part-worths."""
        return self.beta(theta) @ self.basis.T.astype(theta.dtype)

    def moments(self, mean: Array, root: Array) -> tuple[Array, Array, Array]:
        """Return the part-worths' mean and sd in a normal population, and how beta's mean moves with `mean`."""
        covariance, signed = root @ root.swapaxes(-1, -2), self.signs != 0
        center = self.beta(mean + signed * np.diagonal(covariance, axis1=-2, axis2=-1) / 2)
        slope = np.where(signed, center, 1)
        # No part-worth mixes signed and free coefficients, so their covariance with each other is never used.
        covariance = np.where(np.outer(signed, signed), np.expm1(np.minimum(covariance, 60)), covariance)
        covariance *= slope[..., None] * slope[..., None, :]
        return center @ self.basis.T, np.sqrt(((self.basis @ covariance) * self.basis).sum(axis=-1)), slope
