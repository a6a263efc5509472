"""The public models. Each joins its formulas, from `models`, to the arguments and the data of its family."""

from marketbayes.clv.model.base import Model

__all__ = ["Model"]
