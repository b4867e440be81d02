"""Flat physical memory, followed by the swap area, and a shadow that marks pointers' bytes."""

from __future__ import annotations

import ctypes
import mmap
import struct
import sys
from collections.abc import Iterator

from carat_sim.errors import UsageError
from carat_sim.machine.pointers import PAGE

JUNK = 0xA5
CHUNK = 1 << 16
_ZEROS = bytes(CHUNK)

Image = dict[int, bytes]  # the chunks that are not all zero, by offset


class Memory:
    """The host commits a page only when it is first written, so unused memory costs nothing."""

    def __init__(self, size: int, swap_size: int) -> None:
        self.size = size
        self.swap_size = swap_size
        self.data = _reserve(size + swap_size)
        self.shadow = _reserve(size + swap_size)
        self.words, self.shadow_words = (unaligned_view(e, "Q") for e in (self.data, self.shadow))
        self.used, self._swap_used = 0, size  # how far each may ever have been written

    def will_use(self, end: int) -> None:
        if end > self.size:
            self._swap_used = max(self._swap_used, end)
        else:
            self.used = max(self.used, end)

    def views(self) -> dict[str, object]:
        """`u32[a]` is the integer at any byte address `a`; `shadow32[a]` is its shadow."""
        views: dict[str, object] = {"memory": self.data, "shadow": self.shadow}
        views |= {"u8": self.data, "shadow8": self.shadow}  # faster to index than a view
        for name, code in (("16", "H"), ("32", "I"), ("64", "Q")):
            views[f"u{name}"] = unaligned_view(self.data, code)
            views[f"shadow{name}"] = unaligned_view(self.shadow, code)
        return views | {
            "f32": unaligned_view(self.data, "f"),
            "f64": unaligned_view(self.data, "d"),
        }

    def fill(self, start: int, size: int, byte: int) -> None:
        if size <= PAGE:
            self.data[start : start + size] = bytes([byte]) * size
            return
        for at, length in _chunks(start, size):
            filling = bytes([byte]) * length
            if self.data[at : at + length] != filling:
                self.data[at : at + length] = filling

    def zero(self, start: int, size: int) -> None:
        if size <= PAGE:
            self.data[start : start + size] = bytes(size)
            return
        used = self.used if start < self.size else self._swap_used
        self.fill(start, max(0, min(start + size, used) - start), 0)

    def move(self, target: int, source: int, size: int) -> None:
        """Copy bytes, and leave junk behind so that a missed pointer shows at once."""
        self.will_use(target + size)
        chunks = list(_chunks(0, size))
        for offset, length in chunks if target < source else reversed(chunks):
            data = self.data[source + offset : source + offset + length]
            if data == _ZEROS:  # most likely never touched: keep it uncommitted
                self.fill(target + offset, length, 0)
                continue
            self.data[source + offset : source + offset + length] = bytes([JUNK]) * length
            self.data[target + offset : target + offset + length] = data

    def _used_chunks(self) -> Iterator[tuple[int, int]]:
        yield from _chunks(0, self.used)
        yield from _chunks(self.size, self._swap_used - self.size)

    def save(self, earlier: Image) -> tuple[Image, list[int]]:
        """The contents, sharing unchanged chunks with an earlier image."""
        image = {}
        for at, length in self._used_chunks():
            if (data := self.data[at : at + length]) != _ZEROS[:length]:
                image[at] = earlier[at] if earlier.get(at) == data else data
        return image, [self.used, self._swap_used]

    def restore(self, image: Image, used: list[int]) -> None:
        """Put the contents back, and clear the shadow for the escape map to mark again."""
        for at, length in self._used_chunks():
            if len(image.get(at, b"")) < length:
                self.fill(at, length, 0)
            if self.shadow[at : at + length] != _ZEROS[:length]:
                self.shadow[at : at + length] = _ZEROS[:length]
        for at, data in image.items():
            self.data[at : at + len(data)] = data
        self.used, self._swap_used = used


def _chunks(start: int, size: int) -> Iterator[tuple[int, int]]:
    for at in range(start, start + size, CHUNK):
        yield at, min(CHUNK, start + size - at)


def _reserve(size: int) -> mmap.mmap:
    try:
        if sys.platform == "win32":
            return mmap.mmap(-1, size)
        no_reserve = 0x4000 if sys.platform == "linux" else 0  # Python names it only from 3.13
        return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | no_reserve)
    except (OSError, OverflowError) as error:
        raise UsageError(f"this host cannot reserve {size >> 20} MB of memory: {error}") from None


class _Buffer(ctypes.Structure):
    """Py_buffer, from CPython's stable ABI."""

    _fields_ = (
        ("buf", ctypes.c_void_p),
        ("obj", ctypes.c_void_p),
        ("len", ctypes.c_ssize_t),
        ("itemsize", ctypes.c_ssize_t),
        ("readonly", ctypes.c_int),
        ("ndim", ctypes.c_int),
        ("format", ctypes.c_char_p),
        ("shape", ctypes.POINTER(ctypes.c_ssize_t)),
        ("strides", ctypes.POINTER(ctypes.c_ssize_t)),
        ("suboffsets", ctypes.c_void_p),
        ("internal", ctypes.c_void_p),
    )


_view_of = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.POINTER(_Buffer))(
    ("PyMemoryView_FromBuffer", ctypes.pythonapi)
)
_FORMATS = {code: code.encode() for code in "HIQfd"}  # a view keeps only a pointer to its format


def unaligned_view(buffer: mmap.mmap, code: str) -> memoryview:
    """A view whose items overlap, one starting at each byte. `buffer` must outlive it.

    `memoryview.cast` gives only aligned items, which would cost each access a shift and a test.
    """
    width = struct.calcsize(code)
    count, stride = ctypes.c_ssize_t(len(buffer) - width + 1), ctypes.c_ssize_t(1)
    start = ctypes.addressof(ctypes.c_char.from_buffer(buffer))
    shape = (_FORMATS[code], ctypes.pointer(count), ctypes.pointer(stride))
    view: memoryview = _view_of(_Buffer(start, None, count.value * width, width, 0, 1, *shape))
    return view
