"""The random numbers that `prng.c` lacks. Their sequences are POSIX's."""

from __future__ import annotations

from carat_sim.libc.abi import Double, Int, Long, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.machine.integers import signed
from carat_sim.machine.mechanisms import c as mechanisms
from carat_sim.machine.pointers import Access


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
