"""The rules by which a person divides their choice among options, given each one's utility."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from marketbayes.arrays import Array
from marketbayes.inference.special import expit


class Split(NamedTuple):
    """Each option's `shares` of a person, and the `inclusive_value`: the utility of facing them all."""

    shares: Array
    inclusive_value: Array


class ChoiceRule(ABC):
    """A rule, with its `title` in a summary and the `scale` of the noise in people's utilities."""

    title: ClassVar[str]
    scale: ClassVar[float]

    @abstractmethod
    def attraction(self, utilities: Array, best: Array) -> Array:
        """Return weights in proportion to the shares, with 1 for the option whose utility is the `best`."""

    def split(self, utilities: Array) -> Split:
        """Divide each person among the options on the first axis."""
        best = utilities.max(axis=0)
        weights = self.attraction(utilities, best)
        total = weights.sum(axis=0)
        return Split(weights / total, best + np.log(total) * self.scale)

    def wins(self, utility: Array, rivals: Array) -> Array:
        """Return an option's share of each person, against rivals whose inclusive value is given."""
        return expit((utility - rivals) / self.scale)


class LogitRule(ChoiceRule):
    """Each person splits by their choice probabilities."""

    title = "logit"
    scale = 1.0

    def attraction(self, utilities: Array, best: Array) -> Array:
        """Return each option's odds against the best."""
        return np.exp(utilities - best)


class FirstChoiceRule(ChoiceRule):
    """Each person takes the option of highest utility. It is a very sharp logit, so that equal products share."""

    title = "first-choice"
    scale = 1e-7

    def attraction(self, utilities: Array, best: Array) -> Array:
        """Mark the options that tie for the best."""
        return (utilities >= best - 1e-9).astype(float)


RULES = {"logit": LogitRule(), "first": FirstChoiceRule()}
