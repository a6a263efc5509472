"""Large jobs: wall time and peak memory, each in a process of its own."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from marketbayes import choice, clv, datasets, mmm

from benchmarks import customers, media
from benchmarks.rivals import HOME

HEADER = ["Job", "Size", "Wall time", "Peak memory"]


def _orders(size: int) -> Callable[[], Any]:
    import duckdb

    def work() -> None:
        connection = duckdb.connect(config={"memory_limit": "4GB", "temp_directory": str(HOME / "spill")})
        files = [str(HOME / "orders" / f"{k}.parquet") for k in range(size // 5_000_000)]
        found = clv.summarize(connection.read_parquet(files), **customers.ROLES)
        fits = [model.fit(found, seed=1) for model in (clv.BGNBD(), clv.GammaGamma())]
        clv.lifetime_value(*fits, found, annual_rate=0.1, draws=200).write_parquet(str(HOME / "scores.parquet"))

    return work


def _value(size: int) -> Callable[[], Any]:
    found = clv.summarize(customers.simulated(size), **customers.ROLES)
    return lambda: clv.lifetime_value(
        *(m.fit(found, seed=1) for m in (clv.BGNBD(), clv.GammaGamma())), found, annual_rate=0.1
    )


def _media(size: int) -> Callable[[], Any]:
    data = mmm.MediaData(media.simulated(size), date="date", sales="y", channels=media.CHANNELS, controls=["z1", "z2"])
    return lambda: mmm.MMM().fit(data, seed=1).optimize(2000, 13)


def _retail(size: int) -> Callable[[], Any]:
    table = datasets.retail_media()
    channels = list(table.filter(like="mdsp_"))[:size]
    return lambda: mmm.MMM().fit(mmm.MediaData(table, date="wk_strt_dt", sales="sales", channels=channels), seed=1)


def _survey(size: int) -> Callable[[], Any]:
    levels = {f"a{k}": range(4) for k in range(10)}
    design = choice.design(levels, tasks=15, options=4, versions=20, seed=0)
    mean = {name: dict(enumerate([-0.6, -0.2, 0.2, 0.6])) for name in levels}
    survey = choice.simulate_study(design, mean, 0.6, size, seed=0).survey
    return lambda: choice.HierarchicalLogit().fit(survey, seed=1)


JOBS = {
    "Orders in Parquet to values in Parquet, by DuckDB with a 4 GB limit, on 200 draws": (
        _orders,
        10_000_000,
        "orders",
    ),
    "Fit, and value every customer on 1,000 draws, in pandas": (_value, 100_000, "customers"),
    "Media fit and plan, 4 channels": (_media, 156, "weeks"),
    "Media fit, to the retailer's real data": (_retail, 1, "channels"),
    "Hierarchical logit, 30 coefficients, 15 tasks": (_survey, 200, "respondents"),
}


def measure(peers: set[str]) -> Iterator[list[str]]:
    """Yield the table's rows."""
    (HOME / "orders").mkdir(parents=True, exist_ok=True)
    for k in range(20):
        if not (path := HOME / "orders" / f"{k}.parquet").exists():
            log = customers.simulated(600_000, seed=k, alpha=1.8)[:5_000_000]
            log.assign(customer=log["customer"] + k * 1_000_000).to_parquet(path)
    for title, (_, small, unit) in JOBS.items():
        for size in small, 10 * small:
            command = [sys.executable, "-m", "benchmarks.scale", title, str(size)]
            seconds, peak = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            yield [
                title if size == small else "",
                f"{size:,} {unit.removesuffix('s') if size == 1 else unit}",
                f"{seconds:.1f} s",
                f"{peak / 1e6:.2f} GB",
            ]


if __name__ == "__main__":
    job, start = JOBS[sys.argv[1]][0](int(sys.argv[2])), time.perf_counter()
    job()
    # Unlike ru_maxrss, Linux's own figure does not inherit the parent's peak.
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(json.dumps([time.perf_counter() - start, int(peak)]))
