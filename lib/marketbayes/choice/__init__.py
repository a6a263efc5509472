"""What to sell, and at what price: choice-based conjoint from design to decision."""

from marketbayes.choice import plots
from marketbayes.choice.checks import screen
from marketbayes.choice.data.designs import design, design_efficiency
from marketbayes.choice.data.sawtooth import join_answers, read_cho, read_sawtooth_csv, read_sawtooth_export
from marketbayes.choice.data.survey import Survey
from marketbayes.choice.decisions.lineup import Lineup
from marketbayes.choice.decisions.market import Market
from marketbayes.choice.fit import ChoiceFit, with_part_worths
from marketbayes.choice.model import HierarchicalLogit, PooledLogit
from marketbayes.choice.models.priors import HalfT, InverseWishart
from marketbayes.choice.simulation import sample_size, simulate_answers, simulate_study

__all__ = [
    "ChoiceFit",
    "HalfT",
    "HierarchicalLogit",
    "InverseWishart",
    "Lineup",
    "Market",
    "PooledLogit",
    "Survey",
    "design",
    "design_efficiency",
    "join_answers",
    "plots",
    "read_cho",
    "read_sawtooth_csv",
    "read_sawtooth_export",
    "sample_size",
    "screen",
    "simulate_answers",
    "simulate_study",
    "with_part_worths",
]
