"""Measure some parts, or all, and rewrite their tables on the speed page."""

import argparse
import datetime
import os
import platform
import re
from importlib import metadata
from pathlib import Path

# Spare threads spin while they wait, which would be charged as CPU time to both sides.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MARKETBAYES_QUIET": "1"}
# Users' imports read cached bytecode.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

from benchmarks import book, calls, choices, customers, media, points, scale

PARTS = {
    "points": points,
    "clv": customers,
    "mmm": media,
    "choice": choices,
    "scale": scale,
    "calls": calls,
    "book": book,
}
PAGE = Path(__file__).parents[1] / "docs" / "speed.md"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
for part in parser.parse_args().parts or PARTS:
    header, rows, peers = PARTS[part].HEADER, [], set()
    for row in PARTS[part].measure(peers):
        rows.append("| " + " | ".join(row) + " |")
        print(rows[-1], flush=True)
    cpu = (
        re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) if Path("/proc/cpuinfo").exists() else None
    )
    versions = [f"{name} {metadata.version(name)}" for name in ("marketbayes", "numpy", "pandas")] + sorted(peers)
    note = (
        f"`make bench PART={part}` on {datetime.date.today()}: {cpu[1] if cpu else platform.machine()}, "
        f"{os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}, {', '.join(versions)}."
    )
    table = "\n".join(["| " + " | ".join(header) + " |", "|---" * len(header) + "|", *rows, "", note])
    before, mark, rest = PAGE.read_text(encoding="utf-8").partition(f"<!-- {part} -->")
    PAGE.write_text(f"{before}{mark}\n\n{table}\n\n{rest[rest.index('<!-- end -->') :]}", encoding="utf-8")
