"""How the sampler is compiled, and the small pieces of mathematics that its moves share."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
from numba import njit
from numba.core import event

from marketbayes.arrays import Array
from marketbayes.choice.models.priors import Hyperparameters
from marketbayes.display.progress import progress

_Function = TypeVar("_Function", bound=Callable[..., object])


def _source_stamp() -> int:
    """Return a checksum of all that the compiled code depends on: this folder, and the one type from outside it."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return zlib.crc32(sources + repr((Hyperparameters, Hyperparameters._fields)).encode())


_STAMP = _source_stamp()


def compiled(function: _Function, *, fastmath: bool = False) -> _Function:
    """Compile a function on first use, and cache it for as long as no file in this folder changes."""
    # Numba names its cache after the function, and would not notice a change to a callee in another file.
    function.__qualname__ += f"_{_STAMP}"
    return cast(_Function, njit(function, cache=True, nogil=True, error_model="numpy", fastmath=fastmath))


def vectorized(function: _Function) -> _Function:
    """Compile a function whose arithmetic may be reordered, so that its loops become vector instructions."""
    return compiled(function, fastmath=True)


class _Ticks(event.Listener):
    def __init__(self, tick: Callable[[], object]) -> None:
        self.tick = tick

    def on_start(self, _: event.Event) -> None:
        self.tick()

    on_end = on_start


@contextmanager
def compiling() -> Iterator[None]:
    """Show progress if Numba has anything to compile."""
    with progress("Compiling, this once") as bar, event.install_listener("numba:compile", _Ticks(bar.update)):
        yield


@compiled
def cholesky(square: Array) -> Array:
    """Return the lower Cholesky factor. Where NumPy's would raise, this gives NaN, which a trajectory rejects."""
    lower = np.zeros(square.shape)
    for j in range(len(square)):
        for k in range(j + 1):
            rest = square[j, k]
            for i in range(k):
                rest -= lower[j, i] * lower[k, i]
            lower[j, k] = np.sqrt(rest) if j == k else rest / lower[k, k]
    return lower


@compiled
def inverse(lower: Array) -> Array:
    """Invert a lower triangular matrix."""
    found = np.zeros(lower.shape)
    for j in range(len(lower)):
        found[j, j] = 1 / lower[j, j]
        for k in range(j):
            for i in range(k + 1):
                found[j, i] -= found[j, j] * lower[j, k] * found[k, i]
    return found


@compiled
def precision_of(root: Array) -> Array:
    """Return the inverse of a covariance, given its Cholesky factor."""
    whiten = inverse(root)
    return whiten.T @ whiten


@compiled
def acceptance(log_ratio: float) -> float:
    """Return the Metropolis probability. A trajectory that overflowed to NaN gets zero."""
    return 0.0 if np.isnan(log_ratio) else np.exp(min(log_ratio, 0.0))
