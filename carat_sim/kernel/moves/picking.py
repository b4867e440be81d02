"""The move policy: which allocation a scheduled move takes."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

from carat_sim.plug_ins import blaming, plug_in
from carat_sim.runtime.allocations import Allocation, AllocationTable

PICKERS = ("random", "worst")


class Candidate(NamedTuple):
    """What the user's own policy sees of an allocation that is in memory."""

    id: int
    kind: str
    address: int
    size: int
    escapes: int
    is_pinned: bool


def pick(name: str, table: AllocationTable, random: Random) -> Allocation | None:
    if name == "random":
        return table.pick_random(random)
    if name == "worst":
        return table.pick_worst()
    candidates = tuple(
        Candidate(e.identity, e.kind, e.address, e.size, e.escape_count, e.is_pinned)
        for e in table.all()
        if not e.is_swapped
    )
    choose = plug_in(name, "move policy")
    with blaming(f"the move policy {name}", choose):
        chosen = choose(candidates, random) if candidates else None
        if chosen is not None and chosen not in candidates:
            raise ValueError(f"{chosen!r} is not one of the allocations that it was given")
        return None if chosen is None else table[chosen.id]
