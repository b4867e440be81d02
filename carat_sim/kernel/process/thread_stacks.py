"""A thread's stack: one block that grows, or a chain of blocks. A program can also lend its own.

Split stacks are from "The Cost of Software-Based Memory Management Without Virtual Memory",
section 3. A frame that does not fit starts a new block, which goes back when that frame returns.
Depths count on through the chain, so frames need not know which block they are in.
"""

from __future__ import annotations

from collections.abc import Callable, Set

from carat_sim.ir.stack import STACK_ALIGNMENT
from carat_sim.ir.types import align_up
from carat_sim.kernel.moves import stacks
from carat_sim.kernel.moves.moves import Moves
from carat_sim.kernel.process.process import GuestStack, Process
from carat_sim.machine.frames import Context, Contexts, Frame
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE
from carat_sim.machine.traps import Fatal, Shortage
from carat_sim.runtime.allocations import Allocation

_LEAST_ALIGNMENT = 256  # in a chained block, a depth and its address agree at least this far


def symbol_for(allocation: Allocation) -> tuple[object, int]:
    return c.ffi.addressof(allocation.raw, "address"), allocation.identity


def alignment_in(context: Context) -> int:
    """What the top of a stack needs, for any local variable of the program's."""
    return max(STACK_ALIGNMENT, context.code.program.module.stack_alignment)


class ThreadStacks:
    def __init__(self, moves: Moves, contexts: Contexts) -> None:
        self._moves = moves
        self._contexts = contexts
        self._allocator = moves.allocator
        self._settings = moves.allocator.settings
        self._space = moves.allocator.space
        self.are_split = stacks.are_split(self._allocator)

    def allocate(self, process: Process) -> Allocation:
        """Its top is aligned for any local variable of the program's."""
        align = max(PAGE, self._space.page, process.image.code.program.module.stack_alignment)
        if not self.are_split:
            return self._moves.allocate_stack(process.number, align)
        size = align_up(self._settings.number("kernel.block_size"), align)
        return self._moves.allocate_now(process.number, "stack", size, align)

    def attach(self, context: Context, stack: Allocation) -> None:
        """Give a new context its first block."""
        context.raw.stack = symbol_for(stack), stack.size, 0, stack.size, -1, c.ffi.NULL, False
        self._contexts.note_stack(stack.identity, context)
        self._enrol(context)

    def _enrol(self, context: Context) -> None:
        self._contexts.all[context] = None
        self._space.registers.add(context)

    def extend(self, context: Context, needed: int, keep: Set[int]) -> None:
        """Make the stack `needed` bytes deep."""
        if context.raw.stack.is_borrowed:
            size = context.raw.stack.room - context.raw.stack.base
            raise Fatal("stack", f"stack overflow: the program gave this stack only {size} bytes")
        if not self.are_split:
            stack = self._allocator.table[context.raw.stack.block.identity]
            self._moves.grow_stack(stack, needed, keep)
            return
        if needed > stacks.limit(self._settings):
            raise stacks.past_limit(self._settings, needed)
        align = max(_LEAST_ALIGNMENT, context.code.program.module.stack_alignment)
        base = context.in_use & -align
        size = align_up(needed - base, max(align, self._settings.number("kernel.block_size")))
        try:
            block = self._moves.allocate_now(context.raw.process, "stack", size, align, keep)
        except Shortage:
            message = f"stack overflow: there is no free block of {size} bytes"
            raise Fatal("stack", message) from None
        self._chain(context, block, size, base, size, is_borrowed=False)
        self._space.tally["stack_blocks_chained"] += 1

    def _chain(
        self, context: Context, block: Allocation, top: int, base: int, size: int, is_borrowed: bool
    ) -> None:
        """Go on in `size` bytes that end `top` bytes into a block, which is at depth `base`."""
        earlier = self._space.machine.state.take("StackBlock")
        earlier[0] = context.raw.stack
        depths = base + top, base, base + size, context.in_use
        context.raw.stack = symbol_for(block), *depths, earlier, is_borrowed
        self._contexts.note_stack(block.identity, context)

    def release_unused(self, context: Context) -> None:
        while context.in_use <= context.raw.stack.floor:
            newest = context.raw.stack
            identity = newest.block.identity
            is_borrowed = newest.is_borrowed
            earlier = newest.earlier
            context.raw.stack = earlier[0]
            self._space.machine.state.give(earlier, c.ffi.sizeof("StackBlock"))
            self._let_go(context, identity, frees=not is_borrowed)
            self._space.bus.invalidate()  # an early guard may have counted on room in it

    def unchain(self, context: Context) -> None:
        """A frame is giving up its variable-length arrays, as far back as an earlier block."""
        frame, floor = context.top, context.raw.stack.floor
        if frame.depth > floor:
            raise Fatal("protection", "the saved stack pointer has been overwritten")
        frame.raw.sp = floor
        self.release_unused(context)

    def unwind(self, context: Context, frame: Frame, sp: int) -> None:
        """Drop the frames above one, which goes on with its stack `sp` deep."""
        self._space.machine.call(c.stack_forget, sp, context.top.sp)
        context.unwind_to(frame)
        frame.raw.sp = sp

    def _let_go(self, context: Context, identity: int, frees: bool) -> None:
        self._contexts.forget_stack(identity, context)
        if frees and not (block := self._allocator.table[identity]).shared_with:
            self._allocator.let_go(context.raw.process, block)

    def discard(self, process: Process, context: Context, keeps_stack: bool = False) -> None:
        """A context will never run again."""
        context.discard()
        if not keeps_stack:
            self._space.machine.call(c.locals_end, context.raw, -1)
        del self._contexts.all[context], process.contexts[context.key]
        self._space.registers.remove(context)
        for block in reversed(list(context.stack_blocks())):
            frees = not block.is_borrowed and not keeps_stack
            self._let_go(context, block.raw.block.identity, frees)

    # Stacks that the program gives

    def _place(self, context: Context, stack: GuestStack) -> tuple[Allocation, int, int]:
        """Its block, and how far into that its aligned top is, and the bytes below that."""
        table = self._allocator.table
        block = table.live(stack.start.identity)
        start = table.from_handle(stack.start).address
        if not block or not block.address <= start <= block.end - stack.size:
            raise Fatal("protection", "the stack that the program gave has been freed")
        top = start + stack.size & -alignment_in(context)
        return block, top - block.address, max(top - start, 0)

    def attach_borrowed(self, context: Context, stack: GuestStack) -> None:
        block, top, size = self._place(context, stack)
        self.attach(context, block)
        first = context.raw.stack
        first.origin, first.room, first.is_borrowed = top, size, True

    def chain_borrowed(self, context: Context, stack: GuestStack) -> None:
        block, top, size = self._place(context, stack)
        base = context.in_use & -alignment_in(context)
        self._chain(context, block, top, base, size, is_borrowed=True)

    def has_lost_stack(self, context: Context) -> bool:
        identities = (each.raw.block.identity for each in context.stack_blocks())
        blocks = map(self._allocator.table.live, identities)
        return not all(each and self._allocator.holds(context.raw.process, each) for each in blocks)

    def copy(self, old: Context, new: Context, twin: Callable[[Allocation], Allocation]) -> None:
        """Give a forked child's context the same frames, on its own copy of each block."""
        state, earlier = self._space.machine.state, c.ffi.NULL
        for each in reversed(list(old.stack_blocks())):
            block = twin(self._allocator.table[each.top.identity])
            link = state.take("StackBlock")
            link[0] = each.raw[0]
            link.block, link.earlier, earlier = symbol_for(block), earlier, link
            self._contexts.note_stack(block.identity, new)
        new.raw.stack, new.floor = earlier[0], old.floor
        state.give(earlier, c.ffi.sizeof("StackBlock"))
        if old.has_frames:
            self._space.machine.call(c.context_copy_frames, new.raw, old.raw)
        self._enrol(new)
