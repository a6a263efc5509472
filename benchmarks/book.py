"""A first `make book`: compiling the Stan programs, then the choice sampler and every chapter."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from marketbayes.inference import stan

HEADER = ["Step", "Wall time", "Target"]
ROOT = Path(__file__).parents[1]


def _row(title: str, seconds: float, target: float) -> list[str]:
    return [title, f"{seconds:.0f} s", f"{target} s, {'met' if seconds < target else '**missed**'}"]


def measure(peers: set[str]) -> Iterator[list[str]]:
    """Yield the table's rows."""
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        for name in stan.programs():
            stan.build(name, Path(scratch) / name)
        yield [f"Compile the {len(stan.programs())} Stan programs, once", f"{time.perf_counter() - start:.0f} s", ""]

        settings = os.environ | {"NUMBA_CACHE_DIR": scratch}
        start = time.perf_counter()
        log = subprocess.run(
            ["make", "book"], cwd=ROOT, env=settings, stdout=subprocess.PIPE, text=True, check=True
        ).stdout
        whole = time.perf_counter() - start
    for name, seconds in re.findall(r"([\w-]+)\.md: Executed notebook in ([\d.]+) seconds", log):
        yield _row(f"`{name}`", float(seconds), 180 if name.startswith("10") else 60)
    yield _row("The whole book", whole, 720)
