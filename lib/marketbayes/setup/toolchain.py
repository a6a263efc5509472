"""Finding CmdStan, and installing it with its compiler from conda-forge."""

import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from marketbayes.errors import SetupError
from marketbayes.setup import paths

VERSION = "2.39"


def _prefix() -> Path:
    return paths.cache() / f"cmdstan-{VERSION}"


def _marker() -> Path:
    """Return the file that is written last, so that an interrupted installation never counts."""
    return _prefix() / "installed"


def is_installed() -> bool:
    """Say whether the library has a CmdStan of its own."""
    return _marker().exists()


def find() -> Path:
    """Return the CmdStan to use: the one that `install` made, or else the one that cmdstanpy finds."""
    # cmdstanpy logs to the screen unless its logger already has a handler.
    logger = logging.getLogger("cmdstanpy")
    if not logger.handlers:
        logger.addHandler(logging.NullHandler())
    import cmdstanpy

    try:
        if is_installed():
            cmdstanpy.set_cmdstan_path(str(_prefix() / ("Library/bin" if os.name == "nt" else "bin") / "cmdstan"))
        return Path(cmdstanpy.cmdstan_path())
    except ValueError:
        raise SetupError("This needs CmdStan, which was not found. Run `marketbayes setup` once.") from None


def install() -> None:
    """Install CmdStan and a compiler in the cache, unless they are there."""
    import asyncio

    import rattler
    from filelock import FileLock

    async def fetch() -> None:
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [f"cmdstan {VERSION}.*"], virtual_packages=system)
        await rattler.install(records, _prefix(), show_progress=sys.stderr.isatty())

    paths.cache().mkdir(parents=True, exist_ok=True)
    with FileLock(paths.cache() / "cmdstan.lock"):
        if is_installed():
            return
        shutil.rmtree(_prefix(), ignore_errors=True)
        try:
            asyncio.run(fetch())
        except Exception as error:  # rattler's errors share no narrower base class.
            raise SetupError(
                f"CmdStan could not be installed from conda-forge: {error}\n"
                "Check the network and the free disk space (2 GB), then run `marketbayes setup` again."
            ) from error
        _marker().touch()


def environment() -> dict[str, str]:
    """Return the variables that compiling needs. Without them, linking uses the wrong compiler."""
    return _activated(_prefix()) if is_installed() else dict(os.environ)


@cache
def _activated(prefix: Path) -> dict[str, str]:
    from rattler.shell import ActivationVariables, Shell, activate

    shell, name, runner = (Shell.cmd_exe, "a.bat", ["cmd", "/c"]) if os.name == "nt" else (Shell.bash, "a", ["bash"])
    report = f'"{sys.executable}" -c "import json, os; print(json.dumps(dict(os.environ)))"'
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / name
        script.write_text(f"{activate(prefix, ActivationVariables(), shell).script}\n{report}\n")
        output = subprocess.run([*runner, str(script)], capture_output=True, text=True, check=True).stdout
    return json.loads(output.splitlines()[-1])
