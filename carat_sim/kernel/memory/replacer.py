"""The kernel's side of a replacement policy: it passes on the news, and checks each answer.

News waits until `tell`, which the kernel calls only before it changes anything. So a policy that
fails leaves nothing half done.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Mapping, Sequence

from carat_sim.errors import UsageError
from carat_sim.hardware.bus import Bus
from carat_sim.hardware.traffic import Itinerary, ReferenceBits
from carat_sim.kernel.memory.replacement import POLICIES, Optimal, Policy
from carat_sim.machine.pointers import FIRST_ADDRESS, NOWHERE
from carat_sim.machine.ranges import RangeMap
from carat_sim.plug_ins import blaming, plug_in
from carat_sim.runtime.allocations import AllocationTable

_HOOKS = ("loaded", "used", "removed", "victim")


class Future:
    """What a rehearsal of the run has shown. Snapshots share it."""

    def __init__(self) -> None:
        self.stays: Mapping[int, Sequence[int]] = {}  # see `Itinerary.stays`

    def next_use(self, unit: int, now: int) -> int:
        times = self.stays.get(unit, ())
        place = bisect_right(times, now)
        if place == len(times):
            return NOWHERE
        return now if place % 2 else times[place]


def itinerary_for(bus: Bus) -> Itinerary:
    """Where moves patch, an address does not last, so the units are allocations."""
    machine, backend = bus.machine, bus.backend
    if backend.moves_by == "remapping":
        return Itinerary(
            machine, machine.page, (machine.memory.size - FIRST_ADDRESS) // machine.page
        )
    return Itinerary(machine, backend.addresses.step if backend.moves_by == "relocating" else 0, 1)


class Replacer:
    table: AllocationTable

    def __init__(self, bus: Bus, name: str) -> None:
        machine, self._what = bus.machine, f"the replacement policy {name}"
        self.future = Future()
        if name == "opt":
            self._itinerary = itinerary_for(bus)
            self._policy: Policy = Optimal(self._next_use)
        else:
            kind = POLICIES.get(name) or plug_in(name, "replacement policy")
            with blaming(self._what, kind.__init__):
                self._policy = kind(machine.random("replacement"))
        if missing := [each for each in _HOOKS if not hasattr(self._policy, each)]:
            raise UsageError(f"{self._what} lacks {', '.join(missing)}")
        self._references = ReferenceBits(machine)
        self.resident = RangeMap(machine.state)  # the page that some frames hold
        self._frames: dict[int, int] = {}  # turned round
        self._news: deque[tuple[str, int]] = deque()

    def _next_use(self, page: int) -> int:
        size, now = self._itinerary.raw.unit_size, self._itinerary.raw.time
        if size:
            return self.future.next_use(page & -size, now)
        arena = self.resident.at(self._frames.get(page, 0))
        blocks = self.table.starting_in(*arena[:2]) if arena else ()
        return min((self.future.next_use(each.identity, now) for each in blocks), default=NOWHERE)

    def note_uses(self) -> None:
        found = filter(None, map(self.resident.at, self._references.take()))
        self._news += (("used", page) for _, _, page in found)

    def loaded(self, page: int, start: int, end: int) -> None:
        if self.resident.at(start):  # the policy knows of it already
            return
        while page in self._frames:  # a forked child has a copy at the same address
            page += 1
        self._place(page, start, end)
        self._news.append(("loaded", page))

    def removed(self, start: int, end: int) -> None:
        for low, high, page in list(self.resident.overlapping(start, end)):
            self.resident.set(low, high, 0)
            del self._frames[page]
            self._news.append(("removed", page))

    def moved(self, source: int, target: int) -> None:
        self.note_uses()
        for start, end, page in list(self.resident.overlapping(source, source + 1)):
            self.resident.set(start, end, 0)
            self._place(page, target, target + end - start)

    def _place(self, page: int, start: int, end: int) -> None:
        self.resident.put(start, end, page)
        self._frames[page] = start

    def tell(self) -> None:
        self.note_uses()
        while self._news:
            name, page = self._news.popleft()
            hook = getattr(self._policy, name)
            with blaming(self._what, hook):
                hook(page)

    def victim(self, busy_frames: Iterable[int]) -> int | None:
        """Its first frame, or None if every page is busy."""
        self.tell()
        found = filter(None, map(self.resident.at, busy_frames))
        busy = frozenset(page for _, _, page in found)
        if len(busy) == len(self._frames):
            return None
        with blaming(self._what, self._policy.victim):
            page = self._policy.victim(busy)
            if page in busy or page not in self._frames:
                why = "is busy" if page in busy else "is not a page in memory"
                raise ValueError(f"its victim, {page!r}, {why}")
        return self._frames[page]
