"""fork with virtual addresses: the child has its parent's, so no pointer changes.

With page tables it has its parent's frames too, until one writes. Segments are copied at once.
"""

from __future__ import annotations

from carat_sim.kernel.memory import prices
from carat_sim.kernel.memory.segmented import SegmentedSpace
from carat_sim.kernel.memory.virtual import VirtualSpace
from carat_sim.kernel.process.forks import Fork
from carat_sim.machine.pointers import Access
from carat_sim.runtime.allocations import Allocation


class SharingFork(Fork):
    phases = ("request", "negotiate", "share pages", "resume")

    def twin(self, block: Allocation) -> Allocation:
        return block

    def _run(self, phase: str) -> None:
        if phase == "negotiate":
            self._sort_blocks()
        elif phase == self.phases[2]:
            self._share_pages()
        elif phase == "resume" and not self.veto:
            self._tally["fork_pages_shared"] += self.pages_shared
            self._start_child()

    def _private_pages(self) -> list[tuple[int, int]]:
        """The parent's arenas, and what it has inherited itself."""
        memory = self._allocator.space.processes[self.parent.number]
        spans = [arena for pool in memory.pools.values() for arena in pool.spans()]
        spans += [(start, end) for start, end, _ in memory.private]
        return [span for span in spans if not self._holds_shared_block(*span)]

    def _holds_shared_block(self, start: int, end: int) -> bool:
        first = self._table.containing(start)
        return bool(first and first.kind == "mapping" and first.shared_with)

    def _share_pages(self) -> None:
        space = self._allocator.space
        assert isinstance(space, VirtualSpace)
        child, copied_before = self._make_child(), self._tally["fork_bytes_copied"]
        with space.bus.one_shootdown():
            for start, end in self._private_pages():
                self.pages_shared += space.lend(self.parent.number, child.number, start, end)
        for start, end, level in space.processes[self.parent.number].regions:
            space.permit(child.number, start, end, Access(level))
        for block in self.private:
            self._allocator.hold(child.number, block)
        for block in self.shared:
            self._share(block, child)
        self._copy_thread(child)
        copied = self._tally["fork_bytes_copied"] - copied_before
        self.cycles = {"allocate_and_copy": prices.of_copy(space.bus, copied)}

    def _facts(self, phase: str) -> dict[str, object]:
        if phase == "resume":
            return {"modelled_cycles": self.cycles}
        return {"child": self.child and self.child.number, "pages": self.pages_shared}


class SegmentFork(SharingFork):
    phases = ("request", "negotiate", "copy segments", "resume")

    def _sort_blocks(self) -> None:
        super()._sort_blocks()
        space = self._allocator.space
        assert isinstance(space, SegmentedSpace)
        if not self.veto and not space.can_lend(self.parent.number, self._private_pages()):
            self.is_out_of_memory = True
            self._refuse("there is no room for the child's segments")
