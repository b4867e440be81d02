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
from carat_sim.kernel.moves.policies import Piece, Range, can_go, proposals, spaces_around
from carat_sim.machine.mechanisms import c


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
            align = max(self._space.page, self._allocator.block_size, survey.align)
            pieces.append(Piece(start, end - start, align, bool(survey.first_pinned)))
        self._carry_out("page", pieces, spaces_around(frames, pieces), frames, None)

    def _carry_out(
        self,
        unit: str,
        pieces: Sequence[Piece],
        spaces: Sequence[Range],
        free: Extents,
        pool: Pool | None,
    ) -> None:
        name = self._allocator.settings["kernel.compaction"]
        movable = {each for each in pieces if not each.pinned}
        for piece, target in proposals(name, pieces, spaces):
            if piece in movable and can_go(piece, target, free) and _stays_in(pool, piece, target):
                movable.remove(piece)
                self._move(Request(unit, piece.start, "compaction", target, piece.end))


def _stays_in(pool: Pool | None, piece: Piece, target: int) -> bool:
    """No block may cross the end of an arena."""
    arena = pool.arena_of(target) if pool else None
    return not pool or (arena is not None and target + piece.size <= arena[1])
