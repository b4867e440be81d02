"""Stack growth (CARAT section 2.2): a failed call guard asks the kernel for more stack."""

from __future__ import annotations

from collections.abc import Set

from carat_sim.ir.types import align_up
from carat_sim.kernel.memory import allocator
from carat_sim.kernel.moves import swap
from carat_sim.kernel.moves.mover import move
from carat_sim.kernel.moves.negotiation import Request
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.machine.traps import Fatal
from carat_sim.runtime.allocations import Allocation


def limit(system: System) -> int:
    return align_up(system.settings.number("kernel.stack_limit"), PAGE)


def check_limit(system: System, needed: int) -> None:
    if needed > limit(system):
        raise Fatal(
            "stack",
            f"stack overflow: it needs {needed} bytes, and kernel.stack_limit is {limit(system)}",
        )


def grow(system: System, stack: Allocation, needed: int, keep: Set[int]) -> None:
    check_limit(system, needed)
    least = align_up(needed, PAGE)
    if not stack.is_swapped or swap.swap_in(system, stack, keep):
        for size in (min(max(least, 2 * stack.size), limit(system)), least):
            if _resize(system, stack, size):
                return
            if swap.make_room(system, size, PAGE, {*keep, stack.identity}) and _resize(
                system, stack, size
            ):
                return
    why = "it is pinned, with no free memory below it" if stack.pin else "memory is full"
    raise Fatal("stack", f"stack overflow: the stack cannot grow to {needed} bytes, as {why}")


def settle(system: System, stack: Allocation) -> None:
    """A pinned stack cannot move to grow, so grow it now, while it still can."""
    size = min(limit(system), system.frames.total // 2 & -PAGE)
    while size > stack.size and not _resize(system, stack, size):
        size = size // 2 & -PAGE
    stack.may_grow = False


def _resize(system: System, stack: Allocation, size: int) -> bool:
    """Add frames below a stack, first moving it to where there are some if it must."""
    extra = size - stack.size
    if not system.frames.is_free(stack.address - extra, stack.address):
        start = None if stack.pin else system.frames.find(size, PAGE)
        if start is None:
            return False
        move(system, Request("page", stack.address, "stack growth", start + extra))
    pool, start = allocator.pool_of(system, stack), stack.address - extra
    allocator.take_frames(system, start, stack.address)
    del pool.arenas[stack.address], system.ages[stack.address]
    allocator.add_arena(system, pool, start, stack.end, [])
    system.permit(stack.process, start, stack.address, Access.WRITE)
    system.table.readdress([stack], -extra)
    stack.size = size
    system.tally["stack_growths"] += 1
    return True
