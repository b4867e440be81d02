"""What the kernel can ask of memory that moves. It moves by patching, or by remapping."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Set
from dataclasses import dataclass

from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.moves.mover import StalePointers
from carat_sim.kernel.moves.phases import PhasedMove, Request
from carat_sim.machine.pointers import GRAIN, Access
from carat_sim.machine.traps import Shortage
from carat_sim.runtime.allocations import Allocation

NOTHING: Set[int] = frozenset()


@dataclass(frozen=True)
class Compaction:
    """Fragmentation is the share of free memory that lies outside the longest free run."""

    fragmentation_before: float
    fragmentation_after: float
    moves: int
    bytes_moved: int


class Moves(ABC):
    """`keep` names the allocations that must not be swapped out meanwhile."""

    def __init__(self, allocator: Allocator) -> None:
        self.allocator = allocator
        self.under_way: PhasedMove | None = None  # between two instructions
        self.last_compaction: Compaction | None = None
        self.stale: StalePointers = {}

    @abstractmethod
    def begin(self, request: Request) -> PhasedMove: ...

    @abstractmethod
    def swap_out(self, allocation: Allocation, process: int | None = None) -> PhasedMove | None:
        """The move, not yet begun; None if the block is out already or the swap area is full."""

    @abstractmethod
    def bring_back(self, allocation: Allocation, keep: Set[int] = NOTHING) -> bool:
        """Make sure that an allocation has an address in memory. False if there is no room."""

    @abstractmethod
    def make_room(self, size: int, align: int, keep: Set[int] = NOTHING) -> bool:
        """Try to make room for an arena. False if there is no point in trying again."""

    @abstractmethod
    def compact(self) -> Compaction: ...

    @abstractmethod
    def allocate_stack(self, process: int, align: int) -> Allocation: ...

    @abstractmethod
    def grow_stack(self, stack: Allocation, needed: int, keep: Set[int]) -> None:
        """Or else raise the fault of a stack overflow."""

    def lengthen(self, block: Allocation, extra: int) -> bool:
        """Grow a mapping so that the program's pointers into it stay good. False if it cannot."""
        return self.allocator.lengthen(block, extra)

    def prepare_to_pin(self, allocation: Allocation) -> None:  # noqa: B027 - a pager need not
        """It is in memory, and is about to be pinned."""

    def reach_in_swap(self, block: Allocation, process: int, access: Access) -> bool:
        """Let a library call use a swapped-out block where it is. False if it could already."""
        return False

    def finish(self) -> None:
        if self.under_way:
            self.under_way.finish()
            self.under_way = None

    def allocate_now(
        self,
        process: int,
        kind: str,
        size: int,
        align: int = GRAIN,
        keep: Set[int] = NOTHING,
        is_roomy: bool = False,
    ) -> Allocation:
        """Allocate zeroed memory between instructions, making room if need be."""
        try:
            return self.allocator.allocate(process, kind, size, align, True, is_roomy)
        except Shortage as shortage:
            if not self.make_room(shortage.size, shortage.align, keep):
                raise
        return self.allocator.allocate(process, kind, size, align, True, is_roomy)
