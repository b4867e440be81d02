"""One program under two back ends. Each key acts on both."""

from __future__ import annotations

import gc

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container, Horizontal
from textual.widgets import Input, Static

from carat_sim.debugger import Pair
from visualize.tui import bars, code_panes
from visualize.tui.focus import Focus
from visualize.tui.inspector import Inspector
from visualize.tui.machine import ROWS
from visualize.tui.pane import Drawn, Pane

_VIEWS: dict[str, type[Pane]] = {"code": code_panes.IrPane, **ROWS["middle"], **ROWS["bottom"]}


class Price(Drawn):
    """A side's name, and what it has cost."""

    def lines(self, width: int, height: int) -> list[Text]:
        session = self.shown.session
        cycles = session.stats()["cycles"]
        state = "" if session.status is None else f" exit {session.status}:"
        name = Text.assemble((f" {session.backend} ", "bold reverse"), state)
        name.append(f" {cycles['total']:,} cycles so far")
        move = sum(session.move.modelled_cycles.values()) if session.move else 0
        return [
            name,
            Text(f" this move: {move:,}" if move else "", f"bold {self.colour('active')}"),
        ]


class SideBySide(Inspector):
    def __init__(self, pair: Pair, banner: str = "") -> None:
        super().__init__(pair, banner, "move")
        self.pair = pair
        self._sides = self.shown, Focus(pair.right)

    def compose(self) -> ComposeResult:
        yield bars.StatusBar(self.shown, "status")
        yield bars.TabBar(self.shown, "tabs")
        yield bars.StopBar(self.shown, "stop")
        if self._banner:
            yield Static(self._banner, id="banner", markup=False)
        yield code_panes.SourcePane(self.shown, "source")
        with Horizontal(id="sides"):
            for shown in self._sides:
                panes = (kind(shown, name) for name, kind in _VIEWS.items())
                yield Container(Price(shown, "price"), *panes)
        yield self.prompt()
        yield bars.KeyBar(self.shown, "keys")

    def look(self) -> None:
        left, right = self._sides
        left.look()
        right.selected = left.block.id if left.block else None
        right.offset, right.cursor = left.offset, left.cursor
        right.look()

    def redraw(self, has_stepped: bool = False) -> None:
        gc.freeze()
        self.look()
        self.query_one(bars.TabBar).visible_tabs = frozenset((self.tab,))
        self.query_one(bars.StatusBar).is_busy = self.is_busy
        for each in self.query(Drawn):
            each.display = each.id == self.tab or each.id not in _VIEWS
            each.redraw(has_stepped)
        self.query_one("#source").display = not self.is_zoomed or self.tab == "code"
        self.query_one("#sides").display = not self.is_zoomed or self.tab != "code"

    def stopped(self) -> None:
        self.shown.cursor = None
        prompt = self.query_one(Input)
        prompt.display = any(each.awaits_input for each in self.sessions)
        self.redraw(has_stepped=True)
        if prompt.display:
            self.set_focus(prompt)
        elif not isinstance(self.focused, Pane):
            self.action_leave_input()

    def action_show(self, tab: str) -> None:
        self.tab = tab
        self.redraw()
        self.action_leave_input()

    def action_leave_input(self) -> None:
        self.set_focus(self.query("#source" if self.tab == "code" else f"#{self.tab}").first())

    def _selected(self) -> int:
        self.shown.selected = self.shown.block.id if self.shown.block else 0
        return self.shown.selected

    def action_move(self) -> None:
        self.request(lambda: self.pair.begin_move(self._selected()))

    def action_swap_out(self) -> None:
        self.request(lambda: self.pair.swap_out(self._selected()))
