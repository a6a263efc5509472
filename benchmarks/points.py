"""Summaries and point fits beside lifetimes and pymc-marketing."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from marketbayes import clv

from benchmarks.clock import SHORT_RUN
from benchmarks.customers import ROLES, samples, simulated
from benchmarks.rivals import HEADER, HOME, ours, row, run

__all__ = ["HEADER", "measure"]


def _repeated(work: Callable[[], Any]) -> list[tuple[float, Any]]:
    """Time work that needs no seed, and may take only milliseconds, as its average over two seconds."""
    return ours(lambda _: work(), at_least=SHORT_RUN)


def measure(peers: set[str]) -> Iterator[list[str]]:
    """Yield the table's rows."""
    HOME.mkdir(exist_ok=True)
    log = simulated(400_000)[:1_000_000]
    log.to_parquet(file := HOME / "input.parquet")
    runs = _repeated(partial(clv.summarize, log, **ROLES))
    mine = [{"seconds": t, "answer": found.table[["x", "t_x", "T"]].sum()} for t, found in runs]
    yield row("Summary of 1M orders", 3, mine, run("summary", file), 1e-9, peers)

    for label, customers in zip(["CDNOW", "100k customers"], samples(), strict=True):
        customers.table.to_parquet(file)
        for model, target in (clv.BGNBD(), 10), (clv.ParetoNBD(), 25):
            runs = _repeated(partial(model.fit, customers, method="mle"))
            mine = [{"seconds": t, "answer": fit.params} for t, fit in runs]
            yield row(f"{model.title} point fit, {label}", target, mine, run("point", file, model.title), 0.01, peers)
