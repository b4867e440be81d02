"""Where a step may stop. Running code reports to a goal, and so does a machine that has ticked."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager

from carat_sim.config import choose
from carat_sim.debugger.history import Mark
from carat_sim.debugger.replay import Replay
from carat_sim.kernel.system import System
from carat_sim.machine.events import KINDS, Event
from carat_sim.machine.probes import Site

Breakpoint = tuple[str, int]  # a file and a line
Watchpoint = tuple[int, int, int]  # an allocation, an offset from its end (stacks grow), a size

_EVENTS = {"event": KINDS, "move": ("move",), "fault": ("fault",)}
GOALS = ("line", "line into", "function", "breakpoint", *_EVENTS)


def position(system: System) -> tuple[Site, int] | None:
    """The site and the stack depth of the thread that runs next."""
    if not (thread := system.current) or not thread.frames:
        return None
    frame = thread.frames[-1]
    plan = thread.process.image.code.plan(frame.function)
    return plan.sites[frame.pc], frame.registers[plan.depth]


def _watched(system: System, watchpoint: Watchpoint) -> object:
    """A pointer is taken as a handle, so that a patch is not a change."""
    identity, offset, size = watchpoint
    if not (block := system.table.live.get(identity)):
        return None
    for _, at, _ in system.pieces(block.end + offset, 1, block.process):
        if at in system.escapes.slots:
            return system.table.handle(system.escapes.slots[at])
    return system.peek(block.end + offset, size)


class Goal:
    def __init__(
        self,
        replay: Replay,
        name: str,
        backwards: bool,
        breakpoints: Set[Breakpoint],
        watchpoints: Set[Watchpoint],
    ) -> None:
        self._replay, self._name, self._backwards = replay, choose("step", name, GOALS), backwards
        self._breakpoints, self._watchpoints = breakpoints, watchpoints
        self._values: dict[Watchpoint, object] = {}
        self._found: Callable[[Mark], object] = id
        current = replay.system.current
        self._thread = current.number if current else 0
        self._depth = (position(replay.system) or (None, 0))[1]

    @contextmanager
    def listening(self, found: Callable[[Mark], object]) -> Iterator[None]:
        """For one leap or tick, so that breakpoints can change between any two."""
        replay, self._found = self._replay, found
        self._values = {each: _watched(replay.system, each) for each in self._watchpoints}
        unsubscribe = replay.subscribe(self._hear, _EVENTS.get(self._name, ()))
        replay.probes.listen(self._wants, self._arrive)
        try:
            yield
            if not replay.moment.tick and (here := position(replay.system)):
                self._arrive(*here)  # its probe has yet to fire
        finally:
            replay.probes.listen(lambda site: False, self._arrive)
            unsubscribe()

    def _hear(self, event: Event) -> None:
        if mark := self._replay.mark_of(event):
            self._found(mark)

    def _is_breakpoint(self, site: Site) -> bool:
        place = site.place
        return site.starts_line and bool(place and (place.file, place.line) in self._breakpoints)

    def _wants(self, site: Site) -> bool:
        by_line = self._name in ("line", "line into", "function")
        return (
            (by_line and (site.starts_line or site.follows_call))
            or (site.follows_write and bool(self._values))
            or self._is_breakpoint(site)
        )

    def _is_step(self, site: Site, depth: int) -> bool:
        if self._replay.system.thread.number != self._thread:
            return False
        if depth < self._depth and self._name in ("line", "line into", "function"):
            return site.starts_line if self._backwards else site.follows_call or site.starts_line
        deep_enough = self._name == "line into" or (self._name == "line" and depth == self._depth)
        return site.starts_line and deep_enough

    def _arrive(self, site: Site, depth: int) -> None:
        system = self._replay.system
        kind = "step" if self._is_step(site, depth) else ""
        kind = "breakpoint" if self._is_breakpoint(site) else kind
        for watchpoint, old in self._values.items() if site.follows_write else ():
            if (new := _watched(system, watchpoint)) != old:
                self._values[watchpoint], kind = new, "watchpoint" if old is not None else kind
        if kind:
            self._found(Mark(system.instructions(), 0, kind))
