"""The course's Stan programs, to read and to run."""

from marketbayes.inference.stan import model, source

__all__ = ["model", "source"]
