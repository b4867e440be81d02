"""The part of a fork by patching that a user's function can take over. See `docs/labs.md`."""

from __future__ import annotations

from carat_sim.machine.pointers import Pointer
from carat_sim.plug_ins import blaming, plug_in
from carat_sim.runtime.allocations import Allocation, AllocationTable
from carat_sim.runtime.escapes import EscapePatch, RegisterPatch


def ask_fork_patcher(
    name: str,
    table: AllocationTable,
    twins: dict[int, Allocation],
    escapes: dict[int, EscapePatch],
    registers: list[RegisterPatch],
) -> None:
    """Give each patch the distance that it asks for. Escapes go by the parent's slot."""

    def described(pointer: Pointer) -> tuple[int, int]:
        return pointer.address, table[pointer.target].address

    copies = [(table[n].address, table[n].size, twin.address) for n, twin in twins.items()]
    patcher = plug_in(name, "fork patcher")
    with blaming(f"the fork patcher {name}", patcher):
        slots = [(slot, *described(each.old)) for slot, each in escapes.items()]
        writes, values = patcher(copies, slots, [described(each.old) for each in registers])
        for each in escapes.values():
            each.delta = int(writes.get(each.slot, each.old.address)) - each.old.address
        for register, value in zip(registers, values, strict=True):
            register.delta = int(value) - register.old.address
