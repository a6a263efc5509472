"""Running four chains side by side, for longer and longer."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from marketbayes.arrays import Array
from marketbayes.choice.coding import Coding
from marketbayes.choice.priors import Hyper
from marketbayes.choice.sampler.chain import Chain
from marketbayes.choice.sampler.compiled import compiling
from marketbayes.choice.sampler.kernel import Answers
from marketbayes.choice.sampler.respondents import tuning_rate
from marketbayes.display.progress import progress

_CHAINS, _WARMUP = 4, 300


def runs(
    answers: Answers, coding: Coding, covariates: Array, prior: Hyper, draws: int, most: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Array, Array]]:
    """Yield the population's means and roots, and the part-worths, by chain and draw, up to the `most` sweeps.

    Each round doubles the run and keeps every other draw in the same arrays, so memory never grows.
    """
    with compiling():
        chains = [Chain(answers, covariates, prior, own) for own in rng.spawn(_CHAINS)]
    means, roots = (np.empty((_CHAINS, draws, *part.shape)) for part in (chains[0].means, chains[0].root))
    worths = np.empty((_CHAINS, draws, covariates.shape[1], len(coding.basis)), dtype="f4")

    def run(warmup: int, kept: int, thin: int, number: int, tick: Callable[[], None]) -> None:
        chain = chains[number]
        for sweep in range(warmup):
            chain.sweep(tuning_rate(sweep))
            tick()
        for draw in range(kept):
            for store in means, roots, worths:
                store[number, draw] = store[number, 2 * draw + 1]
        for draw in range(kept, draws):
            for _ in range(thin):
                chain.sweep()
                tick()
            means[number, draw], roots[number, draw] = chain.means, chain.root
            worths[number, draw] = coding.part_worths(chain.respondents.people.theta.T)

    warmup, kept, thin = _WARMUP, 0, 1
    while thin * draws <= most:
        _each_chain(partial(run, warmup, kept, thin), warmup + thin * (draws - kept))
        yield means, roots, worths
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
