"""Results as HTML for a notebook's cell. It needs no script, so a saved notebook shows it too."""

from __future__ import annotations

from typing import Any

from carat_sim import Move
from carat_sim.debugger import Diagram
from visualize import comparison_words as words
from visualize import narration, pages
from visualize.picture import svg
from visualize.picture.layout import Layout
from visualize.picture.scene import Scene

_WIDTH = 100  # of a picture, in cells
_MOST_ROWS = 50


def _cell(value: object) -> str:
    return f"{value:,}" if type(value) is int else f"{value}"


def _page(sentences: list[str], tables: dict[str, list[list[object]]], pictures: list[str]) -> str:
    """A table's first row has its headings."""
    shown = {
        title: [list(map(_cell, row)) for row in rows[: 1 + _MOST_ROWS]]
        + [[f"and {len(rows) - 1 - _MOST_ROWS:,} more"]] * (len(rows) > 1 + _MOST_ROWS)
        for title, rows in tables.items()
        if len(rows) > 1
    }
    return pages.render("notebook.html", sentences=sentences, tables=shown, pictures=pictures)


def statistics(stats: dict[str, Any]) -> str:
    """What is zero is left out."""
    groups = {key: value for key, value in stats.items() if isinstance(value, dict)}
    groups = {"run": stats, "cycles": groups.pop("cycles", {}), **groups}
    tables: dict[str, list[list[object]]] = {}
    for title, group in groups.items():
        plain = ([key, v] for key, v in group.items() if v and not isinstance(v, dict | list))
        tables[title.replace("_", " ")] = [["", ""], *plain]
    findings = stats.get("findings", [])
    return _page([f"{e['file']}:{e['line']}: {e['message']}" for e in findings], tables, [])


def comparison(compared: dict[str, Any]) -> str:
    from visualize import comparison_plots, plots  # slow to import

    rows = compared["runs"]
    runs: list[list[object]] = [["back end", "table bytes", "modelled cycles", "overhead"]]
    for row in words.ranked(rows):
        overhead = f"{words.overhead(row):.1%}"
        runs.append([words.label_of(row), row["table_bytes"], words.cycles(row), overhead])
    name = compared["program"]
    drawn = comparison_plots.sweep_plots(name, rows) or comparison_plots.bar_plots(name, rows)
    image = plots.image(drawn, "svg").decode() if drawn else "<svg></svg>"
    sentences = [*words.headline(compared, rows), *words.outcomes(compared, rows)]
    return _page(sentences, {name: runs}, [image[image.index("<svg") :]])


def move(made: Move) -> str:
    sentences = [f"{narration.title(made)}.", narration.sentence(made) if made.phase else ""]
    patches = (*made.escapes, *made.registers)
    frames = zip(made.pages, made.frames, strict=False)
    tables: dict[str, list[list[Any]]] = {
        "pointers": [
            ["pointer", "points to", "old", "new"],
            *[[each.holder, each.points_to, hex(each.old), hex(each.new)] for each in patches],
        ],
        "pages": [
            ["virtual page", "old frame", "new frame"],
            *[[hex(page), hex(old), hex(new)] for page, (old, new) in frames],
        ],
        "modelled cycles": [["", ""], *map(list, made.modelled_cycles.items())],
    }
    return _page(sentences, tables, [])


def diagram(drawn: Diagram) -> str:
    return _page([], {}, [svg.as_svg(Scene(drawn, Layout(_WIDTH)))])
