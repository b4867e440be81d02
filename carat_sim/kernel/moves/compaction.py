"""Compaction: moving memory to gather its free space into one run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict

from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.memory.extents import Extents
from carat_sim.kernel.memory.flat import FlatSpace
from carat_sim.kernel.memory.pools import Pool
from carat_sim.kernel.moves.moves import Compaction
from carat_sim.kernel.moves.phases import Request
from carat_sim.kernel.moves.policies import Piece, Range, policy_named
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import PAGE
from carat_sim.plug_ins import blaming


class Compactor:
    def __init__(
        self, allocator: Allocator, space: FlatSpace, move: Callable[[Request], bool]
    ) -> None:
        self._allocator = allocator
        self._space = space
        self._move = move
        self.residue = 0  # the free bytes that the last compaction could not gather

    def free_bytes(self) -> int:
        """In free frames, and in the holes between blocks."""
        return self._space.frames.total + sum(pool.free.total for pool in self._allocator.pools())

    def _fragmentation(self) -> float:
        holes = (pool.free.largest for pool in self._allocator.pools())
        longest = max(self._space.frames.largest, *holes)
        free = self.free_bytes()
        return round(1 - longest / free, 6) if free else 0.0

    def compact(self) -> Compaction:
        tally = self._space.tally
        before = self._fragmentation()
        moves, moved = tally["moves_done"], tally["moved_bytes"]
        with self._space.bus.world_stopped():
            for pool in self._allocator.pools():
                if pool.free.total:
                    self._pack_blocks(pool)
            self._allocator.trim()
            self._pack_arenas()
        self.residue = self.free_bytes() - self._space.frames.largest
        tally["compactions"] += 1
        moves, moved = tally["moves_done"] - moves, tally["moved_bytes"] - moved
        result = Compaction(before, self._fragmentation(), moves, moved)
        self._space.machine.events.emit("compact", **asdict(result))
        return result

    def _pack_blocks(self, pool: Pool) -> None:
        pieces = []
        for arena in pool.spans():
            for each in self._allocator.table.starting_in(*arena):
                start, end = self._allocator.extent(each)
                pieces.append(Piece(start, end - start, each.align, each.is_pinned))
        self._carry_out("allocation", pieces, pool.spans(), pool.free, pool)

    def _pack_arenas(self) -> None:
        pieces, frames = [], self._space.frames
        arenas = [arena for pool in self._allocator.pools() for arena in pool.spans()]
        for start, end in sorted(arenas):
            survey = self._space.machine.call(c.survey, start, end)
            align = max(PAGE, self._allocator.block_size, survey.align)
            pieces.append(Piece(start, end - start, align, bool(survey.first_pinned)))
        usable: list[Range] = []
        for start, end in sorted((*frames, *((each.start, each.end) for each in pieces))):
            if usable and usable[-1][1] == start:
                start = usable.pop()[0]
            usable.append((start, end))
        self._carry_out("page", pieces, usable, frames, None)

    def _carry_out(
        self,
        unit: str,
        pieces: Sequence[Piece],
        spaces: Sequence[Range],
        free: Extents,
        pool: Pool | None,
    ) -> None:
        name = self._allocator.settings["kernel.compaction"]
        policy = policy_named(name)
        with blaming(f"the compaction policy {name}", policy):
            proposals = [(piece, int(to)) for piece, to in policy(pieces, spaces)]
        movable = {each for each in pieces if not each.pinned}
        for piece, target in proposals:
            if piece in movable and _can_go(piece, target, free, pool):
                movable.remove(piece)
                self._move(Request(unit, piece.start, "compaction", target, piece.end))


def _can_go(piece: Piece, target: int, free: Extents, pool: Pool | None) -> bool:
    """The target may overlap the piece itself, but nothing else."""
    end = target + piece.size
    if target == piece.start or (target - piece.start) % piece.align:
        return False
    if target < piece.start:
        is_free = free.is_free(target, min(end, piece.start))
    else:
        is_free = free.is_free(max(target, piece.end), end)
    if not pool or not is_free:
        return is_free
    arena = pool.arena_of(target)
    return arena is not None and end <= arena[1]
