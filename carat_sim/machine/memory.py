"""Flat physical memory, followed by the swap area, and a shadow with an identity for each word."""

from __future__ import annotations

import mmap
import sys
from collections.abc import Iterator
from contextlib import suppress

from carat_sim.errors import UsageError
from carat_sim.machine.chunks import CHANGED, CHUNK, NEVER_WRITTEN, SAVED
from carat_sim.machine.pointers import PAGE

_SHADOW_CHUNK = CHUNK // 2
_SMALL, _DENSE = 2 << 20, 1 << 30  # large pages are for what lies between these
_BLANK = bytes(CHUNK), bytes(_SHADOW_CHUNK)

Image = dict[int, tuple[bytes, bytes]]  # the bytes and the shadow of each chunk in use


class Memory:
    """The host commits a page only when it is first written, so unused memory costs nothing."""

    def __init__(self, size: int, swap_size: int) -> None:
        self.size = size
        self.swap_size = swap_size
        chunks = (size + swap_size + PAGE) // CHUNK + 1
        self.data = reserve(chunks * CHUNK, is_dense=True)
        self.shadow = reserve(chunks * _SHADOW_CHUNK, is_dense=True)
        self.chunks = reserve(chunks)
        self._saved: Image = {}  # what each chunk holds, unless it has changed since

    def write(self, at: int, data: bytes) -> None:
        for chunk in range(at // CHUNK, (at + len(data) - 1) // CHUNK + 1):
            self.chunks[chunk] = CHANGED
        self.data[at : at + len(data)] = data

    def _changed(self) -> Iterator[int]:
        chunk = -1
        while (chunk := self.chunks.find(bytes([CHANGED]), chunk + 1)) >= 0:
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


def reserve(size: int, is_dense: bool = False) -> mmap.mmap:
    """Zeros. What is used densely is quicker to reach through the host's large pages."""
    try:
        if sys.platform == "win32":
            return mmap.mmap(-1, size)
        no_reserve = 0x4000 if sys.platform == "linux" else 0  # Python names it only from 3.13
        memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | no_reserve)
    except (OSError, OverflowError) as error:
        raise UsageError(f"this host cannot reserve {size >> 20} MB of memory: {error}") from None
    if is_dense and sys.platform == "linux" and size > _SMALL:
        with suppress(OSError):  # not every kernel has them
            memory.madvise(mmap.MADV_HUGEPAGE, _SMALL, min(size, _DENSE) - _SMALL)
    return memory
