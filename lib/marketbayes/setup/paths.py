"""Where the library's own files are."""

import os
from pathlib import Path


def shipped(folder: str) -> Path:
    """Return the `stan`, `data` or `chapters` folder: inside a wheel, or at the top of a checkout."""
    package = Path(__file__).parents[1]
    inside = package / "_shipped" / folder
    return inside if inside.is_dir() else package.parents[1] / folder


def cache() -> Path:
    """Return the folder for CmdStan, compiled programs and downloads."""
    import pooch

    return Path(os.environ.get("MARKETBAYES_CACHE") or pooch.os_cache("marketbayes")).expanduser().resolve()
