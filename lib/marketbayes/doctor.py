"""Checks that a laptop is ready for the workshop."""

import importlib.util
import platform
import sys
from collections.abc import Callable, Iterator
from functools import partial

from marketbayes.errors import SetupError
from marketbayes.inference import stan
from marketbayes.setup import toolchain

_WORKSHOP = ("ipywidgets", "jupyterlab", "jupytext", "lifetimes", "pybtex")


def _python() -> str:
    if missing := [name for name in _WORKSHOP if importlib.util.find_spec(name) is None]:
        raise SetupError(f'{", ".join(missing)} not found. In the project\'s folder, run `pip install ".[workshop]"`.')
    return f"{platform.python_version()} in {sys.prefix}, with the workshop's packages"


def _cmdstan() -> str:
    if missing := [name for name in stan.programs() if not stan.executable(name).exists()]:
        raise SetupError(f"{', '.join(missing)} not compiled yet. Run `marketbayes setup`.")
    return f"{toolchain.find()}, with all programs compiled"


def _stan_fit() -> str:
    import numpy as np

    _cmdstan()
    run = stan.sample(
        "conversion", {"N": 1, "visits": [1000], "sales": [100], "a": 1, "b": 1}, np.random.default_rng(1)
    )
    if abs(run.stan_variable("rate").mean() - 101 / 1002) > 0.005:
        raise SetupError(f"it gave a wrong answer. Delete {stan.executable('conversion').parents[1]}, and run setup.")
    return "gave the known answer"


def choice_fit() -> str:
    """Make a tiny hierarchical fit, which also compiles its sampler."""
    from marketbayes import choice

    design = choice.design({"price": [1, 2, 3]}, tasks=8, options=2, seed=1)
    fit = choice.HierarchicalLogit().fit(choice.simulate_study(design, {"price": -1}, 0.5, 60, seed=1).survey, seed=1)
    if not -2 < fit.params["mean[price]"] < -0.5:
        raise SetupError("it gave a wrong answer. Run `pip install --force-reinstall numba`.")
    return "recovered a simulated taste"


def _data(name: str) -> str:
    from marketbayes.datasets import files

    if (path := files.present(name)) is None:
        raise SetupError("absent, so its chapters will use simulated data. Run `marketbayes setup` with a network.")
    return str(path)


def checks() -> Iterator[tuple[str, bool, str]]:
    """Yield each check's name, whether it passed, and what it found or the remedy."""
    from marketbayes.datasets import files

    tests: dict[str, Callable[[], str]] = {"Python": _python, "CmdStan": _cmdstan}
    tests |= {"A tiny Stan fit": _stan_fit, "A tiny Numba fit": choice_fit}
    tests |= {entry["file"]: partial(_data, name) for name, entry in files.registry().items()}
    for name, test in tests.items():
        try:
            yield name, True, test()
        except SetupError as error:
            yield name, False, str(error)
        except Exception as error:  # A broken installation can fail in any way, and the other checks must still run.
            yield name, False, f"{error}. Install marketbayes again in a new environment, and run `marketbayes setup`."
