"""Markdown for the book: numbers, tables, and listings that are cut from the source."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from pathlib import Path
from textwrap import dedent

from carat_sim import programs

ROOT = Path(__file__).parent.parent


def written(value: object) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.1f}" if isinstance(value, float) else str(value)


def code(address: int) -> str:
    return f"`{address:#x}`"


def percent(share: float) -> str:
    return f"{share:,.1%}" if share < 0.095 else f"{share:,.0%}"


def fenced(language: str, text: str) -> str:
    return f"```{language}\n{text.rstrip()}\n```"


def table(headings: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    names = [str(each)[:1].upper() + str(each)[1:] for each in headings]
    lines = [names, ["---"] * len(names), *([written(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def program(name: str) -> str:
    """One of the book's own, or `example:NAME`."""
    if name.startswith("example:"):
        path, caption = programs.examples()[name.removeprefix("example:")], f"`{name}`"
    else:
        path, caption = Path(name), f"[`{name}`](programs/{name})"
    return f"{caption}\n\n{fenced('c', path.read_text(encoding='utf-8'))}"


def _python(text: str, name: str) -> str:
    node: ast.AST = ast.parse(text)
    for part in name.split("."):
        node = next(
            each for each in ast.iter_child_nodes(node) if getattr(each, "name", "") == part
        )
    return dedent(ast.get_source_segment(text, node, padded=True) or "")


def _c(text: str, name: str) -> str:
    """With the comment above it."""
    found = re.search(rf"(^/\*(?:(?!\*/).)*\*/\n)?^\w[^\n;]*\b{name}\(.*?^}}", text, re.S | re.M)
    assert found, name
    return found[0]


def source(path: str, *names: str) -> str:
    """Some functions or classes of the simulator's."""
    text = (ROOT / "carat_sim" / path).read_text(encoding="utf-8")
    language, cut = ("python", _python) if path.endswith(".py") else ("c", _c)
    between = "\n\n\n" if language == "python" else "\n\n"
    listing = between.join(cut(text, name) for name in names)
    return f"From `carat_sim/{path}`:\n\n{fenced(language, listing)}"
