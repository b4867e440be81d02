"""Compaction policies. A policy sees pieces and the spaces they lie in, and proposes moves.

The kernel asks it first about the blocks in each pool's arenas, then about the arenas in physical
memory. It carries the moves out in order, and skips any whose target is not free by then.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from carat_sim.config import choose
from carat_sim.ir.types import align_up
from carat_sim.kernel.memory.extents import Extents
from carat_sim.plug_ins import blaming, plug_in


@dataclass(frozen=True)
class Piece:
    """Something that can move only as a whole, and only by a multiple of `align`."""

    start: int
    size: int
    align: int
    pinned: bool

    @property
    def end(self) -> int:
        return self.start + self.size

    def first_place(self, at_least: int) -> int:
        return self.start + align_up(at_least - self.start, self.align)


Range = tuple[int, int]
Policy = Callable[[Sequence[Piece], Sequence[Range]], Iterable[tuple[Piece, int]]]


def _without(spaces: Sequence[Range], pieces: Sequence[Piece]) -> list[Range]:
    """What is left of the spaces around the pieces. Both are in address order."""
    left, at = [], 0
    for start, end in spaces:
        while at < len(pieces) and pieces[at].start < end:
            left.append((start, pieces[at].start))
            start = pieces[at].end
            at += 1
        left.append((start, end))
    return [(start, end) for start, end in left if start < end]


def slide(pieces: Sequence[Piece], spaces: Sequence[Range]) -> Iterator[tuple[Piece, int]]:
    """Slide everything down in order, around the pins. It gathers the most, and moves the most."""
    ranges = iter(_without(spaces, [each for each in pieces if each.pinned]))
    start = end = 0
    for piece in (each for each in pieces if not each.pinned):
        while piece.first_place(start) + piece.size > end:
            start, end = next(ranges)
        if (target := piece.first_place(start)) != piece.start:
            yield piece, target
        start = target + piece.size


def fill(pieces: Sequence[Piece], spaces: Sequence[Range]) -> Iterator[tuple[Piece, int]]:
    """Move the highest pieces into the lowest holes, until the two meet."""
    holes = _without(spaces, pieces)[::-1]
    for piece in (each for each in reversed(pieces) if not each.pinned):
        while holes and piece.first_place(holes[-1][0]) + piece.size > holes[-1][1]:
            holes.pop()
        if not holes or holes[-1][0] > piece.start:
            return
        target = piece.first_place(holes[-1][0])
        holes[-1] = target + piece.size, holes[-1][1]
        yield piece, target


_BUILT_IN: dict[str, Policy] = {"slide": slide, "fill": fill, "none": lambda pieces, spaces: ()}


def policy_named(name: str) -> Policy:
    if ":" not in name:
        return _BUILT_IN[choose("compaction policy", name, _BUILT_IN)]
    policy: Policy = plug_in(name, "compaction policy")
    return policy


def proposals(
    name: str, pieces: Sequence[Piece], spaces: Sequence[Range]
) -> list[tuple[Piece, int]]:
    policy = policy_named(name)
    with blaming(f"the compaction policy {name}", policy):
        return [(piece, int(to)) for piece, to in policy(pieces, spaces)]


def spaces_around(free: Iterable[Range], pieces: Iterable[Piece]) -> list[Range]:
    """The runs of memory that are either free or a piece's."""
    spaces: list[Range] = []
    for start, end in sorted((*free, *((each.start, each.end) for each in pieces))):
        if spaces and spaces[-1][1] == start:
            start = spaces.pop()[0]
        spaces.append((start, end))
    return spaces


def can_go(piece: Piece, target: int, free: Extents) -> bool:
    """The target may overlap the piece itself, but nothing else."""
    end = target + piece.size
    if target == piece.start or (target - piece.start) % piece.align:
        return False
    if target < piece.start:
        return free.is_free(target, min(end, piece.start))
    return free.is_free(max(target, piece.end), end)
