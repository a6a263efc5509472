"""From data and a model's formulas to estimates and draws."""
