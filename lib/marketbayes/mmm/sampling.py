"""Running the Stan program efficiently: scattered starts, a dense metric, and more draws if needed."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from marketbayes.arrays import Array
from marketbayes.inference import stan
from marketbayes.inference.draws import MAX_DIVERGENT
from marketbayes.inference.special import ndtri
from marketbayes.mmm.problem import Problem
from marketbayes.mmm.stan_input import stan_data

_PARAMETERS = ("alpha_free", "theta_free", "K", "S", "roi_free", "sigma", "rho")
"""In the order of the program's `parameters` block, which is the order of its metric."""

_CHAINS, _WARMUP, _DRAWS = 4, 120, 750
_TARGETS = (0.87, 0.94, 0.98, 0.99)
"""The acceptance rate that each fresh start aims for."""
_MOST_THINNING = 4

Draws = dict[str, Array]


def runs(problem: Problem, prior: Draws, rng: np.random.Generator) -> Iterator[tuple[Draws, float]]:
    """Yield ever better runs: the variables by chain and draw, and the share of divergent transitions.

    The chains start from draws of the `prior`, so that a second mode shows up in R-hat. A run that is only too short
    is doubled. One that is unhealthy starts afresh, with smaller steps and a metric learned from its draws.
    """
    scale = np.median(prior["roi"], axis=0)
    prior = prior | {"roi_free": np.log(np.expm1(np.clip(prior["roi"] / scale, 0.2, 2)))}
    for name, top in ("alpha", 1), ("theta", problem.lags - 1):
        if name in prior:
            prior[f"{name}_free"] = ndtri(prior[name] / top).clip(-3, 3)
    data, names = stan_data(problem, scale), [name for name in _PARAMETERS if name in prior]
    noise = {"sigma": problem.y.std() / 2}
    starts = [{name: prior[name][k] for name in names} | noise for k in range(_CHAINS)]
    metric = _laplace(problem, data, {name: np.median(prior[name], axis=0) for name in names} | noise, rng)

    def sample(**options: Any) -> tuple[Any, Draws]:
        run = stan.sample("media_mix", data, rng, _CHAINS, inits=starts, metric="dense_e", **options)
        return run, {name: stan.by_chain(run, name) for name in (*prior, "lp__", "treedepth__")}

    drawn: Draws = {}
    for target in _TARGETS:
        # Long trajectories in the first run mean a poor metric, and it is cheaper to cut them and learn a better one.
        depth, thin = 10 if drawn else 5, 1
        if drawn:
            good = _good_chains(drawn)
            starts = [{name: drawn[name][good[k % len(good)], -1 - 10 * k] for name in names} for k in range(_CHAINS)]
            metric = _covariance(problem, {name: np.concatenate(drawn[name][good, _DRAWS // 3 :]) for name in names})
        # Short windows would only spoil a good metric, so the whole warm-up tunes the step size.
        tuning = {"inv_metric": metric, "adapt_init_phase": 0, "adapt_metric_window": 0, "adapt_step_size": _WARMUP}
        warmup = {"iter_warmup": 500} if metric is None else {"iter_warmup": _WARMUP, **tuning}
        run, drawn = sample(**warmup, adapt_delta=target, max_treedepth=depth, iter_sampling=_DRAWS)
        yield drawn, (divergent := stan.divergent(run))
        tuned: dict[str, Any] = {"adapt_engaged": False, "iter_warmup": 0, "max_treedepth": depth}
        tuned |= {"step_size": list(run.step_size), "inv_metric": list(run.inv_metric)}
        while thin < _MOST_THINNING and divergent <= MAX_DIVERGENT and _healthy(drawn, depth):
            starts = [{name: drawn[name][k, -1] for name in names} for k in range(_CHAINS)]
            run, more = sample(**tuned, iter_sampling=_DRAWS * thin, thin=thin)
            drawn = {name: np.concatenate([drawn[name], more[name]], axis=1)[:, 1::2] for name in drawn}
            divergent, thin = (divergent + stan.divergent(run)) / 2, 2 * thin
            yield drawn, divergent


def _good_chains(drawn: Draws) -> Array:
    """Leave out chains that are caught on a far lower peak, which carries no weight."""
    density = drawn["lp__"][:, _DRAWS // 3 :]
    return np.flatnonzero(density.mean(axis=1) >= density.mean(axis=1).max() - 3 * np.median(density.std(axis=1)))


def _healthy(drawn: Draws, depth: int) -> bool:
    return len(_good_chains(drawn)) == _CHAINS and bool((drawn["treedepth__"] == depth).mean() < 0.5)


def _laplace(problem: Problem, data: dict[str, Any], start: Draws, rng: np.random.Generator) -> Array | None:
    """Return a metric from the Laplace approximation. With no clean mode there is none, and Stan learns its own."""
    program, seed = stan.model("media_mix"), stan.new_seed(rng)
    with suppress(RuntimeError):
        mode = stan.run(program.optimize, data, inits=start, jacobian=True, seed=seed, require_converged=False)
        draws = 20 * sum(map(np.size, start.values()))
        found = stan.run(program.laplace_sample, data, mode, draws=draws, seed=seed)
        return _covariance(problem, {name: found.stan_variable(name) for name in start})
    return None


def _covariance(problem: Problem, drawn: Draws) -> Array | None:
    """Return the covariance of draws on the unbounded scale that Stan samples on, if it is usable."""
    bounds: dict[str, Any] = {"K": (0, problem.K_max), "S": (0, np.inf), "sigma": (0, np.inf), "rho": (-1, 1)}
    unbounded = dict(drawn)
    with np.errstate(all="ignore"):
        for name in bounds.keys() & drawn.keys():
            low, high = bounds[name]
            unbounded[name] = np.log(drawn[name] - low) - np.where(np.isinf(high), 0, np.log(high - drawn[name]))
    free = np.column_stack(list(unbounded.values()))
    free = free[np.isfinite(free).all(axis=1)]
    if len(free) < 5 * free.shape[1]:
        return None
    covariance = np.cov(free.T)
    return (covariance + covariance.T) / 2 + np.diag(1e-3 * np.diag(covariance) + 1e-12)
