"""Virtual memory, for the back ends that move memory by remapping it.

Pools then hand out virtual addresses, and the pager decides where each page is: nowhere yet, in a
frame, or in swap. No pointer ever changes, so a page fault needs no stop. Virtual addresses are
unique across processes, so a shared block has one address.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator

from sortedcontainers import SortedDict

from carat_sim.kernel.memory.buddy import Buddy
from carat_sim.kernel.memory.extents import Extents
from carat_sim.kernel.process.process import Process
from carat_sim.machine.memory import Memory
from carat_sim.machine.pointers import FIRST_ADDRESS, PAGE, VIRTUAL_START, Access, page_of
from carat_sim.machine.traps import Fatal
from carat_sim.protection.bus import Bus
from carat_sim.protection.regions import coarsened
from carat_sim.runtime.escapes import EscapeMap

VIRTUAL_END = 1 << 46
# Under DVM the heap grows by whole fields of a permission entry. It also keeps out of the first
# entry's range, where the small pools' odd pages would stop that entry from ever forming.
_FIELD, _SMALL_POOLS = 128 << 10, 2 << 20
_FRAMES_IN_USE = 4  # the last pages to fault in are not evicted: one access may need two


class Pager:
    def __init__(
        self,
        memory: Memory,
        swap_capacity: int,
        escapes: EscapeMap,
        bus: Bus,
        processes: dict[int, Process],
        tally: Counter[str],
    ) -> None:
        self.frames = Buddy(FIRST_ADDRESS, memory.size)
        self.runs: SortedDict[int, tuple[int, int]] = SortedDict()  # start -> (end, offset)
        self.private: dict[tuple[int, int], int] = {}  # (page, process) -> its own copy's frame
        self.lent: dict[int, set[int]] = {}  # page -> who shares it until someone writes
        self._memory, self._escapes, self._bus = memory, escapes, bus
        self._processes, self._tally = processes, tally
        self._identity, self._virtual, self._swap = Extents(), Extents(), Extents()
        self._identity.release(FIRST_ADDRESS, memory.size)
        self._virtual.release(VIRTUAL_START, VIRTUAL_END)
        if swap_capacity:
            self._swap.release(memory.size, memory.size + memory.swap_size)
        self._uncommitted = self.frames.total + swap_capacity - 2 * _FRAMES_IN_USE * PAGE
        self._recent: deque[int] = deque(maxlen=_FRAMES_IN_USE)
        self._hand = 0
        self._by_offset: list[tuple[int, int, int]] | None = None  # `runs`, turned round on demand
        is_roomy = bus.backend.identity_maps and memory.size >= 8 * _SMALL_POOLS
        self.heap_unit = _FIELD if is_roomy else PAGE

    def reserve(self, size: int, align: int, commits: bool) -> int | None:
        """Addresses for an arena. Unless it commits, its pages may find no room when touched."""
        if commits and size > self._uncommitted:
            return None
        backend = self._bus.backend
        start = self._map_identically(size, align) if backend.identity_maps and commits else None
        if start is None:
            align = max(align, backend.large_page if size >= backend.large_page else 0)
            if (start := self._virtual.find(size, align)) is None:
                return None
            self._virtual.claim(start, start + size)
        self._uncommitted -= size * commits
        self._tally["reserved_bytes"] += size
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
        self._tally["identity_bytes"] += size
        return start

    def release(self, start: int, end: int, commits: bool) -> None:
        """No process may have a permission here any more."""
        self.forget_copies(start, end)
        for low, high, offset in list(self.within(start, end)):
            self._cut(low, high)
            self._give_back(offset, high - low)
        (self._virtual if start >= VIRTUAL_START else self._identity).release(start, end)
        self._uncommitted += (end - start) * commits

    def _install(self, start: int, size: int, frame: int) -> None:
        self._memory.zero(frame, size)
        self._memory.will_use(frame + size)
        self.runs[start], self._by_offset = (start + size, frame), None
        self._tally["pages_allocated"] += size // PAGE

    def _give_back(self, offset: int, size: int) -> None:
        self._escapes.clobber(offset, size)
        (self.frames if offset < self._memory.size else self._swap).release(offset, offset + size)

    def within(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        """The start, end and offset in memory of each part of a range that is anywhere."""
        first = next(self.runs.irange(maximum=start, reverse=True), start)
        for low in self.runs.irange(first, end - 1):
            high, offset = self.runs[low]
            if high > start:
                yield max(low, start), min(high, end), offset + max(start - low, 0)

    def _cut(self, start: int, end: int) -> None:
        """Take part of one run out of the map."""
        low = next(self.runs.irange(maximum=start, reverse=True))
        (high, offset), self._by_offset = self.runs.pop(low), None
        if low < start:
            self.runs[low] = start, offset
        if end < high:
            self.runs[end] = high, offset + end - low

    def locate(self, process: int, address: int) -> int | None:
        if (copy := self.private.get((page_of(address), process))) is not None:
            return copy + address % PAGE
        return next((offset for _, _, offset in self.within(address, address + 1)), None)

    def by_offset(self) -> list[tuple[int, int, int]]:
        """The offset in memory, the size and the address of each run, in that order."""
        if self._by_offset is None:
            self._by_offset = sorted((at, high - low, low) for low, (high, at) in self.runs.items())
        return self._by_offset

    def address_of(self, offset: int) -> int:
        runs = self.by_offset()
        after = bisect_right(runs, (offset, VIRTUAL_END))
        nearest = runs[max(after - 1, 0) : after]
        copies = ((at, PAGE, page) for (page, _), at in self.private.items())
        found = (
            low + offset - at for at, size, low in (*nearest, *copies) if 0 <= offset - at < size
        )
        return next(found, 0)

    def publish(self, process: int, start: int, end: int) -> None:
        """Bring a process's page table up to date for a range."""
        start, end = page_of(start), page_of(end + PAGE - 1)
        regions, backend = self._processes[process].regions, self._bus.backend
        many = end - start > PAGE * (len(self.lent) + len(self.private))
        pages = (
            {*self.lent, *(page for page, _ in self.private)} if many else range(start, end, PAGE)
        )
        special = [
            p
            for p in pages
            if start <= p < end and (p in self.lent or (p, process) in self.private)
        ]
        for low, high, offset in self.within(start, end):
            for first, last, permission in coarsened(regions, low, high, PAGE):
                present = offset < self._memory.size
                backend.permit(
                    process, first, last, permission if present else Access.NONE, offset - low
                )
        for page in sorted(special):
            offset, permission = (
                self.locate(process, page) or 0,
                coarsened(regions, page, page + PAGE, PAGE)[0][2],
            )
            if page in self.lent and (page, process) not in self.private:
                permission = min(permission, Access.READ)
            backend.permit(
                process,
                page,
                page + PAGE,
                permission if offset < self._memory.size else Access.NONE,
                offset - page,
            )

    def publish_to_all(self, start: int, end: int) -> None:
        for number, process in self._processes.items():
            if any(permission for _, _, permission in process.regions.within(start, end)):
                self.publish(number, start, end)

    def page_fault(self, process: int, address: int, access: Access) -> bool:
        """True if the access is allowed, and the page is now ready for it."""
        page = page_of(address)
        if (
            page >= VIRTUAL_END
            or coarsened(self._processes[process].regions, page, page + PAGE, PAGE)[0][2] < access
        ):
            return False
        offset = self.locate(process, page)
        is_shared = page in self.lent and (page, process) not in self.private
        if offset is None or offset >= self._memory.size:
            self.bring_in(page, process)
        elif is_shared and access == Access.WRITE:
            self._copy_on_write(process, page)
        else:
            return False  # the kernel has nothing to change, so the refusal stands
        self._tally["page_faults"] += 1
        return True

    def bring_in(self, page: int, process: int) -> int:
        """Give a page a frame, if it has none, and return that."""
        self._recent.append(page)
        offset = next((at for _, _, at in self.within(page, page + 1)), None)
        if offset is None and not self._map_large_page(page, self._processes[process]):
            self._install(page, PAGE, self._frame())
            self.publish_to_all(page, page + PAGE)
        elif offset is not None and offset >= self._memory.size:
            self.transfer(page, self._frame())
            self._tally.update({"swap-in": 1, "swap_bytes": PAGE})
        return next(self.within(page, page + 1))[2]

    def _map_large_page(self, page: int, process: Process) -> bool:
        size = self._bus.backend.large_page
        if size <= PAGE:
            return False
        start = page & -size
        arena = process.pools["heap"].arena_of(page) or process.pools["mapping"].arena_of(page)
        fits = arena and arena[0] <= start and start + size <= arena[1]
        if (
            not fits
            or any(self.within(start, start + size))
            or (frame := self.frames.allocate(size)) is None
        ):
            return False
        self._install(start, size, frame)
        self.publish_to_all(start, start + size)
        return True

    def _frame(self) -> int:
        """A free frame. If there is none, a hand sweeps through the pages and evicts the next."""
        while (frame := self.frames.allocate(PAGE)) is None:
            ahead = (
                run
                for span in ((self._hand, VIRTUAL_END), (0, self._hand))
                for run in self.within(*span)
            )
            pages = (
                page
                for low, high, at in ahead
                if at < self._memory.size
                for page in range(low, high, PAGE)
            )
            victim = next((page for page in pages if page not in self._recent), None)
            if victim is None or not self.evict(victim):
                raise Fatal("memory", "out of memory: no frame is free, and swap is full")
            self._hand = victim + PAGE
        return frame

    def evict(self, page: int) -> bool:
        if (slot := self._swap.find(PAGE, PAGE)) is None:
            return False
        self._swap.claim(slot, slot + PAGE)
        self.transfer(page, slot)
        self._tally.update({"swap-out": 1, "swap_bytes": PAGE})
        return True

    def transfer(self, page: int, target: int, keep_source: bool = False) -> None:
        """Copy a page to another frame or to swap, rewrite its entries, and shoot them down."""
        source = next(self.within(page, page + 1))[2]
        if keep_source:
            self._duplicate(target, source)
        else:
            self._escapes.relocate(target, source, PAGE)
            self._give_back(source, PAGE)
        self._cut(page, page + PAGE)
        self.runs[page], self._by_offset = (page + PAGE, target), None
        self.publish_to_all(page, page + PAGE)
        self._bus.invalidate()

    def _duplicate(self, target: int, source: int) -> None:
        self._memory.will_use(target + PAGE)
        self._escapes.copy(target, source, PAGE)

    def lend(self, start: int, end: int, guest: int, owner: int) -> None:
        """Share pages with a process until either side writes to them."""
        for page in range(page_of(start), end, PAGE):
            self.bring_in(page, owner)
            self.lent.setdefault(page, set()).add(guest)
        self.publish_to_all(start, end)
        self._bus.invalidate()

    def _copy_on_write(self, writer: int, page: int) -> None:
        """The writer gets a new frame, which under DVM is no longer at its own address."""
        self._recent.append(page)
        guests, source = self.lent[page], next(self.within(page, page + 1))[2]
        self._tally["copies_on_write"] += 1
        for guest in [writer] if writer in guests else sorted(guests)[1:]:
            self.private[page, guest] = frame = self._frame()
            self._duplicate(frame, source)
            guests.remove(guest)
        if guests and (page, writer) not in self.private:
            frame, self.private[page, guests.pop()] = self._frame(), source
            self.transfer(page, frame, keep_source=True)
        if not guests:
            del self.lent[page]
        self.publish_to_all(page, page + PAGE)
        self._bus.invalidate()

    def has_copies(self, start: int, end: int) -> bool:
        pages = (*self.lent, *(page for page, _ in self.private))
        return any(page_of(start) <= page < end for page in pages)

    def forget_copies(self, start: int, end: int) -> None:
        for key in [key for key in self.private if start <= key[0] < end]:
            self._bus.backend.permit(key[1], key[0], key[0] + PAGE, Access.NONE, 0)
            self._give_back(self.private.pop(key), PAGE)
            self._bus.invalidate()
        for page in [page for page in self.lent if start <= page < end]:
            del self.lent[page]
            self.publish_to_all(page, page + PAGE)
