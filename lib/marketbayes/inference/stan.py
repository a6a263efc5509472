"""The library's Stan programs: their source, and their compiled copies in the cache."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from marketbayes.arrays import Array
from marketbayes.display.progress import progress_wanted
from marketbayes.errors import SetupError
from marketbayes.interrupts import stoppable
from marketbayes.setup import paths, toolchain

if TYPE_CHECKING:
    from cmdstanpy import CmdStanMCMC, CmdStanModel

_Result = TypeVar("_Result")

_COMPILE = "import cmdstanpy, sys; cmdstanpy.compile_stan_file(sys.argv[1], stanc_options={'O1': True})"


def programs() -> list[str]:
    """Return the names of the Stan programs."""
    return sorted(path.stem for path in paths.shipped("stan").glob("*.stan"))


def source(file: str) -> str:
    """Return the text of a Stan file, such as `"pareto_nbd.stan"`."""
    return (paths.shipped("stan") / file).read_text(encoding="utf-8")


def _files(name: str) -> dict[str, str]:
    main = f"{name}.stan"
    return {file: source(file) for file in [main, *re.findall(r"#include\s+(\S+)", source(main))]}


def executable(name: str) -> Path:
    """Return where a program's executable belongs, which changes with its source, includes and CmdStan."""
    key = hashlib.sha256(repr((_files(name), _COMPILE, str(toolchain.find()))).encode()).hexdigest()[:16]
    return paths.cache() / "programs" / f"{name}-{key}" / (name + ".exe" * (os.name == "nt"))


def compiled(name: str) -> Path:
    """Return a program's executable, compiling it if need be."""
    from filelock import FileLock

    path = executable(name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name("lock")):
            if not path.exists():
                build(name, path)
    return path


def build(name: str, executable: Path) -> None:
    """Compile in a scratch folder and move the result, so that an interrupt leaves no half-built program."""
    work = executable.with_name("build")
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    try:
        for file, text in _files(name).items():
            (work / file).write_text(text, encoding="utf-8")
        command = [sys.executable, "-c", _COMPILE, str(work / f"{name}.stan")]
        with stoppable(work):
            done = subprocess.run(command, env=toolchain.environment(), capture_output=True, text=True)
        if done.returncode:
            raise SetupError(
                f"The CmdStan in {toolchain.find()} could not compile {name}.stan. "
                f"Run `marketbayes setup`. The compiler said:\n{done.stderr[-1500:]}"
            )
        (work / executable.name).replace(executable)
    finally:
        shutil.rmtree(work, ignore_errors=True)


def model(name: str) -> CmdStanModel:
    """Return a program as a `cmdstanpy.CmdStanModel`."""
    return _opened(compiled(name))


@cache
def _opened(executable: Path) -> CmdStanModel:
    from cmdstanpy import CmdStanModel

    return CmdStanModel(exe_file=executable)


def new_seed(rng: np.random.Generator) -> int:
    """Draw a seed in the range that CmdStan accepts."""
    return int(rng.integers(1, 2**31 - 1))


def run(method: Callable[..., _Result], *arguments: Any, **options: Any) -> _Result:
    """Call a method of a `CmdStanModel` so that it can be stopped. Its files last as long as its result."""
    folder = Path(tempfile.mkdtemp(prefix="marketbayes-")).resolve()
    try:
        with stoppable(folder):
            result = method(*arguments, output_dir=folder, **options)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result


def sample(name: str, data: dict[str, Any], rng: np.random.Generator, chains: int = 4, **options: Any) -> CmdStanMCMC:
    """Run NUTS on a program, and return the `cmdstanpy.CmdStanMCMC`."""
    options |= {"chains": chains, "parallel_chains": chains, "show_progress": progress_wanted()}
    return run(model(name).sample, data, seed=new_seed(rng), **options)


def by_chain(run: CmdStanMCMC, name: str, warmup: bool = False) -> Array:
    """Return a variable of a `CmdStanMCMC`, or one of the sampler's such as `lp__`, by chain and draw.

    Only the program's own variables can include the `warmup`.
    """
    if name.endswith("__"):
        return run.method_variables()[name][-run.num_draws_sampling :].T
    values = run.stan_variable(name, inc_warmup=warmup)
    return values.reshape(run.chains, len(values) // run.chains, *values.shape[1:])


def divergent(run: CmdStanMCMC) -> float:
    """Return the share of a run's transitions after warm-up that diverged."""
    return float(by_chain(run, "divergent__").mean())
