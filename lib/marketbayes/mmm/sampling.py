"""Running the Stan program efficiently: scattered starts, a dense metric, and more draws if needed."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from marketbayes import stan
from marketbayes.mmm.problem import Problem
from marketbayes.mmm.stan_input import stan_data
from marketbayes.posterior import MAX_DIVERGENT
from marketbayes.tables import Array

_PARAMETERS = ("alpha", "theta", "K", "S", "roi_free", "sigma", "rho")
"""In the order of the program's `parameters` block, which is the order of its metric."""

_WARMUP, _DRAWS = 200, 750
_ROUNDS = 5
_MOST_THINNING = 4


def runs(
    problem: Problem, prior: dict[str, Array], rng: np.random.Generator
) -> Iterator[tuple[dict[str, Array], float]]:
    """Yield ever longer runs: the variables by chain and draw, and the share of divergent transitions.

    The chains start from draws of the `prior`, so that a second mode shows up in R-hat. The first metric
    comes from the Laplace approximation, and each later one from the run before.
    """
    scale = np.median(prior["roi"], axis=0)
    prior = prior | {"roi_free": np.log(np.expm1(np.clip(prior["roi"] / scale, 0.2, 2)))}
    data, names = stan_data(problem, scale), [name for name in _PARAMETERS if name in prior]
    noise = {"sigma": problem.y.std() / 2}
    starts = [{name: prior[name][k] for name in names} | noise for k in range(4)]
    middle = {name: np.median(prior[name], axis=0) for name in names} | noise
    metric, target, thin = None, 0.8, 1
    program, seed = stan.model("media_mix"), stan.new_seed(rng)
    with suppress(RuntimeError):  # With no clean mode, Stan learns the metric by itself.
        mode = program.optimize(data, inits=middle, jacobian=True, seed=seed, require_converged=False)
        laplace = program.laplace_sample(data, mode, draws=20 * sum(np.size(v) for v in middle.values()), seed=seed)
        metric = _covariance(problem, {name: laplace.stan_variable(name) for name in names})
    for attempt in range(_ROUNDS):
        # Short windows would only spoil a good metric, so the whole warm-up tunes the step size.
        tuning = {"inv_metric": metric, "adapt_init_phase": 0, "adapt_metric_window": 0, "adapt_step_size": _WARMUP}
        options: dict[str, Any] = {"iter_warmup": 500} if metric is None else {"iter_warmup": _WARMUP, **tuning}
        options |= {"metric": "dense_e", "adapt_delta": target, "iter_sampling": _DRAWS * thin, "thin": thin}
        # Long trajectories in the first run mean a poor metric, and it is cheaper to cut them and learn a better one.
        run = stan.sample("media_mix", data, rng, inits=starts, max_treedepth=10 if attempt else 5, **options)
        drawn = {name: stan.by_chain(run, name) for name in (*names, "beta", "coefficients")}
        yield drawn, stan.divergent(run)
        # A chain caught on a far lower peak carries no weight, and would spoil the metric. It starts again.
        density = run.method_variables()["lp__"][_DRAWS // 3 :]
        good = np.flatnonzero(density.mean(axis=0) > density.mean(axis=0).max() - 3 * np.median(density.std(axis=0)))
        starts = [{name: drawn[name][good[k % len(good)], -1 - 10 * k] for name in names} for k in range(4)]
        metric = _covariance(problem, {name: np.concatenate(drawn[name][good, _DRAWS // 3 :]) for name in names})
        if stan.divergent(run) > MAX_DIVERGENT:
            target = 1 - (1 - target) / 3
        if attempt > 1 or stan.divergent(run) <= MAX_DIVERGENT:
            thin = min(2 * thin, _MOST_THINNING)


def _covariance(problem: Problem, drawn: dict[str, Array]) -> Array | None:
    """Return the covariance of draws on the unbounded scale that Stan samples on, if it is usable."""
    bounds: dict[str, Any] = {
        "alpha": (0, 1),
        "theta": (0, problem.model.lags - 1),
        "K": (0, problem.K_max),
        "rho": (-1, 1),
    }
    columns = []
    with np.errstate(all="ignore"):
        for name, values in drawn.items():
            low, high = bounds.get(name, (0, np.inf))
            free = np.log(values - low) - np.where(np.isinf(high), 0, np.log(high - values))
            columns.append(values if name == "roi_free" else free)
    free = np.column_stack(columns)
    free = free[np.isfinite(free).all(axis=1)]
    if len(free) < 5 * free.shape[1]:
        return None
    covariance = np.cov(free.T)
    return (covariance + covariance.T) / 2 + np.diag(1e-3 * np.diag(covariance) + 1e-12)
