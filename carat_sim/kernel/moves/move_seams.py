"""The two parts of a move that a user's function can take over. See `docs/labs.md`."""

from __future__ import annotations

from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.plug_ins import blaming, plug_in
from carat_sim.runtime.escapes import EscapePatch, EscapePatches, RegisterPatch


def ask_negotiator(
    allocator: Allocator, address: int, arena: tuple[int, int]
) -> tuple[int, int] | None:
    """The pages that the negotiator wants moved. The kernel cannot survive a block cut in two."""
    name = allocator.settings["kernel.negotiator"]
    blocks = [(*allocator.extent(a), a.is_pinned) for a in allocator.table.starting_in(*arena)]
    negotiate = plug_in(name, "negotiator")
    with blaming(f"the negotiator {name}", negotiate):
        if (answer := negotiate(address, blocks)) is None:
            return None
        start, end = map(int, answer)
        cuts = any(low < edge < high for low, high, _ in blocks for edge in (start, end))
        if (
            cuts
            or (start | end) % allocator.space.page
            or not arena[0] <= start <= address < end <= arena[1]
        ):
            raise ValueError(f"{start:#x}..{end:#x} is not whole pages of whole blocks")
        return start, end


def ask_patcher(
    allocator: Allocator,
    move: tuple[int, int, int],
    escapes_found: EscapePatches,
    registers: list[RegisterPatch],
) -> EscapePatches:
    """Replace the distance of each patch with the one that the patcher asks for."""
    name = allocator.settings["kernel.patcher"]
    table, escapes = allocator.table, allocator.space.escapes
    patches = list(escapes_found)
    start, end, target = move
    found = {patch.slot for patch in patches}
    inside = ((slot, escapes.at(slot)) for slot in escapes.overlapping(start, end - start))
    bystanders = [
        EscapePatch(slot, old, 0)
        for slot, old in inside
        if old and slot not in found and escapes.is_tracked(slot) and table.live(old.identity)
    ]
    slots = [*patches, *bystanders]
    patcher = plug_in(name, "patcher")
    with blaming(f"the patcher {name}", patcher):
        writes, values = patcher(
            move,
            [(each.slot, each.old.address, table[each.old.target].address) for each in slots],
            [(each.old.address, table[each.old.target].address) for each in registers],
        )
        for each in slots:
            copied = each.slot + target - start if start <= each.slot < end else each.slot
            each.delta = int(writes.get(copied, each.old.address)) - each.old.address
        for register, value in zip(registers, values, strict=True):
            register.delta = int(value) - register.old.address
    return EscapePatches.of([*patches, *(each for each in bystanders if each.delta)])
