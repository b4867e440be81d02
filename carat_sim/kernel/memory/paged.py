"""A paged address space, for the back ends that move memory by remapping it.

Each page is nowhere yet, in a frame, or in swap. No pointer ever changes, so a page fault needs no
stop. After a fork both maps name the same frames, read-only, until one side writes.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from functools import partial
from heapq import merge

from carat_sim.errors import CaratSimError
from carat_sim.hardware.bus import Bus
from carat_sim.kernel.memory.buddy import Buddy
from carat_sim.kernel.memory.copy_seam import ask_copier
from carat_sim.kernel.memory.extents import Extents
from carat_sim.kernel.memory.page_map import PageMap
from carat_sim.kernel.memory.placement import place
from carat_sim.kernel.memory.space import CODE, Owner
from carat_sim.kernel.memory.virtual import VirtualSpace
from carat_sim.machine.pointers import FIRST_ADDRESS, Access
from carat_sim.machine.traps import Fatal
from carat_sim.runtime.escapes import EscapeMap

_FRAMES_IN_USE = 4  # the last pages to fault in are not evicted: one access may need two


class PagedSpace(VirtualSpace):
    frames: Buddy

    def __init__(self, bus: Bus, escapes: EscapeMap, tally: Counter[str], swap_size: int) -> None:
        super().__init__(bus, escapes, tally, swap_size)
        self.unit, self.frames = self.page, Buddy(self._memory.size, self.page)
        for start, end in self.usable():
            self.frames.release(start, end)
        self._identity, self._virtual = Extents(self.machine.state), Extents(self.machine.state)
        self._identity.release(FIRST_ADDRESS, self._memory.size)
        self._virtual.release(self.addresses.start, self.addresses.stop)
        self._set_aside: dict[int, int] = {}  # a size, by the end of the arena that it follows
        self._uncommitted = self.frames.total + swap_size - 2 * _FRAMES_IN_USE * self.page
        knows_future = bus.settings["kernel.replacement"] == "opt"  # and so what an access needs
        self._recent: deque[int] = deque(maxlen=1 if knows_future else _FRAMES_IN_USE)
        self._hand = 0
        self._policy = bus.backend.mapping
        self.heap_unit = max(self._policy.heap_unit(), self.page)
        self.large_heap_unit = self._policy.large_page if self._policy.is_transparent else 0

    # Addresses

    def reserve(self, size: int, align: int, commits: bool, owner: Owner = CODE) -> int | None:
        if commits and size > self._uncommitted:
            return None
        if self.replacer:
            self.replacer.tell()
        policy = self._policy
        lowest = policy.identity_from(size, not commits, min(self.frames.total, self._uncommitted))
        start = None if lowest is None else self._map_identically(size, align, lowest)
        if start is None:
            align = max(align, policy.large_page if size >= policy.large_page else 0)
            if (start := place(self.placement, self._virtual, size, align)) is None:
                return None
            self._virtual.claim(start, start + size)
            if policy.is_eager and commits and (frame := self.frames.allocate(size, align)):
                self._install(self._common, start, size, frame)
                if policy.large_page > self.page:
                    self.tally["large_pages"] += size // policy.large_page
        if commits or start < self.addresses.start:
            self._uncommitted -= size
        self.tally["reserved_bytes"] += size
        return start

    def _map_identically(self, size: int, align: int, lowest: int) -> int | None:
        """Take contiguous frames now, if their addresses are free as well."""
        if (start := self.frames.allocate(size, align, lowest)) is None:
            return None
        if not self._identity.is_free(start, start + size):
            self.frames.release(start, start + size)
            return None
        self._identity.claim(start, start + size)
        self._install(self._common, start, size, start)
        self.tally["identity_bytes"] += size
        return start

    def _free_addresses(self, address: int) -> Extents:
        return self._virtual if address >= self.addresses.start else self._identity

    def set_aside(self, start: int, end: int) -> None:
        """No move can change an address here, so nothing else must be given these."""
        self._free_addresses(start).claim(start, end)
        self._set_aside[start] = end - start

    def extend(self, end: int, size: int) -> bool:
        if size > min(self._uncommitted, self._set_aside.get(end, 0)):
            return False
        if left := self._set_aside.pop(end) - size:
            self._set_aside[end + size] = left
        self._uncommitted -= size
        self.tally["reserved_bytes"] += size
        return True

    def release(self, start: int, end: int, commits: bool) -> None:
        self._take_back(start, end)
        self._empty(self._common, start, end)
        self._free_addresses(start).release(start, end + self._set_aside.pop(end, 0))
        if commits or start < self.addresses.start:
            self._uncommitted += end - start

    # Frames

    def _install(self, pages: PageMap, start: int, size: int, frame: int) -> None:
        self._wipe(frame, size)
        pages.put(start, size, frame)
        self._hold(frame, size, start)

    def _hold(self, at: int, size: int, page: int) -> None:
        """Some frames, or a place in swap, now hold pages."""
        self._pages.put(at, size, page)
        if self.replacer and at < self._memory.size:
            self.replacer.note_uses()
            for offset in range(0, size, self.page):
                self.replacer.loaded(page + offset, at + offset, at + offset + self.page)

    def _give_back(self, at: int, size: int) -> None:
        self._pages.cut(at, size)
        if self.replacer:
            self.replacer.removed(at, at + size)
        self.escapes.clobber(at, size)
        free = self.frames if at < self._memory.size else self._swap
        free.release(at, at + size)

    def _empty(self, pages: PageMap, start: int, end: int) -> None:
        """Take a range out of one map. A frame is freed unless another map has it."""
        with self.bus.one_shootdown():
            for low, high, at in list(pages.runs(start, end)):
                pages.cut(low, high - low)
                for first, last, others in self._sharers.within(at, at + high - low):
                    if not others:
                        self._give_back(first, last - first)
                        continue
                    self._sharers.set(first, last, others - 1)
                    if others == 1:  # the one that is left may write again
                        self._publish_to_all(low + first - at, low + last - at)

    def discard(self, process: int, start: int, end: int) -> None:
        with self.bus.one_shootdown():
            for pages, low, high in self._maps_for(start, end, process):
                viewers = list(self.processes) if pages is self._common else [process]
                for first, last, _ in list(pages.runs(low, high)):
                    for viewer in viewers:
                        self._unmap(viewer, pages, first, last)
                self._empty(pages, low, high)
        self.bus.invalidate()

    # Page tables

    def _unmap(self, process: int, pages: PageMap, start: int, end: int) -> None:
        for seen, low, high in self._maps_for(start, end, process):
            if seen is pages and self.processes[process].regions.greatest(low, high):
                self.bus.permit(process, low, high, Access.NONE, 0)

    def _publish_to_all(self, start: int, end: int) -> None:
        for number, process in self.processes.items():
            if process.regions.greatest(start, end):
                self._publish(number, start, end)

    def _publish_new_page(self, pages: PageMap, page: int, frame: int) -> None:
        """Its frame is not yet shared, so the regions alone give its permission."""
        end = page + self.page
        for number, process in self.processes.items():
            level = process.regions.greatest(page, end)
            if level and self._map_for(page, number) is pages:
                self.bus.permit(number, page, end, level, frame - page)

    # Page faults

    def _page_fault(self, address: int, access: int) -> bool:
        """True if the access is allowed, and the page is now ready for it."""
        page = address & -self.page
        process = self.bus.domain
        regions = self.processes[process].regions
        if page >= self.addresses.stop or regions.greatest(page, page + self.page) < access:
            return False
        at = self.place_of(page, process)
        is_in_swap = at is not None and at >= self._memory.size
        if at is None or is_in_swap:
            self.bring_in(page, process)
        elif access == Access.WRITE and self._sharers.at(at):
            self._copy_on_write(page, process, at)
            self.tally["copy_faults"] += 1
        else:
            return False  # the kernel has nothing to change, so the refusal stands
        self.tally["page_faults"] += 1
        self.processes[process].faults["major" if is_in_swap else "minor"] += 1
        return True

    def bring_in(self, page: int, process: int) -> int:
        """Give a page a frame, if it has none, and return that."""
        self._recent.append(page)
        pages = self._map_for(page, process)
        at = pages.place_of(page)
        if at is None:
            at = self._map_large_page(page, process)
        if at is not None and at < self._memory.size:
            return at
        frame = self._frame()
        if at is None:
            self._install(pages, page, self.page, frame)
            self._publish_new_page(pages, page, frame)
        else:
            self.transfer(at, frame)
            self.tally.update({"swap-in": 1, "swap_bytes": self.page})
        return frame

    def _home_of(self, page: int, process: int) -> int:
        at = self.bring_in(page, process)
        return self._copy_on_write(page, process, at) if self._sharers.at(at) else at

    def _map_large_page(self, page: int, process: int) -> int | None:
        size, pools = self._policy.large_page, self.processes[process].pools
        if size <= self.page:
            return None
        start = page & -size
        kinds = (
            ("heap", "mapping", "global") if self._policy.is_transparent else ("heap", "mapping")
        )
        arena = next(filter(None, (pools[kind].arena_of(page) for kind in kinds)), None)
        fits = arena and arena[0] <= start and start + size <= arena[1]
        if not fits or any(self._common.runs(start, start + size)):
            return None
        if (frame := self.frames.allocate(size)) is None:
            self.tally["large_pages_refused"] += 1
            return None
        self.tally["large_pages"] += 1
        self._install(self._common, start, size, frame)
        self._publish_map(self._common, start, start + size)
        return frame + page - start

    def _frames_in_use(self, pages: PageMap, start: int, end: int) -> Iterator[tuple[int, int]]:
        for low, high, at in pages.runs(start, end):
            if at < self._memory.size:
                yield from ((page, at + page - low) for page in range(low, high, self.page))

    def _frame(self) -> int:
        """A free frame. If there is none, a page is evicted."""
        if self.replacer:
            self.replacer.tell()
        while (frame := self.frames.allocate(self.page)) is None:
            victim = self.replacer.victim(self._busy_frames()) if self.replacer else self._sweep()
            if victim is None or not self.evict(victim):
                raise Fatal("memory", "out of memory: no frame is free, and swap is full")
        return frame

    def _busy_frames(self) -> list[int]:
        maps = self._common, *self._own.values()
        return [at for page in self._recent for pages in maps if (at := pages.place_of(page))]

    def _sweep(self) -> int | None:
        """A hand goes round the pages in order of address, and stops at the next one."""
        maps = self._common, *self._own.values()
        for span in ((self._hand, self.addresses.stop), (0, self._hand)):
            for page, frame in merge(*(self._frames_in_use(pages, *span) for pages in maps)):
                if page not in self._recent:
                    self._hand = page + self.page
                    return frame
        return None

    def evict(self, frame: int) -> bool:
        if (slot := self._swap.find(self.page, self.page)) is None:
            return False
        self._swap.claim(slot, slot + self.page)
        self.transfer(frame, slot)
        self.tally.update({"swap-out": 1, "swap_bytes": self.page})
        return True

    def transfer(self, source: int, target: int) -> None:
        """Copy a page to another frame or to swap, rewrite its entries, and shoot them down."""
        page = self.address_of(source)
        self.escapes.relocate(target, source, self.page)
        if self.replacer and max(source, target) < self._memory.size:
            self.replacer.moved(source, target)
        self._give_back(source, self.page)
        self._hold(target, self.page, page)
        self._sharers.set(
            target, target + self.page, self._sharers.greatest(source, source + self.page)
        )
        self._sharers.set(source, source + self.page, 0)
        for pages in (self._common, *self._own.values()):
            if pages.place_of(page) == source:
                pages.cut(page, self.page)
                pages.put(page, self.page, target)
                self._publish_map(pages, page, page + self.page)
        self.bus.invalidate()

    # Copy on write

    def lend(self, owner: int, guest: int, start: int, end: int) -> int:
        self.processes[guest].private.set(start, end, 1)
        runs = self.resident(start, end, owner)
        for low, high, at in runs:
            self._own[guest].put(low, high - low, at)
            for first, last, others in self._sharers.within(at, at + high - low):
                self._sharers.set(first, last, others + 1)
        self._publish(owner, start, end)
        self.bus.invalidate()
        return sum(high - low for low, high, _ in runs) // self.page

    def _copy_on_write(self, page: int, writer: int, source: int) -> int:
        """The writer gets a new frame, which under DVM is no longer at its own address."""
        self._recent.append(page)
        pages = self._map_for(page, writer)
        frame = self._frame()
        self._copy_frame(frame, source)
        self._empty(pages, page, page + self.page)
        pages.put(page, self.page, frame)
        self._hold(frame, self.page, page)
        self._publish_map(pages, page, page + self.page)
        self.bus.invalidate()
        self.tally["copies_on_write"] += 1
        if source == page:
            self.tally["identity_pages_lost"] += 1
        return frame

    def _copy_frame(self, target: int, source: int) -> None:
        copy = partial(self.escapes.copy, size=self.page)
        if not (name := self.bus.settings["kernel.copy_on_write"]):
            return copy(target, source)
        sharers = 1 + self._sharers.greatest(source, source + 1)
        try:
            return ask_copier(name, source, sharers, target, copy)
        except CaratSimError:
            self._give_back(target, self.page)
            raise
