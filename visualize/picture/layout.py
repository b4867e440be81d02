"""Where the boxes go, in character cells. A box keeps its place, and new ones fit around it.

Variables are in a column on the left. A list runs across and turns back at the edge. A tree grows
downwards.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from carat_sim.debugger import Box, Diagram, Field

_BACKWARDS = re.compile(r"prev|pred|parent|back|blink|^up$", re.IGNORECASE)
_BETWEEN_ROWS, _TOP = 2, 1
_ROOMY = 150  # columns, from which the boxes are wider
_WIDEST_COLUMN = 28
_FURTHEST_DRIFT = 30  # rows that may empty above a sliding view of a large heap


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    def is_near(self, other: Rect, across: int = 0, down: int = 0) -> bool:
        beside = self.x < other.right + across and other.x < self.right + across
        return beside and self.y < other.bottom + down and other.y < self.bottom + down


def _links(box: Box) -> list[Field]:
    """Its pointers to its own kind, less those that lead back."""
    return [each for each in box.fields if each.is_link and not _BACKWARDS.search(each.name)]


def _is_tree(box: Box) -> bool:
    return len(_links(box)) > 1


def _height(box: Box) -> int:
    return max(len(box.fields), 1) + 2


def _shifted(outline: list[tuple[int, int]], by: int) -> list[tuple[int, int]]:
    return [(left + by, right + by) for left, right in outline]


class _Forest:
    """Each heap box hangs from the first that points to it."""

    def __init__(self, boxes: dict[str, Box]) -> None:
        self._boxes = boxes
        self.parents: dict[str, str] = {}
        self.below: dict[str, list[str]] = {}  # each box's descendants, parents first
        self.order: list[str] = []
        self.shifts: dict[str, int] = {}  # of a tree node from its parent, in halves of a box
        self.outlines: dict[str, list[tuple[int, int]]] = {}  # a subtree's two edges, row by row
        pointed_to = {each for key in boxes for each in self.targets(key)}
        for key in sorted(boxes, key=lambda key: (key in pointed_to, boxes[key].allocation)):
            if key not in self.below:
                self._visit(key)

    def targets(self, key: str) -> list[str]:
        onward = (each for each in self._boxes[key].fields if not _BACKWARDS.search(each.name))
        return [each.target for each in onward if each.target in self._boxes and each.target != key]

    def _visit(self, key: str) -> None:
        self.order.append(key)
        self.below[key] = []
        for child in self.targets(key):
            if child not in self.below:
                self.parents[child] = key
                self._visit(child)
                self.below[key] += [child, *self.below[child]]
        self._spread(key)

    def _spread(self, key: str) -> None:
        """Push its subtrees as close together as they go, and centre it (Reingold and Tilford)."""
        children = [e for e in self.below[key] if self.parents[e] == key and self.side_of(e)]
        outline: list[tuple[int, int]] = []
        for child in children:
            rows = self.outlines[child]
            self.shifts[child] = max(
                (a[1] - b[0] + 2 for a, b in zip(outline, rows, strict=False)), default=0
            )
            rows = _shifted(rows, self.shifts[child])
            joined = [(a[0], b[1]) for a, b in zip(outline, rows, strict=False)]
            outline = joined + outline[len(joined) :] + rows[len(joined) :]
        centre = self.shifts[children[-1]] // 2 if children else 0
        centre = -self.side_of(children[0]) if len(children) == 1 else centre
        for child in children:
            self.shifts[child] -= centre
        self.outlines[key] = [(0, 0), *_shifted(outline, -centre)]

    def side_of(self, child: str) -> int:
        """-1 or 1 for the left or the right of a tree node, and 0 for what is not its subtree."""
        targets = [each.target for each in _links(self._boxes[self.parents[child]])]
        if len(targets) < 2 or child not in targets:
            return 0
        return -1 if 2 * targets.index(child) < len(targets) - 1 else 1


class Layout:
    def __init__(self, width: int) -> None:
        self.width = width
        self._box_width, self._gap = (21, 5) if width >= _ROOMY else (17, 3)
        self._pitch = self._box_width + self._gap
        self._column = 0  # the width of the variables' boxes, once the first have been seen
        self._left = self._pitch + 1  # of the heap
        self._places: dict[str, Rect] = {}
        self._headings: dict[str, int] = {}  # -1 where a list is on its way back
        self._loose: set[str] = set()  # tree nodes that had no parent when they were placed

    def arrange(self, diagram: Diagram) -> dict[str, Rect]:
        if not self._places:
            self._widen_column(diagram)
        places, y = {}, _TOP
        for key, box in diagram.boxes.items():
            if box.kind == "variables":
                places[key] = Rect(0, y, self._column, _height(box))
                y = places[key].bottom
        heap = {key: box for key, box in diagram.boxes.items() if key not in places}
        forest = _Forest(heap)
        self._keep_places(heap, forest)
        for key in forest.order:
            if key not in self._places:
                self._places[key] = self._place(heap, forest, key)
        return places | self._places

    def _widen_column(self, diagram: Diagram) -> None:
        """For a long name beside an address, if that leaves room for two blocks in a row."""
        boxes = (each for each in diagram.boxes.values() if each.kind == "variables")
        wanted = max((len(each.name) for box in boxes for each in box.fields), default=0) + 11
        most = min(self.width - 2 * self._pitch - self._gap, _WIDEST_COLUMN)
        self._column = max(self._box_width, min(wanted, most))
        self._left = self._column + self._gap + 1

    def _keep_places(self, heap: dict[str, Box], forest: _Forest) -> None:
        """A new tree node moves once, when it is linked in. So does one that outgrows its room."""
        linked = {key for key in self._loose if key in forest.shifts}
        moving = linked.union(*(forest.below[key] for key in linked))
        self._loose -= linked
        old, self._places = self._places, {}
        for key, rect in old.items():
            if key in heap and key not in moving:
                rect = rect._replace(height=_height(heap[key]))
                if not any(rect.is_near(each, 0, 1) for each in self._places.values()):
                    self._places[key] = rect
        if min((each.y for each in self._places.values()), default=0) > _FURTHEST_DRIFT:
            self._places = {}

    def _place(self, heap: dict[str, Box], forest: _Forest, key: str) -> Rect:
        box, half = heap[key], self._pitch // 2
        parent = forest.parents.get(key)
        if parent and key in forest.shifts:
            above, shift = self._places[parent], forest.shifts[key]
            if abs(shift) == 1 and parent not in forest.parents:
                shift *= 2  # room for the grandchildren
            return self._nearest(box, above.x + shift * half, above.bottom + _BETWEEN_ROWS)
        if _is_tree(box):
            self._loose.add(key)
            needed = -min(left for left, _ in forest.outlines[key])
            middle = 0 if self._places else (self.width - self._left) // self._pitch - 1
            x = self._left + max(needed + 1 if needed else 0, middle) * half
            return self._nearest(box, x, self._places[parent].y if parent else _TOP)
        if parent and _links(heap[parent]) and key not in (e.target for e in _links(heap[parent])):
            owner = self._places[parent]
            return self._nearest(box, owner.x, owner.bottom + _BETWEEN_ROWS)
        kind = box.title.partition("#")[0]
        alike = [each for each in self._places if heap[each].title.partition("#")[0] == kind]
        placed = [each for each in forest.targets(key) if each in self._places]
        if neighbour := parent or next(iter(placed + alike[::-1]), None):
            return self._after(neighbour, box)
        return self._nearest(box, self._left, _TOP)

    def _fits_across(self, x: int) -> bool:
        return x == self._left or self._left <= x <= self.width - self._box_width - 1

    def _after(self, neighbour: str, box: Box) -> Rect:
        before = self._places[neighbour]
        heading = self._headings.get(neighbour, 1)
        x, y = before.x + heading * self._pitch, before.y
        if not self._fits_across(x):
            x, y, heading = before.x, before.bottom + _BETWEEN_ROWS, -heading
        self._headings[box.key] = heading
        return self._nearest(box, x, y)

    def _nearest(self, box: Box, x: int, y: int) -> Rect:
        """The free place that is closest. A tree node would rather go sideways than down."""
        taken = list(self._places.values())
        is_tree = _is_tree(box)
        step = self._pitch // 2 if is_tree else self._pitch
        x = max(x, self._left)
        columns = [at for at in range(x - 8 * step, x + 9 * step, step) if at >= self._left]
        columns = [at for at in columns if is_tree or at == x or self._fits_across(at)]
        rows = {y, *(each.bottom + _BETWEEN_ROWS for each in taken)}
        choices = [Rect(at, row, self._box_width, _height(box)) for at in columns for row in rows]
        choices.sort(
            key=lambda e: (abs(e.x - x) + abs(e.y - y) * (20 if is_tree else 2), -e.x, e.y)
        )
        return next(
            each
            for each in choices
            if not any(each.is_near(other, self._gap, _BETWEEN_ROWS) for other in taken)
        )
