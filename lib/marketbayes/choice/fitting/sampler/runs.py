"""Running four chains side by side, for longer and longer."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from marketbayes.arrays import Array
from marketbayes.choice.fitting.draws import HierarchicalDraws
from marketbayes.choice.fitting.sampler.chain import Chain, design_scale
from marketbayes.choice.fitting.sampler.compiled import compiling
from marketbayes.choice.fitting.sampler.likelihood import PackedChoices
from marketbayes.choice.fitting.sampler.respondents import tuning_rate
from marketbayes.choice.models.coding import Coding
from marketbayes.choice.models.priors import Hyperparameters
from marketbayes.display.progress import progress

_CHAINS = 4
_WARMUP = 300


def runs(
    choices: PackedChoices,
    coding: Coding,
    covariates: Array,
    prior: Hyperparameters,
    draws: int,
    max_sweeps: int,
    rng: np.random.Generator,
) -> Iterator[HierarchicalDraws]:
    """Yield so many `draws` from each chain, from longer and longer runs. `covariates` is by covariate and respondent.

    Each round doubles the run and keeps every other draw in the same arrays, so memory never grows.
    """
    scale = design_scale(choices)
    with compiling():
        chains = [Chain(choices, covariates, prior, scale, own) for own in rng.spawn(_CHAINS)]
    found = HierarchicalDraws(
        means=np.empty((_CHAINS, draws, *chains[0].means.shape)),
        roots=np.empty((_CHAINS, draws, *chains[0].root.shape)),
        part_worths=np.empty((_CHAINS, draws, covariates.shape[1], len(coding.basis)), dtype="f4"),
    )

    def run(warmup: int, kept: int, thin: int, number: int, tick: Callable[[], None]) -> None:
        chain = chains[number]
        for sweep in range(warmup):
            chain.sweep(tuning_rate(sweep))
            tick()
        for draw in range(kept):
            for store in found:
                store[number, draw] = store[number, 2 * draw + 1]
        for draw in range(kept, draws):
            for _ in range(thin):
                chain.sweep()
                tick()
            found.means[number, draw] = chain.means
            found.roots[number, draw] = chain.root
            found.part_worths[number, draw] = coding.part_worths(chain.respondents.current.theta.T)

    warmup, kept, thin = _WARMUP, 0, 1
    while thin * draws <= max_sweeps:
        _each_chain(partial(run, warmup, kept, thin), warmup + thin * (draws - kept))
        yield found
        warmup, kept, thin = 0, draws // 2, 2 * thin


def _each_chain(run: Callable[[int, Callable[[], None]], None], sweeps: int) -> None:
    """Run all the chains, with a progress bar. If one fails, or on Ctrl-C, the others stop within a sweep."""
    stop = threading.Event()

    def tick() -> None:
        if stop.is_set():
            raise InterruptedError
        bar.update()

    workers = min(_CHAINS, os.cpu_count() or 1)
    with threadpool_limits(1), progress("Sampling", total=_CHAINS * sweeps) as bar, ThreadPoolExecutor(workers) as pool:
        try:
            for done in as_completed([pool.submit(run, number, tick) for number in range(_CHAINS)]):
                done.result()
        finally:
            stop.set()
