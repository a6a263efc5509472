"""From a chapter to a notebook for a learner or an instructor."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from marketbayes.errors import SetupError
from marketbayes.io.writing import replacing
from marketbayes.setup import paths
from marketbayes.workshop.plain import EVAL, plain

if TYPE_CHECKING:
    from nbformat import NotebookNode

_MARK = re.compile(
    r"^```\{exercise\} (?P<title>[^\n]+)\n:label: \S+\n(?P<task>.*?)^```$"
    r"|^```\{solution-(?:start|end)\} ?(?P<label>\S*)\n.*?^```$",
    re.M | re.S,
)
_FIRST = "# Run this first. `say` shows the paragraphs that quote your results, and `check` marks your answers.\n"


class Piece(NamedTuple):
    """A part of a chapter. A "solution" piece has no text, and marks where one starts."""

    kind: Literal["code", "text", "solution"]
    text: str
    metadata: Mapping[str, Any]
    solution: str
    """The label of the solution that it belongs to, if any."""


def chapters() -> dict[str, Path]:
    """Return the files of the book's notebooks, by name."""
    return {path.stem: path for path in sorted(paths.shipped("chapters").glob("*.md"))}


def pieces(name: str) -> Iterator[Piece]:
    """Yield a chapter's parts, in order."""
    try:
        import jupytext
    except ImportError:
        raise SetupError("The notebooks need the `workshop` extra. Install marketbayes again, with it.") from None
    label, number = "", 0
    for cell in jupytext.read(chapters()[name]).cells:
        if cell.cell_type == "code":
            if "claims" not in cell.metadata.get("tags", []):
                yield Piece("code", cell.source, cell.metadata, label)
            continue
        done = 0
        for mark in _MARK.finditer(cell.source):
            yield Piece("text", cell.source[done : mark.start()], {}, label)
            done, label = mark.end(), mark["label"] or ""
            if mark["title"]:
                number += 1
                yield Piece("text", f"### Exercise {number}: {mark['title']}\n{mark['task']}", {}, "")
            elif label:
                yield Piece("solution", "", {}, label)
        yield Piece("text", cell.source[done:], {}, label)


def _paragraphs(text: str) -> Iterator[NotebookNode]:
    """Yield Markdown cells. A paragraph that quotes a result becomes folded code, so that it stays true."""
    from nbformat import v4

    for quotes_results, run in groupby(text.strip().split("\n\n"), lambda paragraph: bool(EVAL.search(paragraph))):
        if quotes_results:
            yield from map(_saying, run)
        elif prose := "\n\n".join(run):
            yield v4.new_markdown_cell(prose)


def _saying(paragraph: str) -> NotebookNode:
    from nbformat import v4

    # Splitting leaves words and expressions in turn.
    arguments = [part if k % 2 else repr(part) for k, part in enumerate(EVAL.split(paragraph))]
    source = "say(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"
    before_running = v4.new_output("display_data", {"text/markdown": EVAL.sub("…", paragraph)})
    return v4.new_code_cell(source, metadata={"jupyter": {"source_hidden": True}}, outputs=[before_running])


def notebook(name: str, solutions: bool = False, suffix: str = ".ipynb") -> NotebookNode:
    """Return a chapter as an `nbformat` notebook with no MyST in it.

    Parameters
    ----------
    name
        One of `chapters()`.
    solutions
        Keep the worked solutions, instead of leaving a place to work.
    suffix
        How the file names of the other notebooks end, for links.
    """
    parts, names = list(pieces(name)), set(chapters())
    from nbformat import v4

    checked = {piece.solution for piece in parts if "hint" in piece.metadata}
    cells: list[NotebookNode] = []
    for kind, text, metadata, label in parts:
        if kind == "solution":
            cells.append(v4.new_markdown_cell("**Solution**") if solutions else v4.new_code_cell("# Your work here."))
            if label in checked and not solutions:
                cells.append(v4.new_code_cell(f'answer = None  # Put your number here.\ncheck("{label}", answer)'))
        elif label and not solutions:
            continue
        elif kind == "text":
            cells += _paragraphs(plain(text, names, suffix))
        else:
            cells.append(v4.new_code_cell(text))
            if figure := metadata.get("mystnb", {}).get("figure"):
                cells.append(v4.new_markdown_cell(f"*{figure['caption']}*"))
    cells.insert(1, v4.new_code_cell(_FIRST + "from marketbayes.workshop import check, say"))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    made = v4.new_notebook(cells=cells, metadata={"kernelspec": kernel, "language_info": {"name": "python"}})
    made.metadata["marketbayes"] = _fingerprint(made)
    return made


def _fingerprint(found: Mapping[str, Any]) -> str:
    cells = [(cell["cell_type"], "".join(cell["source"]), cell.get("execution_count")) for cell in found["cells"]]
    return hashlib.sha256(json.dumps(cells).encode()).hexdigest()


def _untouched(path: Path) -> bool:
    try:
        found = json.loads(path.read_bytes())
        return bool(found["metadata"]["marketbayes"] == _fingerprint(found))
    except (ValueError, KeyError, TypeError):
        return False


def write(folder: str | Path, solutions: bool = False) -> dict[Path, bool]:
    """Write all the notebooks to a folder, and return whether each file was written.

    A file that anyone has edited, or run and saved, is left as it is. With `solutions`, names end in
    `-solutions.ipynb`.
    """
    folder, suffix = Path(folder).expanduser(), "-solutions.ipynb" if solutions else ".ipynb"
    folder.mkdir(parents=True, exist_ok=True)
    written = {}
    for name in chapters():
        path, made = folder / f"{name}{suffix}", notebook(name, solutions, suffix)
        written[path] = not path.exists() or _untouched(path)
        if written[path]:
            with replacing(path) as scratch:
                scratch.write_text(json.dumps(made, indent=1, ensure_ascii=False), encoding="utf-8")
    return written
