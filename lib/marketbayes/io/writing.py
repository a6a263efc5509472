"""Writing a file so that a failure loses nothing."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from marketbayes.errors import DataError
from marketbayes.interrupts import stoppable


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch file that becomes `path` only if writing it succeeds. A link is followed."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    try:
        _check_writable(target)
        scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
        with stoppable():
            try:
                scratch.touch()
                if target.exists():  # A private file's next version is never readable, even half written.
                    scratch.chmod(target.stat().st_mode)
                yield scratch
                with scratch.open("ab") as written:  # Some file systems admit to being full only now.
                    os.fsync(written.fileno())
                os.replace(scratch, target)
            finally:
                scratch.unlink(missing_ok=True)
    except OSError as error:
        remedy = "Close it if it is open in another program" if isinstance(error, PermissionError) else "Try again"
        raise DataError(
            f"{target.name} could not be written in {target.parent}: {error.strerror or error}. "
            f"Nothing there has changed. {remedy}, or save somewhere else."
        ) from error


def _check_writable(target: Path) -> None:
    if not target.parent.is_dir():
        raise DataError(f"There is no folder {target.parent} to write {target.name} in.")
    if os.path.lexists(target) and not target.is_file():
        raise DataError(f"{target} is {'a folder' if target.is_dir() else 'not a plain file'}. Give a file's name.")
    if target.exists() and _is_protected(target):
        raise DataError(f"{target} is write-protected. Choose another name, or take off the protection.")
    if os.name != "nt" and _is_protected(target.parent):  # On Windows, a folder's flag forbids nothing.
        raise DataError(f"The folder {target.parent} is read-only. Save {target.name} somewhere else.")


def _is_protected(path: Path) -> bool:
    # An administrator has access to everything, so the mode is heeded too.
    return not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222)
