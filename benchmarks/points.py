"""Summaries and point fits beside lifetimes and pymc-marketing."""

from collections.abc import Iterator

from marketbayes import clv

from benchmarks.customers import ROLES, samples, simulated
from benchmarks.rivals import HEADER, HOME, ours, row, run

__all__ = ["HEADER", "measure"]


def measure(peers: set[str]) -> Iterator[list[str]]:
    """Yield the table's rows."""
    HOME.mkdir(exist_ok=True)
    log = simulated(400_000)[:1_000_000]
    log.to_parquet(file := HOME / "input.parquet")
    runs = ours(lambda _: clv.summarize(log, **ROLES), at_least=2)
    mine = [{"seconds": t, "answer": found.table[["x", "t_x", "T"]].sum()} for t, found in runs]
    yield row("Summary of 1M orders", 3, mine, run("summary", file), 1e-9, peers)

    for label, customers in zip(["CDNOW", "100k customers"], samples(), strict=True):
        customers.table.to_parquet(file)
        for model, target in (clv.BGNBD(), 10), (clv.ParetoNBD(), 25):
            runs = ours(lambda _, m=model, c=customers: m.fit(c, method="mle"), at_least=2)
            mine = [{"seconds": t, "answer": fit.params} for t, fit in runs]
            yield row(f"{model.title} point fit, {label}", target, mine, run("point", file, model.title), 0.01, peers)
