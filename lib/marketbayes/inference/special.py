"""SciPy's special functions, loaded on first use, which keeps them out of the library's import time."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from marketbayes.arrays import Array


@cache
def _special() -> ModuleType:
    return import_module("scipy.special")


def _on_first_use(name: str) -> Callable[..., Array]:
    def call(*arguments: Any, **options: Any) -> Array:
        return getattr(_special(), name)(*arguments, **options)

    return call


betainc = _on_first_use("betainc")
betaln = _on_first_use("betaln")
digamma = _on_first_use("digamma")
expit = _on_first_use("expit")
exprel = _on_first_use("exprel")
gammainccinv = _on_first_use("gammainccinv")
gammaln = _on_first_use("gammaln")
logsumexp = _on_first_use("logsumexp")
ndtri = _on_first_use("ndtri")
softmax = _on_first_use("softmax")
xlogy = _on_first_use("xlogy")
