"""Progress bars, for someone who is watching."""

import os
import sys
from collections.abc import Iterable
from typing import Any


def progress_wanted() -> bool:
    """Say whether someone is watching: a terminal or a notebook, without `MARKETBAYES_QUIET`."""
    return not os.environ.get("MARKETBAYES_QUIET") and (sys.stderr.isatty() or "ipykernel" in sys.modules)


def progress(what: str, items: Iterable[Any] | None = None, total: int | None = None) -> Any:
    """Return a progress bar that appears only if the work lasts over a second."""
    if progress_wanted():
        from tqdm.auto import tqdm

        return tqdm(items, desc=what, total=total, delay=1, leave=False)
    from tqdm import tqdm as plain

    return plain(items, disable=True)
