"""The errors that the library raises on purpose."""

from typing import Any


class _Explained(Exception):
    """An error whose message says all that there is to say."""

    def _render_traceback_(self) -> list[str]:
        """Give IPython the message to show in place of a traceback. `%debug` still has the frames."""
        return [f"{type(self).__name__}: {self}"]


class DataError(_Explained, ValueError):
    """The input cannot be used. The message names the cause and the remedy."""


class SetupError(_Explained, RuntimeError):
    """Something that the work needs, such as CmdStan or a data file, is not on this machine."""


class ConvergenceError(_Explained, RuntimeError):
    """A fit did not converge.

    Attributes
    ----------
    fit
        The unconverged fit, for inspection only.
    """

    def __init__(self, message: str, fit: Any = None) -> None:
        super().__init__(message)
        self.fit = fit
