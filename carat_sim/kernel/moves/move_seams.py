"""The two parts of a move that a user's function can take over. See `docs/moves.md`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from carat_sim.kernel.system import System
from carat_sim.machine.pointers import PAGE, WORD, identity_of
from carat_sim.plug_ins import blaming, plug_in
from carat_sim.runtime.patches import EscapePatch, RegisterPatch

if TYPE_CHECKING:
    from carat_sim.kernel.moves.negotiation import Agreement


def negotiated(
    system: System, address: int, arena: tuple[int, int], blocks: list[tuple[int, int, bool]]
) -> tuple[int, int] | None:
    """The pages that the negotiator wants moved. The kernel cannot survive a block cut in two."""
    name = system.settings["kernel.negotiator"]
    with blaming(f"the negotiator {name}"):
        if (answer := plug_in(name, "negotiator")(address, blocks)) is None:
            return None
        start, end = map(int, answer)
        cuts = any(low < edge < high for low, high, _ in blocks for edge in (start, end))
        if cuts or (start | end) % PAGE or not arena[0] <= start <= address < end <= arena[1]:
            raise ValueError(f"{start:#x}..{end:#x} is not whole pages of whole blocks")
        return start, end


def ask_patcher(
    system: System, agreed: Agreement, patches: list[EscapePatch], registers: list[RegisterPatch]
) -> None:
    """Replace the distance of each patch with the one that the patcher asks for."""
    name, live, slots = system.settings["kernel.patcher"], system.table.live, system.escapes.slots
    start, size, delta = agreed.start, agreed.end - agreed.start, agreed.target - agreed.start
    found = {patch.slot for patch in patches} | system.escapes.untracked
    bystanders = [
        EscapePatch(slot, identity_of(slots[slot]), slots[slot], 0)
        for slot in system.escapes.overlapping(start, size)
        if slot not in found and identity_of(slots[slot]) in live
    ]
    escapes = [*patches, *bystanders]
    with blaming(f"the patcher {name}"):
        writes, values = plug_in(name, "patcher")(
            (agreed.start, agreed.end, agreed.target),
            [(each.slot, each.old & WORD, live[each.identity].address) for each in escapes],
            [(each.old & WORD, live[each.identity].address) for each in registers],
        )
        for each in escapes:
            copied = each.slot + delta * (0 <= each.slot - start < size)
            each.delta = int(writes.get(copied, each.old)) % (1 << 63) - each.old % (1 << 63)
        for register, value in zip(registers, values, strict=True):
            register.delta = int(value) % (1 << 63) - (register.old & WORD)
    patches += (each for each in bystanders if each.delta)
