"""Self-contained HTML pages, from the templates in this folder."""

from __future__ import annotations

from pathlib import Path

from jinja2 import Environment


def render(template: str, /, **values: object) -> str:
    source = Path(__file__).with_name(template).read_text(encoding="utf-8")
    return Environment(autoescape=True, trim_blocks=True).from_string(source).render(values)
