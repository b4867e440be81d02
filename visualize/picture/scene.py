"""A diagram with its places and arrows worked out, ready to be drawn as text or as SVG."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rich.cells import cell_len

from carat_sim.debugger import Box, Diagram, Field
from visualize.picture.arrows import Path, Wire, route
from visualize.picture.layout import Layout, Rect

MARKS = {
    "waiting": "○", "patching": "▶", "patched": "✓", "stale": "✗", "freed": "✗", "unwritten": "░",
}  # fmt: skip


class Arrow(NamedTuple):
    path: Path
    state: str


class Scene:
    def __init__(self, diagram: Diagram, layout: Layout) -> None:
        self.diagram, self.boxes = diagram, diagram.boxes
        self.places = layout.arrange(diagram)
        # Arrows between blocks go first, so that they stay put while the variables change.
        holders = sorted(self.places, key=lambda key: self.boxes[key].kind == "variables")
        pointers = [
            (self._wire(key, row, each), each.state)
            for key in holders
            for row, each in enumerate(self.boxes[key].fields)
            if each.target in self.places
        ]
        paths = route(tuple(self.places.values()), tuple(wire for wire, _ in pointers))
        arrows = (Arrow(path, state) for path, (_, state) in zip(paths, pointers, strict=True))
        self.arrows = sorted((e for e in arrows if e.path), key=lambda e: e.state == "patching")

    def _wire(self, key: str, row: int, pointer: Field) -> Wire:
        source, target = self.places[key], self.places[pointer.target]
        box = self.boxes[pointer.target]
        rows = (at for at, each in enumerate(box.fields, 1) if each.holds(pointer.points_at))
        inner = next(rows, None) if pointer.points_at != box.address else None
        return Wire(source, source.y + 1 + row, target, inner and target.y + inner)

    def rows(self, box: Box) -> list[str]:
        """The text inside a box."""
        room = self.places[box.key].width - 2
        filler = "▒" if box.kind == "junk" else " "
        rows = [self._row(each, room, _shortened) for each in box.fields]
        names = [each.split(" ")[0] for each in rows]
        for at, each in enumerate(box.fields):
            if "…" in names[at] and names.count(names[at]) > 1:  # so it is their starts that differ
                rows[at] = self._row(each, room, fitted)
        return rows or [filler * room]

    def _row(self, field: Field, room: int, shortened: Callable[[str, int], str]) -> str:
        text = "?" if field.text == "<optimized out>" else field.text
        if field.target and field.target not in self.places:
            text += "»"
        text = _plain(text)
        mark = MARKS.get(field.state, "")
        name = shortened(field.name, max(room - len(mark + text) - 1, room // 2 - 1))
        gap = 1 if name else 0
        left = room - len(name) - len(mark) - gap
        if text.startswith("0x") and len(text) > left:  # an address's last digits tell the most
            text = "…" + text[1 - left :]
        return name + (mark + fitted(text, left)).rjust(room - len(name))

    def borders(self, box: Box) -> tuple[str, str, str]:
        """The text at the top, at the bottom left and at the bottom right."""
        room = self.places[box.key].width - 2
        more = f"+{box.hidden:,}" if box.hidden else ""
        left = room - len(more) - 1 if more else room
        note = box.note if len(box.note) <= left else "…" + box.note[len(box.note) + 1 - left :]
        return fitted(f"leaked {box.title}" if box.is_leaked else box.title, room), more, note

    @property
    def extent(self) -> Rect:
        cells = [cell for each in self.arrows for cell in each.path]
        cells += [(each.right - 1, each.bottom - 1) for each in self.places.values()]
        columns, rows = zip((0, 0), *cells, strict=True)
        return Rect(0, 0, max(columns) + 1, max(rows) + 1)


def _plain(text: str) -> str:
    """Each character takes one cell, and does nothing else."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(each if each.isprintable() and cell_len(each) == 1 else "�" for each in text)


def _shortened(name: str, room: int) -> str:
    """The last index or member is what tells it from its neighbours."""
    tail = name[max(name.rfind("["), name.rfind("."), 0) :]
    if len(name) > room and len(tail) < room:
        return fitted(name[: -len(tail)], room - len(tail)) + _plain(tail)
    return fitted(name if len(name) <= room or tail == name else "…" + tail[1:], room)


def fitted(text: str, room: int) -> str:
    return _plain(text if len(text) <= room else text[: room - 1] + "…")
