"""Moves without page tables (CARAT section 2.2), and what the kernel does when memory runs short.

Swapping a block out is a move to the swap area, which has non-canonical addresses. Every pointer to
the block is patched to one, so the next access faults, and the kernel moves the block back.
"""

from __future__ import annotations

from collections.abc import Iterator, Set
from heapq import merge

from carat_sim.ir.types import align_up
from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.memory.flat import FlatSpace
from carat_sim.kernel.memory.pools import Pool
from carat_sim.kernel.moves import stacks
from carat_sim.kernel.moves.compaction import Compactor
from carat_sim.kernel.moves.mover import Mover
from carat_sim.kernel.moves.moves import NOTHING, Compaction, Moves
from carat_sim.kernel.moves.phases import Request
from carat_sim.kernel.naming import Names
from carat_sim.machine.frames import Contexts
from carat_sim.machine.pointers import FIRST_ADDRESS, Access
from carat_sim.machine.traps import Fatal, Shortage
from carat_sim.runtime.allocations import Allocation

_WORTH_COMPACTING = 32  # it walks all of memory, so it should win back at least 1/32 of it


class Patching(Moves):
    def __init__(
        self, allocator: Allocator, space: FlatSpace, contexts: Contexts, names: Names
    ) -> None:
        super().__init__(allocator)
        self._space = space
        self._contexts = contexts
        self._names = names
        self._compactor = Compactor(allocator, self._space, self.move)
        self._stacks = stacks.StackSizer(allocator, self._space, contexts, self.move)

    def begin(self, request: Request) -> Mover:
        return Mover(self.allocator, self._space, self._contexts, self._names, self.stale, request)

    def move(self, request: Request) -> bool:
        mover = self.begin(request)
        if debugger := self._space.machine.probes.on_move:
            debugger(mover)
        return mover.finish()

    def compact(self) -> Compaction:
        self.last_compaction = self._compactor.compact()
        return self.last_compaction

    # Swap

    def _spare_swap(self, credit: int) -> int:
        return self._space.swap_size + credit - self._space.swap_used

    def _has_swap_for(self, allocation: Allocation, credit: int = 0) -> bool:
        start, end = self.allocator.extent(allocation)
        return end - start <= self._spare_swap(credit)

    def swap_out(self, allocation: Allocation, process: int | None = None) -> Mover | None:
        if allocation.is_swapped or not self._has_swap_for(allocation):
            return None
        return self.begin(Request("allocation", allocation.address, "swap-out"))

    def bring_back(self, allocation: Allocation, keep: Set[int] = NOTHING) -> bool:
        if not allocation.is_swapped:
            return True
        start, end = self.allocator.extent(allocation)
        pool = self.allocator.pool_of(allocation)
        try:
            self.allocator.find_room(pool, end - start, allocation.align)
        except Shortage as shortage:
            # The block is about to leave the swap area, so others may overdraw it meanwhile.
            credit = self._space.machine.memory.size
            if not self.make_room(shortage.size, shortage.align, keep, credit):
                return False
        return self.move(Request("allocation", allocation.address, "swap-in"))

    def reach_in_swap(self, block: Allocation, process: int, access: Access) -> bool:
        in_swap, has_added = self._space.bus.in_swap, False
        for start, end, permission in self._space.permissions(block, process):
            if permission >= access and not in_swap.at(block.address + start):
                in_swap.put(block.address + start, block.address + end, 1)
                has_added = True
        return has_added

    # When memory is short

    def make_room(self, size: int, align: int, keep: Set[int] = NOTHING, credit: int = 0) -> bool:
        """Compact, and swap out. Only then do pinned stacks lose the room that they were given."""
        if size > self._space.machine.memory.size - FIRST_ADDRESS:
            return False
        while not self._compact_and_swap(size, align, keep, credit):
            if not self._stacks.take_back_spare():
                return False
        return True

    def _compact_and_swap(self, size: int, align: int, keep: Set[int], credit: int) -> bool:
        """Make a hole of this size. Compact when that gathers enough; otherwise evict first."""
        compactor, frames = self._compactor, self._space.frames

        def fits() -> bool:
            self.allocator.trim()
            return frames.find(size, align) is not None

        def fits_after_compaction() -> bool:
            could_help = compactor.free_bytes() >= size
            return could_help and bool(self.compact()) and fits()

        if size > compactor.free_bytes() + max(0, self._spare_swap(credit)):
            return False
        if fits():
            return True
        worthwhile = max(size, self._space.machine.memory.size // _WORTH_COMPACTING)
        if compactor.free_bytes() - compactor.residue >= worthwhile and fits_after_compaction():
            return True
        for has_evicted in self._evict_each_arena(keep, credit):
            if has_evicted and fits():
                return True
            if frames.total - compactor.residue >= worthwhile and fits_after_compaction():
                return True
        # Compaction renames arenas, so some may have been passed over.
        for has_evicted in self._evict_each_arena(keep, credit):
            if has_evicted and fits():
                return True
        return fits_after_compaction()

    def _evict_each_arena(self, keep: Set[int], credit: int) -> Iterator[bool]:
        pools = list(self.allocator.pools())
        for start in self._arenas_to_evict(pools):
            has_evicted = False
            for pool in pools:
                if (arena := pool.arena_of(start)) and arena[0] == start:
                    pool.renew(start, self.allocator.next_age())  # what stays goes to the back
                    has_evicted = self._evict(arena, keep, credit)
                    break
            yield has_evicted

    def _arenas_to_evict(self, pools: list[Pool]) -> Iterator[int]:
        """With no page table there are no reference bits, so by default the oldest goes first.

        A replacement policy is lent some, and takes each arena for a page.
        """
        if not (replacer := self._space.replacer):
            yield from (start for _, start in merge(*(pool.by_age() for pool in pools)))
            return
        by_age = sorted((age, start, end) for pool in pools for start, end, age in pool.arenas)
        arenas = dict.fromkeys((start, end) for _, start, end in by_age)
        for start, end, _ in list(replacer.resident):
            if (start, end) not in arenas:
                replacer.removed(start, end)
        for start, end in arenas:
            replacer.loaded(start, start, end)
        while (victim := replacer.victim(busy_frames=())) is not None:
            replacer.removed(victim, victim + 1)
            yield victim

    def _evict(self, arena: tuple[int, int], keep: Set[int], credit: int) -> bool:
        has_evicted = False
        for each in self.allocator.table.starting_in(*arena):
            must_stay = each.is_pinned or each.identity in keep
            if not must_stay and self._has_swap_for(each, credit):
                has_evicted |= self.move(Request("allocation", each.address, "swap-out"))
        return has_evicted

    # Stacks

    def allocate_stack(self, process: int, align: int) -> Allocation:
        """It starts small, and moves to grow."""
        number = self.allocator.settings.number
        size = min(number("kernel.stack_size"), number("kernel.stack_limit"))
        stack = self.allocate_now(process, "stack", align_up(size, align), align)
        stack.raw.may_grow = True
        return stack

    def grow_stack(self, stack: Allocation, needed: int, keep: Set[int]) -> None:
        limit = stacks.limit(self.allocator.settings)
        if needed > limit:
            raise stacks.past_limit(self.allocator.settings, needed)
        least = align_up(needed, stack.align)
        if self.bring_back(stack, keep):
            for size in (min(max(least, 2 * stack.size), limit), least):
                if self._stacks.grow_to(stack, size):
                    return
                has_room = self.make_room(size, stack.align, {*keep, stack.identity})
                if has_room and self._stacks.grow_to(stack, size):
                    return
        why = "it is pinned, with no free memory below it" if stack.is_pinned else "memory is full"
        raise Fatal("stack", f"stack overflow: the stack cannot grow to {needed} bytes, as {why}")

    def lengthen(self, block: Allocation, extra: int) -> bool:
        """If the frames after it are taken, it moves to where there are enough."""
        if not self._space.frames.is_free(block.end, block.end + extra) and not block.is_pinned:
            size = block.size + extra
            if self._space.frames.find(size, block.align) is None:
                self.make_room(size, block.align, {block.identity})
            if (target := self._space.frames.find(size, block.align)) is not None:
                self.move(Request("page", block.address, "mapping growth", target))
        return super().lengthen(block, extra)

    def prepare_to_pin(self, allocation: Allocation) -> None:
        if allocation.raw.may_grow:
            self._stacks.grow_ahead(allocation)
