"""The part of growing a segment that a user's function can take over. See `docs/labs.md`."""

from __future__ import annotations

from carat_sim.plug_ins import blaming, plug_in

Place = tuple[int, int]  # a base and a size


def ask_grower(
    name: str, places: list[Place], number: int, more: int, downwards: bool, memory: range
) -> list[tuple[int, int]]:
    """The moves to make first, in order: each is a segment's number and its new base."""
    grower = plug_in(name, "grower")
    with blaming(f"the grower {name}", grower):
        answer = grower(list(places), number, more, downwards, (memory.start, memory.stop))
        if answer is None:
            return []
        moves = [(int(moved), int(base)) for moved, base in answer]
        after = dict(enumerate(places))

        def put(moved: int, base: int, size: int) -> None:
            others = (place for each, place in after.items() if each != moved)
            is_taken = any(low < base + size and base < low + length for low, length in others)
            if is_taken or base not in memory or base + size > memory.stop:
                raise ValueError(f"segment {moved} cannot be at {base:#x}..{base + size:#x}")
            after[moved] = base, size

        for moved, base in moves:
            put(moved, base, after[moved][1])
        put(number, after[number][0] - more * downwards, after[number][1] + more)
        return moves
