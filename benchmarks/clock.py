"""Timing, shared by our side and the peers' scripts."""

import os
import time
from collections.abc import Callable
from typing import Any

SEEDS = (1, 2, 3)
SHORT_RUN = 2
"""Seconds for which both sides repeat work that may take only milliseconds."""


def timed(work: Callable[[], Any], at_least: float = 0) -> tuple[float, Any]:
    """Return the CPU seconds of some work, children included, and its result.

    Work that takes less than `at_least` seconds is repeated for that long, and averaged.
    """

    def now() -> float:
        return time.process_time() + os.times().children_user + os.times().children_system

    start, result, runs = now(), work(), 1
    while (seconds := now() - start) < at_least:
        result, runs = work(), runs + 1
    return seconds / runs, result
