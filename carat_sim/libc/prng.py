"""The random numbers that `prng.c` lacks. Their sequences are POSIX's and glibc's."""

from __future__ import annotations

import struct

from carat_sim.libc.abi import CError, Double, Errno, Int, Long, Ptr, Size, UInt, export
from carat_sim.libc.library import Libc
from carat_sim.machine.integers import signed
from carat_sim.machine.mechanisms import c as mechanisms
from carat_sim.machine.pointers import Access


def _put_away_random(c: Libc) -> Ptr:
    """Save the state of `random` in the array that it belongs to, and return that."""
    state = c.raw.random
    if not state.count:
        mechanisms.random_seed(c.raw, 1)
    data = bytes(mechanisms.ffi.buffer(mechanisms.ffi.addressof(state), 4 + 4 * state.count))
    if not (handle := c.state.get("random")):
        return c.static("random", data)
    c.memory.write(array := c.table.from_handle(handle), data)
    return array


@export()
def initstate(c: Libc, seed: UInt, array: Ptr, size: Size) -> Ptr:
    if size < 8:
        raise CError(Errno.EINVAL)
    c.memory.probe(array, size, Access.WRITE)
    previous = _put_away_random(c)
    c.raw.random.count = max(each for each in (1, 7, 15, 31, 63) if 4 + 4 * each <= size)
    mechanisms.random_seed(c.raw, seed)
    c.state["random"] = c.table.handle(array)
    _put_away_random(c)
    return previous


@export()
def setstate(c: Libc, array: Ptr) -> Ptr:
    previous = _put_away_random(c)
    count, next_ = struct.unpack("<HH", c.memory.read(array, 4))
    if not next_ < count <= mechanisms.MOST_RANDOM_WORDS:
        raise CError(Errno.EINVAL)
    c.raw.random = count, next_, struct.unpack(f"<{count}I", c.memory.read(array + 4, 4 * count))
    c.state["random"] = c.table.handle(array)
    return previous


@export()
def srand48(c: Libc, seed: Long) -> None:
    c.raw.rand48 = seed % 2**32 << 16 | 0x330E


@export()
def seed48(c: Libc, seed: Ptr) -> Ptr:
    state = c.memory.read_int(seed, 6, False)
    previous = c.static("seed48", c.raw.rand48.to_bytes(6, "little"))
    c.raw.rand48 = state
    return previous


def _rand48(c: Libc, seed: Ptr) -> int:
    state: int = mechanisms.next_of_48(c.memory.read_int(seed, 6, False))
    c.memory.write_int(seed, 6, state)
    return state


@export()
def erand48(c: Libc, seed: Ptr) -> Double:
    return _rand48(c, seed) / 2**48


@export()
def nrand48(c: Libc, seed: Ptr) -> Long:
    return _rand48(c, seed) >> 17


@export()
def jrand48(c: Libc, seed: Ptr) -> Long:
    return signed(_rand48(c, seed) >> 16, 32)


@export()
def getentropy(c: Libc, buffer: Ptr, size: Size) -> Int:
    """Even this follows the run's seed."""
    c.memory.probe(buffer, size, Access.WRITE)
    c.memory.write(
        buffer, c.state.setdefault("entropy", c.machine.random("entropy")).randbytes(size)
    )
    return 0
