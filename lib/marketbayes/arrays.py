"""The type of a NumPy array, whose shape and dtype each docstring gives."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
