"""The screen that shows what a recording saved: its stack, variables, picture and output."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import ScrollableContainer
from textual.screen import ModalScreen
from textual.widgets import Static

from carat_sim.debugger import Diagram, SavedView
from carat_sim.debugger.saved_view import SavedVariable
from visualize.picture import cells
from visualize.picture.layout import Layout
from visualize.picture.scene import Scene
from visualize.tui.pane import harmless

_MOST_OUTPUT_LINES = 200
_MARGIN = 6  # the border, the padding and the scroll bar


def _picture(diagram: Diagram, width: int) -> list[str]:
    scene = Scene(diagram, Layout(width))
    drawn, extent = cells.draw(scene, selected=""), scene.extent
    columns = range(extent.width)
    return [
        "".join(drawn[x, y].character if (x, y) in drawn else " " for x in columns)
        for y in range(extent.height)
    ]


def _variables(variables: list[SavedVariable]) -> list[str]:
    return [f"  {each.name} = {each.text}" for each in variables]


def _sections(view: SavedView, width: int) -> Iterator[tuple[str, list[str]]]:
    if view.status is not None:
        yield f"The run had ended, with status {view.status}", []
    if view.fault_report:
        yield "Fault", view.fault_report.splitlines()
    for frame in view.frames:
        yield f"{frame.location.function}() at {frame.location}", _variables(frame.variables)
    if view.globals:
        yield "Globals", _variables(view.globals)
    lines = view.output.expandtabs().splitlines()
    is_long = len(lines) > _MOST_OUTPUT_LINES
    yield "The end of the output" if is_long else "Output", lines[-_MOST_OUTPUT_LINES:] or ["none"]
    if view.diagram.boxes:
        yield "Picture", _picture(view.diagram, width)


class Saved(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,enter", "dismiss")]

    def __init__(self, view: SavedView, notice: str) -> None:
        super().__init__()
        self._view, self._notice = view, notice

    def compose(self) -> ComposeResult:
        with ScrollableContainer(classes="dialog") as box:
            box.border_title = f"As it was saved, at instruction {self._view.moment.instruction:,}"
            box.border_subtitle = "↑↓ scroll  Esc goes to the replay"
            if self._notice:
                yield Static(Text(harmless(self._notice)), classes="warning")
            for heading, lines in _sections(self._view, self.app.size.width - _MARGIN):
                yield Static(Text(harmless(heading), "bold"), classes="heading")
                text = Text("\n".join(map(harmless, lines)))
                yield Static(text, classes="picture" if heading == "Picture" else "")
