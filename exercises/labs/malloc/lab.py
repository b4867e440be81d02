"""The tests of lab 16."""

from __future__ import annotations

import struct
from bisect import bisect, insort
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from statistics import mean

from carat_sim import Config, Simulator
from exercises.kit import (
    Check,
    Lab,
    Outcome,
    Run,
    Trace,
    Wrong,
    allow_only,
    between,
    ending,
    global_bytes,
)
from exercises.runs import driver_variable, replay_advice

Call = tuple[int, int]  # a slot, and its new size; 0 frees it
_DRIVER = Path(__file__).with_name("driver.c")
_DRIVERS_OWN = ("main", "heap_grow", "driver_is_intact")
_MOST_GLOBALS, _HEAP_SIZE = 1024, 1 << 20
_WHEN_FULL = " with the heap full. Is freed space used again, split, and joined to its neighbours?"
_COMPLAINTS = {
    1: "found that the block's bytes had been changed",
    2: "returned NULL",
    3: "returned a block that is not all inside the heap",
    4: "did not keep the block's bytes",
}


def _run(calls: list[Call]) -> Run:
    stdin = b"".join(struct.pack("<ii", *each) for each in calls)
    config = Config(backend="bounds")
    return Run("calls", (_DRIVER, "@"), config, stdin=stdin, steps=100_000_000, is_quiet=True)


def _churn(random: Random, slots: int, size: Callable[[], int], count: int) -> list[Call]:
    live = set[int]()
    calls = []
    for _ in range(count):
        live ^= {slot := random.randrange(slots)}
        calls.append((slot, size() if slot in live else 0))
    return [*calls, *((slot, 0) for slot in sorted(live))]


def _first(random: Random) -> list[Call]:
    return [(0, 1), (1, 16), (2, 17), (1, 0), (1, 20_000), (0, 0), (2, 0), (1, 0), (0, 1)]


def _alike(random: Random) -> list[Call]:
    """The blocks have one size, so any freed one will do for the next."""
    size = random.randint(1500, 2000)
    return _churn(random, 60, lambda: size, 2000)


def _resizes(random: Random) -> list[Call]:
    calls = [(0, 40), (1, 1), (0, 41), (0, 900), (0, 3), (1, 20_000), (0, 3), (1, 1), (0, 0)]
    return calls + [(random.randrange(2, 12), random.randint(1, 2000)) for _ in range(200)]


def _small(random: Random) -> list[Call]:
    return _churn(random, 900, lambda: random.randint(40, 200), 3000)


def _mixed(random: Random) -> list[Call]:
    return _churn(random, 300, lambda: random.randint(1, 1 << random.randint(5, 14)), 2500)


def _by_turns(random: Random) -> list[Call]:
    """Each round fills much of the heap with larger blocks than the last round freed."""
    calls: list[Call] = []
    for size in (1000, 2500, 6000, 15_000):
        slots = range(600_000 // size)
        calls += ((slot, size + random.randrange(100)) for slot in slots)
        calls += ((slot, 0) for slot in random.sample(slots, len(slots)))
    return calls


def _growing(random: Random) -> list[Call]:
    sizes, calls = [0] * 40, []
    for _ in range(1200):
        slot = random.randrange(len(sizes))
        size = sizes[slot] + random.randint(1, 300)
        sizes[slot] = size if random.randrange(12) else random.randint(1, size)
        calls.append((slot, sizes[slot]))
    return calls


_MEASURED = {"small": _small, "mixed": _mixed, "turns": _by_turns, "growing": _growing}
_TRACES = {"first": _first, "alike": _alike, "resizes": _resizes, **_MEASURED}


def _calls(name: str, seed: int) -> list[Call]:
    return _TRACES[name](Random(seed))


def _as_c(calls: list[Call]) -> list[str]:
    live = set[int]()
    lines = []
    for slot, size in calls:
        make = f"heap_resize(p{slot}, {size})" if slot in live else f"heap_alloc({size})"
        lines.append(f"p{slot} = {make}" if size else f"heap_free(p{slot})")
        (live.add if size else live.remove)(slot)
    return lines


def _trace(name: str, seed: int) -> Trace:
    calls = _calls(name, seed)
    return Trace(_as_c(calls), _run(calls), marker="char *block = driver_blocks[slot]")


class _Failed(Exception):
    """The index of a call, and what it did."""


def _check_places(calls: list[Call], places: list[int]) -> None:
    blocks: list[tuple[int, int, int]] = []  # the live ones, in address order
    by_slot: dict[int, tuple[int, int, int]] = {}
    for number, ((slot, size), start) in enumerate(zip(calls, places, strict=False)):
        if slot in by_slot:
            blocks.remove(by_slot.pop(slot))
        if not size:
            continue
        new = by_slot[slot] = start, start + size, slot
        at = bisect(blocks, new)
        hit = [e for e in blocks[max(at - 1, 0) : at + 1] if e[0] < start + size and start < e[1]]
        if start % 16 or hit:
            why = f"overlaps p{hit[0][2]}, at {hit[0][0]}" if hit else "is not a multiple of 16"
            raise _Failed(number, f"returned offset {start}, which {why}")
        insort(blocks, new)


def _judge(calls: list[Call], simulator: Simulator) -> int:
    """Returns the heap's final size."""
    numbers = (driver_variable(simulator, each) for each in ("done", "size"))
    done, size = (int.from_bytes(each, "little") for each in numbers)
    places = memoryview(driver_variable(simulator, "offsets")).cast("q").tolist()
    _check_places(calls[:done], places)
    if done < len(calls):
        why = _COMPLAINTS.get(simulator.status or 0, ending(simulator))
        if simulator.status == 2:
            is_full = size + 2 * calls[done][1] > _HEAP_SIZE
            why += _WHEN_FULL if is_full else ", though the heap could still have grown"
        raise _Failed(done, why + (f": {simulator.faults[0].message}" if simulator.faults else ""))
    if any(driver_variable(simulator, "heap")[size:]):
        raise _Failed(done - 1, f"or an earlier one wrote past the end of the heap, at {size}")
    return size


def _checked(name: str, seed: int = 0, profile: bool = False) -> tuple[Simulator, int]:
    """With the heap's final size."""
    allow_only("heap_grow", "memcpy", "memmove", "memset")
    if (size := global_bytes()) > _MOST_GLOBALS:
        raise Wrong(f"your global variables take {size} bytes; the limit is {_MOST_GLOBALS}")
    calls = _calls(name, seed)
    simulator = _run(calls).finish(profile=profile)
    try:
        return simulator, _judge(calls, simulator)
    except _Failed as failed:
        at, why = failed.args
        last = "; ".join(_as_c(calls[: at + 1])[-6:])
        advice = replay_advice("malloc", name, seed, at + 1)
        raise Wrong(f"call {at + 1} {why}\nThe last calls: {last}\n{advice}") from None


def _passes(names: tuple[str, ...], random: Random) -> None:
    """The last trace is drawn once more, from the seed."""
    for name in names:
        _checked(name)
    _checked(names[-1], random.randrange(1, 10_000))


def _peak(calls: list[Call]) -> int:
    sizes = dict[int, int]()
    live = 0
    peak = 0
    for slot, size in calls:
        live = live + size - sizes.get(slot, 0)
        sizes[slot] = size
        peak = max(peak, live)
    return peak


def space(random: Random) -> Outcome:
    shares = {name: _peak(_calls(name, 0)) / _checked(name)[1] for name in _MEASURED}
    told = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
    share = mean(shares.values())
    return Outcome(between(share, 0.5, 0.8), f"the mean is {share:.0%}: {told}")


def _cost_of_a_call(name: str) -> float:
    calls = _calls(name, 0)
    events = _checked(name, profile=True)[0].profile().events
    lines = (pair for kind in ("instructions", "library_words") for pair in events[kind].items())
    return sum(cost for line, cost in lines if line.function.name not in _DRIVERS_OWN) / len(calls)


def speed(random: Random) -> Outcome:
    costs = {name: _cost_of_a_call(name) for name in _MEASURED}
    told = ", ".join(f"{name} {cost:.0f}" for name, cost in costs.items())
    cost = mean(costs.values())
    return Outcome(between(cost, 1200, 300), f"the mean is {cost:.0f} a call: {told}")


LAB = Lab(
    16,
    "An allocator",
    hints=(
        "Give each block a header with its size, and a bit for whether it is free. Walk them all "
        "for the first that fits. That is enough for the first two tasks.",
        "Split off what is left of a block, and repeat the size at the end of each free block. "
        "Then free can find the block before, and join it without a search.",
        "Link the free blocks through their own unused bytes, in one list for each power of two. "
        "In heap_resize, take a free neighbour, or grow the heap if the block is the last.",
    ),
    tests=(
        Check("use freed blocks again", 2, partial(_passes, ("first", "alike"))),
        Check("resize", 1, partial(_passes, ("resizes",)), needs=1),
        Check("split and join", 1, partial(_passes, ("turns", "growing", "mixed")), needs=2),
        Check("space", 3, space, needs=3),
        Check("speed", 3, speed, needs=3),
    ),
    runs=[_run([(0, 20), (1, 100), (2, 40), (0, 0), (1, 0), (2, 200), (3, 60), (2, 0), (3, 0)])],
    traces={name: partial(_trace, name) for name in _TRACES},
)
