"""Swap without page tables (CARAT section 2.2), and what the kernel does when memory runs short.

Swapping a block out is a move to the swap area, which has non-canonical addresses. Every pointer to
the block is patched to one, so the next access faults, and the kernel moves the block back.
"""

from __future__ import annotations

from collections.abc import Set

from carat_sim.kernel.memory import allocator
from carat_sim.kernel.memory.pools import GRAIN
from carat_sim.kernel.moves.compaction import compact, free_bytes
from carat_sim.kernel.moves.mover import Mover, move
from carat_sim.kernel.moves.negotiation import Request
from carat_sim.kernel.moves.remapper import begin_move
from carat_sim.kernel.process.process import Process
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import FIRST_ADDRESS
from carat_sim.machine.traps import Shortage
from carat_sim.runtime.allocations import Allocation

_WORTH_COMPACTING = 32  # it walks all of memory, so it should win back at least 1/32 of it


def _has_swap_for(system: System, allocation: Allocation, credit: int = 0) -> bool:
    start, end = allocator.extent(allocation)
    return system.swap.used + end - start <= system.swap.capacity + credit


def swap_out(system: System, allocation: Allocation) -> Mover | None:
    """The move, not yet begun; None if the block is out already or the swap area is full."""
    if not system.pager and (allocation.is_swapped or not _has_swap_for(system, allocation)):
        return None
    return begin_move(system, Request("allocation", allocation.address, "swap-out"))


def swap_in(system: System, allocation: Allocation, keep: Set[int] = frozenset()) -> bool:
    start, end = allocator.extent(allocation)
    try:
        allocator.find_room(
            system, allocator.pool_of(system, allocation), end - start, allocation.align
        )
    except Shortage as shortage:
        # The block is about to leave the swap area, so others may overdraw it meanwhile.
        if not make_room(system, shortage.size, shortage.align, keep, credit=system.memory.size):
            return False
    return move(system, Request("allocation", allocation.address, "swap-in"))


def make_room(
    system: System, size: int, align: int, keep: Set[int] = frozenset(), credit: int = 0
) -> bool:
    """Try to free a run of frames, by compaction and by swapping out anything but `keep`."""

    def fits() -> bool:
        allocator.trim(system)
        return system.frames.find(size, align) is not None

    def fits_after_compaction() -> bool:
        could_help = free_bytes(system) >= size
        return could_help and bool(compact(system)) and fits()

    if system.pager:  # it finds frames by itself, so only idle pages can help
        arenas = dict(system.ages), free_bytes(system)
        allocator.trim(system)
        return (system.ages, free_bytes(system)) != arenas
    spare_swap = max(0, system.swap.capacity + credit - system.swap.used)
    if size > min(system.memory.size - FIRST_ADDRESS, free_bytes(system) + spare_swap):
        return False
    if fits():
        return True
    worthwhile = max(size, system.memory.size // _WORTH_COMPACTING)
    if free_bytes(system) - system.residue >= worthwhile and fits_after_compaction():
        return True
    for start in list(system.ages):
        if _evict_arena(system, start, keep, credit) and fits():
            return True
        if system.frames.total - system.residue >= worthwhile and fits_after_compaction():
            return True
    # Compaction renames arenas, so some may have been passed over.
    for start in list(system.ages):
        if _evict_arena(system, start, keep, credit) and fits():
            return True
    return fits_after_compaction()


def _evict_arena(system: System, start: int, keep: Set[int], credit: int) -> bool:
    """With no page table there are no reference bits, so the oldest arena goes first."""
    if start not in system.ages:
        return False
    process, kind = system.ages[start] = system.ages.pop(start)  # what stays goes to the back
    evicted = False
    for each in list(
        system.table.starting_in(start, system.processes[process].pools[kind].arenas[start])
    ):
        if not each.pin and each.identity not in keep and _has_swap_for(system, each, credit):
            evicted |= move(system, Request("allocation", each.address, "swap-out"))
    return evicted


def allocate_now(
    system: System,
    process: Process,
    kind: str,
    size: int,
    align: int = GRAIN,
    keep: Set[int] = frozenset(),
) -> Allocation:
    """Allocate zeroed memory while every frame is stopped, making room if need be."""
    try:
        return allocator.allocate(system, process, kind, size, align, zero=True)
    except Shortage as shortage:
        if not make_room(system, shortage.size, shortage.align, keep):
            raise
    return allocator.allocate(system, process, kind, size, align, zero=True)
