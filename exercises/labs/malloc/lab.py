"""The tests of lab 16."""

from __future__ import annotations

import struct
from bisect import bisect, insort
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import mean

from carat_sim import Config, Simulator
from exercises.kit import Check, Lab, Outcome, Run, Wrong, allow_only, between, ending, global_bytes

Call = tuple[int, int]  # a slot, and its new size; 0 frees it
_DRIVER = Path(__file__).with_name("driver.c")
_DRIVERS_OWN = ("main", "heap_grow", "driver_is_intact")
_MOST_GLOBALS = 1024
_COMPLAINTS = {
    1: "found that the block's bytes had been changed",
    2: "returned NULL. Is freed space used again, and are free neighbours joined?",
    3: "returned a block that is not all inside the heap",
    4: "did not keep the block's bytes",
}


def _run(calls: list[Call]) -> Run:
    stdin = b"".join(struct.pack("<ii", *each) for each in calls)
    return Run("calls", (_DRIVER, "@"), Config(backend="bounds"), stdin=stdin, steps=100_000_000)


def _churn(random: Random, slots: int, size: Callable[[], int], count: int) -> list[Call]:
    live = set[int]()
    calls = []
    for _ in range(count):
        live ^= {slot := random.randrange(slots)}
        calls.append((slot, size() if slot in live else 0))
    return [*calls, *((slot, 0) for slot in sorted(live))]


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


_TRACES = {"small": _small, "mixed": _mixed, "by turns": _by_turns, "growing": _growing}


def _told(calls: list[Call], at: int) -> str:
    """A call, and the few before it."""
    live = set[int]()
    lines = []
    for slot, size in calls[: at + 1]:
        make = f"heap_resize(p{slot}, {size})" if slot in live else f"heap_alloc({size})"
        lines.append(f"p{slot} = {make}" if size else f"heap_free(p{slot})")
        live = live | {slot} if size else live - {slot}
    opening = "The calls end" if at > 5 else "The calls"
    return f"{opening}: {'; '.join(lines[-6:])}"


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
            raise Wrong(
                f"call {number + 1} returned offset {start}, which {why}\n{_told(calls, number)}"
            )
        insort(blocks, new)


def _variable(simulator: Simulator, name: str) -> bytes:
    (found,) = (each for each in simulator.allocations() if each.name == f"global 'driver_{name}'")
    return simulator.read(found.address, found.size)


def _checked(calls: list[Call], profile: bool = False) -> tuple[Simulator, int]:
    """With the heap's final size."""
    allow_only("heap_grow", "memcpy", "memmove", "memset")
    if (size := global_bytes()) > _MOST_GLOBALS:
        raise Wrong(f"your global variables take {size} bytes; the limit is {_MOST_GLOBALS}")
    simulator = _run(calls).finish(profile=profile)
    done, size = (int.from_bytes(_variable(simulator, e), "little") for e in ("done", "size"))
    places = memoryview(_variable(simulator, "offsets")).cast("q").tolist()
    _check_places(calls[:done], places)
    if done < len(calls):
        why = _COMPLAINTS.get(simulator.status or 0, ending(simulator))
        why += f": {simulator.faults[0].message}" if simulator.faults else ""
        raise Wrong(f"call {done + 1} {why}\n{_told(calls, done)}")
    if any(_variable(simulator, "heap")[size:]):
        raise Wrong(
            f"you wrote past the end of the heap, which has {size} bytes\n{_told(calls, 5)}"
        )
    return simulator, size


def allocates(random: Random) -> None:
    _checked([(0, 1), (1, 16), (2, 17), (1, 0), (1, 20_000), (0, 0), (2, 0), (1, 0), (0, 1)])
    for trace in (_mixed, _by_turns):
        _checked(trace(Random(0)))
    _checked(_mixed(random)[:600])


def resizes(random: Random) -> None:
    _checked([(0, 40), (1, 1), (0, 41), (0, 900), (0, 3), (1, 20_000), (0, 3), (1, 1), (0, 0)])
    _checked(_growing(Random(0)))
    _checked(_growing(random)[:300])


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
    traces = {name: trace(Random(0)) for name, trace in _TRACES.items()}
    shares = {name: _peak(calls) / _checked(calls)[1] for name, calls in traces.items()}
    told = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
    share = mean(shares.values())
    return Outcome(between(share, 0.5, 0.8), f"the mean is {share:.0%}: {told}")


def _cost_of_a_call(calls: list[Call]) -> float:
    events = _checked(calls, profile=True)[0].profile().events
    lines = (pair for name in ("instructions", "library_words") for pair in events[name].items())
    return sum(cost for line, cost in lines if line.function.name not in _DRIVERS_OWN) / len(calls)


def speed(random: Random) -> Outcome:
    costs = {name: _cost_of_a_call(trace(Random(0))) for name, trace in _TRACES.items()}
    told = ", ".join(f"{name} {cost:.0f}" for name, cost in costs.items())
    cost = mean(costs.values())
    return Outcome(between(cost, 1200, 300), f"the mean is {cost:.0f} a call: {told}")


LAB = Lab(
    16,
    "An allocator",
    hints=(
        "Give each block a header with its size, and a bit for whether it is free. Walk them all "
        "for the first that fits, and split off what is left. That is correct, and slow.",
        "Repeat the size at the end of each free block. Then free can find the block before, and "
        "join it without a search.",
        "Link the free blocks through their own unused bytes, in one list for each power of two. "
        "In heap_resize, take a free neighbour, or grow the heap if the block is the last.",
    ),
    tests=(
        Check("allocate and free", 3, allocates),
        Check("resize", 1, resizes, needs=1),
        Check("space", 3, space, needs=2),
        Check("speed", 3, speed, needs=2),
    ),
    runs=[_run([(0, 20), (1, 100), (2, 40), (0, 0), (1, 0), (2, 200), (3, 60), (2, 0), (3, 0)])],
)
