"""Opening a saved fit of any part."""

import importlib
from pathlib import Path
from typing import Any

from marketbayes.io.saved.netcdf import read_fit

_PARTS = ("inference", "clv", "mmm", "choice")


def load(path: str | Path) -> Any:
    """Open a fit that `fit.save` wrote. It needs no refit and no CmdStan, and runs no code from the file.

    Raises
    ------
    DataError
        If the file is missing, damaged, not a saved fit, or from a newer release.
    """
    for part in _PARTS:  # Importing a part registers its stored classes.
        importlib.import_module(f"marketbayes.{part}.migrations")
    return read_fit(path)
