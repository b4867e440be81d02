"""Moves under segmentation: copy a whole segment, and change its base. Nothing is patched."""

from __future__ import annotations

from dataclasses import asdict

from carat_sim.kernel.memory import prices
from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.memory.segmented import Segment, SegmentedSpace
from carat_sim.kernel.moves.moves import Compaction
from carat_sim.kernel.moves.phases import PhasedMove, Request
from carat_sim.kernel.moves.policies import Piece, can_go, proposals, spaces_around
from carat_sim.kernel.moves.remapping import VirtualMoves


class Relocator(PhasedMove):
    phases = ("request", "negotiate", "relocate", "resume")

    def __init__(self, allocator: Allocator, space: SegmentedSpace, request: Request) -> None:
        super().__init__(allocator, request)
        self._space = space
        self._is_swap = request.cause == "swap-out"
        self.segment: Segment | None = None
        self.target: int | None = None  # its new base, unless it is going to swap

    def _run(self, phase: str) -> None:
        if phase == "negotiate":
            self._negotiate()
        elif phase == "relocate" and self.segment:
            if self.target is not None:
                self._space.relocate(self.segment, self.target)
            elif not self._space.evict(self.segment):
                self.veto = "the swap area is full"
        elif phase == "resume" and self.segment and self.target is not None:
            self._price(self.segment.size, stops=1)
            self._tally.update(self.cycles, moves_done=1, moved_bytes=self.segment.size)

    def _negotiate(self) -> None:
        space, address = self._space, self.request.address
        if not (allocation := self._allocator.table.containing(address)):
            self._refuse(f"no allocation is at {address:#x}")
            return
        segment = space.segment_at(
            address, self.request.process or self._allocator.viewer(allocation)
        )
        if not segment or not space.is_in_memory(segment):
            if not self._is_swap:
                self._refuse("its segment is not in memory")
            return
        if not self._is_swap:
            self.target = space.frames.find(segment.size, space.page)
            if self.target is None:
                self._refuse(f"there is no room: no hole holds {segment.size} bytes")
                return
        self.segment = segment

    def _facts(self, phase: str) -> dict[str, object]:
        if phase == "resume":
            return {"modelled_cycles": self.cycles}
        if not (segment := self.segment):
            return {}
        return {
            "start": segment.start,
            "end": segment.end,
            "base": segment.base,
            "target": self.target,
        }


class Relocating(VirtualMoves):
    def __init__(self, allocator: Allocator, space: SegmentedSpace) -> None:
        super().__init__(allocator)
        self._space = space
        space.compact = self.compact

    def begin(self, request: Request) -> PhasedMove:
        return Relocator(self.allocator, self._space, request)

    def _fragmentation(self) -> float:
        frames = self._space.frames
        return round(1 - frames.largest / frames.total, 6) if frames.total else 0.0

    def compact(self) -> Compaction:
        """The segments close up, so that the holes between them become one. They share a stop."""
        space, before = self._space, self._fragmentation()
        pieces = {Piece(e.base, e.size, space.page, False): e for e in space.segments_in_memory()}
        name, sizes = self.allocator.settings["kernel.compaction"], list[int]()
        for piece, target in proposals(name, list(pieces), spaces_around(space.frames, pieces)):
            if piece in pieces and can_go(piece, target, space.frames):
                space.relocate(pieces.pop(piece), target)
                prices.charge_move(space.bus, space.tally, piece.size, stops=not sizes)
                sizes.append(piece.size)
        space.tally["compactions"] += 1
        self.last_compaction = Compaction(before, self._fragmentation(), len(sizes), sum(sizes))
        space.machine.events.emit("compact", **asdict(self.last_compaction))
        return self.last_compaction
