"""Finding, downloading and checking the files in the registry."""

import logging
import os
import tomllib
from pathlib import Path
from typing import Any

from marketbayes.errors import SetupError
from marketbayes.setup import paths

_TIMEOUT = 4


def settings(file: str) -> dict[str, Any]:
    """Return one of the TOML files of the `data` folder."""
    return tomllib.loads((paths.shipped("data") / file).read_text(encoding="utf-8"))


def registry() -> dict[str, dict[str, str]]:
    """Return each real data set's `file`, `url`, `sha256` and `credit`."""
    return settings("registry.toml")


def present(name: str) -> Path | None:
    """Return a data set's file if it is on this machine: in `MARKETBAYES_DATA`, or else in the cache."""
    import pooch

    entry, own = registry()[name], os.environ.get("MARKETBAYES_DATA")
    for folder in [*([Path(own).expanduser()] if own else []), paths.cache() / "data"]:
        if (path := folder / entry["file"]).is_file():
            if pooch.file_hash(str(path)) != entry["sha256"]:
                raise SetupError(
                    f"{path} is not the published file: its SHA-256 differs. Delete it, or replace it with "
                    f"{entry['url']}, saved without opening it in a spreadsheet."
                )
            return path
    return None


def fetch(name: str) -> Path:
    """Return a data set's file, downloading it to the cache if need be."""
    import pooch

    if found := present(name):
        return found
    entry, folder = registry()[name], paths.cache() / "data"
    pooch.get_logger().setLevel(logging.ERROR)
    try:
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT)
        return Path(pooch.retrieve(entry["url"], entry["sha256"], entry["file"], folder, downloader=downloader))
    except (OSError, ValueError) as error:  # A ValueError is a download with the wrong hash.
        raise SetupError(
            f"{entry['file']} could not be downloaded ({type(error).__name__}). Get it from {entry['url']} and save "
            f"it as {folder / entry['file']}, or under that name in a folder that MARKETBAYES_DATA names."
        ) from error
