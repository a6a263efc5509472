"""Stopping cleanly when a signal reaches Python alone, as from a notebook, a scheduler or `kill`."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any


@contextmanager
def stoppable(folder: Path | None = None) -> Iterator[None]:
    """Let SIGINT and SIGTERM unwind the block, and end the child processes that were started on `folder`.

    Without this, SIGTERM skips every clean-up, and after SIGINT cmdstanpy waits for its chains to finish.
    """
    if threading.current_thread() is not threading.main_thread():  # Only the main thread hears signals.
        yield
        return
    left = threading.Event()
    reaper = threading.Thread(target=_end_children_until, args=(left, folder), daemon=True)
    before: dict[int, Any] = {}

    def stop(number: int, frame: FrameType | None) -> None:
        try:
            if not callable(before[number]):
                raise SystemExit(128 + number)
            before[number](number, frame)
        except BaseException:
            if folder and reaper.ident is None:
                _end_children(folder)  # At once, since `subprocess` would kill a compiler's parent and orphan it.
                reaper.start()
            raise

    for number in signal.SIGINT, signal.SIGTERM:
        if (handler := signal.getsignal(number)) not in (signal.SIG_IGN, None):
            before[number] = handler
            signal.signal(number, stop)
    try:
        yield
    finally:
        left.set()
        if reaper.ident is not None:
            reaper.join()
        for caught, handler in before.items():
            signal.signal(caught, handler)


def _end_children_until(left: threading.Event, folder: Path) -> None:
    """Keep watch, since a chain may start just after the signal."""
    while not left.wait(0.05):
        _end_children(folder)
    _end_children(folder)


def _end_children(folder: Path) -> None:
    import psutil

    for child in psutil.Process().children():
        with suppress(psutil.Error):  # It may have ended by itself.
            if any(str(folder) in argument for argument in child.cmdline()):
                for process in child, *child.children(recursive=True):
                    with suppress(psutil.Error):
                        process.kill()
