"""The book's MyST as plain Markdown, which Jupyter and VS Code can show."""

import re
from collections.abc import Collection
from functools import cache

from marketbayes.setup import paths

EVAL = re.compile(r"\{eval\}`([^`]+)`")
_BOX = re.compile(r"^:::\{admonition\} ([^\n]+)\n(?::class: [^\n]+\n)?(.*?)^:::$", re.M | re.S)
_CITATION = re.compile(r"\{cite:([tp])\}`([^`]+)`")
_LINK = re.compile(r"\[([^\]]+)\]\(([^):]+)\.md(?:#[^)]*)?\)")


@cache
def _works() -> dict[str, tuple[str, str]]:
    """Return the authors and the year of each cited work."""
    from pybtex.database import parse_file

    works = {}
    for key, entry in parse_file(str(paths.shipped("chapters") / "references.bib")).entries.items():
        names = [" ".join(person.last_names).strip("{}") for person in entry.persons["author"]]
        works[key] = " and ".join(names) if len(names) < 3 else f"{names[0]} et al.", entry.fields.get("year", "n.d.")
    return works


def plain(text: str, notebooks: Collection[str], suffix: str) -> str:
    """Turn boxes into quotes and citations into names. Links to other `notebooks` get their `suffix`."""

    def box(found: re.Match[str]) -> str:
        return "\n".join(f"> {line}".rstrip() for line in [f"**{found[1]}**", "", *found[2].strip().split("\n")])

    def citation(found: re.Match[str]) -> str:
        authors, year = _works()[found[2]]
        return f"{authors} ({year})" if found[1] == "t" else f"({authors}, {year})"

    def link(found: re.Match[str]) -> str:
        return f"[{found[1]}]({found[2]}{suffix})" if found[2] in notebooks else found[1]

    return _LINK.sub(link, _CITATION.sub(citation, _BOX.sub(box, text)))
