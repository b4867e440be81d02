"""A move that patches pointers, phase by phase (CARAT section 4.2 and Figure 8).

Page moves, allocation moves, swap, compaction and stack growth all run this one sequence.
"""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.memory.flat import FlatSpace, Permissions
from carat_sim.kernel.moves.move_seams import ask_patcher
from carat_sim.kernel.moves.negotiation import Agreement, Veto, negotiate
from carat_sim.kernel.moves.phases import PatchingMove, Request
from carat_sim.kernel.naming import Names
from carat_sim.machine.frames import Contexts
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import SWAPPED, WORD, Access, storage
from carat_sim.runtime.allocations import Allocation
from carat_sim.runtime.escapes import EscapePatches, RegisterPatch, patch_register

PHASES = (
    "request", "stop", "negotiate", "find", "patch escapes", "patch registers", "copy", "resume",
)  # fmt: skip
MAX_STALE = 1000  # how many stale pointers are remembered for the fault report


@dataclass(frozen=True)
class Stale:
    """A pointer that the paper's tracking did not patch."""

    slot: str
    identity: int
    value: int
    move: int


StalePointers = dict[tuple[str, int], Stale]


class Mover(PatchingMove):
    phases = PHASES

    def __init__(
        self,
        allocator: Allocator,
        space: FlatSpace,
        contexts: Contexts,
        names: Names,
        stale: StalePointers,
        request: Request,
    ) -> None:
        super().__init__(allocator, request)
        self._space = space
        self._contexts = contexts
        self._names = names
        self._stale = stale
        self.agreed: Agreement | None = None
        self._remains = EscapePatches()  # of pointers that have been partly overwritten

    @property
    def delta(self) -> int:
        return self.agreed.target - self.agreed.start if self.agreed else 0

    def _run(self, phase: str) -> None:
        """Request and stop have nothing to do: between instructions, every thread is plain data."""
        match phase, self.agreed:
            case "negotiate", _:
                self._negotiate()
            case "find", Agreement() as agreed:
                self._find(agreed)
            case "patch escapes", _:
                self._patch_escapes(len(self.escapes))
                self._finish_escapes()
            case "patch registers", _:
                self._patch_registers(len(self.registers))
            case "copy", Agreement() as agreed:
                with self._space.bus.world_stopped():
                    self._copy(agreed)
            case "resume", Agreement() as agreed:
                self._account(agreed)

    def _negotiate(self) -> None:
        try:
            self.agreed = negotiate(self._allocator, self._space, self.request)
        except Veto as veto:
            self.pinned = veto.pinned
            self._refuse(self._names.pin(veto.pinned) if veto.pinned else veto.reason)
        else:
            self._names.ahead = self.delta
            self._names.moving = range(self.agreed.start, self.agreed.end)

    def _find(self, agreed: Agreement) -> None:
        escapes, move = self._space.escapes, (agreed.start, agreed.end, self.delta)
        found = escapes.find(*move)
        self.escapes, self.missed, self._remains = found.tracked, found.missed, found.partial
        self.registers = self._space.registers.find(*move)
        is_in_memory = max(agreed.start, agreed.target) < SWAPPED
        if is_in_memory and self._allocator.settings["kernel.patcher"]:
            places = agreed.start, agreed.end, agreed.target
            self.escapes = ask_patcher(self._allocator, places, self.escapes, self.registers)

    def _patch_slots(self, patches: EscapePatches) -> None:
        self._space.escapes.patch(patches)

    def _finish_escapes(self) -> None:
        self._patch_slots(self._remains)
        for patch in self.missed:
            if len(self._stale) < MAX_STALE:
                slot = self._names.slot(patch.slot)
                old = patch.old
                stale = Stale(slot, old.target, old.address, self.number)
                self._stale.setdefault((slot, old.target), stale)

    def _patch_register(self, patch: RegisterPatch) -> None:
        patch_register(patch)

    def _copy(self, agreed: Agreement) -> None:
        space = self._space
        first = self._allocator.table.containing(agreed.start)
        guests = self._guests(agreed)
        if first and first.is_swapped:
            permissions = space.swapped_permissions[first.identity]
        else:
            permissions = self._permissions(agreed, guests)
        size = agreed.end - agreed.start
        space.escapes.relocate(storage(agreed.target), storage(agreed.start), size)
        if first and self.request.unit == "allocation":
            self._rehouse_block(agreed, first)
        else:
            self._rehouse_pages(agreed, guests)
        if first and agreed.target >= SWAPPED:
            space.swapped_permissions[first.identity] = permissions
        else:
            for process, start, end, permission in permissions:
                space.permit(process, agreed.target + start, agreed.target + end, permission)
        space.bus.invalidate()
        space.machine.call(c.escapes_patch_library, agreed.start, agreed.end, self.delta & WORD)
        space.machine.call(c.readdress, agreed.start, agreed.end, self.delta & WORD, self.number)
        self._names.ahead = 0

    def _guests(self, agreed: Agreement) -> list[int]:
        """The other processes that any of the allocations is shared with."""
        table = self._allocator.table
        moving = table.starting_in(agreed.start, agreed.end) if agreed.is_shared else []
        guests = dict.fromkeys(guest for each in moving for guest in each.shared_with)
        return [each for each in guests if each in self._space.processes]

    def _permissions(self, agreed: Agreement, guests: list[int]) -> Permissions:
        """Who may do what to each part of the range. That travels with the bytes."""
        permissions = []
        for process in sorted({agreed.pool.process, *guests}):
            regions = self._space.processes[process].regions
            for start, end, level in regions.within(agreed.start, agreed.end):
                permissions.append(
                    (process, start - agreed.start, end - agreed.start, Access(level))
                )
        return permissions

    def _rehouse_pages(self, agreed: Agreement, guests: list[int]) -> None:
        delta = self.delta
        holes = self._allocator.remove_pages(agreed.pool, agreed.start, agreed.end)
        for guest in guests:
            self._space.permit(guest, agreed.start, agreed.end, Access.NONE)
        self._space.frames.claim(agreed.target, agreed.end + delta)
        shifted = [(start + delta, end + delta) for start, end in holes]
        self._allocator.add_arena(agreed.pool, agreed.target, agreed.end + delta, shifted)

    def _rehouse_block(self, agreed: Agreement, block: Allocation) -> None:
        self._allocator.vacate(block)
        free = self._space.swap if agreed.target >= SWAPPED else agreed.pool.free
        free.claim(agreed.target, agreed.end + self.delta)
        if self.request.cause != "compaction":  # which still has plans for the arena
            self._allocator.release_if_idle(agreed.pool, agreed.start)

    def _needs_own_stop(self) -> bool:
        """The moves of one compaction share a stop."""
        if self.request.cause != "compaction":
            return True
        tally = self._tally
        is_first = tally["last_compaction_stopped"] <= tally["compactions"]
        tally["last_compaction_stopped"] = tally["compactions"] + 1
        return is_first

    def _account(self, agreed: Agreement) -> None:
        tally, size = self._tally, agreed.end - agreed.start
        looked_at = agreed.count + len(agreed.straddlers) if self.request.unit == "page" else 0
        stops = 1 if self._needs_own_stop() else 0
        self._price(size, looked_at, len(self.escapes), len(self.registers), stops)
        if self.request.cause in ("swap-out", "swap-in"):
            tally[self.request.cause] += 1
            tally["swap_bytes"] += size
            tally["swap_cycles"] += sum(self.cycles.values())
            return
        tally.update(self.cycles)
        tally.update(moves_done=1, moved_bytes=size)
        tally.update(escapes_patched=len(self.escapes), registers_patched=len(self.registers))

    def _facts(self, phase: str) -> dict[str, object]:
        if not (agreed := self.agreed):
            return {"threads": len(self._contexts.by_thread)}
        if phase == "negotiate":
            moving = self._allocator.table.starting_in(agreed.start, agreed.end)
            places = {"start": agreed.start, "end": agreed.end, "target": agreed.target}
            return {**places, "allocations": [each.identity for each in moving]}
        if phase == "copy":
            return {"bytes": agreed.end - agreed.start}
        if phase == "patch escapes":
            return super()._facts(phase) | {"stale": [each.slot for each in self.missed]}
        return super()._facts(phase)
