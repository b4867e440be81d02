"""The moments that are worth interfering at.

A window of a few instructions is lost among millions. But a program has few places, so the survey
notes the first arrivals at each: the start of a line, and just after a load, a store or a call.
A line that has run safely may still be reached another way, so it also sees each stretch end.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from carat_sim.kernel.kernel import Kernel
from carat_sim.machine.frames import Frame
from carat_sim.machine.pointers import WORD
from carat_sim.machine.probes import Site
from carat_sim.machine.routine import Routine

_ARRIVALS = 2  # at each site, in each stretch of the run
_PATIENCE = 500  # needless arrivals, before the probes are set again
_FURTHEST = 64  # instructions from one probe
_CLOSE_LOOK = 4000  # instructions at the end of each stretch


class Place(NamedTuple):
    site: Site
    ahead: int  # of the probe before it, which depends on the branches taken
    thread: int


class Way(NamedTuple):
    """How a place was reached."""

    place: Place
    earlier: Site | None  # the thread's last probe
    caller: Site | None


class Survey:
    """It listens to the probes, as a debugger does."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self.wish: object = object()
        self.moments: dict[Place, list[int]] = defaultdict(list)
        # The first moments at which another thread was ready:
        self.switches: dict[Place, int] = {}
        self.ways: dict[Way, int] = {}
        self._arrivals: Counter[Site] = Counter()
        self._needless = 0
        self._latest: dict[int, Site] = {}  # by thread
        self._is_close = False

    def begin_stretch(self, event: object = None) -> None:
        self._arrivals.clear()
        self.wish = object()

    def cover(self, ends: Iterable[int], deadline: float, is_thorough: bool = True) -> None:
        """Run through some stretches."""
        machine = self._kernel.machine
        machine.probes.listener = self
        stop_listening = machine.events.subscribe(self.begin_stretch, ["thread"])
        for end in ends:
            self._run(end - _CLOSE_LOOK, deadline, is_close=False)
            self._run(end, deadline, is_close=is_thorough)
        stop_listening()
        machine.probes.listener = None

    def _run(self, until: int, deadline: float, is_close: bool) -> None:
        if until > self._kernel.machine.instructions():
            self._is_close = is_close
            self.begin_stretch()
            self._kernel.loop.run(until, deadline=deadline)

    def deepest(self, site: Site) -> int:
        return WORD if self._is_close or self._arrivals[site] < _ARRIVALS else 0

    def watched(self) -> list[tuple[int, int] | None]:
        return []

    def arrive(self, site: Site, depth: int) -> None:
        scheduler = self._kernel.scheduler
        thread = scheduler.thread
        now = self._kernel.machine.instructions()
        self._arrivals[site] += 1
        is_known = self._arrivals[site] > _ARRIVALS and (site, 0, thread.number) in self.moments
        if is_known and not self._is_close:
            self._needless += 1
            self.wish = object() if self._needless % _PATIENCE == 0 else self.wish
            return
        earlier = self._latest.get(thread.number) if self._is_close else None
        self._latest[thread.number] = site
        caller = next((each.routine.sites[each.pc] for each in thread.context.frames(1)), None)
        for ahead, each in _places_from(thread.context.top):
            place = Place(each, ahead, thread.number)
            if not is_known:
                self.moments[place].append(now + ahead)
            if scheduler.ready_count > 1:
                self.switches.setdefault(place, now + ahead)
                self.ways.setdefault(Way(place, earlier, caller), now + ahead)


def _places_from(frame: Frame) -> Iterator[tuple[int, Site]]:
    """This one, and each that may follow a load before the next probe, with how far ahead it is."""
    routine, pcs = frame.routine, [frame.pc]
    yield 0, routine.sites[frame.pc]
    for ahead in range(1, _FURTHEST):
        following = (after for pc in pcs for after in _next_steps(routine, pc))
        pcs = [pc for pc in dict.fromkeys(following) if not routine.sites[pc].is_probed]
        if not pcs:
            return
        for pc in pcs:
            if routine.steps[pc - 1].instruction.opcode == "load":
                yield ahead, routine.sites[pc]


def _next_steps(routine: Routine, pc: int) -> list[int]:
    step = routine.steps[pc]
    if step.instruction is step.block.instructions[-1]:
        return [routine.starts[label] for label in step.instruction.labels]
    return [pc + 1]
