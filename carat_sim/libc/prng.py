"""Random numbers, in the same sequences as musl's. They ignore the run's seed."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial

from carat_sim.libc.abi import Int, Long, Ptr, Size, UInt, define, export
from carat_sim.libc.library import Libc
from carat_sim.machine.integers import signed
from carat_sim.machine.pointers import Access


def _next64(state: int) -> int:
    return (6364136223846793005 * state + 1) % 2**64


@export()
def srand(c: Libc, seed: UInt) -> None:
    c.state["rand"] = (seed - 1) % 2**32


@export()
def rand(c: Libc) -> Int:
    c.state["rand"] = state = _next64(c.state.get("rand", 0))
    return state >> 33


@export()
def rand_r(c: Libc, seed: Ptr) -> Int:
    value = (c.memory.read_int(seed, 4) * 1103515245 + 12345) % 2**32
    c.memory.write_int(seed, 4, value)
    value ^= value >> 11  # the Mersenne Twister's tempering
    value ^= value << 7 & 0x9D2C5680
    value ^= value << 15 & 0xEFC60000
    return (value ^ value >> 18) >> 1


@export()
def srandom(c: Libc, seed: UInt) -> None:
    words = [(seed := _next64(seed)) >> 32 for _ in range(31)]
    words[0] |= 1
    c.state["random"] = deque(words)


@export()
def random(c: Libc) -> Long:
    """An additive lagged Fibonacci generator."""
    if "random" not in c.state:
        srandom(c, 1)
    words: deque[int] = c.state["random"]
    words[3] = (words[3] + words[0]) % 2**32
    words.rotate(-1)
    return words[2] >> 1


def _next48(state: int) -> int:
    return (0x5DEECE66D * state + 0xB) % 2**48


@export()
def srand48(c: Libc, seed: Long) -> None:
    c.state["rand48"] = seed % 2**32 << 16 | 0x330E


@export()
def seed48(c: Libc, seed: Ptr) -> Ptr:
    state = c.memory.read_int(seed, 6, False)
    previous = c.static("seed48", c.state.get("rand48", 0).to_bytes(6, "little"))
    c.state["rand48"] = state
    return previous


def _rand48(shape: Callable[[int], float], c: Libc, given: Ptr | None = None) -> float:
    if given is None:
        c.state["rand48"] = state = _next48(c.state.get("rand48", 0))
    else:
        c.memory.write_int(given, 6, state := _next48(c.memory.read_int(given, 6, False)))
    return shape(state)


_SHAPES: dict[tuple[str, str, str], Callable[[int], float]] = {
    ("drand48", "erand48", "Double"): lambda state: state / 2**48,
    ("lrand48", "nrand48", "Long"): lambda state: state >> 17,
    ("mrand48", "jrand48", "Long"): lambda state: signed(state >> 16, 32),
}
for (_shared, _private, _result), _shape in _SHAPES.items():
    define(_shared, partial(_rand48, _shape), [], _result)
    define(_private, partial(_rand48, _shape), ["Ptr"], _result)


@export()
def getentropy(c: Libc, buffer: Ptr, size: Size) -> Int:
    """Even this follows the run's seed."""
    c.memory.probe(buffer, size, Access.WRITE)
    c.memory.write(
        buffer, c.state.setdefault("entropy", c.system.random("entropy")).randbytes(size)
    )
    return 0
