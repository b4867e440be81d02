"""A chapter's slides: its `slide` comments, each with the listing or figure that follows it."""

from __future__ import annotations

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

_SLIDE = re.compile(
    r"^<!-- slide: ([^\n]*) -->\n(?:<!-- show: [^\n]* -->\n(.*?)<!-- end -->)?",
    re.DOTALL | re.MULTILINE,
)
_MOVE = re.compile(r"\[Step through it\]\((.*?)\).*", re.DOTALL)


def _coloured(code: str, language: str, _: str) -> str:
    formatter = HtmlFormatter(nowrap=True, noclasses=True, style="xcode")
    return str(highlight(code, get_lexer_by_name(language), formatter))


def as_html(chapter: Path) -> str:
    text = chapter.read_text(encoding="utf-8")
    markdown = MarkdownIt("commonmark", {"highlight": _coloured}).enable("table")
    slides = []
    for words, shown in _SLIDE.findall(text):
        title, *points = map(markdown.renderInline, words.split(" | "))
        shown = _MOVE.sub(r'<iframe src="\1" title="A move"></iframe>', shown)
        slides.append({"title": title, "points": points, "shown": markdown.render(shown)})
    title = markdown.renderInline(text.partition("\n")[0].removeprefix("# "))
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), trim_blocks=True)
    return templates.get_template("slides.html").render(
        title=title, slides=slides, page=chapter.stem
    )
