"""A scene in box-drawing characters."""

from __future__ import annotations

from typing import NamedTuple

from carat_sim.debugger import Box
from visualize.picture.arrows import DOWN, LEFT, RIGHT, UP, Cell, way
from visualize.picture.scene import Arrow, Scene

_BITS = {UP: 1, DOWN: 2, LEFT: 4, RIGHT: 8}
_JOINTS = " │││─╯╮┤─╰╭├─┴┬┼"  # by the directions that a cell's lines leave in
_HEAVY_JOINTS = " ┃┃┃━┛┓┫━┗┏┣━┻┳╋"
_HEADS = {UP: "▲", DOWN: "▼", LEFT: "◀", RIGHT: "▶"}


class Glyph(NamedTuple):
    character: str
    role: str  # a box's kind, a field's state, "selected", "arrow", or nothing
    box: str = ""
    row: int | None = None


def draw(scene: Scene, selected: str) -> dict[Cell, Glyph]:
    cells: dict[Cell, Glyph] = {}
    for box in scene.boxes.values():
        cells |= _box(scene, box, box.key == selected)
    joints: dict[Cell, int] = {}
    for arrow in scene.arrows:
        cells |= _arrow(arrow, joints)
    return cells


def _box(scene: Scene, box: Box, is_selected: bool) -> dict[Cell, Glyph]:
    x, y, width, height = scene.places[box.key]
    cells: dict[Cell, Glyph] = {}

    def write(left: int, line: int, text: str, role: str, row: int | None = None) -> None:
        cells.update(((at, line), Glyph(e, role, box.key, row)) for at, e in enumerate(text, left))

    role = "leaked" if box.is_leaked else ("selected" if is_selected else box.kind)
    a, b, c, d, flat, upright = "╔╗╚╝═║" if is_selected else "┌┐└┘─│"
    title, more, note = scene.borders(box)
    write(x, y, a + title.ljust(width - 2, flat) + b, role)
    for row, text in enumerate(scene.rows(box)):
        write(x, y + 1 + row, upright * width, role)
        write(x + 1, y + 1 + row, text, box.fields[row].state if box.fields else "junk", row)
    write(x, y + height - 1, c + more + note.rjust(width - 2 - len(more), flat) + d, role)
    return cells


def _arrow(arrow: Arrow, joints: dict[Cell, int]) -> dict[Cell, Glyph]:
    """The one that is being patched is heavy, and lies over the others."""
    path = arrow.path
    role = arrow.state or "arrow"
    is_heavy = arrow.state == "patching"
    cells = {path[0]: Glyph("●", role)}
    for before, here, after in zip(path, path[1:-2], path[2:], strict=False):
        own = _BITS[way(here, before)] | _BITS[way(here, after)]
        joints[here] = joints.get(here, 0) | own
        cells[here] = Glyph(_HEAVY_JOINTS[own] if is_heavy else _JOINTS[joints[here]], role)
    cells[path[-2]] = Glyph(_HEADS[way(path[-2], path[-1])], role)
    return cells
