"""Builds the book and the manual as a static site: `python -m publishing.site [FOLDER]`."""

from __future__ import annotations

import re
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from sphinx.cmd.build import build_main

from exercises.catalogue import BUNDLED, all_labs, folder_name
from publishing import slides
from publishing.chapters import BOOK, chapters
from publishing.listings import ROOT

_HERE = Path(__file__).parent
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_MOVE = re.compile(r"\[Step through it\]\((.*?)\)\n\n(.*?\n\n\*.*?\*)")
# On paper, and without scripts, a move is the picture of how it ends.
_STEPPER = r"""<div class="stepper"><iframe src="\1" title="A figure to step through"></iframe>
<a href="\1">Open it on a page of its own</a></div><div class="still">

\2

</div>"""
_LAB = re.compile(r"\[([Ll]ab \d+, )`(\w+)`\]\(\.\./labs\.md\)")
_MARK = ".carat-site"


def _contents(caption: str, pages: list[str]) -> str:
    return "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```", ""])


def _front_page() -> str:
    """The README, whose table of pages gives their order."""
    text = (ROOT / "README.md").read_text(encoding="utf-8").replace("](docs/", "](")
    linked = re.findall(r"\]\(([\w-]+)\.md\)", text[text.index("## Manual") :])
    book = ["book/README", *(f"book/{each.stem}" for each in chapters())]
    return text + _contents("The book", book) + _contents("The manual", list(dict.fromkeys(linked)))


def _chapter_page(chapter: Path) -> str:
    text = _MOVE.sub(_STEPPER, _COMMENT.sub("", chapter.read_text(encoding="utf-8")))
    text = _LAB.sub(r"[\1`\2`](../labs/\2.md)", text)
    title, _, rest = text.partition("\n")
    return f'{title}\n\n<a class="slides" href="{chapter.stem}-slides.html">Slides</a>\n{rest}'


def _stage(folder: Path) -> None:
    """Sphinx wants all its sources in one folder."""
    shutil.copytree(ROOT / "docs", folder)
    shutil.copy(ROOT / "LICENSE", folder)
    changes = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").replace("](docs/", "](")
    pages = {page: page.read_text(encoding="utf-8") for page in folder.rglob("*.md")}
    pages |= {folder / "book" / each.name: _chapter_page(each) for each in chapters()}
    pages |= {folder / "index.md": _front_page(), folder / "CHANGELOG.md": changes}
    labs = [each for each in all_labs() if each.folder.parent == BUNDLED]
    (folder / "labs").mkdir()
    for lab in labs:
        title, _, rest = (lab.folder / "README.md").read_text(encoding="utf-8").partition("\n")
        setup = f"Run `carat-sim lab init labs`, and work in `labs/{folder_name(lab)}`."
        pages[folder / "labs" / f"{lab.name}.md"] = f"{title}\n\n{setup}\n{rest}"
    handouts = "\n".join(f"labs/{each.name}" for each in labs)
    pages[folder / "labs.md"] += f"\n## Handouts\n\n```{{toctree}}\n:maxdepth: 1\n{handouts}\n```\n"
    for page, text in pages.items():
        text = text.replace("../README.md", "../index.md" if page.parent != folder else "index.md")
        page.write_text(text.replace("](../CHANGELOG.md", "](CHANGELOG.md"), encoding="utf-8")


def build(output: Path) -> int:
    """Returns 0, unless a link or a page is broken."""
    if output.exists() and any(output.iterdir()) and not (output / _MARK).exists():
        sys.exit(f"{output} has files that this did not make; name another folder")
    shutil.rmtree(output, ignore_errors=True)
    shutil.copytree(BOOK / "figures", output / "book" / "figures")
    (output / _MARK).touch()
    for chapter in chapters():
        page = output / "book" / f"{chapter.stem}-slides.html"
        page.write_text(slides.as_html(chapter), encoding="utf-8")
    with tempfile.TemporaryDirectory() as temporary:
        _stage(source := Path(temporary, "source"))
        options = ["-qW", "-c", str(_HERE), "-d", temporary, f"-Drelease={version('carat-sim')}"]
        return build_main([*options, str(source), str(output)])


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "site"
    status = build(folder)
    print(f"Open {folder / 'index.html'}")
    sys.exit(status)
