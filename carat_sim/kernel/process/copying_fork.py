"""fork without page tables: two processes cannot have one address, so the child gets a copy
elsewhere. Each pointer in the copy is then patched, as in a move, to reach the copy of its target.
"""

from __future__ import annotations

from carat_sim.kernel.memory.flat import FlatSpace
from carat_sim.kernel.moves.moves import Moves
from carat_sim.kernel.moves.phases import PatchingMove
from carat_sim.kernel.naming import Names
from carat_sim.kernel.process.fork_seam import ask_fork_patcher
from carat_sim.kernel.process.forks import Fork
from carat_sim.kernel.process.loader import LibraryMaker, Loader
from carat_sim.kernel.process.process import Process, Thread
from carat_sim.kernel.process.relatives import ADVICE, Relatives
from carat_sim.machine.frames import Context
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import NEGATED, TAG_SHIFT, WORD, Pointer, storage
from carat_sim.machine.traps import Shortage
from carat_sim.runtime.allocations import Allocation
from carat_sim.runtime.escapes import EscapePatch, EscapePatches, RegisterPatch


class CopyingFork(Fork, PatchingMove):
    phases = (
        "request", "stop", "negotiate", "copy", "find",
        "patch escapes", "patch registers", "resume",
    )  # fmt: skip

    def __init__(
        self,
        space: FlatSpace,
        relatives: Relatives,
        moves: Moves,
        loader: Loader,
        names: Names,
        thread: Thread,
        library: LibraryMaker,
    ) -> None:
        super().__init__(moves, loader, names, thread, library)
        self._space, self._relatives = space, relatives
        self._last_original = self._table.raw.total
        self._twins: dict[int, Allocation] = {}
        self._twin_tags: dict[int, int] = {}

    def twin(self, block: Allocation) -> Allocation:
        return self._twins.get(block.identity, block)

    def _run(self, phase: str) -> None:
        match phase:
            case "negotiate":
                self._negotiate()
            case "copy":
                self._copy()
            case "find":
                self._find()
            case "patch escapes":
                self._patch_escapes(len(self.escapes))
            case "patch registers":
                self._patch_registers(len(self.registers))
            case "resume" if not self.veto:
                self._account()
                self._start_child()
                assert self.child
                self._relatives.forked(self.parent.number, self.child.number, self._last_original)

    def _pointers_in(self, block: Allocation) -> list[tuple[int, Pointer]]:
        escapes = self._space.escapes
        slots = escapes.overlapping(storage(block.address), block.size)
        return [(slot, pointer) for slot in slots if (pointer := escapes.at(slot))]

    def _negotiate(self) -> None:
        """A copy is exact only if the program cannot tell where it is."""
        self._sort_blocks()
        if self.veto:
            return
        self.advice = ADVICE
        for block in [each for each in self.private if each.is_pinned]:
            if block.kind != "constant" or self._pointers_in(block):
                self.pinned = block
                self._refuse(self._names.pin(block))
                return
            self.private.remove(block)  # nothing can write to it, so it needs no copy
            self.shared.append(block)
        private = {each.identity for each in self.private}
        for block in self.shared:
            for slot, pointer in self._pointers_in(block):
                if pointer.target in private:
                    target = self._names.allocation(self._table[pointer.identity])
                    self._refuse(f"{self._names.slot(slot)} is shared, and points to {target}")
                    return

    def _copy(self) -> None:
        child = self._make_child()
        try:
            for block in self.private:
                self._twins[block.identity] = self._copy_block(block, child)
            for block in self.shared:
                if not self._moves.bring_back(block):
                    raise Shortage(block.size, block.align)
                self._share(block, child)
                self._copy_permissions(block, block, child)
        except Shortage:
            self._loader.abandon(child)
            self.child, self.is_out_of_memory = None, True
            self._refuse("there is no room for a copy")
            return
        self._copy_thread(child)
        for key, context in child.contexts.items():
            self._copy_locals(self.parent.contexts[key], context)

    def _copy_locals(self, old: Context, new: Context) -> None:
        """Only a back end that checks objects has any."""
        machine, tags = self._space.machine, [old.raw.last_local]
        while tags[-1]:
            tags.append(machine.call(c.local_find, tags[-1] << TAG_SHIFT).earlier)
        for tag in reversed(tags[:-1]):
            local = machine.call(c.local_find, tag << TAG_SHIFT)
            self._twin_tags[tag] = machine.call(c.local_copy, new.raw, local)

    def _copy_block(self, block: Allocation, child: Process) -> Allocation:
        twin = self._moves.allocate_now(
            child.number, block.kind, block.size, block.align, is_roomy=block.raw.is_roomy
        )
        twin.raw.may_grow, twin.raw.made = block.raw.may_grow, block.raw.made
        if block.symbol:
            self._table.symbols[twin.identity] = block.symbol
        self._space.escapes.copy(twin.address, storage(block.address), block.size)
        self._copy_permissions(block, twin, child)
        return twin

    def _copy_permissions(self, block: Allocation, twin: Allocation, child: Process) -> None:
        for low, high, level in self._space.permissions(block, self.parent.number):
            self._space.permit(child.number, twin.address + low, twin.address + high, level)

    def _distance(self, pointer: Pointer) -> int:
        return self._twins[pointer.target].address - self._table[pointer.target].address

    def _find(self) -> None:
        assert self.child
        escapes, missed = self._space.escapes, []
        tracked: dict[int, EscapePatch] = {}  # by the address of the parent's slot
        for block in self.private:
            shift = storage(self.twin(block).address) - storage(block.address)
            for slot, pointer in self._pointers_in(block):
                if pointer.target in self._twins:
                    patch = EscapePatch(slot + shift, pointer, self._distance(pointer))
                    if escapes.is_tracked(slot):
                        tracked[self._space.address_of(slot)] = patch
                    else:
                        missed.append(patch)
        registers = []
        for context in self.child.contexts.values():
            for found in escapes.find_registers(context, 0, WORD, 0):
                if found.old.target in self._twins:
                    found.delta = self._distance(found.old)
                    registers.append(found)
        if name := self._space.bus.settings["kernel.fork_patcher"]:
            ask_fork_patcher(name, self._table, self._twins, tracked, registers)
        self.escapes, self.missed = EscapePatches.of(tracked.values()), EscapePatches.of(missed)
        self.registers = registers

    def _retargeted(self, patch: EscapePatch | RegisterPatch) -> Pointer:
        identity = self._twins[patch.old.target].identity | patch.old.identity & NEGATED
        identity |= self._twin_tags.get(patch.old.identity >> TAG_SHIFT, 0) << TAG_SHIFT
        return Pointer(patch.old.moved(patch.delta).address, identity)

    def _patch_slots(self, patches: EscapePatches) -> None:
        for patch in patches:
            self._space.escapes.store(patch.slot, self._retargeted(patch))

    def _patch_register(self, patch: RegisterPatch) -> None:
        new = self._retargeted(patch)
        words = patch.context.frame_at(patch.frame).words
        words[patch.offset // 8], words[patch.offset // 8 + 1] = new.address, new.identity

    def _account(self) -> None:
        size = sum(each.size for each in self.private)
        self._price(size, len(self.private), len(self.escapes), len(self.registers), stops=1)
        self._tally["fork_bytes_copied"] += size
        self._tally["fork_pointers_patched"] += len(self.escapes) + len(self.registers)

    def _facts(self, phase: str) -> dict[str, object]:
        if phase == "negotiate":
            return {"allocations": [each.identity for each in self.private]}
        if phase == "copy":
            return {"child": self.child and self.child.number}
        return super()._facts(phase)
