"""A thread's stack: one block that grows, or a chain of blocks.

Split stacks are from "The Cost of Software-Based Memory Management Without Virtual Memory",
section 3. A frame that does not fit starts a new block, which goes back when that frame returns.
Depths count on through the chain, so frames need not know which block they are in.
"""

from __future__ import annotations

from collections.abc import Set

from carat_sim.ir.types import align_up
from carat_sim.kernel.moves import stacks
from carat_sim.kernel.moves.moves import Moves
from carat_sim.kernel.process.process import Process
from carat_sim.machine.frames import Context, Contexts
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE
from carat_sim.machine.traps import Fatal, Shortage
from carat_sim.runtime.allocations import Allocation

_LEAST_ALIGNMENT = 256  # in a chained block, a depth and its address agree at least this far


def symbol_for(allocation: Allocation) -> tuple[object, int]:
    return c.ffi.addressof(allocation.raw, "address"), allocation.identity


class ThreadStacks:
    def __init__(self, moves: Moves, contexts: Contexts) -> None:
        self._moves = moves
        self._contexts = contexts
        self._allocator = moves.allocator
        self._settings = settings = moves.allocator.settings
        self._space = moves.allocator.space
        self.are_split = bool(self._allocator.block_size) or settings["kernel.stack"] == "split"

    def allocate(self, process: Process) -> Allocation:
        """Its top is aligned for any local variable of the program's."""
        number = self._settings.number
        if self.are_split:
            size = number("kernel.block_size")
        elif self._space.is_virtual:  # addresses cost nothing, and demand paging does the growing
            size = number("kernel.stack_limit")
        else:
            size = min(number("kernel.stack_size"), number("kernel.stack_limit"))
        align = max(PAGE, process.image.code.program.module.stack_alignment)
        stack = self._moves.allocate_now(process.number, "stack", align_up(size, align), align)
        stack.raw.may_grow = not self.are_split and not self._space.is_virtual
        return stack

    def attach(self, context: Context, stack: Allocation) -> None:
        context.is_contiguous = not self.are_split
        context.raw.stack = symbol_for(stack), 0, stack.size, -1, c.ffi.NULL
        self._contexts.by_stack[stack.identity] = context

    def extend(self, context: Context, needed: int, keep: Set[int]) -> None:
        """Make the stack `needed` bytes deep."""
        if not self.are_split:
            stack = self._allocator.table[context.raw.stack.block.identity]
            self._moves.grow_stack(stack, needed, keep)
            return
        if needed > stacks.limit(self._settings):
            raise stacks.past_limit(self._settings, needed)
        align = max(_LEAST_ALIGNMENT, context.code.program.module.stack_alignment)
        floor = context.in_use
        base = floor & -align
        size = align_up(needed - base, max(align, self._settings.number("kernel.block_size")))
        try:
            block = self._moves.allocate_now(context.raw.process, "stack", size, align, keep)
        except Shortage:
            raise Fatal(
                "stack", f"stack overflow: there is no free block of {size} bytes"
            ) from None
        earlier = self._space.machine.state.take("StackBlock")
        earlier[0] = context.raw.stack
        context.raw.stack = symbol_for(block), base, base + size, floor, earlier
        self._contexts.by_stack[block.identity] = context
        self._space.tally["stack_blocks_chained"] += 1

    def release_unused(self, context: Context) -> None:
        while context.in_use <= context.raw.stack.floor:
            block = self._allocator.table[context.raw.stack.block.identity]
            earlier = context.raw.stack.earlier
            context.raw.stack = earlier[0]
            self._space.machine.state.give(earlier, c.ffi.sizeof("StackBlock"))
            del self._contexts.by_stack[block.identity]
            if not block.shared_with:
                self._allocator.free(block)
            self._space.bus.invalidate()  # an early guard may have vouched for room in it

    def unchain(self, context: Context) -> None:
        """A frame is giving up its variable-length arrays, as far back as an earlier block."""
        frame, floor = context.top, context.raw.stack.floor
        if frame.depth > floor:
            raise Fatal("protection", "the saved stack pointer has been overwritten")
        frame.raw.sp = floor
        self.release_unused(context)
