"""A move as its user sees it: named facts, which fill in as its phases run."""

from __future__ import annotations

from dataclasses import dataclass, replace

from carat_sim.ir.debug import Location
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.moves.mover import Mover
from carat_sim.kernel.moves.phases import PatchingMove, PhasedMove
from carat_sim.kernel.moves.relocating import Relocator
from carat_sim.kernel.moves.remapping import Remapper
from carat_sim.kernel.naming import register_at
from carat_sim.kernel.process.forks import Fork
from carat_sim.machine.pointers import SWAPPED, storage
from carat_sim.notebooks import Shown
from carat_sim.runtime.escapes import EscapePatch, RegisterPatch
from carat_sim.simulator.views import AllocationInfo, allocation_info

Place = tuple[int, int]  # an allocation, and an offset from its end, since a stack grows


@dataclass(frozen=True)
class Patch:
    holder: str  # the slot or the register
    points_to: str
    old: int
    new: int
    allocation: int = 0  # the id of what it points to
    is_moving: bool = False  # the slot itself lies in what moves
    place: Place | None = None  # of the slot; a register has none


@dataclass(frozen=True)
class Copy:
    """What a forked child has of an allocation."""

    name: str
    allocation: int
    size: int
    parent: int  # its address in each
    child: int | None  # None until the child has it
    is_shared: bool


class Move(Shown):
    """A fork is stepped in the same way. Its `cause` is "fork"."""

    def __init__(self, kernel: Kernel, mover: PhasedMove, is_brief: bool = False) -> None:
        self._kernel, self._mover, self._is_brief = kernel, mover, is_brief
        mover.is_watched = True
        self.number = mover.number
        self.unit = mover.request.unit
        self.address = mover.request.address
        self.cause = mover.request.cause
        self.phases = mover.phases
        self.phase: str | None = None  # the one that ran last, in whole or in part
        asked = kernel.table.containing(self.address)
        self.subject = kernel.names.allocation(asked, is_brief) if asked else None
        self.subject_id = asked.identity if asked else 0
        self.threads = len(kernel.scheduler.threads)
        self.source: range | None = None
        self.target: range | None = None
        self.allocations: list[AllocationInfo] = []
        self.straddlers: list[AllocationInfo] = []  # those that made a page move grow
        self.escapes: list[Patch] = []
        self.stale: list[Patch] = []  # what the paper's tracking leaves unpatched
        self.registers: list[Patch] = []
        self.pinned: AllocationInfo | None = None  # the cause of a veto
        self.pinned_at: Location | None = None
        self.shootdowns = 0
        self.segment: range | None = None  # under segmentation, the addresses of what moves

    @property
    def finished(self) -> bool:
        return self._mover.finished

    @property
    def next_phase(self) -> str:
        """The one that the next step is part of. It must not have finished."""
        return self.phases[self._mover.phase]

    @property
    def veto(self) -> str | None:
        return self._mover.veto

    @property
    def patched(self) -> int:
        """How many pointers have their new value: first the escapes, then the registers."""
        mover = self._mover
        return (
            mover.escapes_patched + mover.registers_patched
            if isinstance(mover, PatchingMove)
            else 0
        )

    @property
    def pages(self) -> list[int]:
        """Under remapping, the virtual pages that get new frames."""
        return self._mover.pages if isinstance(self._mover, Remapper) else []

    @property
    def frames(self) -> list[tuple[int, int]]:
        """Under remapping, each page's old and new frame."""
        return self._mover.frames if isinstance(self._mover, Remapper) else []

    @property
    def child(self) -> int | None:
        """The process that a fork has made."""
        child = self._mover.child if isinstance(self._mover, Fork) else None
        return child.number if child else None

    @property
    def pages_shared(self) -> int:
        """By a fork, until either side writes."""
        return self._mover.pages_shared if isinstance(self._mover, Fork) else 0

    @property
    def copy_count(self) -> int:
        fork = self._mover
        return len(fork.private) + len(fork.shared) if isinstance(fork, Fork) else 0

    def copies(self, first: int, count: int) -> list[Copy]:
        """Some of a fork's allocations, the newest first."""
        if not isinstance(fork := self._mover, Fork):
            return []
        blocks = [*reversed(fork.private), *fork.shared][first : first + count]
        return [
            Copy(
                self._kernel.names.allocation(each, self._is_brief), each.identity, each.size,
                each.address, fork.twin(each).address if fork.child else None,
                each in fork.shared,
            )
            for each in blocks
        ]  # fmt: skip

    @property
    def modelled_cycles(self) -> dict[str, int]:
        """Once it has finished, these add up to all that the run was charged for it."""
        return self._mover.cycles

    def advance(self) -> str | None:
        """Run the next phase and return its name, or None if the move is over."""
        return self._go(whole_phase=True)

    def step(self) -> str | None:
        """Like `advance`, but patch only one pointer."""
        return self._go(whole_phase=False)

    def finish(self) -> Move:
        while self.advance():
            pass
        return self

    def _go(self, whole_phase: bool) -> str | None:
        if self.finished:
            return None
        before = self._shootdowns_so_far()
        self.phase = self._mover.advance() if whole_phase else self._mover.step()
        self.shootdowns += self._shootdowns_so_far() - before
        if self.phase == "negotiate" and isinstance(self._mover, PatchingMove):
            self._name_agreement(self._mover)
        elif self.phase == "negotiate" and isinstance(self._mover, Relocator):
            self._name_segment(self._mover)
        elif self.phase == "find" and isinstance(self._mover, PatchingMove):
            self._name_patches(self._mover)
        return self.phase

    def _shootdowns_so_far(self) -> int:
        is_remapping = not isinstance(self._mover, PatchingMove)
        return self._kernel.bus.counters().get("shootdowns", 0) if is_remapping else 0

    def _name_segment(self, mover: Relocator) -> None:
        if segment := mover.segment:
            self.segment = range(segment.start, segment.end)
            self.source = range(segment.base, segment.base + segment.size)
            target = SWAPPED if mover.target is None else mover.target
            self.target = range(target, target + segment.size)

    def _name_agreement(self, mover: PatchingMove) -> None:
        kernel, is_brief = self._kernel, self._is_brief
        if isinstance(mover, Mover) and (agreed := mover.agreed):
            self.source = range(agreed.start, agreed.end)
            self.target = range(agreed.target, agreed.target + len(self.source))
            moving = kernel.table.starting_in(agreed.start, agreed.end)
            self.allocations = [allocation_info(kernel, each, is_brief) for each in moving]
            self.straddlers = [
                allocation_info(kernel, each, is_brief) for each in agreed.straddlers
            ]
        elif mover.pinned and (pin := mover.pinned.observed):
            self.pinned = allocation_info(kernel, mover.pinned, is_brief)
            self.pinned_at = kernel.names.place(pin.trace)

    def _name_patches(self, mover: PatchingMove) -> None:
        kernel = self._kernel
        source = self.source or range(0)

        def patch(holder: str, each: EscapePatch | RegisterPatch, is_moving: bool) -> Patch:
            old = each.old
            new = each.old.moved(each.delta)
            target = kernel.names.pointer(kernel.table[old.target], old.address, self._is_brief)
            return Patch(holder, target, old.address, new.address, old.target, is_moving)

        def in_memory(each: EscapePatch) -> Patch:
            is_moving = 0 <= each.slot - storage(source.start) < len(source)
            named = patch(kernel.names.slot(each.slot, self._is_brief), each, is_moving)
            if not (holder := kernel.names.holder_of(each.slot)):
                return named
            offset = kernel.space.address_of(each.slot) - holder.end
            return replace(named, place=(holder.identity, offset))

        def in_register(each: RegisterPatch) -> Patch:
            context = each.context
            return patch(
                register_at(context.code, context.frame_at(each.frame), each.offset), each, False
            )

        self.escapes = list(map(in_memory, mover.escapes))
        self.stale = list(map(in_memory, mover.missed))
        self.registers = list(map(in_register, mover.registers))
