"""Allocations as boxes, and the pointers among them as arrows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from rich.style import Style
from rich.text import Text

from carat_sim.debugger import Block, Link
from visualize import pointer_graph
from visualize.tui.pane import Pane, Picked, clickable
from visualize.tui.selection import about_selection

_MOST_NODES, _MOST_LINKS, _WIDEST = 20, 5, 30
_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_JOINTS = " │││─╯╮┤─╰╭├─┴┬┼"  # by the directions that a cell's lines leave in


_Row = tuple[str, Link | None, bool]  # its text, and whether an arrow leaves from it


@dataclass
class _Box:
    block: Block
    rows: list[_Row]
    x: int
    y: int


class _Canvas:
    def __init__(self) -> None:
        self.cells: dict[tuple[int, int], tuple[str, Style]] = {}
        self._joints: dict[tuple[int, int], int] = {}

    def write(self, x: int, y: int, text: str, style: Style) -> None:
        for at, character in enumerate(text, x):
            self.cells[at, y] = character, style

    def arrow(self, x: int, y: int, turn: int, to_x: int, to_y: int, style: Style) -> None:
        """Right to column `turn`, up or down, and right again."""
        down = 1 if to_y > y else -1
        path = [(at, y) for at in range(x - 1, turn)] + [(turn, at) for at in range(y, to_y, down)]
        path += [(at, to_y) for at in range(turn, to_x + 1)]
        for before, here, after in zip(path, path[1:], path[2:], strict=False):
            for other in (before, after):
                way = {(0, -1): _UP, (0, 1): _DOWN, (-1, 0): _LEFT, (1, 0): _RIGHT}
                leaving = way[other[0] - here[0], other[1] - here[1]]
                self._joints[here] = self._joints.get(here, 0) | leaving
            self.write(*here, _JOINTS[self._joints[here]], style)
        self.write(to_x, to_y, "▶", style)

    def view(self, left: int, middle: int, width: int, height: int) -> list[Text]:
        top = max(0, min(middle - height // 2, max(y for _, y in self.cells) + 1 - height))
        blank, lines = (" ", Style.null()), []
        for y in range(top, top + height):
            row = (self.cells.get((x, y), blank) for x in range(left, left + width))
            runs = (list(run) for _, run in groupby(row, lambda cell: id(cell[1])))
            lines.append(Text.assemble(*(("".join(c[0] for c in run), run[0][1]) for run in runs)))
        return lines


class PointerPane(Pane):
    heading = "Pointers"
    _columns: Sequence[list[int]] = ()

    def label(self) -> tuple[str, str]:
        is_part = self.shown.memory.count > _MOST_NODES
        return "Pointers" + " near the selection" * is_part, "arrow keys select"

    def action_shift(self, across: int, down: int) -> None:
        for x, column in enumerate(self._columns):
            if self.shown.block and self.shown.block.id in column:
                chosen = self._columns[min(max(x + across, 0), len(self._columns) - 1)]
                y = min(max(column.index(self.shown.block.id) + down, 0), len(chosen) - 1)
                self.post_message(Picked({"block": chosen[y]}))

    def lines(self, width: int, height: int) -> list[Text]:
        if not (selected := self.shown.block):
            return []
        memory = self.shown.memory
        centre = [selected.id, *(memory.roots() if memory.count <= 2 * _MOST_NODES else ())]
        graph = pointer_graph.neighbourhood(memory, centre, _MOST_NODES, _MOST_LINKS)
        idle = [n for n, node in graph.nodes.items() if not graph.degree[n] and not node["links"]]
        graph.remove_nodes_from(each for each in idle if each != selected.id)
        self._columns = pointer_graph.columns(graph)
        canvas, boxes, x = _Canvas(), dict[int, _Box](), 0
        for column, following in zip(self._columns, [*self._columns[1:], []], strict=True):
            y = 0
            for identity in column:
                node = graph.nodes[identity]
                rows = [self._row(node["block"], link, following) for link in node["links"]]
                rows += [("…", None, False)] * node["has_more"]
                boxes[identity] = _Box(node["block"], rows, x, y)
                y += len(rows) + 2
            inner = max(self._inner_width(boxes[each]) for each in column)
            for identity in column:
                self._draw_box(canvas, boxes[identity], inner)
            x += inner + 2 + len(following) + 2
        for box in boxes.values():
            for y, (_, link, has_arrow) in enumerate(box.rows, box.y + 1):
                if link and has_arrow:
                    self._draw_arrow(canvas, boxes, link, y, selected.id)
        details = about_selection(self, width)
        # Only whole columns are drawn: as many as fit, around the selection's.
        edges = [*(max(boxes[column[0]].x - 2, 0) for column in self._columns), x - 2]
        first = last = next(at for at, column in enumerate(self._columns) if selected.id in column)
        for _ in self._columns:
            last += last + 2 < len(edges) and edges[last + 2] - edges[first] <= width
            first -= first > 0 and edges[last + 1] - edges[first - 1] <= width
        more = "◀ more to the left  " * (first > 0) + "more to the right ▶" * (
            last + 2 < len(edges)
        )
        room = min(width, edges[last + 1] - edges[first]), max(height - len(details) - 1, 0)
        return [
            *canvas.view(edges[first], boxes[selected.id].y + 1, *room),
            self.quiet(more),
            *details,
        ]

    def _row(self, block: Block, link: Link, following: list[int]) -> _Row:
        """A pointer that does not go to the next column is written out instead."""
        name = link.name.removeprefix(block.name).removeprefix(".") or "(value)"
        name = "STALE " * link.is_stale + name
        if link.target in following:
            return name, link, True
        return f"{name} → {link.points_to.replace(block.name + ' ', 'self ')}", link, False

    def _title(self, box: _Box) -> str:
        return f"{'⚑ ' * bool(box.block.pin)}{box.block.name}{' (swapped)' * box.block.swapped}"

    def _inner_width(self, box: _Box) -> int:
        return min(
            _WIDEST, max(len(text) for text in (self._title(box), *(r[0] for r in box.rows))) + 1
        )

    def _draw_box(self, canvas: _Canvas, box: _Box, inner: int) -> None:
        def fitted(text: str, filler: str) -> str:
            return text.ljust(inner, filler) if len(text) <= inner else text[: inner - 1] + "…"

        is_selected = self.shown.block is not None and self.shown.block.id == box.block.id
        a, b, c, d, flat, upright = "╔╗╚╝═║" if is_selected else "┌┐└┘─│"
        style = Style(color=self.colour("active" if is_selected else "good")) + clickable(
            block=box.block.id
        )
        canvas.write(box.x, box.y, a + fitted(self._title(box), flat) + b, style)
        for y, (text, link, has_arrow) in enumerate(box.rows, box.y + 1):
            canvas.write(box.x, y, upright + " " * inner + ("●" if has_arrow else upright), style)
            colour = self.colour("bad") if link and link.is_stale else None
            target = link.target if link and link.target else box.block.id
            canvas.write(
                box.x + 1, y, fitted(text, " "), Style(color=colour) + clickable(block=target)
            )
        canvas.write(box.x, box.y + len(box.rows) + 1, c + flat * inner + d, style)

    def _draw_arrow(
        self, canvas: _Canvas, boxes: dict[int, _Box], link: Link, y: int, selected: int
    ) -> None:
        """All arrows to one box share a lane between the two columns."""
        target = boxes[link.target]
        column = next(each for each in self._columns if link.target in each)
        start = target.x - len(column) - 2
        role = "active" if selected in (link.holder, link.target) else "quiet"
        lane = start + len(column) - column.index(link.target)
        style = Style(color=self.colour("bad" if link.is_stale else role))
        canvas.arrow(start, y, lane, target.x - 1, target.y, style)
