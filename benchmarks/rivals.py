"""Installing the peers in environments of their own, running them, and comparing."""

import asyncio
import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import rattler

from benchmarks.clock import SEEDS, timed

HOME = Path(__file__).parents[1] / ".peers"
HEADER = ["Work", "Ours", "Fastest peer", "Ratio", "Target", "Same answer?"]
_NEEDS = {
    "python": (["python 3.12.*", "pip"], ["pymc-marketing", "nutpie", "lifetimes"]),
    "r": (["r-bayesm", "r-jsonlite"], []),
}


def _environment(name: str) -> Path:
    prefix, (conda, pip) = HOME / name, _NEEDS[name]

    async def install() -> None:
        records = await rattler.solve(["conda-forge"], conda, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)

    if not (prefix / "ready").exists():
        asyncio.run(install())
        if pip:
            subprocess.run([prefix / "bin" / "python", "-m", "pip", "install", "--quiet", *pip], check=True)
        (prefix / "ready").touch()
    return prefix / "bin"


def run(job: str, *arguments: Any) -> Any:
    """Run a job of `peers/python.py`, or for "bayesm" the R script. Return its result, or None if it cannot run."""
    out, scripts = HOME / "result.json", Path(__file__).parent / "peers"
    out.unlink(missing_ok=True)
    try:
        if job == "bayesm":
            command = [_environment("r") / "Rscript", scripts / "bayesm.R"]
        else:
            command = [_environment("python") / "python", "-m", "benchmarks.peers.python", job]
        with (HOME / f"{job}.log").open("w") as log:
            subprocess.run(
                [*command, out, *map(str, arguments)], check=True, stdout=log, stderr=log, cwd=HOME.parent, timeout=1800
            )
    except Exception as error:  # The table reports a peer that cannot be installed or run.
        print(f"{job} could not run: {error}")
        return None
    return json.loads(out.read_text())


def data_file(name: str) -> Path:
    """Return a file from the folder that MARKETBAYES_DATA names."""
    return Path(os.environ.get("MARKETBAYES_DATA", ".")) / name


def ours(work: Callable[[int], Any], warm: bool = True, at_least: float = 0) -> list[tuple[float, Any]]:
    """Time some work for each seed, after one run that loads and compiles what it needs."""
    if warm:
        work(0)
    return [timed(lambda seed=seed: work(seed), at_least) for seed in SEEDS]


def row(title: str, target: float, mine: list[dict], theirs: Any, tolerance: float, peers: set[str]) -> list[str]:
    """Compare runs, each with `seconds`, an `answer` and for a sampler `ess` and the answer's `sd`.

    `theirs` maps each peer to its runs. A sampler's answers must agree within `tolerance` posterior standard
    deviations, and others within that share.
    """

    def speed(runs: list[dict]) -> float:
        return median(run.get("ess", 1) / run["seconds"] for run in runs)

    def shown(runs: list[dict]) -> str:
        figure = speed(runs) if "ess" in runs[0] else 1 / speed(runs)
        return f"{figure:{',.0f' if figure >= 100 else '.3g'}} {'ESS/s' if 'ess' in runs[0] else 's'}"

    if not theirs:
        return [title, shown(mine), "could not run", "", f"{target:g}×", ""]
    peers.update(theirs)
    name, runs = max(theirs.items(), key=lambda peer: speed(peer[1]))
    a, b = (np.mean([run["answer"] for run in side], axis=0) for side in (mine, runs))
    gap = np.max(np.abs(a - b) / np.abs(mine[0].get("sd", a)))
    agreement = f"within {gap:.2f} sd" if "sd" in mine[0] else f"within {max(gap, 1e-5):.3%}"
    ratio = speed(mine) / speed(runs)
    verdict = f"{target:g}×, {'met' if ratio >= target else '**missed**'}" if gap <= tolerance else "not comparable"
    return [
        title,
        shown(mine),
        f"{name.split()[0]}, {shown(runs)}",
        f"{ratio:,.1f}×",
        verdict,
        agreement if gap <= tolerance else f"**No:** {agreement}",
    ]
