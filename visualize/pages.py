"""Self-contained HTML pages, from the templates in this folder."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

# People with any common colour blindness can tell these apart.
COLOURS = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#b5a800", "#888888",
    "#7b3294",
)  # fmt: skip


@dataclass(frozen=True)
class Origin:
    """How a page came to be, so that its reader can make it again."""

    command: str
    settings: str
    version: str = field(default_factory=lambda: version("carat-sim"))


def render(template: str, /, **values: object) -> str:
    from jinja2 import Environment, FileSystemLoader  # slow to import, and the UI seldom needs it

    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True)
    return environment.get_template(template).render(values)
