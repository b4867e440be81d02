"""The way that each arrow takes: the cheapest, by A* search over the cells between the boxes."""

from __future__ import annotations

from functools import lru_cache
from heapq import heappop, heappush
from itertools import pairwise
from typing import NamedTuple

from visualize.picture.layout import Rect

Cell = tuple[int, int]
Path = tuple[Cell, ...]  # from the dot in the field's border, to the cell that the head points at
UP, DOWN, LEFT, RIGHT = (0, -1), (0, 1), (-1, 0), (1, 0)
_BEND, _CROSSING, _JOINING, _OVERLAP = 2, 3, 2, 40  # costs, where a cell costs 1
_HASTE = 1.6  # trust the estimate this much: a little longer a way, found much sooner


class Wire(NamedTuple):
    source: Rect
    row: int  # the line of the picture that it leaves on
    target: Rect
    target_row: int | None  # if it points to one field

    @property
    def heading(self) -> Cell:
        return LEFT if self.target.x < self.source.x else RIGHT

    @property
    def dot(self) -> Cell:
        return (self.source.x if self.heading == LEFT else self.source.right - 1), self.row


def way(before: Cell, after: Cell) -> Cell:
    return after[0] - before[0], after[1] - before[1]


def _next(cell: Cell, heading: Cell) -> Cell:
    return cell[0] + heading[0], cell[1] + heading[1]


def _ends(wire: Wire) -> set[tuple[Cell, Cell]]:
    """Where its head may be, and which way that must point."""
    box = wire.target
    rows = range(box.y + 1, box.bottom - 1) if wire.target_row is None else [wire.target_row]
    ends = {((box.x - 1, y), RIGHT) for y in rows} | {((box.right, y), LEFT) for y in rows}
    if wire.target_row is None and box.y > wire.source.bottom and box.x != wire.source.x > 0:
        ends = set()  # as in a tree
    for x in range(box.x + 2, box.right - 2) if wire.target_row is None else ():
        ends |= {((x, box.y - 1), DOWN), ((x, box.bottom), UP)}
    return ends


class _Board:
    def __init__(self, boxes: tuple[Rect, ...], wires: tuple[Wire, ...]) -> None:
        self._solid = {
            (x, y) for e in boxes for x in range(e.x, e.right) for y in range(e.y, e.bottom)
        }
        self._width = max(each.right for each in boxes) + 3
        self._height = max(each.bottom for each in boxes) + 2
        # In each cell: an arrow's target, and its heading if it goes straight through.
        self._used: dict[Cell, tuple[object, Cell | None]] = {
            _next(each.dot, each.heading): (each[2:], None) for each in wires
        }

    def _toll(self, wire: Wire, cell: Cell, heading: Cell) -> int:
        if cell not in self._used:
            return 0
        target, through = self._used[cell]
        if through and through[0] * heading[0] + through[1] * heading[1] == 0:
            return _CROSSING
        return _JOINING if target == wire[2:] else _OVERLAP

    def _steps(self, wire: Wire, cell: Cell, heading: Cell) -> list[tuple[Cell, Cell, int]]:
        steps = []
        for turn in (heading, (heading[1], heading[0]), (-heading[1], -heading[0])):
            x, y = after = _next(cell, turn)
            if after not in self._solid and 0 <= x < self._width and 0 <= y < self._height:
                bend = 0 if turn == heading else _BEND
                steps.append((after, turn, 1 + bend + self._toll(wire, after, turn)))
        return steps

    def route(self, wire: Wire) -> Path:
        box = wire.target
        ends = _ends(wire)
        top, bottom = (box.y, box.bottom) if wire.target_row is None else (wire.target_row,) * 2
        start = _next(wire.dot, wire.heading)
        waiting: list[tuple[float, int, Cell, Path]] = [(0, 0, wire.heading, (wire.dot, start))]
        seen = set()
        while waiting:
            _, cost, heading, path = heappop(waiting)
            if (path[-1], heading) in ends:
                self._lay(wire, path)
                return *path, _next(path[-1], heading)
            if (path[-1], heading) in seen:
                continue
            seen.add((path[-1], heading))
            for (x, y), turn, price in self._steps(wire, path[-1], heading):
                left = max(box.x - 1 - x, x - box.right, 0) + max(top - y, y - bottom, 0)
                heappush(
                    waiting, (cost + price + _HASTE * left, cost + price, turn, (*path, (x, y)))
                )
        return ()

    def _lay(self, wire: Wire, path: Path) -> None:
        headings = [way(*pair) for pair in pairwise(path)]
        for cell, arriving, leaving in zip(path[1:], headings, [*headings[1:], None], strict=True):
            is_plain = arriving == leaving and cell not in self._used
            self._used[cell] = wire[2:], arriving if is_plain else None


@lru_cache(maxsize=32)
def route(boxes: tuple[Rect, ...], wires: tuple[Wire, ...]) -> list[Path]:
    """The first wires have the first choice."""
    board = _Board(boxes, wires) if boxes else None
    return [board.route(each) for each in wires if board]
