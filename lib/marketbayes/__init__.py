"""Bayesian customer value (`clv`), media mix (`mmm`) and conjoint (`choice`) models."""

from marketbayes import priors
from marketbayes.display import plotting
from marketbayes.display.plotting import use_style
from marketbayes.errors import ConvergenceError, DataError, SetupError
from marketbayes.io.reading.files import read_table
from marketbayes.io.workbooks import write_tables
from marketbayes.loading import load

__all__ = [
    "ConvergenceError",
    "DataError",
    "SetupError",
    "load",
    "plotting",
    "priors",
    "read_table",
    "use_style",
    "write_tables",
]
