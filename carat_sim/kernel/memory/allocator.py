"""Making, sharing and freeing allocations, and the arenas and regions that they need."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from carat_sim.config import Settings
from carat_sim.ir.types import align_up
from carat_sim.kernel.memory.extents import FITS
from carat_sim.kernel.memory.placement import place
from carat_sim.kernel.memory.pools import RULES, Pool, Rules
from carat_sim.kernel.memory.space import AddressSpace, Owner
from carat_sim.machine.integers import signed
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import GRAIN, NOWHERE, WORD, Access
from carat_sim.machine.traps import Fatal, Shortage
from carat_sim.runtime.allocations import Allocation, AllocationTable


class Allocator:
    def __init__(self, space: AddressSpace, table: AllocationTable, settings: Settings) -> None:
        self.space = space
        self.table = table
        self.settings = settings
        self._machine = space.machine
        self._age = 0  # of the newest arena
        self._retired: set[int] = set()  # the processes that have ended, but still have pools
        self.before_shrinking: Callable[[int], None] | None = None  # to note a process's peak size
        self.before_growing: Callable[[Pool, int], None] | None = None  # it may refuse, by a trap
        # The one size that the kernel hands out, or 0 if it hands out any.
        has_blocks = settings["kernel.blocks"] == "on"
        self.block_size = settings.number("kernel.block_size") if has_blocks else 0
        space.raw.block_size = self.block_size
        table.raw.counts_every_escape = settings["carat.histogram"] == "total"
        if table.raw.counts_every_escape:
            self._machine.cpu.wanted |= c.ESCAPE_TOTALS
        space.raw.leaves_room = settings["kernel.realloc"] == "roomy"
        for upcall in ("place", "grow", "shrink", "vacated"):
            self._machine.connect(space.raw, upcall, getattr(self, f"_{upcall}"))

    # Pools

    def add_process(self, process: int) -> None:
        self.space.add_process(process)
        for kind, rules in RULES.items():
            unit = self.space.heap_unit if kind == "heap" else self.space.page
            rules = rules._replace(arena_size=align_up(rules.arena_size, unit))
            self._add_pool(process, kind, rules, is_heap=kind == "heap")

    def ensure_pool(self, process: int, kind: str, space: int) -> None:
        """A memory type has a pool too, which is like a heap."""
        if kind not in self.table.kinds:
            self.table.kinds.append(kind)
        if kind not in self.space.processes[process].pools:
            self._add_pool(process, kind, RULES["heap"], is_heap=True, space=space)

    def _add_pool(
        self, process: int, kind: str, rules: Rules, is_heap: bool, space: int = 0
    ) -> None:
        has_gaps = is_heap and self.space.bus.backend.per_object
        background = Access.NONE if has_gaps else rules.permission
        pool = Pool(self._machine.state, kind, process, rules, background, space)
        memory = self.space.processes[process]
        pool.raw.kind = self.table.kinds.index(kind)
        if is_heap:
            placement = self.space.placement
            pool.raw.fit = FITS.index(placement) if placement in FITS else c.USERS_FIT
        memory.pools[kind], memory.raw.pools[pool.raw.kind] = pool, pool.raw

    def retire(self, process: int) -> None:
        """A process has ended. Its pools stay for as long as a block of theirs is in use."""
        memory = self.space.processes[process]
        self.space.disinherit(process)
        self._retired.add(process)
        owners = set(self._machine.collect_words(c.table_list_owners))
        for number in self._retired - owners:
            self._retired.remove(number)
            self.space.remove_process(number)
        for pool in memory.pools.values():
            for arena in pool.spans():
                if not any(each.shared_with for each in self.table.starting_in(*arena)):
                    self.space.discard(process, *arena)

    def pools(self) -> Iterator[Pool]:
        return (pool for each in self.space.processes.values() for pool in each.pools.values())

    def pool_of(self, block: Any) -> Pool:
        """Of an allocation, or of a pool as C has it."""
        raw = block.raw if isinstance(block, Allocation) else block
        return self.space.processes[raw.process].pools[self.table.kinds[raw.kind]]

    def extent(self, allocation: Allocation) -> tuple[int, int]:
        """The bytes that an allocation takes from its pool."""
        start = allocation.address
        return start, start + c.pool_footprint(self._machine.cpu, allocation.raw)

    # Arenas

    def next_age(self) -> int:
        self._age += 1
        return self._age

    def find_room(self, pool: Pool, length: int, align: int) -> int:
        """A free place in a pool, which grows if it must."""
        found = pool.free.find(length, align)
        return self._add_room(pool, length, align) if found is None else found

    def _place(self, raw: Any, length: int, align: int) -> int:
        found = place(self.space.placement, self.pool_of(raw).free, length, align)
        return NOWHERE if found is None else found

    def _grow(self, raw: Any, length: int, align: int) -> int:
        """The program has asked for more than a pool has."""
        if self.before_growing:
            self.before_growing(self.pool_of(raw), length)
        return self._add_room(self.pool_of(raw), length, align)

    def _add_room(self, pool: Pool, length: int, align: int) -> int:
        page, large = self.space.page, self.space.large_heap_unit
        least = align_up(length, page)
        align = max(align, page)
        may_be_large = pool.kind == "heap" and pool.raw.arena_size < large
        if may_be_large and sum(end - start for start, end in pool.spans()) >= large:
            pool.raw.arena_size = large
        usual = align_up(max(least, pool.raw.arena_size), page)
        if pool.kind == "heap":
            usual = align_up(usual, self.space.heap_unit)
        if block := self.block_size:
            if least > block:
                raise Fatal(
                    "memory",
                    f"{length} bytes of {pool.kind} will not fit in a block, and kernel.blocks=on "
                    f"hands out only blocks of {block}. Try a tree array: see <tree_array.h>",
                )
            usual = least = block
            align = max(align, block)
        for size in (usual, least):
            start = self.space.reserve(
                size, align, pool.kind != "stack", Owner(pool.process, pool.kind)
            )
            if start is not None:
                self.add_arena(pool, start, start + size, [(start, start + size)])
                self.space.permit(pool.process, start, start + size, pool.background)
                return start
        raise Shortage(least, align)

    def add_arena(self, pool: Pool, start: int, end: int, holes: list[tuple[int, int]]) -> None:
        pool.paste(start, end, holes, self.next_age())
        self._tell_owner(pool, start, end, pool.space)

    def _tell_owner(self, pool: Pool, start: int, end: int, space: int) -> None:
        if pool.space:
            self.space.bus.backend.claim(start, end, space)

    def _shrink(self, raw: Any, start: int, end: int) -> None:
        self.remove_pages(self.pool_of(raw), start, end)

    def remove_pages(self, pool: Pool, start: int, end: int) -> list[tuple[int, int]]:
        """Take pages from a pool and free their frames. Returns the holes that were in them."""
        if self.before_shrinking:
            self.before_shrinking(pool.process)
        holes = pool.cut(start, end, self.next_age())
        self.space.permit(pool.process, start, end, Access.NONE)
        self._tell_owner(pool, start, end, 0)
        self.space.release(start, end, commits=pool.kind != "stack")
        return holes

    def release_if_idle(self, pool: Pool, address: int) -> None:
        self._machine.call(c.pool_release_if_idle, pool.raw, address)

    def trim(self) -> bool:
        """Take back every page that holds no block, and say whether there were any."""
        unit = self.block_size or self.space.page
        idle = [(pool, *each) for pool in self.pools() for each in pool.idle_pages(unit)]
        for pool, start, end in idle:
            self.remove_pages(pool, start, end)
        return bool(idle)

    # Allocations

    def allocate(
        self,
        process: int,
        kind: str,
        size: int,
        align: int = GRAIN,
        zero: bool = False,
        is_roomy: bool = False,
    ) -> Allocation:
        """Raises `Shortage`, having changed nothing, if there is no room."""
        pool = self.space.processes[process].pools[kind]
        raw = self._machine.call(c.pool_allocate, pool.raw, min(size, WORD), align, zero, is_roomy)
        return Allocation(self.table, raw)

    def lengthen(self, block: Allocation, extra: int) -> bool:
        """Give a block that has pages of its own those that follow it, if they are free."""
        pool, start, end = self.pool_of(block), block.address, block.end
        if not self.space.extend(end, extra):
            return False
        pool.cut(start, end, self.next_age())
        self.add_arena(pool, start, end + extra, [])
        c.table_set_extent(self.table.raw, block.raw, start, block.size + extra)
        return True

    def free(self, allocation: Allocation) -> None:
        self._machine.call(c.pool_free, allocation.raw)

    # Holders. See `holders.c`.

    def holds(self, process: int, block: Allocation) -> bool:
        return not block.is_freed and bool(c.holds(self._machine.cpu, process, block.raw))

    def holders(self, block: Allocation) -> list[int]:
        if not block.has_holders or block.is_freed:
            return [block.process]
        return [each for each in self.space.processes if self.holds(each, block)]

    def viewer(self, block: Allocation) -> int:
        """Whose view of a block is meant, if nobody has said: the running process's if it can."""
        running = self.space.bus.domain
        return running if running and self.holds(running, block) else self.holders(block)[0]

    def held_by(self, process: int) -> list[Allocation]:
        """In the order that they were made."""
        identities = self._machine.collect_words(c.holder_list, process)
        return [self.table[each] for each in sorted(identities)]

    def hold(self, process: int, block: Allocation) -> None:
        self._machine.call(c.holder_join, process, block.raw)

    def let_go(self, process: int, block: Allocation) -> None:
        """Free a block, or else leave it to its other holders."""
        if len(self.holders(block)) > 1 and not self.pool_of(block).rules.arena_size:
            self.unshare(block, process, 0, block.size)
        self._machine.call(c.holder_leave, process, block.raw)

    def unshare(self, block: Allocation, process: int, low: int, high: int) -> None:
        """Take whole pages of a block from one of its holders."""
        start, end = block.address + low, block.address + high
        self.space.permit(process, start, end, Access.NONE)
        if not block.shared_with:
            self.space.discard(process, start, end)

    def vacate(self, allocation: Allocation) -> None:
        """Give up the place where an allocation is."""
        self._machine.call(c.pool_vacate, allocation.raw, False)

    def _vacated(self, identity: int, is_freed: bool) -> None:
        allocation = self.table[identity]
        start, end = self.extent(allocation)
        for guest in () if allocation.is_swapped else allocation.shared_with:
            self.space.permit(guest, start, end, Access.NONE)
        if is_freed:
            self._end_translations(allocation)
        self.space.vacated(allocation, end - start, is_freed)

    def _end_translations(self, source: Allocation) -> None:
        translations, bus = self.space.processes[source.process].translations, self.space.bus
        for start, end, shift in translations:
            if source.address <= start + signed(shift, 64) < source.end:
                translations.set(start, end, 0)
                bus.permit(source.process, start, end, Access.READ, 0)
                bus.invalidate()

    # Permissions

    def protect(self, process: int, start: int, end: int, permission: Access) -> bool:
        """Change a process's permission for its own memory, if all of [start, end) is its own."""
        memory, changes, at = self.space.processes[process], [], start
        view = self.table.containing(start)
        if view and memory.translations.greatest(view.address, view.end):
            return False  # a mapping with translations stays read-only
        pools = list(memory.pools.values())
        if view and self.holds(process, view) and view.process != process:
            pools.append(self.pool_of(view))
        while at < end:
            for pool in pools:
                if (arena := pool.arena_of(at)) and permission <= pool.rules.permission:
                    changes.append((pool, at, min(end, arena[1])))
                    at = arena[1]
                    break
            else:
                return False
        for pool, low, high in changes:
            spans = [(low, high)]
            if pool.background == Access.NONE:  # the bytes between blocks stay out of reach
                blocks = [self.table.containing(low), *self.table.starting_in(low, high)]
                spans = [(max(low, each.address), min(high, each.end)) for each in blocks if each]
            for span in spans:
                self.space.permit(process, *span, permission)
        details = {"start": start, "end": end, "permission": permission.label}
        self._machine.events.emit("protect", process=process, **details)
        return True

    def share(
        self, block: Allocation, guest: int, level: Access, offset: int = 0, size: int | None = None
    ) -> None:
        """Give another process a permission for a block, or part of one. Constants stay so."""
        block.share_with(guest)
        start = block.address + offset
        end = block.end if size is None else start + size
        self.space.permit(guest, start, end, min(level, self.pool_of(block).rules.permission))
