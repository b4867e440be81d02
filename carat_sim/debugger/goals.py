"""Where a step may stop. Running code reports to a goal, and so does a machine that has ticked."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager

from carat_sim.config import choose
from carat_sim.debugger.history import Mark
from carat_sim.debugger.replay import Replay
from carat_sim.kernel.kernel import Kernel
from carat_sim.machine.events import KINDS, Event
from carat_sim.machine.pointers import WORD
from carat_sim.machine.probes import Site

Breakpoint = tuple[str, int]  # a file and a line
Watchpoint = tuple[int, int, int]  # an allocation, an offset from its end (stacks grow), a size

_EVENTS = {"event": KINDS, "move": ("move",), "fault": ("fault",)}
GOALS = ("line", "line into", "function", "breakpoint", *_EVENTS)


def position(kernel: Kernel) -> tuple[Site, int] | None:
    """The site and the stack depth of the thread that runs next."""
    if not (thread := kernel.scheduler.current) or not thread.context.has_frames:
        return None
    frame = thread.context.top
    return frame.routine.sites[frame.pc], frame.depth


def _watched(kernel: Kernel, watchpoint: Watchpoint) -> object:
    """A pointer is taken as a handle, so that a patch is not a change."""
    identity, offset, size = watchpoint
    if not (block := kernel.table.live(identity)):
        return None
    process = kernel.allocator.holders(block)[0]
    for _, at, _ in kernel.space.pieces(block.end + offset, 1, process):
        if pointer := kernel.escapes.at(at):
            return kernel.table.handle(pointer)
    return kernel.space.peek(block.end + offset, size, process)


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
        current = replay.kernel.scheduler.current
        self._thread = current.number if current else 0
        self._depth = (position(replay.kernel) or (None, 0))[1]

    @contextmanager
    def listening(self, found: Callable[[Mark], object]) -> Iterator[None]:
        """For one leap or tick, so that breakpoints can change between any two."""
        replay, self._found = self._replay, found
        self._values = {each: _watched(replay.kernel, each) for each in self._watchpoints}
        unsubscribe = replay.subscribe(self._hear, _EVENTS.get(self._name, ()))
        replay.probes.listener = self
        try:
            yield
            if not replay.moment.tick and (here := position(replay.kernel)):
                self.arrive(*here)  # its probe has yet to fire
        finally:
            replay.probes.listener = None
            unsubscribe()

    def _hear(self, event: Event) -> None:
        if mark := self._replay.mark_of(event):
            self._found(mark)

    def _is_breakpoint(self, site: Site) -> bool:
        place = site.place
        return site.starts_line and bool(place and (place.file, place.line) in self._breakpoints)

    @property
    def wish(self) -> object:
        return self._name, self._depth, frozenset(self._breakpoints)

    def deepest(self, site: Site) -> int:
        if self._is_breakpoint(site) or (self._name == "line into" and site.starts_line):
            return WORD
        is_by_line = self._name in ("line", "line into", "function")
        return self._depth if is_by_line and (site.starts_line or site.follows_call) else 0

    def watched(self) -> list[tuple[int, int] | None]:
        kernel, places = self._replay.kernel, list[tuple[int, int] | None]()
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
        if self._replay.kernel.scheduler.thread.number != self._thread:
            return False
        if depth < self._depth and self._name in ("line", "line into", "function"):
            return site.starts_line if self._backwards else site.follows_call or site.starts_line
        deep_enough = self._name == "line into" or (self._name == "line" and depth == self._depth)
        return site.starts_line and deep_enough

    def arrive(self, site: Site, depth: int) -> None:
        kernel = self._replay.kernel
        kind = "step" if self._is_step(site, depth) else ""
        kind = "breakpoint" if self._is_breakpoint(site) else kind
        for watchpoint, old in self._values.items() if site.follows_write else ():
            if (new := _watched(kernel, watchpoint)) != old:
                self._values[watchpoint], kind = new, "watchpoint" if old is not None else kind
        if kind:
            self._found(Mark(kernel.machine.instructions(), 0, kind))
