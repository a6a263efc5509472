"""What a learner's notebook calls."""

import contextlib
import io
import math
from collections.abc import Mapping
from itertools import chain
from typing import Any

from marketbayes.errors import DataError
from marketbayes.workshop.notebooks import chapters, pieces


def say(*parts: object) -> None:
    """Show some text and results, joined, as a Markdown paragraph."""
    from IPython.display import Markdown, display

    display(Markdown("".join(map(str, parts))))


def check(exercise: str, answer: Any) -> None:
    """Say whether the answer to an exercise is right, and give a hint if it is not.

    The worked solution is run out of sight on the notebook's own data and fits, so the check holds for the
    real data and for a stand-in alike.
    """
    if answer is None:
        print("Replace None with your answer, and run this cell again.")
        return
    try:
        number = float(answer.item() if hasattr(answer, "item") else answer)
    except (TypeError, ValueError):
        print(f"The answer must be one number, not this {type(answer).__name__}.")
        return
    try:
        right, settings = _solve(exercise)
    except NameError as error:
        print(f"Run the chapter's cells above first: {error}.")
        return
    if math.isclose(number, right, rel_tol=settings.get("tolerance", 0.02)):
        decimals = 0 if abs(right) >= 1000 else 3
        print(f"Right. The worked solution gets {right:,.{decimals}f}.")
    else:
        print(f"Not yet. Hint: {settings['hint']}")


def _solve(exercise: str) -> tuple[float, Mapping[str, Any]]:
    import matplotlib.pyplot as plt
    from IPython import get_ipython

    home = [name for name, path in chapters().items() if f":label: {exercise}\n" in path.read_text(encoding="utf-8")]
    scope, figures = dict(getattr(get_ipython(), "user_ns", {})), set(plt.get_fignums())
    for kind, code, settings, label in chain.from_iterable(map(pieces, home)):
        if kind == "code" and label == exercise:
            with contextlib.redirect_stdout(io.StringIO()):
                exec(code, scope)
            for figure in set(plt.get_fignums()) - figures:
                plt.close(figure)
            if "hint" in settings:
                return float(scope["answer"]), settings
    raise DataError(f"There is no exercise {exercise!r} with a numeric answer.")
