"""Compaction: moving memory to gather its free space into one run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from carat_sim.kernel.memory import allocator
from carat_sim.kernel.memory.extents import Extents
from carat_sim.kernel.memory.pools import Pool
from carat_sim.kernel.moves.mover import move
from carat_sim.kernel.moves.negotiation import Request
from carat_sim.kernel.moves.policies import Piece, Range, policy_named
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import PAGE
from carat_sim.plug_ins import blaming


@dataclass(frozen=True)
class Compaction:
    """Fragmentation is the share of free memory that lies outside the longest free run."""

    fragmentation_before: float
    fragmentation_after: float
    moves: int
    bytes_moved: int


def _pools(system: System) -> list[Pool]:
    return [pool for process in system.processes.values() for pool in process.pools.values()]


def free_bytes(system: System) -> int:
    """In free frames, and in the holes between blocks."""
    return system.frames.total + sum(pool.free.total for pool in _pools(system))


def fragmentation(system: System) -> float:
    longest = max(system.frames.largest, *(pool.free.largest for pool in _pools(system)))
    return round(1 - longest / free, 6) if (free := free_bytes(system)) else 0.0


def compact(system: System) -> Compaction:
    if system.pager:  # any frame will do for any page, so there is nothing to gather
        return Compaction(0.0, 0.0, 0, 0)
    before, moves, moved = (
        fragmentation(system),
        system.tally["moves_done"],
        system.tally["moved_bytes"],
    )
    for pool in _pools(system):
        if pool.free.total:
            _pack_blocks(system, pool)
    allocator.trim(system)
    _pack_arenas(system)
    system.residue = free_bytes(system) - system.frames.largest
    system.tally["compactions"] += 1
    moves, moved = system.tally["moves_done"] - moves, system.tally["moved_bytes"] - moved
    system.last_fragmentation = before, fragmentation(system)
    result = Compaction(*system.last_fragmentation, moves, moved)
    system.events.emit("compact", **asdict(result))
    return result


def _pack_blocks(system: System, pool: Pool) -> None:
    arenas = list(pool.arenas.items())
    pieces = [
        Piece(each.address, allocator.extent(each)[1] - each.address, each.align, bool(each.pin))
        for arena in arenas
        for each in system.table.starting_in(*arena)
    ]
    _carry_out(system, "allocation", pieces, arenas, pool.free, pool)


def _pack_arenas(system: System) -> None:
    pieces = []
    for start, end in sorted(arena for pool in _pools(system) for arena in pool.arenas.items()):
        inside = list(system.table.starting_in(start, end))
        align = max(PAGE, system.block_size, *(each.align for each in inside))
        pieces.append(Piece(start, end - start, align, any(each.pin for each in inside)))
    usable = Extents()
    for extent in (*system.frames, *((each.start, each.end) for each in pieces)):
        usable.release(*extent)
    _carry_out(system, "page", pieces, list(usable), system.frames, None)


def _carry_out(
    system: System,
    unit: str,
    pieces: Sequence[Piece],
    spaces: Sequence[Range],
    free: Extents,
    pool: Pool | None,
) -> None:
    name = system.settings["kernel.compaction"]
    with blaming(f"the compaction policy {name}"):
        proposals = [(piece, int(target)) for piece, target in policy_named(name)(pieces, spaces)]
    movable = {each for each in pieces if not each.pinned}
    for piece, target in proposals:
        if piece in movable and _can_go(piece, target, free, pool):
            movable.remove(piece)
            move(system, Request(unit, piece.start, "compaction", target, piece.end))


def _can_go(piece: Piece, target: int, free: Extents, pool: Pool | None) -> bool:
    """The target may overlap the piece itself, but nothing else."""
    end = target + piece.size
    if target == piece.start or (target - piece.start) % piece.align:
        return False
    if pool and not ((arena := pool.arena_of(target)) and end <= arena[1]):
        return False
    if target < piece.start:
        return free.is_free(target, min(end, piece.start))
    return free.is_free(max(target, piece.end), end)
