"""Stack growth (CARAT section 2.2): a failed call guard asks the kernel for more stack."""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.config import Settings
from carat_sim.ir.types import align_up
from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.memory.flat import FlatSpace
from carat_sim.kernel.moves.phases import Request
from carat_sim.machine.frames import Contexts
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.machine.traps import Fatal
from carat_sim.runtime.allocations import Allocation


def limit(settings: Settings) -> int:
    return align_up(
        settings.number("kernel.stack_limit"), max(PAGE, settings.number("machine.page"))
    )


def are_split(allocator: Allocator) -> bool:
    return bool(allocator.block_size) or allocator.settings["kernel.stack"] == "split"


def past_limit(settings: Settings, needed: int) -> Fatal:
    why = f"it needs {needed} bytes, and kernel.stack_limit is {limit(settings)}"
    return Fatal("stack", f"stack overflow: {why}")


class StackSizer:
    """A stack's top stays with its frames, so it grows and shrinks at its lowest address."""

    def __init__(
        self,
        allocator: Allocator,
        space: FlatSpace,
        contexts: Contexts,
        move: Callable[[Request], bool],
    ) -> None:
        self._allocator = allocator
        self._space = space
        self._contexts = contexts
        self._move = move

    def grow_to(self, stack: Allocation, size: int) -> bool:
        """Add frames below a stack, first moving it to where there are some if it must."""
        space = self._space
        allocator = self._allocator
        size = align_up(size, stack.align)
        extra = size - stack.size
        if not space.frames.is_free(stack.address - extra, stack.address):
            start = None if stack.is_pinned else space.frames.find(size, stack.align)
            if start is None:
                return False
            self._move(Request("page", stack.address, "stack growth", start + extra))
        pool = allocator.pool_of(stack)
        start = stack.address - extra
        space.take_frames(start, stack.address)
        pool.cut(stack.address, stack.end, allocator.next_age())
        allocator.add_arena(pool, start, stack.end, [])
        space.permit(stack.process, start, stack.address, Access.WRITE)
        self._set_size(stack, size)
        space.tally["stack_growths"] += 1
        return True

    def _set_size(self, stack: Allocation, size: int) -> None:
        self._contexts.note_growth(stack.identity, size - stack.size)
        c.table_set_extent(self._allocator.table.raw, stack.raw, stack.end - size, size)

    def grow_ahead(self, stack: Allocation) -> None:
        """A pinned stack cannot move to grow, so grow it now, while it still can."""
        size = min(
            limit(self._allocator.settings), self._space.frames.total // 2 & -self._space.page
        )
        while size > stack.size and not self.grow_to(stack, size):
            size = size // 2 & -self._space.page
        stack.raw.may_grow = False

    def take_back_spare(self) -> bool:
        """Memory is short, so each pinned stack gives up half of what it is not using."""
        if are_split(self._allocator):
            return False
        least = self._allocator.settings.number("kernel.stack_size")
        has_taken = False
        for identity in self._contexts.by_stack:
            if not (owner := self._contexts.owner(identity)):
                continue
            stack = self._allocator.table[identity]
            spare = (stack.size - max(owner.in_use, least)) // 2 & -stack.align
            if stack.is_pinned and spare > 0 and not stack.shared_with:
                start = stack.address
                self._set_size(stack, stack.size - spare)
                self._space.forget(stack.process, start, spare)
                self._allocator.remove_pages(self._allocator.pool_of(stack), start, start + spare)
                self._space.bus.invalidate()  # an early guard may have counted on that room
                has_taken = True
        return has_taken
