"""Placement: which hole a new block, or a new arena, goes in. `extents.c` has the built-in fits."""

from __future__ import annotations

from carat_sim.ir.types import align_up
from carat_sim.kernel.memory.extents import FITS, Extents
from carat_sim.plug_ins import blaming, plug_in


def place(name: str, free: Extents, size: int, align: int) -> int | None:
    """The start of a free range, or None if no hole is large enough."""
    if name in FITS:
        return free.fit(name, size, align)
    aligned = (range(align_up(start, align), end) for start, end in free)
    holes = tuple(each for each in aligned if len(each) >= size)
    if not holes:
        return None
    choose = plug_in(name, "placement policy")
    with blaming(f"the placement policy {name}", choose):
        chosen = choose(holes, size)
        if chosen not in holes:
            raise ValueError(f"{chosen!r} is not one of the holes that it was given")
    return int(chosen.start)
