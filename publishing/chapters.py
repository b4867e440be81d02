"""Brings the book's chapters up to date: `python -m publishing.chapters [CHAPTER...]`.

A chapter is Markdown, with Python in its comments. Each piece is run in order, with the names of
`runs.py`, `listings.py`, `by_hand.py` and `figures.py`, and its result is written in beside it.

    <!-- let: statements -->                       sets names, and asserts what the text claims
    <!-- show: expression --> ... <!-- end -->     a listing, an output, a table or a figure
    <!--=expression-->value<!--/-->                a number in a sentence. Write it as
    {{expression}} <!-- slide: title | point | point -->          a slide, with the `show` that
    comes next
"""

from __future__ import annotations

import re
import sys
from contextlib import chdir
from pathlib import Path

from publishing import by_hand, figures, listings, runs

BOOK = runs.PROGRAMS.parent
_PIECE = re.compile(
    r"^<!-- let: (?P<let>.*?) -->$"
    r"|^<!-- show: (?P<show>[^\n]*) -->(?:\n(?:(?!<!--).)*?<!-- end -->)?"
    r"|<!--=(?P<value>[^\n]*?)-->[^\n]*?<!--/-->"
    r"|\{\{(?P<new>[^\n]*?)\}\}",
    re.DOTALL | re.MULTILINE,
)


def chapters() -> list[Path]:
    return sorted(BOOK.glob("[0-9]*.md"))


def refreshed(chapter: Path) -> dict[Path, str]:
    """What a chapter and each of its figures should hold."""
    drawn = figures.Figures(BOOK / "figures")
    names = {**vars(by_hand), **vars(listings), **vars(runs), "draw": drawn}

    def worked_out(piece: re.Match[str]) -> str:
        try:
            if piece["let"]:
                exec(piece["let"], names)
                return piece[0]
            if piece["show"]:
                return (
                    f"<!-- show: {piece['show']} -->\n\n{eval(piece['show'], names)}\n\n<!-- end "
                    "-->"
                )
            code = piece["value"] or piece["new"]
            return f"<!--={code}-->{listings.written(eval(code, names))}<!--/-->"
        except Exception as error:
            line = piece.string.count("\n", 0, piece.start()) + 1
            error.add_note(f"at {chapter.name}:{line}: {piece[0][:300]}")
            raise

    with chdir(runs.PROGRAMS):
        text = _PIECE.sub(worked_out, chapter.read_text(encoding="utf-8"))
    return {chapter: text, **drawn.files}


def main(*names: str) -> None:
    for chapter in [Path(name).resolve() for name in names] or chapters():
        for path, text in refreshed(chapter).items():
            if not path.is_file() or path.read_text(encoding="utf-8") != text:
                path.write_text(text, encoding="utf-8", newline="\n")
                print(f"Wrote {path.relative_to(BOOK)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
