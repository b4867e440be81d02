"""A segmented address space: each segment lies in one piece, in memory or in swap.

A segment has a *window* of addresses to itself. The code is one, and so are the constants, the
globals, the heap, each stack and each mapping. It grows in place if the memory beside it is free,
and otherwise moves to a hole. When there is memory enough but no hole, the kernel must compact.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from carat_sim.hardware.bus import Bus
from carat_sim.ir.types import align_up
from carat_sim.kernel.memory import prices
from carat_sim.kernel.memory.extents import Extents
from carat_sim.kernel.memory.grow_seam import ask_grower
from carat_sim.kernel.memory.page_map import PageMap
from carat_sim.kernel.memory.placement import place
from carat_sim.kernel.memory.space import CODE, Owner
from carat_sim.kernel.memory.virtual import VirtualSpace
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import FIRST_ADDRESS
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.traps import Fatal
from carat_sim.runtime.escapes import EscapeMap

_ONE_BLOCK_EACH = ("code", "stack", "mapping", "block")
_PLENTY = 4  # a segment that must move to grow takes some spare, if this many of it would fit


class Segment(NamedTuple):
    pages: PageMap  # a forked child has its own segment at the same addresses
    start: int
    end: int
    base: int  # where in Memory it is

    @property
    def size(self) -> int:
        return self.end - self.start


class SegmentedSpace(VirtualSpace):
    unit = 1
    frames: Extents

    def __init__(self, bus: Bus, escapes: EscapeMap, tally: Counter[str], swap_size: int) -> None:
        super().__init__(bus, escapes, tally, swap_size)
        state = self.machine.state
        self.frames, self._windows = Extents(state), Extents(state)
        for start, end in self.usable():
            self.frames.release(start, end)
        self._window, self._largest = self.addresses.step, self.frames.largest
        self._windows.release(self.addresses.start, self.addresses.stop)
        self._reserved = RangeMap(state)
        self._filling: dict[Owner, int] = {}  # the window that a pool's next arena goes in
        self._stack_tops: dict[int, int] = {}  # by window
        self._hand = 0
        self.compact: Callable[[], object] = int  # the moves stand above this file

    # Addresses

    def reserve(self, size: int, align: int, commits: bool, owner: Owner = CODE) -> int | None:
        if self.replacer:
            self.replacer.tell()
        if size > (self._largest if commits else self._window):
            return None
        start = self._gap(self._filling[owner], size, align) if owner in self._filling else None
        if start is None or not self._cover(self._common, start, start + size):
            start = self._open_window(size, commits, owner)
        if start is not None:
            self._reserved.set(start, start + size, 1)
            self.tally["reserved_bytes"] += size
        return start

    def extend(self, end: int, size: int) -> bool:
        is_free = not self._reserved.greatest(end, end + size)
        if not is_free or not self._cover(self._common, end, end + size):
            return False
        self._reserved.set(end, end + size, 1)
        self.tally["reserved_bytes"] += size
        return True

    def _gap(self, window: int, size: int, align: int) -> int | None:
        """A heap of over half the memory goes on in another segment, so that it can be swapped."""
        for low, high, is_taken in self._reserved.within(window, window + self._largest // 2):
            if not is_taken and align_up(low, align) + size <= high:
                return align_up(low, align)
        return None

    def _open_window(self, size: int, commits: bool, owner: Owner) -> int | None:
        """A stack has all its addresses from the start, but memory only for the top of them."""
        if (window := self._windows.find(self._window, self._window)) is None:
            return None
        first = align_up(self.bus.settings.number("kernel.stack_size"), self.page)
        start = window if commits else max(window, window + size - first)
        if not self._cover(self._common, start, window + size):
            return None
        self._windows.claim(window, window + self._window)
        if not commits:
            self._stack_tops[window] = window + size
        if owner.kind not in _ONE_BLOCK_EACH:
            self._filling[owner] = window
        return window

    def release(self, start: int, end: int, commits: bool) -> None:
        self._take_back(start, end)
        self._reserved.set(start, end, 0)
        self._empty(self._common, start, end)
        window = start & -self._window
        if not self._reserved.greatest(window, window + self._window):
            for pages in (self._common, *self._own.values()):
                self._drop(self._segment(pages, window))
            self._windows.release(window, window + self._window)
            self._stack_tops.pop(window, None)
            self._filling = {k: each for k, each in self._filling.items() if each != window}

    def _empty(self, pages: PageMap, start: int, end: int) -> None:
        """Only the top of a segment can go back. A gap further down stays part of it."""
        self._zero(pages, start, end)
        if segment := self._segment(pages, start):
            in_use = self._reserved.overlapping(segment.start, segment.end)
            top = max((high for _, high, _ in in_use), default=segment.start)
            if top == segment.start:
                self._drop(segment)
            elif top < segment.end and end > top:
                self._leave(segment)
                self._settle(segment._replace(end=top))

    def _zero(self, pages: PageMap, start: int, end: int) -> None:
        for low, high, at in pages.runs(start, end):
            self.escapes.clobber(at, high - low)
            c.memory_fill(c.ffi.addressof(self.machine.cpu.memory), at, high - low, 0)

    def discard(self, process: int, start: int, end: int) -> None:
        for pages, low, high in self._maps_for(start, end, process):
            self._zero(pages, low, high)

    def disinherit(self, process: int) -> None:
        for start, _, _ in list(self._own[process].runs(0, self.addresses.stop)):
            self._drop(self._segment(self._own[process], start))
        self.processes[process].private.set(0, self.addresses.stop, 0)

    # Where segments are

    def _segment(self, pages: PageMap, address: int) -> Segment | None:
        window = address & -self._window
        run = next(pages.runs(window, window + self._window), None)
        return Segment(pages, *run) if run else None

    def segment_at(self, address: int, process: int) -> Segment | None:
        return self._segment(self._map_for(address, process), address)

    def is_in_memory(self, segment: Segment) -> bool:
        return segment.base < self._memory.size

    def segments_in_memory(self) -> list[Segment]:
        """In order of their bases."""
        maps = self._common, *self._own.values()
        every = (Segment(each, *run) for each in maps for run in each.runs(0, self.addresses.stop))
        return sorted(filter(self.is_in_memory, every), key=lambda each: each.base)

    def _free_space(self, segment: Segment) -> Extents:
        return self.frames if self.is_in_memory(segment) else self._swap

    def _leave(self, segment: Segment) -> None:
        segment.pages.cut(segment.start, segment.size)
        self._pages.cut(segment.base, segment.size)
        self._free_space(segment).release(segment.base, segment.base + segment.size)
        if self.replacer:
            self.replacer.note_uses()
            self.replacer.removed(segment.base, segment.base + segment.size)

    def _settle(self, segment: Segment) -> None:
        self._free_space(segment).claim(segment.base, segment.base + segment.size)
        segment.pages.put(segment.start, segment.size, segment.base)
        self._pages.put(segment.base, segment.size, segment.start)
        if self.replacer and self.is_in_memory(segment):
            self.replacer.loaded(segment.start, segment.base, segment.base + segment.size)

    def _drop(self, segment: Segment | None) -> None:
        if segment:
            self.escapes.clobber(segment.base, segment.size)
            self._leave(segment)

    def _replace(self, old: Segment | None, new: Segment) -> None:
        """Put a segment in its new place, with its old bytes and zeros around them."""
        fresh = [(new.start, new.end)]
        if old:
            self._leave(old)
            fresh = [(new.start, old.start), (old.end, new.end)]
        self._settle(new)
        target = new.base + old.start - new.start if old else 0
        if old and target != old.base:
            self.escapes.relocate(target, old.base, old.size)
            with self.bus.world_stopped():
                self._publish_map(new.pages, old.start, old.end)
            self.bus.invalidate()
        for start, end in fresh:
            if start < end:
                self._wipe(new.base + start - new.start, end - start)
                self._publish_map(new.pages, start, end)

    def relocate(self, segment: Segment, base: int) -> None:
        """Copy its bytes, and change its base. The target may overlap it."""
        self._replace(segment, segment._replace(base=base))

    # Growing, and making room

    def _cover(self, pages: PageMap, start: int, end: int, may_overdraw: bool = False) -> bool:
        """Have a segment in memory, and make it reach over these addresses."""
        if old := self._segment(pages, start):
            start, end = min(start, old.start), max(end, old.end)
        if old and self.is_in_memory(old):
            old = self._let_grower_move(old, start, end)
            grown = Segment(pages, start, end, old.base - (old.start - start))
            sides = (grown.base, old.base), (old.base + old.size, grown.base + grown.size)
            if all(low == high or self.frames.is_free(low, high) for low, high in sides):
                self._replace(old, grown)
                return True
            if end > old.end and self.frames.largest >= _PLENTY * (end - start):
                end += align_up((end - start) // 2, self.page)
        base = self._hole(end - start, old, may_overdraw)
        old = self._segment(pages, start)  # compaction may have moved it
        if base is None and old and self.is_in_memory(old) and self._fits(end - start - old.size):
            # There is no room for both the old place and the new, so it goes by way of swap.
            base = self._hole(end - start, None, True) if self.evict(old, True) else None
            old = self._segment(pages, start)
        if base is None:
            return False
        self._replace(old, Segment(pages, start, end, base))
        if old and self.is_in_memory(old):
            prices.charge_move(self.bus, self.tally, old.size)
        elif old:
            self.tally.update({"swap-in": 1, "swap_bytes": old.size})
        return True

    def _let_grower_move(self, old: Segment, start: int, end: int) -> Segment:
        if not (name := self.bus.settings["kernel.grower"]) or end - start == old.size:
            return old
        segments = self.segments_in_memory()
        places, number = [(each.base, each.size) for each in segments], segments.index(old)
        memory = range(FIRST_ADDRESS, self._memory.size, self.page)
        more = end - start - old.size
        for moved, base in ask_grower(name, places, number, more, start < old.start, memory):
            self.relocate(segments[moved], base)
            prices.charge_move(self.bus, self.tally, segments[moved].size)
            segments[moved] = segments[moved]._replace(base=base)
        return segments[number]

    def _fits(self, size: int) -> bool:
        """Whether memory and swap together have this much more."""
        return size <= self.frames.total + max(self.swap_size - self.swap_used, 0)

    def _hole(self, size: int, keep: Segment | None, may_overdraw: bool) -> int | None:
        """Compact if there is memory enough, and until there is, swap segments out."""
        kept = keep.size if keep and self.is_in_memory(keep) else 0
        if size + kept > self._largest or not (may_overdraw or self._fits(size)):
            return None
        while (base := place(self.placement, self.frames, size, self.page)) is None:
            if self.frames.total >= size:
                self.compact()
                if self.frames.largest >= size:
                    continue
            victim = self._victim(keep and self._segment(keep.pages, keep.start))
            if not victim or not self.evict(victim, may_overdraw=True):
                return None
        return base

    def _victim(self, keep: Segment | None) -> Segment | None:
        """By default a hand goes round memory."""
        others = [each for each in self.segments_in_memory() if each != keep]
        if self.replacer:
            base = self.replacer.victim([keep.base] if keep else [])
            return next((each for each in others if each.base == base), None)
        victim = min(others, key=lambda each: each.base < self._hand, default=None)
        self._hand = victim.base + victim.size if victim else 0
        return victim

    def evict(self, segment: Segment, may_overdraw: bool = False) -> bool:
        """The swap area has room beyond its stated size, for while another segment comes in."""
        slot = self._swap.find(segment.size, self.page)
        if slot is None or not (may_overdraw or self.swap_used + segment.size <= self.swap_size):
            return False
        self.relocate(segment, slot)
        self.tally.update({"swap-out": 1, "swap_bytes": segment.size})
        return True

    # Faults

    def _page_fault(self, address: int, access: int) -> bool:
        process = self.bus.domain
        region = self.processes[process].regions.at(address)
        at = self.place_of(address, process)
        if not region or region[2] < access or (at is not None and at < self._memory.size):
            return False
        self.bring_in(address, process)
        self.processes[process].faults["minor" if at is None else "major"] += 1
        return True

    def bring_in(self, address: int, process: int) -> None:
        """A stack that has been outgrown doubles, if there is room for that."""
        if self.replacer:
            self.replacer.tell()
        pages, page = self._map_for(address, process), address & -self.page
        window, old = address & -self._window, self._segment(pages, address)
        top = self._stack_tops.get(window)
        if top and old and page < old.start:
            self.tally["stack_growths"] += 1
            doubled = max(window, min(page, old.start - old.size))
            if self.frames.total >= 2 * (top - doubled) and self._cover(pages, doubled, top):
                return
        if not self._cover(
            pages, page, top or page + self.page, old is not None and page >= old.start
        ):
            raise Fatal("memory", "out of memory: no hole can be made for a segment")

    def _home_of(self, page: int, process: int) -> int:
        if self.place_of(page, process) is None:
            self.bring_in(page, process)
        return self.place_of(page, process) or 0

    # fork

    def _lent(self, owner: int, spans: list[tuple[int, int]]) -> set[Segment]:
        return {each for start, _ in spans if (each := self.segment_at(start, owner))}

    def can_lend(self, owner: int, spans: list[tuple[int, int]]) -> bool:
        return self._fits(sum(each.size for each in self._lent(owner, spans)))

    def lend(self, owner: int, guest: int, start: int, end: int) -> int:
        """With no pages to share, the guest gets a copy of each whole segment at once."""
        self.processes[guest].private.set(start, end, 1)
        for window in range(start & -self._window, end, self._window):
            address, own = max(start, window), self._own[guest]
            if (source := self.segment_at(address, owner)) and not self._segment(own, window):
                base = self._hole(source.size, source, may_overdraw=False)
                base = base or self._swap.find(source.size, self.page)
                if base is None:
                    raise Fatal("memory", "out of memory: no hole can be made for a segment")
                source = self.segment_at(address, owner) or source  # it may have been moved
                self._settle(source._replace(pages=own, base=base))
                self.escapes.copy(base, source.base, source.size)
                self.tally["fork_bytes_copied"] += source.size
        return 0
