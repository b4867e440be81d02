"""A paged address space, for the back ends that move memory by remapping it.

Pools then hand out virtual addresses, and each page is nowhere yet, in a frame, or in swap. No
pointer ever changes, so a page fault needs no stop. Virtual addresses are unique across processes,
so a shared block has one address.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator

from carat_sim.kernel.memory.buddy import Buddy
from carat_sim.kernel.memory.extents import Extents
from carat_sim.kernel.memory.space import AddressSpace
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import FIRST_ADDRESS, PAGE, VIRTUAL_START, Access, page_of
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.traps import Fatal
from carat_sim.protection.bus import Bus
from carat_sim.runtime.allocations import Allocation
from carat_sim.runtime.escapes import EscapeMap

VIRTUAL_END = 1 << 46
# Under DVM the heap grows by whole fields of a permission entry. It also keeps out of the first
# entry's range, where the small pools' odd pages would stop that entry from ever forming.
_FIELD, _SMALL_POOLS = 128 << 10, 2 << 20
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
        self._runs = RangeMap(state, self.raw.runs)  # of pages, each with its offset in Memory
        self._pages = RangeMap(state)  # the same, turned round
        self._lent: dict[int, set[int]] = {}  # page -> who shares it until someone writes
        self._identity, self._virtual, self._swap = Extents(state), Extents(state), Extents(state)
        self._identity.release(FIRST_ADDRESS, memory.size)
        self._virtual.release(VIRTUAL_START, VIRTUAL_END)
        if swap_size:
            self._swap.release(memory.size, memory.size + memory.swap_size)
        self._uncommitted = self.frames.total + swap_size - 2 * _FRAMES_IN_USE * PAGE
        self._recent: deque[int] = deque(maxlen=_FRAMES_IN_USE)
        self._hand = 0
        if bus.backend.identity_maps and memory.size >= 8 * _SMALL_POOLS:
            self.heap_unit = _FIELD

    # Addresses

    def reserve(self, size: int, align: int, commits: bool) -> int | None:
        if commits and size > self._uncommitted:
            return None
        backend = self.bus.backend
        start = self._map_identically(size, align) if backend.identity_maps and commits else None
        if start is None:
            align = max(align, backend.large_page if size >= backend.large_page else 0)
            if (start := self._virtual.find(size, align)) is None:
                return None
            self._virtual.claim(start, start + size)
        self._uncommitted -= size if commits else 0
        self.tally["reserved_bytes"] += size
        return start

    def _map_identically(self, size: int, align: int) -> int | None:
        """DVM's Figure 7: take contiguous frames now, if their addresses are free as well."""
        lowest = _SMALL_POOLS if self.heap_unit == _FIELD and size % _FIELD == 0 else 0
        if (start := self.frames.allocate(size, align, lowest)) is None:
            return None
        if not self._identity.is_free(start, start + size):
            self.frames.release(start, start + size)
            return None
        self._identity.claim(start, start + size)
        self._install(start, size, start)
        self.tally["identity_bytes"] += size
        return start

    def release(self, start: int, end: int, commits: bool) -> None:
        self._forget_copies(start, end)
        for low, high, at in self.resident(start, end):
            self._cut(low, high, at)
            self._give_back(at, high - low)
        (self._virtual if start >= VIRTUAL_START else self._identity).release(start, end)
        self._uncommitted += end - start if commits else 0

    # Where pages are

    def _put(self, start: int, size: int, at: int) -> None:
        self._runs.put(start, start + size, at)
        self._pages.put(at, at + size, start)

    def _cut(self, start: int, end: int, at: int) -> None:
        """Take part of one run out of the maps."""
        for runs, low in ((self._runs, start), (self._pages, at)):
            first, last, value = runs.at(low) or (0, 0, 0)
            high = low + end - start
            runs.set(low, last, 0)
            if high < last:
                runs.put(high, last, value + high - first)

    def _install(self, start: int, size: int, frame: int) -> None:
        self._wipe(frame, size)
        self._put(start, size, frame)

    def _give_back(self, at: int, size: int) -> None:
        self.escapes.clobber(at, size)
        (self.frames if at < self._memory.size else self._swap).release(at, at + size)

    def _each_run(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        for low, high, at in self._runs.overlapping(start, end):
            yield max(low, start), min(high, end), at + max(start - low, 0)

    def resident(self, start: int, end: int) -> list[tuple[int, int, int]]:
        return list(self._each_run(start, end))

    def place_of(self, page: int) -> int | None:
        """Where a page is, for every process that has no copy of its own."""
        run = self._runs.at(page)
        return run[2] + page - run[0] if run else None

    def _copy_of(self, page: int, process: int) -> int | None:
        copy = self.processes[process].copies.at(page)
        return copy[2] if copy else None

    def address_of(self, at: int) -> int:
        if run := self._pages.at(at):
            return run[2] + at - run[0]
        copies = (copy for process in self.processes.values() for copy in process.copies)
        return next((page + at % PAGE for page, _, frame in copies if frame == page_of(at)), 0)

    # Page tables

    def _publish(self, process: int, start: int, end: int) -> None:
        """Bring a process's page table up to date for a range."""
        start, end = page_of(start), page_of(end + PAGE - 1)
        regions, copies = self.processes[process].regions, self.processes[process].copies
        for low, high, at in self._each_run(start, end):
            for first, last, level in regions.in_units(low, high, PAGE):
                self._map(process, first, last, level, at + first - low)
        if not self._lent and not len(copies):
            return
        copied = {page for page, _, _ in copies.overlapping(start, end)}
        for page in sorted(copied | {each for each in self._lent if start <= each < end}):
            level = min(regions.greatest(page, page + PAGE), Access.WRITE if page in copied else 1)
            at = self._copy_of(page, process) or self.place_of(page) or 0
            self._map(process, page, page + PAGE, level, at)

    def _map(self, process: int, start: int, end: int, level: int, at: int) -> None:
        permission = level if at < self._memory.size else Access.NONE
        self.machine.call(self.bus.raw.permit, process, start, end, permission, at - start)

    def _publish_to_all(self, start: int, end: int) -> None:
        for number, process in self.processes.items():
            if process.regions.greatest(start, end):
                self._publish(number, start, end)

    # Page faults

    def _page_fault(self, address: int, access: int) -> bool:
        """True if the access is allowed, and the page is now ready for it."""
        page, process = page_of(address), self.bus.domain
        if (
            page >= VIRTUAL_END
            or self.processes[process].regions.greatest(page, page + PAGE) < access
        ):
            return False
        copy = self._copy_of(page, process)
        at = copy or self.place_of(page)
        if at is None or at >= self._memory.size:
            self.bring_in(page, process)
        elif page in self._lent and not copy and access == Access.WRITE:
            self._copy_on_write(process, page)
        else:
            return False  # the kernel has nothing to change, so the refusal stands
        self.tally["page_faults"] += 1
        return True

    def bring_in(self, page: int, process: int) -> int:
        """Give a page a frame, if it has none, and return that."""
        self._recent.append(page)
        at = self.place_of(page)
        if at is None and (at := self._map_large_page(page, process)) is None:
            self._install(page, PAGE, at := self._frame())
            self._publish_to_all(page, page + PAGE)
        elif at >= self._memory.size:
            self.transfer(page, at := self._frame())
            self.tally.update({"swap-in": 1, "swap_bytes": PAGE})
        return at

    def _home_of(self, page: int, process: int) -> int:
        return self.bring_in(page, process)

    def _map_large_page(self, page: int, process: int) -> int | None:
        size, pools = self.bus.backend.large_page, self.processes[process].pools
        if size <= PAGE:
            return None
        start = page & -size
        arena = pools["heap"].arena_of(page) or pools["mapping"].arena_of(page)
        fits = arena and arena[0] <= start and start + size <= arena[1]
        if not fits or any(self._each_run(start, start + size)):
            return None
        if (frame := self.frames.allocate(size)) is None:
            return None
        self._install(start, size, frame)
        self._publish_to_all(start, start + size)
        return frame + page - start

    def _frame(self) -> int:
        """A free frame. If there is none, a hand sweeps through the pages and evicts the next."""
        while (frame := self.frames.allocate(PAGE)) is None:
            spans = (self._hand, VIRTUAL_END), (0, self._hand)
            runs = (run for span in spans for run in self._each_run(*span))
            in_memory = (range(low, high, PAGE) for low, high, at in runs if at < self._memory.size)
            victim = next((p for pages in in_memory for p in pages if p not in self._recent), None)
            if victim is None or not self.evict(victim):
                raise Fatal("memory", "out of memory: no frame is free, and swap is full")
            self._hand = victim + PAGE
        return frame

    def evict(self, page: int) -> bool:
        if (slot := self._swap.find(PAGE, PAGE)) is None:
            return False
        self._swap.claim(slot, slot + PAGE)
        self.transfer(page, slot)
        self.tally.update({"swap-out": 1, "swap_bytes": PAGE})
        return True

    def transfer(self, page: int, target: int, keep_source: bool = False) -> None:
        """Copy a page to another frame or to swap, rewrite its entries, and shoot them down."""
        source = self.place_of(page)
        assert source is not None
        if keep_source:
            self.escapes.copy(target, source, PAGE)
        else:
            self.escapes.relocate(target, source, PAGE)
            self._give_back(source, PAGE)
        self._cut(page, page + PAGE, source)
        self._put(page, PAGE, target)
        self._publish_to_all(page, page + PAGE)
        self.bus.invalidate()

    # Copy on write

    def lend(self, block: Allocation, guest: int) -> None:
        for page in range(page_of(block.address), block.end, PAGE):
            self.bring_in(page, block.process)
            self._lent.setdefault(page, set()).add(guest)
        self._publish_to_all(block.address, block.end)
        self.bus.invalidate()

    def _copy_on_write(self, writer: int, page: int) -> None:
        """The writer gets a new frame, which under DVM is no longer at its own address."""
        self._recent.append(page)
        guests, source = self._lent[page], self.place_of(page) or 0
        self.tally["copies_on_write"] += 1
        for guest in [writer] if writer in guests else sorted(guests)[1:]:
            self.processes[guest].copies.put(page, page + PAGE, frame := self._frame())
            self.escapes.copy(frame, source, PAGE)
            guests.remove(guest)
        if guests and not self._copy_of(page, writer):
            frame = self._frame()
            self.processes[guests.pop()].copies.put(page, page + PAGE, source)
            self.transfer(page, frame, keep_source=True)
        if not guests:
            del self._lent[page]
        self._publish_to_all(page, page + PAGE)
        self.bus.invalidate()

    def has_copies(self, block: Allocation) -> bool:
        start, end = page_of(block.address), block.end
        is_copied = any(each.copies.greatest(start, end) for each in self.processes.values())
        return is_copied or any(start <= page < end for page in self._lent)

    def vacated(self, allocation: Allocation, size: int, is_freed: bool) -> None:
        if is_freed and allocation.shared_with:
            self._forget_copies(page_of(allocation.address), allocation.end)

    def _forget_copies(self, start: int, end: int) -> None:
        for number, process in self.processes.items():
            for page, _, frame in list(process.copies.overlapping(start, end)):
                self._map(number, page, page + PAGE, Access.NONE, page)
                process.copies.set(page, page + PAGE, 0)
                self._give_back(frame, PAGE)
                self.bus.invalidate()
        for page in [page for page in self._lent if start <= page < end]:
            del self._lent[page]
            self._publish_to_all(page, page + PAGE)
