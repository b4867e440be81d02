"""The flat state that `state.c` keeps, and copies of it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from typing import Any

from carat_sim.errors import UsageError
from carat_sim.machine.callbacks import callback
from carat_sim.machine.chunks import CHUNK
from carat_sim.machine.host_memory import exhausted, reserve
from carat_sim.machine.mechanisms import c

Image = list[bytes]  # each chunk of each segment
_ZEROS = bytes(CHUNK)


def _segment(maps: list[Any], index: int, size: int) -> Any:
    if index == len(maps):
        try:
            maps.append(c.ffi.from_buffer("u8[]", reserve(size)))
        except UsageError:
            return c.ffi.NULL
    return maps[index]


class State:
    def __init__(self) -> None:
        self._maps: list[Any] = []
        self._saved: Image = []
        self._segments = c.ffi.new("Segments *")
        self._upcall = callback(c.ffi.typeof(self._segments.segment), partial(_segment, self._maps))
        self._segments.segment = self._upcall
        self._segments.exhausted = exhausted()
        self.raw = c.state_create(self._segments)

    def take(self, type_: str, count: int = 1) -> Any:
        """A pointer to `count` of a C type, all zeros."""
        size = max(c.ffi.sizeof(type_) * count, 1)
        return c.ffi.cast(f"{type_} *", c.state_take(self.raw, size))

    def give(self, pointer: Any, size: int) -> None:
        c.state_give(self.raw, pointer, max(size, 1))

    def _chunks(self, segments: int) -> Iterator[Any]:
        for segment in self._maps[:segments]:
            for offset in range(0, len(segment), CHUNK):
                yield segment + offset

    def save(self) -> Image:
        """What has not changed is shared with the last image."""
        earlier = iter(self._saved)
        self._saved = []
        for chunk in self._chunks(self.raw.segments_used):
            old = next(earlier, _ZEROS)
            is_same = c.state_is_same(chunk, old, CHUNK)
            self._saved.append(old if is_same else c.ffi.buffer(chunk, CHUNK)[:])
        return self._saved

    def restore(self, image: Image) -> None:
        """A segment that was not yet in use goes back to zeros."""
        for chunk, data in zip_longest(self._chunks(len(self._maps)), image, fillvalue=_ZEROS):
            if not c.state_is_same(chunk, data, CHUNK):
                c.ffi.memmove(chunk, data, CHUNK)
        self._saved = image


def numbers_in(numbered: Any) -> list[int]:
    """Those that a Numbered has a record for."""
    count = numbered.capacity // c.ffi.sizeof("void *")
    return [number for number in range(count) if numbered.records[number]]
