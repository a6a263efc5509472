"""The one fitting path that all customer models share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from marketbayes.clv.fitting.problem import Problem
from marketbayes.clv.fitting.shortcut import shortcut
from marketbayes.clv.fitting.training import Training
from marketbayes.clv.models.formulas import Formulas, Point
from marketbayes.clv.models.population import Population, term_positions
from marketbayes.inference import metropolis
from marketbayes.inference.draws import convergence_faults, dataset
from marketbayes.inference.priors import Prior

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Estimate:
    """Draws by chain, or a single point, with the log-likelihood at their median."""

    posterior: xr.Dataset
    log_likelihood: float
    notes: tuple[str, ...]
    failure: str = ""
    """Why the estimate cannot be trusted, if it cannot."""


def maximum_likelihood(model: Formulas, training: Training, priors: Mapping[str, Prior]) -> Estimate:
    """Find the maximum of the likelihood. The priors are only checked."""
    if limit := model.limit(training.rows):
        return fixed(model, limit.point, limit.note)
    problem = Problem(model, training, priors, with_prior=False)
    peak = problem.peak()
    failure = ""
    if not peak.interior:
        failure = (
            f"The {model.title} likelihood has no interior maximum for these customers: it stays flat "
            "or keeps rising as the parameters run off. Use the default method, whose priors hold them."
        )
    posterior = _by_chain(problem.reported(peak.point[:, None]), chains=1)
    return _fitted(posterior, float(peak.value), training, failure)


def sample_posterior(model: Formulas, training: Training, priors: Mapping[str, Prior], seed: int | None) -> Estimate:
    """Draw from the posterior, in ever longer runs until one converges."""
    if limit := model.limit(training.rows):
        return fixed(model, limit.point, limit.note, metropolis.CHAINS, metropolis.DRAWS)
    problem = Problem(model, training, priors, with_prior=True)
    mode, _, curvature, interior = problem.peak()
    rng = np.random.default_rng(seed)
    log_likelihood = shortcut(problem, mode, curvature, rng) if interior else problem.log_likelihood
    for points in metropolis.sample(partial(problem.log_density, log_likelihood, mode), mode, curvature, rng):
        posterior = _by_chain(problem.reported(points.reshape(len(points), -1)), metropolis.CHAINS)
        faults = convergence_faults(posterior, [str(name) for name in posterior.data_vars])
        if not faults:
            break
    failure = f"The fit did not converge: {faults}. Try tighter `priors` or fewer covariates." if faults else ""
    median = np.median(points, axis=(1, 2))
    return _fitted(posterior, float(problem.log_likelihood(median[:, None])[0]), training, failure)


def fixed(model: Formulas, point: Point, note: str, chains: int = 1, draws: int = 1) -> Estimate:
    """Return parameters that are known, as draws that are all alike."""
    variables = {name: (np.full((chains, draws), point[name], dtype=float),) for name in model.names}
    return Estimate(dataset(variables), np.nan, (note,))


def _fitted(posterior: xr.Dataset, log_likelihood: float, training: Training, failure: str) -> Estimate:
    note = f"Fitted to {training.rows.weight.sum():,.0f} customers. Log-likelihood {log_likelihood:,.2f}."
    return Estimate(posterior, log_likelihood, (note, *training.notes), failure)


def _by_chain(population: Population[Formulas], chains: int) -> xr.Dataset:
    """Return the draws with a variable for each parameter, and one for the coefficients of each role."""
    variables: dict[str, tuple[Any, ...]] = {
        name: (values.reshape(chains, -1),) for name, values in population.params.items()
    }
    labels = {}
    for role in population.model.scaled:
        if positions := term_positions(population.terms, role):
            by_draw = population.coefficients[positions].T
            variables[role] = (by_draw.reshape(chains, -1, len(positions)), f"{role}_term")
            labels[f"{role}_term"] = [population.terms[k].label for k in positions]
    return dataset(variables, **labels)
