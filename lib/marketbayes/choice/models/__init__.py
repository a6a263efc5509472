"""The logit and its priors, as mathematics on arrays."""
