"""The mini-SST entries of `entries.c`, for quizzes and worked examples."""

from __future__ import annotations

from typing import NamedTuple

from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import Access


class Segment(NamedTuple):
    start: int
    end: int
    permission: Access
    shift: int = 0


def encode_mini_sst(segments: list[Segment]) -> int:
    """The segments are measured in sub-blocks, from the start of the owned range."""
    listed = c.ffi.new("SegmentList *", {"count": len(segments), "each": segments})
    return int(c.encode_mini_sst(listed))


def decode_mini_sst(bits: int, base: int, sub_block: int) -> list[Segment]:
    listed = c.ffi.new("SegmentList *")
    c.decode_mini_sst(bits, base, sub_block, listed)
    return [Segment(e.start, e.end, Access(e.permission)) for e in listed.each[0 : listed.count]]


def widest_tag(address: int, low: int, high: int) -> tuple[int, int]:
    """The start and size of the largest aligned block around an address, within [low, high)."""
    size: int = c.widest_tag(address, low, high)
    return address & -size, size
