"""How priors and covariates saved in older formats become today's."""

from marketbayes.io.saved.registry import from_format_1

from_format_1("Prior", "prior")
# Numeric covariates were measured from zero.
from_format_1("Term", "covariate_term", lambda fields: fields | {"reference": 0.0})
