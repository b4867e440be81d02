"""Where a step may stop. Running code reports to a goal, and so does a machine that has ticked."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from carat_sim.config import choose
from carat_sim.debugger.history import Mark, Moment
from carat_sim.debugger.replay import Replay
from carat_sim.debugger.watches import (
    Change,
    Contents,
    InRegister,
    Sighting,
    Watchpoint,
    Write,
    contents_of,
    sighting,
    writer,
)
from carat_sim.errors import UsageError
from carat_sim.ir.debug import Location
from carat_sim.kernel.checker.findings import Finding
from carat_sim.kernel.kernel import Kernel
from carat_sim.machine.events import KINDS, Event
from carat_sim.machine.pointers import WORD
from carat_sim.machine.probes import Site
from carat_sim.variables.evaluation import Evaluator
from carat_sim.variables.expressions import Expression, parse
from carat_sim.variables.scope import Scope

Breakpoint = tuple[str, int]  # a file and a line

_EVENTS = {"event": set(KINDS) - {"finding"}, "move": ("move",), "fault": ("fault",)}
_STOP_AT_FINDINGS = ("line", "line into", "function", "breakpoint", "finding", "event")
GOALS = ("line", "line into", "function", "breakpoint", "finding", "syscall", *_EVENTS)


def position(kernel: Kernel) -> tuple[Site, int] | None:
    """The site and the stack depth of the thread that runs next."""
    if not (thread := kernel.scheduler.current) or not (frame := thread.context.own_top):
        return None
    return frame.routine.sites[frame.pc], frame.depth


@dataclass
class Condition:
    text: str
    expression: Expression | None = None  # it is parsed where its types are known

    def holds(self, scope: Scope) -> bool:
        self.expression = self.expression or parse(self.text, scope.types)
        return Evaluator(scope).is_true(self.expression)


class Stops(NamedTuple):
    breakpoints: Set[Breakpoint]
    conditions: Mapping[Breakpoint, Condition]
    watchpoints: Set[Watchpoint]
    registers: Set[InRegister]


class Goal:
    def __init__(self, replay: Replay, name: str, backwards: bool, stops: Stops) -> None:
        self._replay = replay
        self._name = choose("step", name, GOALS)
        self._backwards = backwards
        self._breakpoints, self._conditions, self._watchpoints, self._registers = stops
        self._seen: dict[InRegister, Sighting | None] = {}
        self._heard_until: Moment | None = None
        self._values: dict[Watchpoint, Contents | None] = {}
        self.writes: dict[int, Write | Change] = {}  # by the instruction count at each stop
        self.findings: dict[int, Finding] = {}  # likewise
        self.problems: dict[int, str] = {}  # and why a condition could not be worked out
        self._found: Callable[[Mark], object] = id
        current = replay.kernel.scheduler.current
        is_over = replay.status is not None
        self._thread = current.number if current and not is_over else None
        self._depth = (position(replay.kernel) or (None, 0))[1]

    @contextmanager
    def listening(self, found: Callable[[Mark], object]) -> Iterator[None]:
        """For one leap or tick, so that breakpoints can change between any two."""
        replay, self._found = self._replay, found
        self._values = {each: contents_of(replay.kernel, each) for each in self._watchpoints}
        if replay.moment != self._heard_until:
            self._seen = {each: sighting(replay.kernel, each) for each in self._registers}
        unsubscribe = replay.subscribe(self._hear, _EVENTS.get(self._name, ()))
        replay.probes.listener = self
        replay.on_system_call = self._hear if self._name == "syscall" else None
        known = len(replay.kernel.checker.found)
        try:
            yield
            self._note_findings(known)
            if not replay.moment.tick and (here := position(replay.kernel)):
                self.arrive(*here)  # its probe has yet to fire
        finally:
            replay.probes.listener, self._heard_until = None, replay.moment
            replay.on_system_call = None
            unsubscribe()

    def _note_findings(self, known: int) -> None:
        """Stop before the guilty instruction. If the scheme refused that, its fault is the stop."""
        fresh = self._replay.kernel.checker.found[known:] if self._name in _STOP_AT_FINDINGS else []
        for finding in reversed(fresh):
            is_leak = finding.kind == "leak"
            if self._name == "finding" or not (
                finding.was_stopped or (is_leak and self._backwards)
            ):
                self.findings[at := finding.first.instruction + is_leak] = finding
                self._found(Mark(at, 0, "finding"))

    def _hear(self, event: Event) -> None:
        if mark := self._replay.mark_of(event):
            self._found(mark)

    def _is_breakpoint(self, site: Site) -> bool:
        if not (site.starts_line and site.place):
            return False
        line = site.place.file, site.place.line
        return line in self._breakpoints or line in self._conditions

    def _meets_condition(self, place: Location) -> bool:
        """One that cannot be worked out stops the run too, so that no stop is missed."""
        if (place.file, place.line) in self._breakpoints:
            return True
        condition = self._conditions[place.file, place.line]
        try:
            return condition.holds(Scope(self._replay.kernel, 0))
        except UsageError as error:
            problem = f"The condition '{condition.text}' cannot be worked out here: {error}."
            self.problems[self._replay.instructions] = problem
            return True

    @property
    def wish(self) -> object:
        stops = frozenset((*self._breakpoints, *self._conditions, *self._registers))
        return self._name, self._depth, self._thread is None, stops

    def deepest(self, site: Site) -> int:
        is_any_line = self._name == "line into" or self._thread is None
        if self._is_breakpoint(site) or (is_any_line and site.starts_line):
            return WORD
        is_by_line = self._name in ("line", "line into", "function")
        depths = [each.depth for each in self._watched_at(site)]
        if is_by_line and (site.starts_line or site.follows_call):
            depths.append(self._depth)
        return max(depths, default=0)

    def _watched_at(self, site: Site) -> list[InRegister]:
        function = site.place.function if site.place and site.starts_line else None
        return [each for each in self._registers if each.function == function]

    def _change_in(self, watched: InRegister) -> Change | None:
        old = self._seen.get(watched)
        new = sighting(self._replay.kernel, watched)
        if old and new and not new.contents:  # its last known value is still the one to compare
            new = old._replace(location=new.location)
        self._seen[watched] = new
        if old and new and new.contents != old.contents:
            return Change(old.value, new.value, new.assigned_at or old.location)
        return None

    def watched(self) -> list[tuple[int, int] | None]:
        kernel = self._replay.kernel
        places = list[tuple[int, int] | None]()
        for identity, offset, size in self._values:
            if block := kernel.table.live(identity):
                process = kernel.allocator.holders(block)[0]
                pieces = kernel.space.pieces(block.end + offset, size, process)
                is_whole = len(pieces) == 1 and pieces[0][2] == size <= 8
                places.append(pieces[0][1:] if is_whole else None)
            elif identity > kernel.table.raw.total:  # it has yet to be made
                places.append(None)
        return places

    def _is_step(self, site: Site, depth: int) -> bool:
        if self._thread is None:  # the run had ended, so its last line is one back
            return site.starts_line and self._name in ("line", "line into", "function")
        if self._replay.kernel.scheduler.thread.number != self._thread:
            return False
        if depth < self._depth and self._name in ("line", "line into", "function"):
            return site.starts_line if self._backwards else site.follows_call or site.starts_line
        deep_enough = self._name == "line into" or (self._name == "line" and depth == self._depth)
        return site.starts_line and deep_enough

    def arrive(self, site: Site, depth: int) -> None:
        kernel = self._replay.kernel
        kind = "step" if self._is_step(site, depth) else ""
        if site.place and self._is_breakpoint(site) and self._meets_condition(site.place):
            kind = "breakpoint"
        for watchpoint, old in self._values.items() if site.follows_write else ():
            self._values[watchpoint] = new = contents_of(kernel, watchpoint)
            if old and new and old != new:  # being made or freed is no change
                kind = "watchpoint"
                self.writes[kernel.machine.instructions()] = Write(watchpoint, old, writer(kernel))
        for watched in self._watched_at(site):
            if depth == watched.depth and (change := self._change_in(watched)):
                kind, self.writes[kernel.machine.instructions()] = "watchpoint", change
        if kind:
            self._found(Mark(kernel.machine.instructions(), 0, kind))
