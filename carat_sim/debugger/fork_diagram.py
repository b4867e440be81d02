"""The picture of a fork that patches: each process's pointers, and whose blocks they reach."""

from __future__ import annotations

from carat_sim.debugger.diagram import Box, Diagram, Field
from carat_sim.simulator.moves import Move

_MOST_POINTERS = 6


def fork_diagram(move: Move) -> Diagram:
    """It shows the few pointers around the one that was patched last."""
    patches = [*move.escapes, *move.registers]
    first = max(min(move.patched - _MOST_POINTERS // 2, len(patches) - _MOST_POINTERS), 0)
    shown = list(enumerate(patches))[first : first + _MOST_POINTERS]
    parent = Box("parent", "variables", "the parent", hidden=len(patches) - len(shown))
    child = Box("child", "variables", "the child", f"process {move.child}", hidden=parent.hidden)
    boxes = {"parent": parent, "child": child}
    copies = {each.allocation: each for each in move.copies(0, move.copy_count)}
    is_patching = move.phase in ("patch escapes", "patch registers")
    for number, patch in shown:
        copy, name = copies[patch.allocation], patch.holder.rpartition(": ")[2]
        for owner, address in ("parent", copy.parent), ("child", copy.child):
            key, size = f"{owner} {copy.allocation}", Field("bytes", f"{copy.size:,}", None, 0)
            where = Field("of the", owner, None, 0)
            boxes[key] = Box(key, "block", copy.name, f"{address:#x}", copy.allocation, address)
            boxes[key].fields = [where, size]
        theirs = f"parent {copy.allocation}"
        parent.fields.append(Field(name, f"{patch.old:#x}", None, 8, target=theirs))
        if number >= move.patched:
            field = Field(name, f"{patch.old:#x}", None, 8, target=theirs, state="waiting")
        else:
            state = "patching" if is_patching and number == move.patched - 1 else "patched"
            own = f"child {copy.allocation}"
            field = Field(name, f"{patch.new:#x}", None, 8, target=own, state=state)
        child.fields.append(field)
    return Diagram(boxes, 0, 0)
