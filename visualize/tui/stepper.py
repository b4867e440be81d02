"""What every screen of a run does with the stepping keys. A long step goes on between keys."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Input

from carat_sim import CaratSimError
from carat_sim.debugger import Mark, Moment, Pair, Session
from visualize.tui import bars
from visualize.tui.dialogs import Help
from visualize.tui.focus import Focus
from visualize.tui.pane import Picked, harmless

_STEPS = {
    "s": "tick",
    "n": "line",
    "i": "line into",
    "f": "function",
    "e": "event",
    "y": "syscall",
    "c": "breakpoint",
}
_BURST_SECONDS, _REDRAW_SECONDS = 0.025, 0.4
_KEY_NAMES = {"?": "question_mark", ":": "colon", "[": "left_square_bracket"}


class Stepper(Screen[None]):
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
        Binding("escape", "leave_input"),
        Binding("ctrl+d", "type('')", priority=True),
        Binding("question_mark,f1", "help"),
        Binding("colon", "app.command_palette"),
        Binding("t", "app.next_chapter"),
    ]

    def __init__(self, run: Session | Pair, banner: str) -> None:
        super().__init__()
        self.sessions = run.sides if isinstance(run, Pair) else (run,)
        self.session, self.shown = self.sessions[0], Focus(self.sessions[0])
        self._run, self._banner = run, banner
        self._task_under_way: Iterator[None] | None = None
        self._is_continuing = False

    def redraw(self, has_stepped: bool = False) -> None:
        raise NotImplementedError

    def stopped(self) -> None:
        """A step has ended."""
        raise NotImplementedError

    def action_show(self, tab: str) -> None:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.redraw())
        self.stopped()

    def on_resize(self) -> None:
        self.redraw()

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
                self.work(lambda: self.going_to(Mark(*mark)))
            case {"key": key}:
                # From the app, since a key that this screen sent would bubble no further than it.
                self.app.call_later(self.app.simulate_key, _KEY_NAMES.get(key, key))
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
        moves = [each.move for each in self.sessions if each.move]
        if by == "line" and any(backwards or not each.finished for each in moves):
            by = "phase"
        self.work(lambda: self._run.stepping(by, backwards))
        self._is_continuing = by == "breakpoint" and not backwards

    def going_to(self, place: Mark | Moment) -> Iterator[None]:
        return self._run.going_to(place)

    def work(self, begin: Callable[[], Iterator[None]]) -> None:
        """A short step is done at once."""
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
        return False

    async def _go_on(self, task: Iterator[None]) -> None:
        drawn = time.perf_counter()
        while self._task_under_way is task and self._advance(task):
            self.look()
            if time.perf_counter() - drawn > _REDRAW_SECONDS:
                self.redraw(has_stepped=True)
                drawn = time.perf_counter()
            await asyncio.sleep(0.002)

    def look(self) -> None:
        self.shown.look()

    def action_pause(self) -> None:
        self._task_under_way = None
        self.stopped()

    # Requests and input

    def request(self, ask: Callable[[], object]) -> None:
        self._task_under_way = None
        try:
            ask()
        except CaratSimError as error:
            self.say(str(error), is_refusal=True)
        self.stopped()

    def prompt(self) -> Input:
        hint = "Type a line for the program. Ctrl+D ends input; Esc leaves"
        return Input(placeholder=hint, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.input.value = ""
        self.action_type(event.value + "\n")

    def action_type(self, text: str) -> None:
        if waiting := [each for each in self.sessions if each.awaits_input]:
            for each in waiting:
                self.request(partial(each.type, text))
            self.action_step("breakpoint" if self._is_continuing else "tick", backwards=False)

    def action_breakpoint(self) -> None:
        if not (line := self.shown.line) or not self.shown.code.has_code(*line):
            return self.say("That line has no code to stop at.", is_refusal=True)
        if line in self.session.breakpoints | self.session.conditional_breakpoints:
            self.session.clear(*line)
        else:
            self.session.break_at(*line)
        return self.redraw()
