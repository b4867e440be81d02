"""A bordered view that draws only the lines that fit, so its cost does not grow with the guest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Span, Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from visualize.tui.focus import Focus

# Guest text must not drive the terminal. Each stand-in is one character, so styles stay put.
_HARMLESS = {code: 0x2400 + code for code in range(32)} | dict.fromkeys(range(127, 160), 0xFFFD)
_HARMLESS |= dict.fromkeys((*range(0x2028, 0x202F), *range(0xD800, 0xE000)), 0xFFFD)
_PALETTES = {  # for a dark theme, then a light one
    "good": ("#5fd7a7", "#00694a"),
    "bad": ("#ff8a70", "#b3300a"),
    "active": ("#ffc857", "#8a5a00"),
    "guard": ("#7fc4ff", "#005a9e"),
    "tracking": ("#e6a4d4", "#96306f"),
    "quiet": ("#9a9a9a", "#666666"),
}
_CONSOLE = Console()  # only to look styles up
Cell = str | Text


def harmless(text: str) -> str:
    return text.translate(_HARMLESS)


@lru_cache(maxsize=4096)
def clickable(**meaning: Any) -> Style:
    return Style.from_meta({"pick": meaning})


@lru_cache(maxsize=2048)
def _strip(
    plain: str, style: str | Style, spans: tuple[Span, ...], width: int, base: Style
) -> Strip:
    text = Text(harmless(plain), spans=list(spans))
    text.truncate(width, overflow="ellipsis", pad=True)
    text.stylize_before(style)
    return Strip(Segment.apply_style(text.render(_CONSOLE), base), width)


@dataclass
class Picked(Message):
    """The user has chosen an allocation, a line, a tab or a moment."""

    meaning: dict[str, Any]


class Drawn(Widget):
    """Any widget that is lines of text, parts of which can be clicked."""

    ALLOW_SELECT = False

    def __init__(self, shown: Focus, name: str) -> None:
        super().__init__(id=name)
        self.shown = shown
        self._is_light = False
        self._drawn_at = Size(0, 0)
        self._strips: list[Strip] | None = None

    def lines(self, width: int, height: int) -> Sequence[Text]:
        raise NotImplementedError

    def colour(self, role: str) -> str:
        on_dark, on_light = _PALETTES[role]
        return on_light if self._is_light else on_dark

    def render_line(self, y: int) -> Strip:
        """Textual's own text layout is several times slower, and these lines need none."""
        if self._strips is None or self._drawn_at != self.content_size:
            self._drawn_at = width, height = self.content_size
            self._is_light, base = not self.app.current_theme.dark, self.rich_style
            lines = [*self.lines(width, height)[:height], *[Text()] * height] if width else []
            self._strips = [_strip(e.plain, e.style, tuple(e.spans), width, base) for e in lines]
        return self._strips[y] if y < len(self._strips) else Strip.blank(self._drawn_at.width)

    def redraw(self, has_stepped: bool = False) -> None:
        self._strips = None
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        if meaning := event.style.meta.get("pick"):
            self.post_message(Picked(meaning))


class Pane(Drawn, can_focus=True):
    heading: ClassVar[str]
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "shift(0, -1)", show=False),
        Binding("down,j", "shift(0, 1)", show=False),
        Binding("left,h", "shift(-1, 0)", show=False),
        Binding("right,l", "shift(1, 0)", show=False),
        Binding("pageup", "shift(0, -10)", show=False),
        Binding("pagedown", "shift(0, 10)", show=False),
    ]

    def __init__(self, shown: Focus, name: str) -> None:
        super().__init__(shown, name)
        self.scrolled = 0
        self._label = "", ""

    def label(self) -> tuple[str, str]:
        """The texts in the top and bottom borders."""
        return self.heading, ""

    def redraw(self, has_stepped: bool = False) -> None:
        if has_stepped:
            self.follow()
        if self.display and (label := self.label()) != self._label:
            top, bottom = (Text(harmless(each)) for each in label)
            self.border_title, self.border_subtitle, self._label = top, bottom or None, label
        super().redraw()

    def follow(self) -> None:
        """The machine has stepped."""

    def action_shift(self, across: int, down: int) -> None:
        self.scrolled += down
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.action_shift(0, 1)

    def on_mouse_scroll_up(self) -> None:
        self.action_shift(0, -1)

    def first_shown(self, total: int, height: int, anchor: int = 0) -> int:
        """Where a window on `total` lines starts: at `anchor`, less what the user has scrolled."""
        last = max(0, total - height)
        anchor = min(max(anchor, 0), last)
        first = min(max(anchor + self.scrolled, 0), last)
        self.scrolled = first - anchor
        return first

    def window(self, lines: Sequence[Text], height: int, anchor: int = 0) -> list[Text]:
        first = self.first_shown(len(lines), height, anchor)
        shown = list(lines[first : first + height])
        if (below := len(lines) - first - height) > 0 and height > 2:
            shown[-1] = self.quiet(f"↓ {below + 1:,} more lines")
        return shown

    def quiet(self, text: str) -> Text:
        return Text(text, self.colour("quiet"))

    def wrapped(self, text: str, width: int, style: str = "") -> list[Text]:
        return list(Text(harmless(text), style).wrap(self.app.console, width))

    def table(self, heads: Sequence[str], rows: Sequence[Sequence[Cell]], width: int) -> list[Text]:
        """The widest columns give way first."""
        cells = [
            [Text(c) if isinstance(c, str) else c.copy() for c in row] for row in (heads, *rows)
        ]
        widths = [max(each.cell_len for each in column) for column in zip(*cells, strict=True)]
        while sum(widths) + 2 * (len(widths) - 1) > width and max(widths) > 6:
            widths[widths.index(max(widths))] -= 1
        for row in cells:
            for cell, room in zip(row, widths, strict=True):
                cell.truncate(room, overflow="ellipsis", pad=True)
        lines = [Text("  ").join(row) for row in cells]
        lines[0].stylize(self.colour("quiet"))
        return lines

    def named(self, name: str, identity: int) -> Text:
        """An allocation's name, which selects it."""
        is_selected = self.shown.block is not None and self.shown.block.id == identity
        text = Text(name, "bold underline" if is_selected else "")
        text.stylize(clickable(block=identity) if identity else "")
        return text
