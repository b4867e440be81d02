"""A move, phase by phase (CARAT section 4.2 and Figure 8).

Page moves, allocation moves, swap, compaction and stack growth all run this one sequence. It is
plain data between steps, so it can be paused, inspected and put in a snapshot.
"""

from __future__ import annotations

from carat_sim.kernel import naming
from carat_sim.kernel.memory import allocator
from carat_sim.kernel.moves import move_seams
from carat_sim.kernel.moves.negotiation import Agreement, Request, Veto, negotiate
from carat_sim.kernel.system import Stale, System, storage
from carat_sim.machine.pointers import SWAPPED, WORD, Access
from carat_sim.runtime import registers
from carat_sim.runtime.allocations import Allocation, PastMove
from carat_sim.runtime.patches import EscapePatch, RegisterPatch

PHASES = (
    "request", "stop", "negotiate", "find", "patch escapes", "patch registers", "copy", "resume",
)  # fmt: skip
MAX_STALE = 1000  # how many stale pointers are remembered for the fault report
_LINE = 64


class Mover:
    phases: tuple[str, ...] = PHASES

    def __init__(self, system: System, request: Request) -> None:
        self.system = system
        self.request = request
        system.tally["moves_attempted"] += 1
        self.number = system.tally["moves_attempted"]
        self.phase = 0  # the index of the next phase to run
        self.agreed: Agreement | None = None
        self.veto: str | None = None
        self.pinned: Allocation | None = None  # the allocation behind a veto
        self.escapes: list[EscapePatch] = []
        self.missed: list[EscapePatch] = []
        self.registers: list[RegisterPatch] = []
        self.escapes_patched = self.registers_patched = 0
        self.cycles: dict[str, int] = {}

    @property
    def finished(self) -> bool:
        return self.phase == len(self.phases)

    @property
    def delta(self) -> int:
        return self.agreed.target - self.agreed.start if self.agreed else 0

    def finish(self) -> bool:
        """Run the remaining phases, and say whether the memory moved."""
        while not self.finished:
            self.advance()
        return self.veto is None

    def advance(self) -> str:
        """Run one phase, and return its name."""
        name = self.phases[self.phase]
        self.phase += 1
        self._run(name)
        if "move" in self.system.events.wanted:
            self.system.events.emit("move", move=self.number, phase=name, **self._facts(name))
        return name

    def step(self) -> str:
        """Patch one pointer, or else run one phase. Returns the phase's name."""
        name = self.phases[self.phase]
        if name == "patch escapes" and self.escapes_patched + 1 < len(self.escapes):
            self._patch_escapes(self.escapes_patched + 1)
        elif name == "patch registers" and self.registers_patched + 1 < len(self.registers):
            self._patch_registers(self.registers_patched + 1)
        else:
            self.advance()
        return name

    def _run(self, phase: str) -> None:
        """Request and stop have nothing to do: between instructions, every thread is plain data."""
        match phase, self.agreed:
            case "negotiate", _:
                self._negotiate()
            case "find", Agreement() as agreed:
                self._find(agreed)
            case "patch escapes", _:
                self._patch_escapes(len(self.escapes))
                self._note_stale()
            case "patch registers", _:
                self._patch_registers(len(self.registers))
            case "copy", Agreement() as agreed:
                self._copy(agreed)
            case "resume", Agreement() as agreed:
                self._account(agreed)

    def _negotiate(self) -> None:
        try:
            self.agreed = negotiate(self.system, self.request)
        except Veto as veto:
            self.pinned = veto.pinned
            self._refuse(naming.pin(self.system, veto.pinned) if veto.pinned else veto.reason)

    def _refuse(self, reason: str) -> None:
        self.veto = reason
        self.system.tally["moves_vetoed"] += 1
        self.phase = self.phases.index("resume")

    def _find(self, agreed: Agreement) -> None:
        system, delta = self.system, self.delta
        for allocation in agreed.allocations:
            for slot in sorted(allocation.escapes):
                found = self.missed if slot in system.escapes.untracked else self.escapes
                found.append(
                    EscapePatch(slot, allocation.identity, system.escapes.slots[slot], delta)
                )
        moving = {allocation.identity for allocation in agreed.allocations}
        for thread in system.threads.values():
            code = thread.process.image.code
            for depth in thread.index.holders(code, thread.frames, moving):
                for register, path, old in registers.pointers_in(code, thread.frames[depth]):
                    if (identity := registers.target_of(old)) in moving:
                        patch = RegisterPatch(
                            thread.number, depth, register, path, identity, old, delta
                        )
                        self.registers.append(patch)
        if system.settings["kernel.patcher"] and max(agreed.start, agreed.target) < SWAPPED:
            move_seams.ask_patcher(system, agreed, self.escapes, self.registers)

    def _patch_escapes(self, upto: int) -> None:
        for patch in self.escapes[self.escapes_patched : upto]:
            self.system.escapes.patch(patch.slot, patch.delta)
        self.escapes_patched = upto

    def _note_stale(self) -> None:
        system = self.system
        for patch in self.missed:
            if len(system.stale) < MAX_STALE:
                stale = Stale(
                    naming.slot(system, patch.slot), patch.identity, patch.old & WORD, self.number
                )
                system.stale.setdefault((stale.slot, stale.identity), stale)

    def _patch_registers(self, upto: int) -> None:
        for patch in self.registers[self.registers_patched : upto]:
            frame = self.system.threads[patch.thread].frames[patch.depth]
            registers.patch_register(frame, patch.register, patch.path, patch.delta)
        self.registers_patched = upto

    def _copy(self, agreed: Agreement) -> None:
        system, size = self.system, agreed.end - agreed.start
        permissions = self._permissions(agreed)
        system.escapes.relocate(storage(agreed.target), storage(agreed.start), size)
        if self.request.unit == "page":
            self._rehouse_pages(agreed)
        else:
            self._rehouse_block(agreed)
        if agreed.target >= SWAPPED:
            system.swap.permissions[agreed.allocations[0].identity] = permissions
        else:
            for process, start, end, permission in permissions:
                system.permit(process, agreed.target + start, agreed.target + end, permission)
        system.bus.invalidate()
        instruction, trace = system.instructions(), system.trace()
        for allocation in agreed.allocations:
            same_process = system.current and system.current.process.number == allocation.process
            allocation.moved = PastMove(
                self.number, instruction, allocation.address, trace if same_process else ()
            )
            allocation.shift += self.delta
        system.table.readdress(agreed.allocations, self.delta)
        for allocation in agreed.allocations:
            for number, cpu in system.cpus.items() if allocation.symbol else ():
                if system.processes[number].globals.get(allocation.symbol) is allocation:
                    cpu.relocate(allocation.symbol, allocation.pointer)

    def _permissions(self, agreed: Agreement) -> list[tuple[int, int, int, Access]]:
        """Who may do what to each part of the range. That travels with the bytes."""
        if agreed.start >= SWAPPED:
            return self.system.swap.permissions[agreed.allocations[0].identity]
        guests = {guest for each in agreed.allocations for guest in each.shared_with}
        return [
            (process, start - agreed.start, end - agreed.start, permission)
            for process in sorted({agreed.pool.process, *guests})
            for start, end, permission in self.system.processes[process].regions.within(
                agreed.start, agreed.end
            )
        ]

    def _rehouse_pages(self, agreed: Agreement) -> None:
        system, delta = self.system, self.delta
        holes = allocator.remove_pages(system, agreed.pool, agreed.start, agreed.end)
        for allocation in agreed.allocations:
            for guest in allocation.shared_with:
                system.permit(guest, agreed.start, agreed.end, Access.NONE)
        system.frames.claim(agreed.target, agreed.end + delta)
        shifted = [(start + delta, end + delta) for start, end in holes]
        allocator.add_arena(system, agreed.pool, agreed.target, agreed.end + delta, shifted)

    def _rehouse_block(self, agreed: Agreement) -> None:
        system, end = self.system, agreed.end + self.delta
        allocator.vacate(system, agreed.allocations[0])
        if agreed.target >= SWAPPED:
            system.swap.free.claim(agreed.target, end)
            system.swap.used += end - agreed.target
        else:
            agreed.pool.free.claim(agreed.target, end)
        if self.request.cause != "compaction":  # which still has plans for the arena
            allocator.release_if_idle(system, agreed.pool, agreed.start)

    def _copy_cycles(self, size: int) -> int:
        cost = self.system.settings.number
        return cost("cost.allocate") + cost("cost.copy_line") * -(-size // _LINE)

    def _account(self, agreed: Agreement) -> None:
        """The four parts of the paper's Table 3, in modelled cycles."""
        tally, cost, size = (
            self.system.tally,
            self.system.settings.number,
            agreed.end - agreed.start,
        )
        looked_at = len(agreed.allocations) + len(agreed.straddlers)
        self.cycles = {
            "page_expand": cost("cost.expand") * looked_at * (self.request.unit == "page"),
            "patch_escapes": cost("cost.patch_escape") * len(self.escapes),
            "patch_registers": cost("cost.patch_register") * len(self.registers),
            "allocate_and_copy": self._copy_cycles(size),
        }
        if self.request.cause in ("swap-out", "swap-in"):
            tally[self.request.cause] += 1
            tally["swap_bytes"] += size
            tally["swap_cycles"] += sum(self.cycles.values())
            return
        tally.update(self.cycles)
        tally.update(moves_done=1, moved_bytes=size)
        tally.update(escapes_patched=len(self.escapes), registers_patched=len(self.registers))

    def _facts(self, phase: str) -> dict[str, object]:
        if phase == "request":
            return {
                "unit": self.request.unit,
                "address": self.request.address,
                "cause": self.request.cause,
            }
        if phase == "stop":
            return {"threads": len(self.system.threads)}
        if not (agreed := self.agreed):
            return {"veto": self.veto}
        facts: dict[str, dict[str, object]] = {
            "negotiate": {
                "start": agreed.start,
                "end": agreed.end,
                "target": agreed.target,
                "allocations": [each.identity for each in agreed.allocations],
            },
            "find": {"escapes": len(self.escapes), "registers": len(self.registers)},
            "patch escapes": {
                "patched": len(self.escapes),
                "stale": [each.slot for each in self.missed],
            },
            "patch registers": {"patched": len(self.registers)},
            "copy": {"bytes": agreed.end - agreed.start},
            "resume": {"modelled_cycles": self.cycles},
        }
        return facts[phase]


def move(system: System, request: Request) -> bool:
    return Mover(system, request).finish()
