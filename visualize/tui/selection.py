"""The selected allocation: what it is, who points to it, and what it points to."""

from __future__ import annotations

from rich.text import Text

from visualize.narration import count
from visualize.tui.pane import Pane

_MOST = 12


def about_selection(pane: Pane, width: int) -> list[Text]:
    if not (block := pane.shown.block):
        return []
    memory = pane.shown.memory
    where = "in swap" if block.swapped else f"at {block.address:#x}"
    made = f", made on line {block.made_at.line}" if block.made_at and block.made_at.line else ""
    lines = [Text.assemble((block.name, "bold"), f": {count(block.size, 'byte')} {where}{made}")]
    if block.pin:
        lines += pane.wrapped(f"⚑ pinned: {block.pin}", width, pane.colour("bad"))
    arriving = [pane.named(e.name, e.holder) for e in memory.pointers_to(block.id, _MOST)]
    leaving = [pane.named(e.points_to, e.target) for e in memory.pointers_from(block.id, _MOST)]
    for heading, names in (("pointed to by ", arriving), ("points to     ", leaving)):
        listed = Text(", ").join(names) if names else Text("nothing")
        lines.append(Text.assemble((heading, pane.colour("quiet")), listed))
    return lines
