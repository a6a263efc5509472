"""Running the Stan program efficiently: scattered starts, a dense metric, and more draws if needed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from marketbayes.arrays import Array
from marketbayes.inference import stan
from marketbayes.inference.draws import MAX_DIVERGENT
from marketbayes.inference.special import ndtri
from marketbayes.mmm.fitting.problem import Problem
from marketbayes.mmm.fitting.stan_input import stan_data
from marketbayes.mmm.models.axes import ByChannel, Draws

if TYPE_CHECKING:
    from cmdstanpy import CmdStanMCMC

_PARAMETERS = ("alpha_free", "theta_free", "K", "S", "roi_free", "sigma", "rho")
"""In the order of the program's `parameters` block, which is the order of its metric."""

_CHAINS, _WARMUP, _DRAWS = 4, 120, 750
_SETTLED = _DRAWS // 3
"""The draws of a poor run that are passed over before anything is learned from it."""
_TARGETS = (0.87, 0.94, 0.98, 0.99)
"""The acceptance rate that each fresh start aims for."""
_FIRST_DEPTH, _FULL_DEPTH = 5, 10
"""Long trajectories in the first run mean a poor metric, and it is cheaper to cut them and learn a better one."""
_MOST_THINNING = 4


class Run(NamedTuple):
    """The program's variables by chain and draw, and the share of transitions that diverged."""

    draws: Draws
    divergent: float


def runs(problem: Problem, prior: Draws, rng: np.random.Generator) -> Iterator[Run]:
    """Yield ever better runs.

    The chains start from draws of the `prior`, so that a second mode shows up in R-hat. A run that is only too short
    is doubled. One that is unhealthy starts afresh, with smaller steps and a metric learned from its draws.
    """
    sampler = _Sampler(problem, prior, rng)
    starts, metric, depth = sampler.prior_starts(), sampler.laplace_metric(), _FIRST_DEPTH
    for target in _TARGETS:
        output, run = sampler.sample(
            starts, adapt_delta=target, max_treedepth=depth, iter_sampling=_DRAWS, **_warmup(metric)
        )
        yield run
        tuning = _tuning(output) | {"max_treedepth": depth}
        thin = 1
        while thin < _MOST_THINNING and _is_healthy(run, depth):
            run = sampler.doubled(run, thin, tuning)
            thin *= 2
            yield run
        starts, metric = sampler.learn_from(run)
        depth = _FULL_DEPTH


class _Sampler:
    """The Stan program with one problem's data."""

    def __init__(self, problem: Problem, prior: Draws, rng: np.random.Generator) -> None:
        self.problem, self.rng = problem, rng
        roi_scale = np.median(prior["roi"], axis=0)
        self.data = stan_data(problem, roi_scale)
        self.prior = prior | _free_parameters(prior, roi_scale, problem.lags)
        self.parameters = [name for name in _PARAMETERS if name in self.prior]
        self.first_sigma = problem.y.std() / 2

    def sample(self, starts: list[Draws], **options: Any) -> tuple[CmdStanMCMC, Run]:
        output = stan.sample("media_mix", self.data, self.rng, _CHAINS, inits=starts, metric="dense_e", **options)
        draws = {name: stan.by_chain(output, name) for name in (*self.prior, "lp__", "treedepth__")}
        return output, Run(draws, stan.divergent(output))

    def _point(self, draws: Draws, *position: int) -> Draws:
        return {name: draws[name][position] for name in self.parameters}

    def prior_starts(self) -> list[Draws]:
        return [self._point(self.prior, chain) | {"sigma": self.first_sigma} for chain in range(_CHAINS)]

    def laplace_metric(self) -> Array | None:
        """Return a metric from the Laplace approximation. With no clean mode there is none."""
        start = {name: np.median(self.prior[name], axis=0) for name in self.parameters} | {"sigma": self.first_sigma}
        dimensions = sum(np.size(values) for values in start.values())
        program, seed = stan.model("media_mix"), stan.new_seed(self.rng)
        with suppress(RuntimeError):
            mode = stan.run(program.optimize, self.data, inits=start, jacobian=True, seed=seed, require_converged=False)
            found = stan.run(program.laplace_sample, self.data, mode, draws=20 * dimensions, seed=seed)
            return _covariance({name: found.stan_variable(name) for name in start}, self.problem.K_max)
        return None

    def doubled(self, run: Run, thin: int, tuning: dict[str, Any]) -> Run:
        """Carry a run on for as long again, and keep every other draw."""
        starts = [self._point(run.draws, chain, -1) for chain in range(_CHAINS)]
        _, more = self.sample(
            starts, adapt_engaged=False, iter_warmup=0, iter_sampling=_DRAWS * thin, thin=thin, **tuning
        )
        joined = {name: np.concatenate([values, more.draws[name]], axis=1) for name, values in run.draws.items()}
        thinned = {name: values[:, 1::2] for name, values in joined.items()}
        return Run(thinned, (run.divergent + more.divergent) / 2)

    def learn_from(self, run: Run) -> tuple[list[Draws], Array | None]:
        """Return starts and a metric from the good chains of a run."""
        good = _good_chains(run)
        starts = [self._point(run.draws, good[k % len(good)], -1 - 10 * k) for k in range(_CHAINS)]
        pooled = {name: np.concatenate(run.draws[name][good, _SETTLED:]) for name in self.parameters}
        return starts, _covariance(pooled, self.problem.K_max)


def _free_parameters(prior: Draws, roi_scale: ByChannel, lags: int) -> Draws:
    """Undo the program's `transformed parameters`, keeping clear of the tails, where a chain starts badly."""
    free = {
        "roi_free": np.log(np.expm1(np.clip(prior["roi"] / roi_scale, 0.2, 2))),
        "alpha_free": ndtri(prior["alpha"]).clip(-3, 3),
    }
    if "theta" in prior:
        free["theta_free"] = ndtri(prior["theta"] / (lags - 1)).clip(-3, 3)
    return free


def _warmup(metric: Array | None) -> dict[str, Any]:
    if metric is None:  # Stan learns its own.
        return {"iter_warmup": 500}
    # Short windows would only spoil a good metric, so the whole warm-up tunes the step size.
    return {
        "iter_warmup": _WARMUP,
        "inv_metric": metric,
        "adapt_init_phase": 0,
        "adapt_metric_window": 0,
        "adapt_step_size": _WARMUP,
    }


def _tuning(output: CmdStanMCMC) -> dict[str, Any]:
    """Return what each chain's warm-up settled on."""
    return {"step_size": list(np.asarray(output.step_size)), "inv_metric": list(np.asarray(output.inv_metric))}


def _good_chains(run: Run) -> Array:
    """Leave out chains that are caught on a far lower peak, which carries no weight."""
    log_density = run.draws["lp__"][:, _SETTLED:]
    height, spread = log_density.mean(axis=1), np.median(log_density.std(axis=1))
    return np.flatnonzero(height >= height.max() - 3 * spread)


def _is_healthy(run: Run, depth: int) -> bool:
    cut_short = (run.draws["treedepth__"] == depth).mean()
    return run.divergent <= MAX_DIVERGENT and len(_good_chains(run)) == _CHAINS and bool(cut_short < 0.5)


def _covariance(draws: Draws, K_max: ByChannel) -> Array | None:
    """Return the covariance of draws on the unconstrained scale that Stan samples on, if it is usable."""
    bounds: dict[str, tuple[float, float | Array]] = {
        "K": (0, K_max),
        "S": (0, np.inf),
        "sigma": (0, np.inf),
        "rho": (-1, 1),
    }
    unconstrained = dict(draws)
    with np.errstate(all="ignore"):
        for name in bounds.keys() & draws.keys():
            low, high = bounds[name]
            log_room_above = np.where(np.isinf(high), 0, np.log(high - draws[name]))
            unconstrained[name] = np.log(draws[name] - low) - log_room_above
    points = np.column_stack(list(unconstrained.values()))
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) < 5 * points.shape[1]:
        return None
    covariance = np.cov(points.T)
    ridge = np.diag(1e-3 * np.diag(covariance) + 1e-12)
    return (covariance + covariance.T) / 2 + ridge
