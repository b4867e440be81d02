"""A paged address space, for the back ends that move memory by remapping it.

Pools then hand out virtual addresses, and each page is nowhere yet, in a frame, or in swap. No
pointer ever changes, so a page fault needs no stop.

Each arena has addresses that no other has, so one *common* map says where its pages are, and a
shared block has one address. A process that is lent pages, as a forked child is, gets a map of its
own for them. Both maps name the same frames, read-only, until one side writes.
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
from carat_sim.kernel.memory.space import AddressSpace, ProcessMemory
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import FIRST_ADDRESS, PAGE, VIRTUAL_START, Access, page_of
from carat_sim.machine.ranges import RangeMap, Run
from carat_sim.machine.traps import Fatal
from carat_sim.runtime.allocations import Allocation
from carat_sim.runtime.escapes import EscapeMap

VIRTUAL_END = 1 << 46
_FRAMES_IN_USE = 4  # the last pages to fault in are not evicted: one access may need two


class PagedSpace(AddressSpace):
    is_virtual = True

    def __init__(self, bus: Bus, escapes: EscapeMap, tally: Counter[str], swap_size: int) -> None:
        super().__init__(bus, escapes, tally, swap_size)
        machine, state = self.machine, self.machine.state
        self._memory = memory = machine.memory
        self.raw.locate = c.paged_locate
        machine.connect(self.raw, "publish", self._publish)
        machine.connect(bus.raw, "page_fault", self._page_fault)
        self.frames = Buddy(FIRST_ADDRESS, memory.size)
        self._common = PageMap(state, self.raw.runs)
        self._own: dict[int, PageMap] = {}  # by process
        self._pages = PageMap(state)  # turned round: the page that each frame holds
        self._sharers = RangeMap(state, self.raw.sharers)
        self._identity, self._virtual, self._swap = Extents(state), Extents(state), Extents(state)
        self._identity.release(FIRST_ADDRESS, memory.size)
        self._virtual.release(VIRTUAL_START, VIRTUAL_END)
        if swap_size:
            self._swap.release(memory.size, memory.size + memory.swap_size)
        self._uncommitted = self.frames.total + swap_size - 2 * _FRAMES_IN_USE * PAGE
        self._recent: deque[int] = deque(maxlen=_FRAMES_IN_USE)
        self._hand = 0
        self._policy = bus.backend.mapping
        self.heap_unit = self._policy.heap_unit()

    def add_process(self, number: int) -> ProcessMemory:
        memory = super().add_process(number)
        self._own[number] = PageMap(self.machine.state, memory.raw.own_runs)
        return memory

    def remove_process(self, number: int) -> None:
        super().remove_process(number)
        del self._own[number]

    @property
    def swap_free(self) -> int:
        return self._swap.total

    # Addresses

    def reserve(self, size: int, align: int, commits: bool) -> int | None:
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
        if commits or start < VIRTUAL_START:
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

    def release(self, start: int, end: int, commits: bool) -> None:
        self._take_back(start, end)
        self._empty(self._common, start, end)
        addresses = self._virtual if start >= VIRTUAL_START else self._identity
        addresses.release(start, end)
        if commits or start < VIRTUAL_START:
            self._uncommitted += end - start

    # Where pages are

    def _map_for(self, page: int, process: int) -> PageMap:
        return self._own[process] if self.processes[process].private.at(page) else self._common

    def _maps_for(self, start: int, end: int, process: int) -> list[tuple[PageMap, int, int]]:
        parts = self.processes[process].private.within(start, end) if process else [(start, end, 0)]
        return [(self._own[process] if own else self._common, a, b) for a, b, own in parts]

    def place_of(self, page: int, process: int) -> int | None:
        return self._map_for(page, process).place_of(page)

    def resident(self, start: int, end: int, process: int = 0) -> list[Run]:
        parts = self._maps_for(start, end, process)
        return [run for pages, low, high in parts for run in pages.runs(low, high)]

    def address_of(self, at: int) -> int:
        return self._pages.place_of(at) or 0

    def frames_held(self) -> list[tuple[int, int]]:
        size = self._memory.size
        held = self._pages.runs(0, size)
        return [(start, min(end, size)) for start, end, _ in held]

    def _install(self, pages: PageMap, start: int, size: int, frame: int) -> None:
        self._wipe(frame, size)
        pages.put(start, size, frame)
        self._hold(frame, size, start)

    def _hold(self, at: int, size: int, page: int) -> None:
        """Some frames, or a place in swap, now hold pages."""
        self._pages.put(at, size, page)
        if self.replacer and at < self._memory.size:
            self.replacer.note_uses()
            for offset in range(0, size, PAGE):
                self.replacer.loaded(page + offset, at + offset, at + offset + PAGE)

    def _give_back(self, at: int, size: int) -> None:
        self._pages.cut(at, size)
        if self.replacer:
            self.replacer.removed(at, at + size)
        self.escapes.clobber(at, size)
        free = self.frames if at < self._memory.size else self._swap
        free.release(at, at + size)

    def _empty(self, pages: PageMap, start: int, end: int) -> None:
        """Take a range out of one map. A frame is freed unless another map has it."""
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
        for pages, low, high in self._maps_for(start, end, process):
            viewers = list(self.processes) if pages is self._common else [process]
            for first, last, _ in list(pages.runs(low, high)):
                for viewer in viewers:
                    self._unmap(viewer, pages, first, last)
            self._empty(pages, low, high)
        self.bus.invalidate()

    # Page tables

    def _publish(self, process: int, start: int, end: int) -> None:
        """Bring a process's page table up to date for a range."""
        regions = self.processes[process].regions
        start = page_of(start)
        end = min(page_of(end + PAGE - 1), VIRTUAL_END)
        for low, high, at in self.resident(start, end, process):
            shift = at - low
            for first, last, others in self._sharers.within(at, high + shift):
                most = Access.READ if others else Access.WRITE
                for *span, level in regions.in_units(first - shift, last - shift, PAGE):
                    permission = min(level, most) if at < self._memory.size else Access.NONE
                    self.machine.call(self.bus.raw.permit, process, *span, permission, shift)

    def _unmap(self, process: int, pages: PageMap, start: int, end: int) -> None:
        for seen, low, high in self._maps_for(start, end, process):
            if seen is pages and self.processes[process].regions.greatest(low, high):
                self.machine.call(self.bus.raw.permit, process, low, high, Access.NONE, 0)

    def _publish_to_all(self, start: int, end: int) -> None:
        for number, process in self.processes.items():
            if process.regions.greatest(start, end):
                self._publish(number, start, end)

    def _publish_map(self, pages: PageMap, start: int, end: int) -> None:
        """To the processes that see these pages through this map."""
        for number, process in self.processes.items():
            if process.regions.greatest(start, end) and self._map_for(start, number) is pages:
                self._publish(number, start, end)

    def _publish_new_page(self, pages: PageMap, page: int, frame: int) -> None:
        """Its frame is not yet shared, so the regions alone give its permission."""
        end, permit = page + PAGE, self.bus.raw.permit
        for number, process in self.processes.items():
            level = process.regions.greatest(page, end)
            if level and self._map_for(page, number) is pages:
                self.machine.call(permit, number, page, end, level, frame - page)

    # Page faults

    def _page_fault(self, address: int, access: int) -> bool:
        """True if the access is allowed, and the page is now ready for it."""
        page = page_of(address)
        process = self.bus.domain
        regions = self.processes[process].regions
        if page >= VIRTUAL_END or regions.greatest(page, page + PAGE) < access:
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
            self._install(pages, page, PAGE, frame)
            self._publish_new_page(pages, page, frame)
        else:
            self.transfer(at, frame)
            self.tally.update({"swap-in": 1, "swap_bytes": PAGE})
        return frame

    def _home_of(self, page: int, process: int) -> int:
        at = self.bring_in(page, process)
        return self._copy_on_write(page, process, at) if self._sharers.at(at) else at

    def _map_large_page(self, page: int, process: int) -> int | None:
        size, pools = self._policy.large_page, self.processes[process].pools
        if size <= PAGE:
            return None
        start = page & -size
        arena = pools["heap"].arena_of(page) or pools["mapping"].arena_of(page)
        fits = arena and arena[0] <= start and start + size <= arena[1]
        if not fits or any(self._common.runs(start, start + size)):
            return None
        if (frame := self.frames.allocate(size)) is None:
            return None
        self._install(self._common, start, size, frame)
        self._publish_map(self._common, start, start + size)
        return frame + page - start

    def _frames_in_use(self, pages: PageMap, start: int, end: int) -> Iterator[tuple[int, int]]:
        for low, high, at in pages.runs(start, end):
            if at < self._memory.size:
                yield from ((page, at + page - low) for page in range(low, high, PAGE))

    def _frame(self) -> int:
        """A free frame. If there is none, a page is evicted."""
        if self.replacer:
            self.replacer.tell()
        while (frame := self.frames.allocate(PAGE)) is None:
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
        for span in ((self._hand, VIRTUAL_END), (0, self._hand)):
            for page, frame in merge(*(self._frames_in_use(pages, *span) for pages in maps)):
                if page not in self._recent:
                    self._hand = page + PAGE
                    return frame
        return None

    def evict(self, frame: int) -> bool:
        if (slot := self._swap.find(PAGE, PAGE)) is None:
            return False
        self._swap.claim(slot, slot + PAGE)
        self.transfer(frame, slot)
        self.tally.update({"swap-out": 1, "swap_bytes": PAGE})
        return True

    def transfer(self, source: int, target: int) -> None:
        """Copy a page to another frame or to swap, rewrite its entries, and shoot them down."""
        page = self.address_of(source)
        self.escapes.relocate(target, source, PAGE)
        if self.replacer and max(source, target) < self._memory.size:
            self.replacer.moved(source, target)
        self._give_back(source, PAGE)
        self._hold(target, PAGE, page)
        self._sharers.set(target, target + PAGE, self._sharers.greatest(source, source + PAGE))
        self._sharers.set(source, source + PAGE, 0)
        for pages in (self._common, *self._own.values()):
            if pages.place_of(page) == source:
                pages.cut(page, PAGE)
                pages.put(page, PAGE, target)
                self._publish_map(pages, page, page + PAGE)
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
        return sum(high - low for low, high, _ in runs) // PAGE

    def _copy_on_write(self, page: int, writer: int, source: int) -> int:
        """The writer gets a new frame, which under DVM is no longer at its own address."""
        self._recent.append(page)
        pages = self._map_for(page, writer)
        frame = self._frame()
        self._copy_frame(frame, source)
        self._empty(pages, page, page + PAGE)
        pages.put(page, PAGE, frame)
        self._hold(frame, PAGE, page)
        self._publish_map(pages, page, page + PAGE)
        self.bus.invalidate()
        self.tally["copies_on_write"] += 1
        if source == page:
            self.tally["identity_pages_lost"] += 1
        return frame

    def _copy_frame(self, target: int, source: int) -> None:
        copy = partial(self.escapes.copy, size=PAGE)
        if not (name := self.bus.settings["kernel.copy_on_write"]):
            return copy(target, source)
        sharers = 1 + self._sharers.greatest(source, source + 1)
        try:
            return ask_copier(name, source, sharers, target, copy)
        except CaratSimError:
            self._give_back(target, PAGE)
            raise

    def has_copies(self, block: Allocation) -> bool:
        start = page_of(block.address)
        end = block.end
        return any(each.private.greatest(start, end) for each in self.processes.values())

    def vacated(self, allocation: Allocation, size: int, is_freed: bool) -> None:
        if is_freed and allocation.shared_with and not allocation.has_holders:
            self._take_back(page_of(allocation.address), page_of(allocation.end + PAGE - 1))

    def _take_back(self, start: int, end: int) -> None:
        """From every process that these pages were lent to."""
        for number, process in self.processes.items():
            for low, high, is_own in process.private.within(start, end):
                if is_own:
                    self.permit(number, low, high, Access.NONE)
                    self._empty(self._own[number], low, high)
                    process.private.set(low, high, 0)
