"""The hierarchical logit's sampler. Its moves are compiled by Numba, so import it only when there is a fit to make."""
