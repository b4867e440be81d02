"""Allocations and the pointers among them, for Graphviz."""

from __future__ import annotations

from collections import deque

from carat_sim.debugger import Block, MemoryView

MOST_IN_DOT = 5000


def _nearest(memory: MemoryView, selected: int) -> dict[int, Block]:
    """By pointers in either direction."""
    found: dict[int, Block] = {}
    waiting = deque([selected, *memory.roots()])
    while waiting and len(found) < MOST_IN_DOT:
        identity = waiting.popleft()
        if identity not in found and (block := memory.block(identity)):
            found[identity] = block
            waiting += (link.holder for link in memory.pointers_to(identity, MOST_IN_DOT))
            waiting += (link.target for link in memory.pointers_from(identity, MOST_IN_DOT))
    return found


def as_dot(memory: MemoryView, selected: int | None) -> str:
    """All of a small heap, or the part of a large one that is nearest to the selection."""
    if memory.count <= MOST_IN_DOT:
        blocks = {each.id: each for each in memory.blocks(0, MOST_IN_DOT)}
    else:
        blocks = _nearest(memory, selected or 0)
    lines = ["digraph pointers {", "  rankdir=LR;", "  node [shape=box];"]
    if len(blocks) < memory.count:
        shown = f"Only the nearest {len(blocks):,} of {memory.count:,} allocations"
        lines.append(f"  label={_quoted(shown)};")
    for identity, block in blocks.items():
        label = f"{block.name}\n{block.size} bytes at {block.address:#x}"
        if block.pin:
            label += ", pinned"
        lines.append(f"  n{identity} [label={_quoted(label)}];")
        lines += (
            f"  n{identity} -> n{link.target} [label={_quoted(link.name)}];"
            for link in memory.pointers_from(identity, MOST_IN_DOT)
            if link.target in blocks
        )
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("&", "&amp;"), ("\n", "\\n")):
        text = text.replace(plain, escaped)
    return f'"{"".join(filter(str.isprintable, text))}"'
