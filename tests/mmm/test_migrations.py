"""Media fits from older formats."""

from pathlib import Path

import marketbayes as mb
import pandas as pd
from marketbayes.mmm.models import baseline


def test_a_format_1_fit_gains_the_terms_that_it_was_fitted_with():
    fit = mb.load(Path(__file__).parents[1] / "saved" / "format-1" / "DailyPrior.nc")
    assert fit.baseline.names == list(fit.posterior.indexes["term"])
    assert fit.baseline.terms[0] == baseline.Trend("trend", pd.Timestamp("2024-01-01"), 365.25)
    assert fit.baseline.terms[4] == baseline.Harmonic("cos_2", "cos", 2, 365.25)
    assert fit.baseline.terms[-1] == baseline.Weekday("Sunday", 6)
