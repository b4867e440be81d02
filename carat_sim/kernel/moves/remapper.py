"""A move under paging or DVM: copy each frame, rewrite its entry, and shoot down the TLB.

No pointer changes, so nothing is found or patched and pins do not matter.
"""

from __future__ import annotations

from carat_sim.kernel.moves.mover import Mover
from carat_sim.kernel.moves.negotiation import Request
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import PAGE, page_of


class Remapper(Mover):
    phases = ("request", "negotiate", "remap", "resume")

    def __init__(self, system: System, request: Request) -> None:
        super().__init__(system, request)
        self.pages: list[int] = []
        self.frames: list[tuple[int, int]] = []  # each page's old and new frame

    def _run(self, phase: str) -> None:
        if phase == "negotiate":
            self._choose_pages()
        elif phase == "remap":
            self._remap()
        elif phase == "resume" and self.frames and self.request.cause != "swap-out":
            size = PAGE * len(self.frames)
            self.cycles = dict.fromkeys(("page_expand", "patch_escapes", "patch_registers"), 0)
            self.cycles["allocate_and_copy"] = self._copy_cycles(size)
            self.system.tally.update(self.cycles, moves_done=1, moved_bytes=size)

    def _choose_pages(self) -> None:
        system, address = self.system, self.request.address
        allocation = system.table.containing(address)
        assert system.pager
        if allocation is None:
            return self._refuse(f"no allocation is at {address:#x}")
        start, end = allocation.address, max(allocation.end, allocation.address + 1)
        if allocation.kind == "stack":  # most of it has never been used
            depths = (
                t.frames[-1].registers["sp"] - t.segments[-1].base
                for t in system.threads.values()
                if t.stack is allocation and t.frames
            )
            start = end - next(depths, 1)
        if self.request.unit == "page":
            start = end = max(address, start)
            end += 1
        if not any(system.pager.within(start, end)):
            system.pager.bring_in(page_of(start), allocation.process)
        resident = (
            run for run in system.pager.within(page_of(start), end) if run[2] < system.memory.size
        )
        self.pages = [page for low, high, _ in resident for page in range(low, high, PAGE)]
        if not self.pages and self.request.cause != "swap-out":
            system.pager.bring_in(page_of(start), allocation.process)
            self.pages = [page_of(start)]
        if self.request.cause != "swap-out" and not system.pager.frames.total:
            return self._refuse("there is no room: no frame is free")
        return None

    def _remap(self) -> None:
        pager = self.system.pager
        assert pager
        for page in self.pages:
            old = next(pager.within(page, page + 1))[2]
            if self.request.cause == "swap-out":
                self.veto = self.veto if pager.evict(page) else "the swap area is full"
            elif (frame := pager.frames.allocate(PAGE)) is not None:
                pager.transfer(page, frame)
                self.frames.append((old, frame))

    def _facts(self, phase: str) -> dict[str, object]:
        if phase == "request" or self.veto:
            return super()._facts(phase)
        facts: dict[str, dict[str, object]] = {
            "negotiate": {"pages": self.pages},
            "remap": {"frames": self.frames},
            "resume": {"modelled_cycles": self.cycles},
        }
        return facts[phase]


def begin_move(system: System, request: Request) -> Mover:
    """A move of the kind that the back end names."""
    return Remapper(system, request) if system.pager else Mover(system, request)
