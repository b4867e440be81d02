"""The main screen: which panes show, and what the keys do to the session."""

from __future__ import annotations

import gc
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.widgets import Input, Static

from carat_sim.debugger import Session
from visualize import narration
from visualize.tui import bars, code_panes, cost_panes, state_panes
from visualize.tui.inspector import Inspector
from visualize.tui.memory_pane import MemoryPane
from visualize.tui.move_pane import MovePane
from visualize.tui.pane import Drawn, Pane, harmless
from visualize.tui.pointer_pane import PointerPane
from visualize.tui.saved import Saved
from visualize.tui.variable_pane import VariablePane

ROWS: dict[str, dict[str, type[Pane]]] = {
    "top": {"source": code_panes.SourcePane, "ir": code_panes.IrPane},
    "middle": {
        "memory": MemoryPane,
        "pointers": PointerPane,
        "allocations": state_panes.AllocationPane,
        "threads": state_panes.ThreadPane,
        "backend": cost_panes.BackendPane,
        "costs": cost_panes.CostPane,
        "log": state_panes.LogPane,
        "variables": VariablePane,
    },
    "bottom": {"move": MovePane, "output": state_panes.OutputPane},
}
_ALWAYS_WHEN_WIDE = ("code", "memory", "move", "output")
_WIDE, _TALL = 120, 36


class Machine(Inspector):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("plus,equals_sign", "magnify(1)"),
        Binding("minus", "magnify(-1)"),
        Binding("tab", "cycle(1)"),
        Binding("shift+tab", "cycle(-1)"),
    ]

    def __init__(self, session: Session, banner: str = "") -> None:
        super().__init__(session, banner, "code")
        self._beside_memory = "pointers"
        self._tab_before_move: str | None = None
        self._wanted: str | None = None  # the view that the machine's state calls for
        self._notice = ""

    def compose(self) -> ComposeResult:
        yield bars.StatusBar(self.shown, "status")
        yield bars.TabBar(self.shown, "tabs")
        yield bars.StopBar(self.shown, "stop")
        if self._banner:
            yield Static(self._banner, id="banner", markup=False)
        yield Static(id="notice", markup=False)
        for row, panes in ROWS.items():
            yield Container(*(kind(self.shown, name) for name, kind in panes.items()), id=row)
        yield self.prompt()
        yield bars.KeyBar(self.shown, "keys")

    # Drawing

    def action_show(self, tab: str) -> None:
        self.tab, self._tab_before_move = tab, None
        self._arrange()
        self._focus_tab()

    def _focus_tab(self) -> None:
        self.set_focus(self.query_one("#source" if self.tab == "code" else f"#{self.tab}"))

    def action_cycle(self, by: int) -> None:
        if self.focused and self.focused.id == ("source" if by > 0 else "ir"):
            return self.set_focus(self.query_one("#ir" if by > 0 else "#source"))
        names = [name for name, _ in bars.TABS.values()]
        return self.action_show(names[(names.index(self.tab) + by) % len(names)])

    def action_magnify(self, by: int) -> None:
        self.action_show("memory")
        self.query_one(MemoryPane).action_zoom(by)

    def redraw(self, has_stepped: bool = False) -> None:
        gc.freeze()  # or each full collection would stall the keys, to look through the guest
        self.shown.look()
        self._arrange()
        self.query_one(bars.StatusBar).is_busy = self.is_busy
        for each in self.query(Drawn):
            each.redraw(has_stepped)

    def _arrange(self) -> None:
        width, height = self.app.size
        is_wide = width >= _WIDE and height >= _TALL and not self.is_zoomed
        self._beside_memory = self._beside_memory if self.tab in _ALWAYS_WHEN_WIDE else self.tab
        tabs = frozenset((*_ALWAYS_WHEN_WIDE, self._beside_memory) if is_wide else (self.tab,))
        self.query_one(PointerPane).narrates = "move" not in tabs
        self.set_class(width < _WIDE, "narrow")
        for row, panes in ROWS.items():
            wanted = [name for name in panes if ("code" if row == "top" else name) in tabs]
            self.query_one(f"#{row}").display = bool(wanted)
            for name in panes:
                pane = self.query_one(f"#{name}", Pane)
                if pane.display != (name in wanted):
                    pane.display = name in wanted
                    pane.redraw()
        self.query_one(bars.TabBar).visible_tabs = tabs
        self.query_one(bars.TabBar).redraw()

    def _show_notice(self) -> None:
        """When a replay is first found to depart, what was saved comes to the front."""
        notice, line = self.session.notice, self.query_one("#notice", Static)
        line.display = bool(notice)
        if notice != self._notice:
            self._notice = notice
            line.update(harmless(notice))
            self.show_saved()

    def show_saved(self) -> None:
        if saved := self.session.saved:
            self.app.push_screen(Saved(saved, self.session.notice))

    def stopped(self) -> None:
        """A move, a fault or a prompt comes to the front, and the old view returns after it."""
        session, self.shown.cursor = self.session, None
        needs_telling = session.move and self.tab != "pointers"  # the picture tells of one itself
        has_report = session.fault_report or session.stopped_by == "finding" or self.shown.problem
        wanted = "move" if needs_telling or has_report else None
        has_finished = session.status is not None and bool(session.transcript)
        wanted = wanted or ("output" if session.awaits_input or has_finished else None)
        if wanted and (self._tab_before_move or wanted != self._wanted):
            self._tab_before_move = self._tab_before_move or self.tab
            self.tab = wanted
        elif not wanted and self._tab_before_move:
            self.tab, self._tab_before_move = self._tab_before_move, None
        self._wanted = wanted
        self._show_notice()
        if done := session.compaction:
            self.say(narration.compaction(done))
        if session.stopped_by == "pin" and (pins := [e for e in session.log if e.kind == "pin"]):
            self.shown.selected = pins[-1].data["allocation"]
        (prompt := self.query_one(Input)).display = session.awaits_input
        self.redraw(has_stepped=True)
        if session.awaits_input:
            self.set_focus(prompt)
        elif not self.focused or not self.focused.display or self.focused.id != "ir" or wanted:
            self._focus_tab()

    # Playing the kernel

    def selected_address(self) -> int:
        if not (block := self.shown.block):
            return 0
        self.shown.selected = block.id
        first_used = block.size - 1 if block.kind == "stack" else 0
        return block.address + (self.shown.offset or first_used)

    def selected_process(self) -> int | None:
        return self.shown.block.process if self.shown.block else None

    def action_move(self, unit: str | None = None) -> None:
        self.request(
            lambda: self.session.begin_move(self.selected_address(), unit, self.selected_process())
        )

    def action_swap_out(self) -> None:
        self.request(
            lambda: self.session.swap_out(self.selected_address(), self.selected_process())
        )

    def action_leave_input(self) -> None:
        self._focus_tab()
