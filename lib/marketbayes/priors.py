"""Prior distributions, for the models that let you replace their defaults."""

from marketbayes.inference.priors import Prior, beta, gamma, half_normal, inverse_gamma, lognormal, normal

__all__ = ["Prior", "beta", "gamma", "half_normal", "inverse_gamma", "lognormal", "normal"]
