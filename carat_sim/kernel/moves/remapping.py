"""Moves under paging or DVM: copy each frame, rewrite its entry, and shoot down the TLB.

No pointer changes, so nothing is found or patched and pins do not matter.
"""

from __future__ import annotations

from collections.abc import Set

from carat_sim.ir.types import align_up
from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.memory.paged import PagedSpace
from carat_sim.kernel.moves import stacks
from carat_sim.kernel.moves.moves import NOTHING, Compaction, Moves
from carat_sim.kernel.moves.phases import PhasedMove, Request
from carat_sim.machine.frames import Contexts
from carat_sim.runtime.allocations import Allocation


class Remapper(PhasedMove):
    phases = ("request", "negotiate", "remap", "resume")

    def __init__(
        self, allocator: Allocator, space: PagedSpace, contexts: Contexts, request: Request
    ) -> None:
        super().__init__(allocator, request)
        self._space = space
        self._contexts = contexts
        self._is_swap = request.cause == "swap-out"
        self._process = 0
        self.pages: list[int] = []
        self.frames: list[tuple[int, int]] = []  # each page's old and new frame

    def _run(self, phase: str) -> None:
        if phase == "negotiate":
            self._choose_pages()
        elif phase == "remap":
            self._remap()
        elif phase == "resume" and self.frames:
            size = self._space.page * len(self.frames)
            self._price(size)  # its shootdowns are the back end's to count
            self._tally.update(self.cycles, moves_done=1, moved_bytes=size)

    def _in_use(self, allocation: Allocation) -> tuple[int, int]:
        """Most of a stack has never been used."""
        end = max(allocation.end, allocation.address + 1)
        if allocation.kind != "stack":
            return allocation.address, end
        owner = self._contexts.owner(allocation.identity, self._process)
        if owner and owner.has_frames and owner.raw.stack.block.identity == allocation.identity:
            return owner.in_newest_block(owner.top.sp).address, end
        return end - 1, end

    def _choose_pages(self) -> None:
        space, address = self._space, self.request.address
        if not (allocation := self._allocator.table.containing(address)):
            self._refuse(f"no allocation is at {address:#x}")
            return
        self._process = process = self.request.process or self._allocator.viewer(allocation)
        start, end = self._in_use(allocation)
        if self.request.unit == "page":
            start = max(address, start)
            end = start + 1
        page = start & -space.page
        if not space.resident(start, end, process):
            space.bring_in(page, process)
        for low, high, at in space.resident(page, end, process):
            if at < space.machine.memory.size:
                self.pages += range(low, high, space.page)
        if not self.pages and not self._is_swap:
            space.bring_in(page, process)
            self.pages = [page]
        if not self._is_swap and not space.frames.total:
            self._refuse("there is no room: no frame is free")

    def _remap(self) -> None:
        for page in self.pages:
            old = self._space.place_of(page, self._process) or 0
            if self._is_swap:
                if not self._space.evict(old):
                    self.veto = "the swap area is full"
            elif (frame := self._space.frames.allocate(self._space.page)) is not None:
                self._space.transfer(old, frame)
                self.frames.append((old, frame))

    def _facts(self, phase: str) -> dict[str, object]:
        facts: dict[str, dict[str, object]] = {
            "negotiate": {"pages": self.pages},
            "remap": {"frames": self.frames},
            "resume": {"modelled_cycles": self.cycles},
        }
        return facts[phase]


class VirtualMoves(Moves):
    """With virtual addresses, a fault brings in whatever is needed. So there is little to do."""

    def swap_out(self, allocation: Allocation, process: int | None = None) -> PhasedMove | None:
        return self.begin(Request("allocation", allocation.address, "swap-out", process=process))

    def bring_back(self, allocation: Allocation, keep: Set[int] = NOTHING) -> bool:
        return True

    def make_room(self, size: int, align: int, keep: Set[int] = NOTHING) -> bool:
        return self.allocator.trim()

    def allocate_stack(self, process: int, align: int) -> Allocation:
        """Addresses cost nothing, and faults do the growing."""
        size = align_up(self.allocator.settings.number("kernel.stack_limit"), align)
        return self.allocate_now(process, "stack", size, align)

    def grow_stack(self, stack: Allocation, needed: int, keep: Set[int]) -> None:
        """It has had all of its addresses from the start."""
        raise stacks.past_limit(self.allocator.settings, needed)


class Remapping(VirtualMoves):
    def __init__(self, allocator: Allocator, space: PagedSpace, contexts: Contexts) -> None:
        super().__init__(allocator)
        self._space = space
        self._contexts = contexts

    def begin(self, request: Request) -> PhasedMove:
        return Remapper(self.allocator, self._space, self._contexts, request)

    def compact(self) -> Compaction:
        """Any frame will do for any page."""
        return Compaction(0.0, 0.0, 0, 0)
