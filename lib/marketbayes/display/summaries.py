"""The short summary that every object shows."""

import html

import pandas as pd


class Shown:
    """An object that shows a short summary, as text in a terminal and as HTML in a notebook."""

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        """Return a title followed by notes, and a table to go under them."""
        raise NotImplementedError

    def __repr__(self) -> str:
        lines, table = self._show()
        if table is not None:
            lines = [*lines, table.to_string(max_rows=30, float_format=number)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        lines, table = self._show()
        title, *notes = map(html.escape, lines)
        body = "" if table is None else table.to_html(max_rows=30, float_format=number, border=0)
        # The classes keep MathJax from reading a pair of dollar signs in a label as a formula.
        text = "<br>".join([f"<strong>{title}</strong>", *notes])
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{text}</p>{body}</div>'


def number(value: float) -> str:
    """Write a number to four digits, or in full with commas if it is large."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
