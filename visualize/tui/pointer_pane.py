"""The picture of the heap, seen through a window that follows the selection."""

from __future__ import annotations

from collections import Counter
from itertools import groupby
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType

from visualize import narration
from visualize.picture import cells
from visualize.picture.arrows import Cell
from visualize.picture.layout import Layout, Rect
from visualize.picture.scene import Scene
from visualize.tui.focus import Focus
from visualize.tui.pane import Pane, Picked, clickable

_ROLES = {
    "selected": "active", "variables": "guard", "block": "good", "junk": "bad", "arrow": "quiet",
    "waiting": "quiet", "patching": "active", "patched": "tracking", "stale": "bad", "freed": "bad",
    "unwritten": "quiet", "leaked": "bad",
}  # fmt: skip
_BLANK = cells.Glyph(" ", "")
_CAPTION_LINES = 3


class PointerPane(Pane):
    heading = "Pointers"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "turn_page(-1)", show=False),
        Binding("pagedown", "turn_page(1)", show=False),
        Binding("r", "rearrange", show=False),
    ]

    def __init__(self, shown: Focus, name: str) -> None:
        super().__init__(shown, name)
        self.narrates = False  # it tells of a move itself, when the Move view is not on show
        self._layout_now = Layout(0)
        self._scene: Scene | None = None
        self._cursor = ""
        self._corner = 0, 0

    def label(self) -> tuple[str, str]:
        if move := self.shown.session.move:
            return f"Pointers: {move.phase}", "○ to be patched  ▶ being patched  ✓ patched  ✗ stale"
        return self.heading, "arrows select  PgDn +more  r rearrange  ░ never written  ✗ dangling"

    def scene(self, layout: Layout) -> Scene:
        chosen = self.shown.block.id if self.shown.block else 0
        return Scene(self.shown.session.diagram(chosen, self.shown.offset), layout)

    # Keys

    def action_rearrange(self) -> None:
        self._layout_now, self._corner = Layout(0), (0, 0)
        self.redraw()

    def action_shift(self, across: int, down: int) -> None:
        if not self._scene or self._cursor not in self._scene.places:
            return
        here, distances = self._scene.places[self._cursor], {}
        for key, each in self._scene.places.items():
            x, y = each.x - here.x, 4 * (each.y - here.y)
            ahead = x * across + y * down
            aside = abs(x * down) + abs(y * across)
            if ahead > 0 and self._scene.boxes[key].allocation:
                distances[key] = ahead + 2 * aside
        if distances:
            self._cursor = min(distances, key=distances.__getitem__)
            self.post_message(Picked({"block": self._scene.boxes[self._cursor].allocation}))

    def action_turn_page(self, by: int) -> None:
        box = self._scene and self._scene.boxes.get(self._cursor)
        block = self.shown.block
        if box and block and box.kind == "block" and box.hidden:
            span = box.fields[-1].offset + box.fields[-1].size - self.shown.offset
            offset = min(max(self.shown.offset + by * max(span, 8), 0), block.size - 1)
            self.post_message(Picked({"block": block.id, "offset": offset}))

    # Drawing

    def lines(self, width: int, height: int) -> list[Text]:
        if self.shown.session.status is not None:
            return [self.quiet("The run has ended. S steps back to its last picture.")]
        if self._layout_now.width != width:
            self._layout_now, self._corner = Layout(width), (0, 0)
        self._scene = scene = self.scene(self._layout_now)
        self._follow_selection(scene)
        caption = self._caption(width)
        window = self._window(scene, width, max(height - len(caption) - 1, 1))
        drawn = cells.draw(scene, self._cursor)
        _keep_titles(scene, drawn, window)
        rows = [self._row(scene, drawn, window, y) for y in range(window.y, window.bottom)]
        return [*rows, self.quiet(_hidden(scene, window)), *caption]

    def _follow_selection(self, scene: Scene) -> None:
        chosen = self.shown.block.id if self.shown.block else 0
        holders = [
            key
            for key, box in scene.boxes.items()
            if box.allocation == chosen or any(each.allocation == chosen for each in box.fields)
        ]
        if self._cursor not in holders:
            self._cursor = (holders or ["", *scene.boxes])[-1]

    def _caption(self, width: int) -> list[Text]:
        if not (move := self.narrates and self.shown.session.move):
            return []
        return self.wrapped(narration.sentence(move), width, "bold")[:_CAPTION_LINES]

    def _window(self, scene: Scene, width: int, height: int) -> Rect:
        """It moves only as far as it must, to hold the box being patched, or else the selection."""
        boxes = scene.boxes.items()
        patching = (key for key, box in boxes if any(e.state == "patching" for e in box.fields))
        x, y = self._corner
        if wanted := scene.places.get(next(patching, self._cursor)):
            x = min(max(x, wanted.right + 1 - width), wanted.x - 2)
            y = min(max(y, wanted.bottom - height), wanted.y - 1)
        extent = scene.extent
        self._corner = max(min(x, extent.width - width), 0), max(min(y, extent.height - height), 0)
        return Rect(*self._corner, width, height)

    def _row(self, scene: Scene, drawn: dict[Cell, cells.Glyph], window: Rect, y: int) -> Text:
        line = Text()
        glyphs = (drawn.get((x, y), _BLANK) for x in range(window.x, window.right))
        for (role, key, row), run in groupby(glyphs, lambda glyph: glyph[1:]):
            style = Style(
                color=self.colour(_ROLES[role]) if role else None, bold=role == "patching"
            )
            if box := scene.boxes.get(key):
                field = box.fields[row] if row is not None and box.fields else None
                block = field.allocation if field and field.allocation else box.allocation
                style += clickable(block=block, offset=field.offset if field else 0)
            line.append("".join(glyph.character for glyph in run), style)
        return line


def _keep_titles(scene: Scene, drawn: dict[Cell, cells.Glyph], window: Rect) -> None:
    """A box that is partly scrolled off the top still shows its name."""
    for each in scene.places.values():
        if each.y < window.y < each.bottom - 1:
            drawn.update({(x, window.y): drawn[x, each.y] for x in range(each.x, each.right)})


def _hidden(scene: Scene, window: Rect) -> str:
    sides: Counter[str] = Counter()
    for each in scene.places.values():
        beyond = each.x < window.x, each.right > window.right, each.y < window.y
        sides.update(
            [
                s
                for s, is_cut in zip("◀▶▲▼", (*beyond, each.bottom > window.bottom), strict=True)
                if is_cut
            ][:1]
        )
    parts = [f"{count} {'box' if count == 1 else 'boxes'} {side}" for side, count in sides.items()]
    if blocks := scene.diagram.hidden_blocks:
        parts.append(f"{narration.count(blocks, 'block')} beyond »")
    parts = [f"Hidden: {', '.join(parts)} (arrow keys go there)."] if parts else []
    if frames := scene.diagram.hidden_frames:
        parts.append(f"{narration.count(frames, 'outer frame')} (view 5).")
    return " ".join(parts)
