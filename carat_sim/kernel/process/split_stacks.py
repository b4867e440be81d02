"""Split stacks ("The Cost of Software-Based Memory Management Without Virtual Memory", section 3).

A stack is a chain of blocks. A frame that does not fit starts a new one, which goes back when that
frame returns. Depths count on through the chain, so frames need not know which block they are in.
"""

from __future__ import annotations

from collections.abc import Set

from carat_sim.ir.types import align_up
from carat_sim.kernel.memory import allocator
from carat_sim.kernel.moves import stacks, swap
from carat_sim.kernel.process.process import Segment, Thread
from carat_sim.kernel.system import System
from carat_sim.machine.traps import Fatal, Shortage

_ALIGNMENT = 256  # a depth and its address agree this far, for over-aligned locals


def chain(system: System, thread: Thread, needed: int, keep: Set[int]) -> None:
    stacks.check_limit(system, needed)
    floor = thread.frames[-1].registers["sp"] if thread.frames else thread.floor
    base, block_size = floor & -_ALIGNMENT, system.settings.number("kernel.block_size")
    size = align_up(needed - base, block_size)
    try:
        block = swap.allocate_now(system, thread.process, "stack", size, keep=keep)
    except Shortage:
        raise Fatal("stack", f"stack overflow: there is no free block of {size} bytes") from None
    thread.segments.append(Segment(block, base, floor))
    system.tally["stack_blocks_chained"] += 1


def release_unused(system: System, thread: Thread) -> None:
    depth = thread.frames[-1].registers["sp"] if thread.frames else thread.floor
    while depth <= thread.segments[-1].floor:
        block = thread.segments.pop().block
        if not block.shared_with:
            allocator.free(system, block)
        system.bus.invalidate()  # an early guard may have vouched for room in it


def unchain(system: System, thread: Thread) -> None:
    """A frame is giving up its variable-length arrays, as far back as an earlier block."""
    registers, floor = thread.frames[-1].registers, thread.segments[-1].floor
    if registers["fixed"] > floor:
        raise Fatal("protection", "the saved stack pointer has been overwritten")
    registers["sp"] = floor
    release_unused(system, thread)


def forget(system: System, thread: Thread, shallow: int, deep: int) -> None:
    """The stack between two depths is dead, so the pointers in it are no longer escapes."""
    for block, base, floor in reversed(thread.segments):
        if deep > (start := max(shallow, floor, base)):
            system.forget(block.end + base - deep, deep - start)
        if (deep := min(deep, floor)) <= shallow:
            break
