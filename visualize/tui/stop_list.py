"""The list of breakpoints and watches."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePath
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import OptionList

from carat_sim.debugger import Session
from visualize.tui.pane import harmless


class StopList(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,L", "dismiss"),
        Binding("d,delete,backspace", "remove_stop"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session

    def _stops(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """Each one's text, and what removes it."""
        session = self._session
        for place in sorted(session.breakpoints | session.conditions.keys()):
            condition = f" if {session.conditions[place]}" if place in session.conditions else ""
            text = f"break at {PurePath(place[0]).name}:{place[1]}{condition}"
            yield text, partial(session.clear, *place)
        for key, name in session.watches.items():
            yield f"watch {name}", partial(session.unwatch, key)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = (
                "Breakpoints and watches",
                "d removes  Esc closes",
            )
            yield OptionList(compact=True)

    def on_mount(self) -> None:
        rows = self.query_one(OptionList)
        texts = [Text(harmless(text)) for text, _ in self._stops()]
        chosen = rows.highlighted or 0
        rows.set_options(texts or ["There are none. b, B, w and W set them."])
        rows.highlighted = min(chosen, rows.option_count - 1)

    def action_remove_stop(self) -> None:
        if stops := list(self._stops()):
            _, remove = stops[self.query_one(OptionList).highlighted or 0]
            remove()
            self.on_mount()
