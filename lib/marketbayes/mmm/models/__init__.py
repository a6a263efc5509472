"""The mathematics of a media mix model, and its priors."""
