"""Physical memory, from the whole machine down to bytes."""

from __future__ import annotations

from collections import defaultdict
from itertools import groupby, pairwise
from string import ascii_lowercase
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from carat_sim.debugger import Area
from visualize.narration import count
from visualize.tui.focus import Focus
from visualize.tui.pane import Pane, Picked, clickable

WORD = 8
_ZOOMS = ("machine", "pages", "bytes")
# Any other kind is one of ToAST's memory types.
_KINDS = defaultdict[str, tuple[str, str]](lambda: ("T", "active")) | {
    "code": ("X", "quiet"), "constant": ("C", "quiet"), "global": ("G", "tracking"),
    "stack": ("S", "guard"), "heap": ("H", "good"), "mapping": ("M", "good"),
    "block": ("B", "good"),
}  # fmt: skip
_HEAP_COLOURS = ("good", "guard", "tracking", "active")
_LEGENDS = {
    "machine": "X code  C const  G global  S stack  H heap  M mmap  B block  T typed",
    "pages": "a-z block  █ selected  * pointer  ⚑ pinned  ▒ junk  · free",
    "bytes": "↑↓ slot  w watchpoint  ░ never written",
}


def _size(size: int) -> str:
    unit = min((size.bit_length() - 1) // 10, 4)
    return f"{size / (1 << 10 * unit):.4g} {('B', 'KB', 'MB', 'GB', 'TB')[unit]}"


class MemoryPane(Pane):
    heading = "Memory"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("plus,equals_sign", "zoom(1)", show=False),
        Binding("minus", "zoom(-1)", show=False),
    ]

    def __init__(self, shown: Focus, name: str) -> None:
        super().__init__(shown, name)
        self.zoom = "pages"

    @property
    def page(self) -> int:
        return self.shown.memory.page

    def label(self) -> tuple[str, str]:
        zooms = " ".join(f"[{each}]" if each == self.zoom else each for each in _ZOOMS)
        return f"Physical memory: {zooms}  (+ and - zoom)", _LEGENDS[self.zoom]

    def follow(self) -> None:
        self.scrolled = 0

    def action_zoom(self, by: int) -> None:
        self.zoom = _ZOOMS[min(max(_ZOOMS.index(self.zoom) + by, 0), len(_ZOOMS) - 1)]
        self.redraw(has_stepped=True)

    def action_shift(self, across: int, down: int) -> None:
        block = self.shown.block
        if block and across:
            self.post_message(Picked({"neighbour": across}))
        elif block and self.zoom == "bytes":
            offset = min(max(self.shown.offset + WORD * down, 0), max(block.size - 1, 0) & -WORD)
            self.post_message(Picked({"block": block.id, "offset": offset}))
        else:
            super().action_shift(across, down)

    def lines(self, width: int, height: int) -> list[Text]:
        if self.zoom == "bytes":
            return self._bytes(width, height)
        swapped = [self.named(each.name, each.id) for each in self.shown.memory.swapped(8)]
        below = [Text("swapped out: ").append(Text(", ").join(swapped))] if swapped else []
        draw = self._machine if self.zoom == "machine" else self._pages
        return draw(width, height - len(below)) + below

    def _ends(self) -> dict[str, list[range]]:
        """Where the move under way takes bytes from, and where it puts them."""
        if not (move := self.shown.session.move):
            return {}
        if move.source and move.target:
            return {"source": [move.source], "target": [move.target]}
        sides = zip(("source", "target"), zip(*move.frames, strict=True), strict=False)
        return {name: [range(at, at + self.page) for at in frames] for name, frames in sides}

    def _role(self, start: int, end: int) -> str:
        ends = self._ends().items()
        return next((n for n, rs in ends if any(r.start < end and start < r.stop for r in rs)), "")

    def _machine(self, width: int, height: int) -> list[Text]:
        memory = self.shown.memory
        across = 1 << max(width - 14, 1).bit_length() - 1
        rows = 1 << max(height - 2, 1).bit_length() - 1
        cell = max(self.page, -(-memory.size // (across * rows * self.page)) * self.page)
        cells: dict[int, Area] = {
            at: area
            for area in memory.areas
            for at in range(area.start // cell, (area.end - 1) // cell + 1)
        }
        marks = {
            each.start // cell: ">" if end == "target" else "<"
            for end, ranges in self._ends().items()
            for each in ranges
        }
        used = sum(area.end - area.start for area in memory.areas)
        lines = [Text(f"{_size(used)} of {_size(memory.size)} in use; a cell is {_size(cell)}")]
        lines[0].append("; < source  > target" if marks else "")
        for first in range(0, total := -(-memory.size // cell), across):
            lines.append(line := Text.assemble((f"{first * cell:#12x} ", self.colour("quiet"))))
            for at in range(first, min(first + across, total)):
                glyph, role = _KINDS[cells[at].kind] if at in cells else ("·", "quiet")
                line.append(marks.get(at, glyph), self.colour("active" if at in marks else role))
                if at in cells and (
                    owner := memory.owner(max(cells[at].start, at * cell), self.page)
                ):
                    line.stylize(clickable(block=owner[0]), -1)
        return lines

    def _pages(self, width: int, height: int) -> list[Text]:
        """The pages in use, and those that a move is about to use or has just left."""
        memory = self.shown.memory
        ends = self._ends()
        spans = [(a.start, a.end) for a in memory.areas]
        spans += [(r.start, r.stop) for rs in ends.values() for r in rs if r.start < memory.size]
        pages = sorted(
            {p for low, high in spans for p in range(low // self.page, -(-high // self.page))}
        )
        wanted = self.shown.block and memory.physical(self.shown.block)
        wanted = ends["source"][0].start if ends.get("source") else wanted
        centre = next((i for i, page in enumerate(pages) if page >= (wanted or 0) // self.page), 0)
        first = self.first_shown(len(pages), height, centre - height // 3)
        digits = len(f"{pages[-1] * self.page:#x}") if pages else 0
        return [self._page(p * self.page, digits, width) for p in pages[first : first + height]]

    def _page(self, start: int, digits: int, width: int) -> Text:
        area = self.shown.memory.area_at(start)
        role = self._role(start, start + self.page)
        line = Text.assemble(
            (f"{start:#{digits}x} ", self.colour("quiet")),
            (
                f"{area.kind.split()[0][:8] if area else 'free':<8} ",
                self.colour(_KINDS[area.kind][1] if area else "quiet"),
            ),
            (f"{role:<6} ", f"bold {self.colour('active')}"),
        )
        cells = min(max(width - len(line), 1), self.page // WORD)
        edges = pairwise(start + self.page * at // cells for at in range(cells + 1))
        slots = {*self.shown.memory.pointer_slots(start, self.page)}
        drawn = (self._cell(area, low, high - low, slots) for low, high in edges)
        for (identity, role), run in groupby(drawn, lambda cell: cell[1:]):
            line.append(text := "".join(cell[0] for cell in run), self.colour(role))
            line.stylize(clickable(block=identity) if identity else "", -len(text))
        return line

    def _cell(
        self, area: Area | None, start: int, size: int, slots: set[int]
    ) -> tuple[str, int, str]:
        """Its glyph, its allocation and its colour."""
        memory = self.shown.memory
        if not area or not (owner := memory.owner(start, size)):
            if area and area.kind == "code":
                return "X", 0, "quiet"
            is_junk = memory.bytes_at(start, WORD) == b"\xa5" * WORD
            return "▒" if is_junk else "·", 0, "quiet"
        identity, offset = owner
        glyph = "-" if area.kind == "stack" else ascii_lowercase[identity % 26]
        glyph = glyph if slots.isdisjoint(range(start, start + size)) else "*"
        if self.shown.block and self.shown.block.id == identity:
            glyph = "█" if glyph != "*" or self.shown.block.size < 2 * size else glyph
        if offset <= 0 and memory.is_pinned(identity):
            return "⚑", identity, "bad"
        role = _HEAP_COLOURS[identity % 4] if area.kind == "heap" else _KINDS[area.kind][1]
        return glyph, identity, role

    def _bytes(self, width: int, height: int) -> list[Text]:
        memory, block = self.shown.memory, self.shown.block
        if not block or block.swapped:
            return [
                self.quiet(f"{block.name} is swapped out." if block else "Nothing is selected.")
            ]
        words, rows = -(-block.size // WORD), []
        first = self.first_shown(words, height - 2, self.shown.offset // WORD - (height - 2) // 2)
        for offset in range(first * WORD, min(words, first + height - 2) * WORD, WORD):
            size = min(WORD, block.size - offset)
            at = memory.physical(block, offset, 1)
            data = bytes(size) if at is None else memory.bytes_at(at, size)
            meaning = self.quiet("".join(chr(b) if 32 <= b < 127 else "." for b in data))
            if link := at and memory.link_at(at):
                meaning = Text("STALE → " if link.is_stale else "→ ")
                meaning.append(self.named(link.points_to, link.target))
            is_watched = any(
                w[:2] == (block.id, offset - block.size) for w in self.shown.session.watchpoints
            )
            mark = "●" if is_watched else " "
            mark += "▶" if offset == self.shown.offset else " "
            address = Text(mark + ("untouched" if at is None else f"{at:#x}"))
            address.stylize(clickable(block=block.id, offset=offset))
            name = memory.name_at(block.id, offset).removeprefix(block.name)
            unwritten = memory.unwritten(block.id, offset, size)
            digits = (
                "░░" if is_junk else f"{b:02x}" for b, is_junk in zip(data, unwritten, strict=True)
            )
            rows.append((address, " ".join(digits), name, meaning))
        heading = f"{block.name}: {count(block.size, 'byte')} at {block.address:#x}"
        if memory.is_virtual:
            heading += " (virtual)"
        if block.pin:
            heading += ", ⚑ pinned"
        return [Text(heading, "bold"), *self.table(("  address", "bytes", "part", ""), rows, width)]
