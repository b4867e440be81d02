"""The moments that are worth interfering at.

A window of a few instructions is lost among millions. But a program has few places, so the survey
notes the first arrivals at each: the start of a line, and just after a load, a store or a call.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from carat_sim.kernel.kernel import Kernel
from carat_sim.machine.frames import Frame
from carat_sim.machine.pointers import WORD
from carat_sim.machine.probes import Site

_ARRIVALS = 2  # at each site, in each stretch of the run
_PATIENCE = 500  # needless arrivals, before the probes are set again


class Survey:
    """It listens to the probes, as a debugger does."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self.wish: object = object()
        self.moments: dict[tuple[Site, int], list[int]] = defaultdict(list)  # by site and thread
        self.switches: dict[tuple[Site, int], int] = {}  # the first when another thread was ready
        self._arrivals: Counter[Site] = Counter()
        self._needless = 0

    def begin_stretch(self, event: object = None) -> None:
        self._arrivals.clear()
        self.wish = object()

    def deepest(self, site: Site) -> int:
        return WORD if self._arrivals[site] < _ARRIVALS else 0

    def watched(self) -> list[tuple[int, int] | None]:
        return []

    def arrive(self, site: Site, depth: int) -> None:
        scheduler = self._kernel.scheduler
        thread, now = scheduler.thread, self._kernel.machine.instructions()
        self._arrivals[site] += 1
        if self._arrivals[site] > _ARRIVALS and (site, thread.number) in self.moments:
            self._needless += 1
            self.wish = object() if self._needless % _PATIENCE == 0 else self.wish
            return
        for ahead, each in _places_from(thread.context.top):
            self.moments[each, thread.number].append(now + ahead)
            if scheduler.ready_count > 1:
                self.switches.setdefault((each, thread.number), now + ahead)


def _places_from(frame: Frame) -> Iterator[tuple[int, Site]]:
    """This one, and each that follows a load before the next probe, with how far ahead it is."""
    steps, sites = frame.routine.steps, frame.routine.sites
    yield 0, sites[frame.pc]
    for pc in range(frame.pc + 1, len(steps)):
        if sites[pc].is_probed or steps[pc].block is not steps[frame.pc].block:
            return
        if steps[pc - 1].instruction.opcode == "load":
            yield pc - frame.pc, sites[pc]
