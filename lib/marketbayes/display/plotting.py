"""The book's figure style, and the few marks that the plots of all the parts share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OBSERVED = "#222222"
"""The color of data and of known truths. Whatever comes from a model takes the style's colors."""


def use_style() -> None:
    """Give Matplotlib the book's style, whose colors are safe for color-blind readers."""
    import matplotlib.pyplot as plt

    plt.style.use(Path(__file__).with_name("book.mplstyle"))


def axes(ax: Axes | None, **labels: Any) -> Axes:
    """Return `ax`, or the axes of a new figure, with these labels."""
    import matplotlib.pyplot as plt

    ax = plt.subplots()[1] if ax is None else ax
    ax.set(**labels)
    return ax


def text(label: Any) -> str:
    """Keep a user's label as text: Matplotlib reads `$` as math, and hides a leading `_` in legends."""
    escaped = str(label).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def band(ax: Axes, table: pd.DataFrame, label: Any = None, **style: Any) -> None:
    """Draw a table's `mean` as a line, with `lower` to `upper` shaded if it has them."""
    (line,) = ax.plot(table.index, table["mean"], label=None if label is None else text(label), **style)
    if "lower" in table:
        ax.fill_between(table.index, table["lower"], table["upper"], color=line.get_color(), alpha=0.22, lw=0)


def forest(ax: Axes, table: pd.DataFrame, label: Any = None, shift: float = 0.0) -> None:
    """Draw each row's `mean` as a dot, on a bar from `lower` to `upper` if the table has them."""
    rows = np.arange(len(table)) + shift
    (dots,) = ax.plot(table["mean"], rows, "o", label=None if label is None else text(label))
    if "lower" in table:
        ax.hlines(rows, table["lower"], table["upper"], color=dots.get_color(), lw=2)
    ax.set_yticks(range(len(table)), [text(name) for name in table.index])
    ax.set_ylim(len(table) - 0.5, -0.5)


def legend_beside(ax: Axes, **options: Any) -> None:
    """Put the legend to the right of the axes, where it hides nothing."""
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), **options)


def date_axis(ax: Axes) -> None:
    """Label a time axis with a few short dates."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    locator = AutoDateLocator(minticks=3, maxticks=8)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))


def number_axis(axis: Any) -> None:
    """Label an axis as 250k or 1.2M, instead of with a power of ten in its corner."""

    def label(value: float, _: Any) -> str:
        units = [(1e9, "B"), (1e6, "M"), (1e3, "k")]
        size, suffix = next(((size, suffix) for size, suffix in units if abs(value) >= size), (1, ""))
        return f"{value / size:.5g}{suffix}"

    axis.set_major_formatter(label)
