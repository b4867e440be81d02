"""A scene as SVG."""

from __future__ import annotations

from visualize import pages
from visualize.narration import count
from visualize.picture.arrows import Path, way
from visualize.picture.scene import Scene

WIDTH = 150  # in cells, for a layout that has no screen to fit
_ACROSS, _DOWN = 9, 20  # the size of a cell
_COLOURS = {
    "": "#555555", "waiting": "#555555", "patching": "#d55e00", "patched": "#008060",
    "stale": "#c00030", "freed": "#c00030", "unwritten": "#777777",
}  # fmt: skip


def _points(path: Path) -> list[tuple[float, float]]:
    """Its two ends, and its corners."""
    triples = zip(path, path[1:], path[2:], strict=False)
    corners = [here for before, here, after in triples if way(before, here) != way(here, after)]
    return [((x + 0.5) * _ACROSS, (y + 0.5) * _DOWN) for x, y in (path[0], *corners, path[-1])]


def as_svg(scene: Scene) -> str:
    arrows = [(_points(each.path), way(*each.path[-2:]), each.state) for each in scene.arrows]
    counts = {"block": scene.diagram.hidden_blocks, "frame": scene.diagram.hidden_frames}
    hidden = " and ".join(count(number, noun) for noun, number in counts.items() if number)
    sizes = {"across": _ACROSS, "down": _DOWN, "hidden": hidden}
    return pages.render("picture/scene.svg", scene=scene, arrows=arrows, colours=_COLOURS, **sizes)
