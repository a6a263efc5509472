"""Bayesian customer value (`clv`), media mix (`mmm`) and conjoint (`choice`) models."""

from marketbayes import priors
from marketbayes.errors import ConvergenceError, DataError, SetupError
from marketbayes.plotting import use_style
from marketbayes.reading import read_table
from marketbayes.storage import load
from marketbayes.workbooks import write_tables

__all__ = ["ConvergenceError", "DataError", "SetupError", "load", "priors", "read_table", "use_style", "write_tables"]
