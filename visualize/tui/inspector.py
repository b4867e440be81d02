"""The keys that look into a run and set its stops, whether it is alone or beside another."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import ClassVar

from textual.binding import Binding, BindingType

from carat_sim import Finding, UsageError
from carat_sim.debugger import Pair, Session
from visualize.tui.code_panes import SourcePane
from visualize.tui.dialogs import Confirmation, Question
from visualize.tui.stepper import Stepper
from visualize.tui.stop_list import StopList
from visualize.tui.variable_pane import VariablePane


class Inspector(Stepper):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("w", "watchpoint"),
        Binding("p", "print"),
        Binding("B", "break_if"),
        Binding("W", "watch_expression"),
        Binding("L", "list_stops"),
        Binding("g", "cause"),
        Binding("H", "heat"),
        Binding("z", "zoom"),
        Binding("q", "leave"),
    ]

    def __init__(self, run: Session | Pair, banner: str, tab: str) -> None:
        super().__init__(run, banner)
        self.tab, self.is_zoomed = tab, False

    def action_zoom(self) -> None:
        self.is_zoomed = not self.is_zoomed
        self.redraw()

    def action_heat(self, event: str | None = None) -> None:
        """Show an event's share at each line. The key alone turns cycles on, or the column off."""
        source = self.query_one(SourcePane)
        source.heat = event or ("" if source.heat else "cycles")
        self.action_show("code")
        self.work(lambda: chain.from_iterable(each.profiling() for each in self.sessions))

    def show_file(self, file: str) -> None:
        self.shown.cursor = file, 1
        self.action_show("code")
        self.redraw()

    def action_cause(self, finding: Finding | None = None) -> None:
        finding = finding or self.session.finding
        try:
            task = self._run.going_to_cause(finding)
        except UsageError as error:
            return self.say(str(error), is_refusal=True)
        if finding and self.shown.memory.block(finding.identity):
            self.shown.selected = finding.identity
        return self.work(lambda: task)

    def action_leave(self) -> None:
        self.once_sure("Quit", self.app.exit)

    def once_sure(self, verb: str, leave: Callable[[], object]) -> None:
        if self._banner or not any(each.has_unsaved_work for each in self.sessions):
            self.app.call_later(leave)
            return
        question = f"{verb}, and lose this run's breakpoints, watches, requests and input?"

        def answered(is_sure: bool | None) -> None:
            if is_sure:
                self.app.call_later(leave)

        self.app.push_screen(Confirmation(question), answered)

    # Expressions, breakpoints and watches

    def _ask(self, question: str, use: Callable[[str], object], answer: str = "") -> None:
        def answered(text: str | None) -> None:
            if text and text.strip():
                self.request(lambda: use(text))

        self.app.push_screen(Question(question, answer), answered)

    def action_print(self) -> None:
        def show(expression: str) -> None:
            self.session.evaluate(expression)
            self.query(VariablePane).first().display_expression(expression.strip())
            self.action_show("variables")

        self._ask("Show which C expression?", show)

    def action_break_if(self) -> None:
        if not (line := self.shown.line) or not self.shown.code.has_code(*line):
            return self.say("That line has no code to stop at.", is_refusal=True)
        old = self.session.conditions.get(line, "")
        return self._ask(f"Stop at line {line[1]} if", partial(self.session.break_at, *line), old)

    def _watch(self, expression: str, frame: int = 0) -> None:
        self.session.watch(expression, frame)
        self.say(f"Watching {expression}.")

    def action_watch_expression(self) -> None:
        self._ask("Watch which C expression?", self._watch)

    def action_watchpoint(self) -> None:
        if self.tab == "variables" and (row := self.query(VariablePane).first().selected):
            self.request(partial(self._watch, row.expression, row.frame))
            return
        if block := self.shown.block:
            offset, self.shown.selected = self.shown.offset, block.id
            watchpoint = block.id, offset - block.size, self.shown.memory.size_at(block.id, offset)
            self.session.watchpoints ^= {watchpoint}
            verb = "Watching" if watchpoint in self.session.watchpoints else "No longer watching"
            self.say(f"{verb} {self.shown.memory.name_at(block.id, offset)}.")
            self.redraw()

    def action_list_stops(self) -> None:
        self.app.push_screen(StopList(self.session), lambda _: self.redraw())
