"""The flat state's bytes, and a shadow with an identity for each word.

| physical memory | the swap area | the shared library's own memory, for each process |
"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from weakref import WeakSet

from carat_sim.machine.chunks import CHANGED, CHUNK, NEVER_WRITTEN, SAVED
from carat_sim.machine.host_memory import reserve
from carat_sim.machine.pointers import PAGE

_SHADOW_CHUNK = CHUNK // 2
_MOST_GARBAGE, _LEAST_COST = 128 << 20, 4 << 20  # of all the finished simulators, and of each
_LIBRARY_AREA = 1 << 30
_BLANK = bytes(CHUNK), bytes(_SHADOW_CHUNK)

Image = dict[int, tuple[bytes, bytes]]  # the bytes and the shadow of each chunk in use


class Memory:
    """The host commits a page only when it is first touched, so unused memory costs nothing."""

    def __init__(self, size: int, swap_size: int, page: int = PAGE) -> None:
        self.size = size
        self.page = page
        self.swap_size = swap_size
        start = ((size + swap_size + PAGE) // CHUNK + 1) * CHUNK
        self.library_area = start, start + _LIBRARY_AREA
        chunks = self.library_area[1] // CHUNK + 1
        chunks += chunks % 2  # so that the shadow is whole chunks too
        _release_finished()
        self.data = reserve(chunks * CHUNK)
        self.shadow = reserve(chunks * _SHADOW_CHUNK)
        self.chunks = bytearray(chunks)
        _recent.add(self)
        self._saved: Image = {}  # what each chunk holds, unless it has changed since

    def cost(self) -> int:
        """Roughly what the host has committed for it."""
        written = len(self.chunks) - self.chunks.count(NEVER_WRITTEN)
        return _LEAST_COST + written * (CHUNK + _SHADOW_CHUNK)

    def write(self, at: int, data: bytes) -> None:
        for chunk in range(at // CHUNK, (at + len(data) - 1) // CHUNK + 1):
            self.chunks[chunk] = CHANGED
        self.data[at : at + len(data)] = data

    def _changed(self) -> Iterator[int]:
        chunk = -1
        while (chunk := self.chunks.find(CHANGED, chunk + 1)) >= 0:
            yield chunk

    def save(self) -> Image:
        """The contents. What has not changed is shared with the last image."""
        image = dict(self._saved)
        for chunk in self._changed():
            data = self.data[chunk * CHUNK : (chunk + 1) * CHUNK]
            shadow = self.shadow[chunk * _SHADOW_CHUNK : (chunk + 1) * _SHADOW_CHUNK]
            old_data, old_shadow = image.get(chunk, _BLANK)
            image[chunk] = (
                old_data if data == old_data else data,
                old_shadow if shadow == old_shadow else shadow,
            )
            self.chunks[chunk] = SAVED
        self._saved = image
        return image

    def restore(self, image: Image) -> None:
        differing = {n for n in (*self._saved, *image) if self._saved.get(n) is not image.get(n)}
        for chunk in differing | set(self._changed()):
            data, shadow = image.get(chunk, _BLANK)
            self.data[chunk * CHUNK : (chunk + 1) * CHUNK] = data
            self.shadow[chunk * _SHADOW_CHUNK : (chunk + 1) * _SHADOW_CHUNK] = shadow
            self.chunks[chunk] = SAVED if chunk in image else NEVER_WRITTEN
        self._saved = image


_recent: WeakSet[Memory] = WeakSet()  # those made since the last collection


def _release_finished() -> None:
    """A simulator's parts refer to each other, so only Python's collector can free one. That goes
    by the number of objects, and does not see how much memory a few of them hold."""
    if sum(each.cost() for each in _recent) > _MOST_GARBAGE:
        _recent.clear()
        gc.collect()
