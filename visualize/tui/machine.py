"""The main screen: which panes show, and what the keys do to the session."""

from __future__ import annotations

import asyncio
import gc
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Input, Static

from carat_sim import CaratSimError
from carat_sim.debugger import Mark, Session
from visualize.tui import bars, code_panes, cost_panes, state_panes
from visualize.tui.dialogs import Help, Question
from visualize.tui.focus import Focus
from visualize.tui.memory_pane import MemoryPane
from visualize.tui.move_pane import MovePane
from visualize.tui.pane import Drawn, Pane, Picked, harmless
from visualize.tui.pointer_pane import PointerPane
from visualize.tui.variable_pane import VariablePane

_ROWS: dict[str, dict[str, type[Pane]]] = {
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
_STEPS = {
    "s": "tick",
    "n": "line",
    "i": "line into",
    "f": "function",
    "e": "event",
    "c": "breakpoint",
}
_BURST_SECONDS, _REDRAW_SECONDS = 0.025, 0.4


class Machine(Screen[None]):
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key, f"step({by!r}, False)") for key, by in _STEPS.items()),
        *(Binding(key.upper(), f"step({by!r}, True)") for key, by in _STEPS.items()),
        *(Binding(key, f"show({name!r})") for key, (name, _) in bars.TABS.items()),
        Binding("right_square_bracket", "step('move', False)"),
        Binding("left_square_bracket", "step('move', True)"),
        Binding("space", "pause"),
        Binding("m", "move"),
        Binding("o", "swap_out"),
        Binding("b", "breakpoint"),
        Binding("w", "watchpoint"),
        Binding("p", "print"),
        Binding("B", "break_if"),
        Binding("W", "watch_expression"),
        Binding("z", "zoom"),
        Binding("plus,equals_sign", "magnify(1)"),
        Binding("minus", "magnify(-1)"),
        Binding("tab", "cycle(1)"),
        Binding("shift+tab", "cycle(-1)"),
        Binding("escape", "leave_input"),
        Binding("ctrl+d", "type('')", priority=True),
        Binding("question_mark,f1", "help"),
        Binding("colon", "app.command_palette"),
        Binding("t", "app.next_chapter"),
        Binding("q", "app.quit"),
    ]

    def __init__(self, session: Session, banner: str = "") -> None:
        super().__init__()
        self.session, self.shown, self._banner = session, Focus(session), banner
        self.tab, self._beside_memory, self._is_zoomed = "code", "pointers", False
        self._tab_before_move: str | None = None
        self._task_under_way: Iterator[None] | None = None
        self._wanted: str | None = None  # the view that the machine's state calls for
        self._is_continuing = False

    def compose(self) -> ComposeResult:
        yield bars.StatusBar(self.shown, "status")
        yield bars.TabBar(self.shown, "tabs")
        if self._banner:
            yield Static(self._banner, id="banner", markup=False)
        for row, panes in _ROWS.items():
            yield Container(*(kind(self.shown, name) for name, kind in panes.items()), id=row)
        yield Input(
            placeholder="Type a line for the program. Ctrl+D ends input; Esc leaves", compact=True
        )
        yield bars.KeyBar(self.shown, "keys")

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.redraw())
        self._stopped()

    def on_resize(self) -> None:
        self.redraw()

    # Drawing

    def action_show(self, tab: str) -> None:
        self.tab, self._tab_before_move = tab, None
        self.redraw()
        self._focus_tab()

    def _focus_tab(self) -> None:
        self.set_focus(self.query_one("#source" if self.tab == "code" else f"#{self.tab}"))

    def action_cycle(self, by: int) -> None:
        if self.focused and self.focused.id == ("source" if by > 0 else "ir"):
            return self.set_focus(self.query_one("#ir" if by > 0 else "#source"))
        names = [name for name, _ in bars.TABS.values()]
        return self.action_show(names[(names.index(self.tab) + by) % len(names)])

    def action_zoom(self) -> None:
        self._is_zoomed = not self._is_zoomed
        self.redraw()

    def action_magnify(self, by: int) -> None:
        self.action_show("memory")
        self.query_one(MemoryPane).action_zoom(by)

    def redraw(self, has_stepped: bool = False) -> None:
        gc.freeze()  # or each full collection would stall the keys, to look through the guest
        self.shown.look()
        width, height = self.app.size
        is_wide = width >= _WIDE and height >= _TALL and not self._is_zoomed
        self._beside_memory = self._beside_memory if self.tab in _ALWAYS_WHEN_WIDE else self.tab
        tabs = frozenset((*_ALWAYS_WHEN_WIDE, self._beside_memory) if is_wide else (self.tab,))
        self.set_class(width < _WIDE, "narrow")
        for row, panes in _ROWS.items():
            wanted = [name for name in panes if ("code" if row == "top" else name) in tabs]
            self.query_one(f"#{row}").display = bool(wanted)
            for name in panes:
                (pane := self.query_one(f"#{name}", Pane)).display = name in wanted
                pane.redraw(has_stepped)
        self.query_one(bars.TabBar).visible_tabs = tabs
        self.query_one(bars.StatusBar).is_busy = self.is_busy
        for bar in self.query_children(Drawn):
            bar.redraw()

    def _stopped(self) -> None:
        """A move, a fault or a prompt comes to the front, and the old view returns after it."""
        session, self.shown.cursor = self.session, None
        wanted = "move" if session.move or session.fault_report or self.shown.problem else None
        has_finished = session.status is not None and bool(session.transcript)
        wanted = wanted or ("output" if session.awaits_input or has_finished else None)
        if wanted and (self._tab_before_move or wanted != self._wanted):
            self._tab_before_move, self.tab = self._tab_before_move or self.tab, wanted
        elif not wanted and self._tab_before_move:
            self.tab, self._tab_before_move = self._tab_before_move, None
        self._wanted = wanted
        if session.stopped_by == "pin" and (pins := [e for e in session.log if e.kind == "pin"]):
            self.shown.selected = pins[-1].data["allocation"]
        (prompt := self.query_one(Input)).display = session.awaits_input
        self.redraw(has_stepped=True)
        if session.awaits_input:
            self.set_focus(prompt)
        elif not self.focused or not self.focused.display or self.focused.id != "ir" or wanted:
            self._focus_tab()

    def on_picked(self, message: Picked) -> None:
        shown = self.shown
        match message.meaning:
            case {"block": identity}:
                shown.selected, shown.offset = identity, message.meaning.get("offset", 0)
            case {"neighbour": by} if shown.block:
                index = min(max(shown.memory.index_of(shown.block) + by, 0), shown.memory.count - 1)
                shown.selected, shown.offset = shown.memory.blocks(index, 1)[0].id, 0
            case {"line": (file, line)}:
                shown.cursor = file, line
            case {"tab": tab}:
                self.action_show(tab)
            case {"mark": mark}:
                self.work(lambda: self.session.going_to(Mark(*mark)))
            case {"key": key}:
                names = {"?": "question_mark", ":": "colon", "[": "left_square_bracket"}
                self.app.simulate_key(names.get(key, key))
        self.redraw()

    def say(self, text: str, is_refusal: bool = False) -> None:
        severity = "warning" if is_refusal else "information"
        self.notify(harmless(text), severity=severity, markup=False, timeout=4)  # type: ignore[arg-type]

    def action_help(self) -> None:
        self.app.push_screen(Help())

    # Running

    @property
    def is_busy(self) -> bool:
        return self._task_under_way is not None

    def action_step(self, by: str, backwards: bool) -> None:
        move = self.session.move
        if by == "line" and move and (backwards or not move.finished):
            by = "phase"
        self.work(lambda: self.session.stepping(by, backwards))
        self._is_continuing = by == "breakpoint" and not backwards

    def work(self, begin: Callable[[], Iterator[None]]) -> None:
        """A short step is done at once. A long one goes on between key presses."""
        self.shown.problem = ""
        self._task_under_way = task = begin()
        if self._advance(task):
            self.query_one(bars.StatusBar).is_busy = True
            self.query_one(bars.StatusBar).redraw()
            self.run_worker(self._go_on(task))

    def _advance(self, task: Iterator[None]) -> bool:
        """Work for a moment, and say whether there is more."""
        deadline = time.perf_counter() + _BURST_SECONDS
        try:
            for _ in task:
                if time.perf_counter() > deadline:
                    return True
        except CaratSimError as error:
            self.shown.problem = str(error)
        self.action_pause()
        if change := self.session.change:
            where = f"Line {change.location.line}" if change.location else "The library"
            self.say(
                f"{where} changed {change.new.name} from {change.old.text} to {change.new.text}."
            )
        return False

    async def _go_on(self, task: Iterator[None]) -> None:
        drawn = time.perf_counter()
        while self._task_under_way is task and self._advance(task):
            self.shown.look()
            if time.perf_counter() - drawn > _REDRAW_SECONDS:
                self.redraw(has_stepped=True)
                drawn = time.perf_counter()
            await asyncio.sleep(0.002)

    def action_pause(self) -> None:
        self._task_under_way = None
        self._stopped()

    # Playing the kernel

    def request(self, ask: Callable[[], object]) -> None:
        self._task_under_way = None
        try:
            ask()
        except CaratSimError as error:
            self.say(str(error), is_refusal=True)
        self._stopped()

    def selected_address(self) -> int:
        if not (block := self.shown.block):
            return 0
        self.shown.selected = block.id
        return block.address + (self.shown.offset or (block.size - 1) * (block.kind == "stack"))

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

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.input.value = ""
        self.action_type(event.value + "\n")

    def action_type(self, text: str) -> None:
        if self.session.awaits_input:
            self.request(lambda: self.session.type(text))
            self.action_step("breakpoint" if self._is_continuing else "tick", backwards=False)

    def action_leave_input(self) -> None:
        self._focus_tab()

    def action_breakpoint(self) -> None:
        if not (line := self.shown.line) or not self.shown.code.has_code(*line):
            return self.say("That line has no code to stop at.", is_refusal=True)
        if line in self.session.breakpoints | self.session.conditional_breakpoints:
            self.session.clear(*line)
        else:
            self.session.break_at(*line)
        return self.redraw()

    def _ask(self, question: str, use: Callable[[str], object]) -> None:
        def answered(text: str | None) -> None:
            if text and text.strip():
                self.request(lambda: use(text))

        self.app.push_screen(Question(question), answered)

    def action_print(self) -> None:
        def show(expression: str) -> None:
            self.session.evaluate(expression)
            self.query_one(VariablePane).display_expression(expression.strip())
            self.action_show("variables")

        self._ask("Show which C expression?", show)

    def action_break_if(self) -> None:
        if not (line := self.shown.line) or not self.shown.code.has_code(*line):
            return self.say("That line has no code to stop at.", is_refusal=True)
        return self._ask(f"Stop at line {line[1]} if", partial(self.session.break_at, *line))

    def _watch(self, expression: str, frame: int = 0) -> None:
        self.session.watch(expression, frame)
        self.say(f"Watching {expression}.")

    def action_watch_expression(self) -> None:
        self._ask("Watch which C expression?", self._watch)

    def action_watchpoint(self) -> None:
        if self.tab == "variables" and (row := self.query_one(VariablePane).selected):
            self.request(partial(self._watch, row.expression, row.frame))
            return
        if block := self.shown.block:
            offset, self.shown.selected = self.shown.offset, block.id
            watchpoint = block.id, offset - block.size, self.shown.memory.size_at(block.id, offset)
            self.session.watchpoints ^= {watchpoint}
            verb = "Watching" if watchpoint in self.session.watchpoints else "No longer watching"
            self.say(f"{verb} {self.shown.memory.name_at(block.id, offset)}.")
            self.redraw()
