"""The tests of lab 18."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial, reduce
from itertools import groupby
from pathlib import Path
from random import Random
from typing import Any

from carat_sim import Config, Simulator
from exercises.kit import Check, Lab, Outcome, Run, Wrong, allow_only, between, ending

Sizes = tuple[int, int, int]  # stations, days and queries
_MEASURED: Sizes = 1024, 32, 80_000
_CORNERS: list[Sizes] = [(1, 1, 0), (1, 1, 1), (3, 1000, 7), (37, 5, 200)]
_WORD = 1 << 32


def _run(seed: int, sizes: Sizes) -> Run:
    files = (Path(__file__).with_name("driver.c"), "@")
    args = tuple(map(str, (seed, *sizes)))
    return Run("rain", files, Config(backend="paging"), args, steps=100_000_000)


def _generator(state: int) -> Callable[[int], int]:
    """The driver's own."""

    def below(limit: int) -> int:
        nonlocal state
        state = (state * 1103515245 + 12345) % _WORD
        return (state >> 16) % limit

    return below


def _checksum(numbers: Iterable[int]) -> int:
    return reduce(lambda total, each: (total * 31 + each) % _WORD, numbers, 0)


def _expected(seed: int, sizes: Sizes) -> dict[str, int]:
    count, days, query_count = sizes
    weather = _generator(seed)
    asking = _generator(1)
    rain = [[weather(2) * weather(30_000) for _ in range(days)] for _ in range(count)]
    queries = [(asking(count), asking(days)) for _ in range(query_count)]
    spells = ([len(list(run)) for is_wet, run in groupby(row, bool) if not is_wet] for row in rain)
    inputs = _checksum(n for each in queries for n in each) + sum(map(_checksum, rain))
    return {
        "dry_spells": _checksum(max(each, default=0) for each in spells),
        "daily_totals": _checksum(map(sum, zip(*rain, strict=True))),
        "look_up": _checksum(rain[station][day] for station, day in queries),
        "inputs": inputs % _WORD,
    }


def _checked(seed: int, sizes: Sizes) -> list[dict[str, Any]]:
    """The statistics before the student's functions, and after."""
    run = _run(seed, sizes)
    marks = []

    def prepare(simulator: Simulator) -> None:
        simulator.subscribe(lambda event: marks.append(simulator.stats()), "phase")

    simulator = run.finish(prepare=prepare)
    how = f"See it: carat-sim run driver.c profile.c --backend bounds -- {' '.join(run.args)}"
    if simulator.status:
        raise Wrong(f"the program {ending(simulator)}\n{how}")
    printed = simulator.output.decode(errors="replace").splitlines()[-4:]
    for name, checksum in _expected(seed, sizes).items():
        if f"{name} {checksum}" not in printed:
            what = "the inputs have been changed" if name == "inputs" else f"{name} is wrong"
            case = "with {} stations, {} days and {} queries".format(*sizes)
            raise Wrong(f"{what}, {case}: its checksum should be {checksum}\n{how}")
    return marks


def measured(group: str, name: str, none: int, full: int, random: Random) -> Outcome:
    allow_only("malloc", "calloc", "free", "memset", "memcpy", "memmove", "qsort")
    for sizes in _CORNERS:
        _checked(1, sizes)
    before, after = (
        each[group].get(name, 0) for each in _checked(random.randrange(1 << 30), _MEASURED)
    )
    # The weather changes the cost a little, so a mark goes in whole tenths.
    share = int(10 * between(after - before, none, full)) / 10
    what = "cycles" if name == "total" else name
    return Outcome(share, f"your functions have {after - before:,} {what}; full marks is {full:,}")


LAB = Lab(
    18,
    "Find what thrashes the TLB",
    hints=(
        "Sort the profile by tlb2_misses, not by instructions. Two lines have nearly all of them.",
        "One inner loop takes a single word from each page. Swap the loops.",
        "The queries jump between 1,024 pages, but use only a few words of each. Would those fit "
        "in fewer pages, if you copied them first?",
    ),
    tests=(
        Check("fewer misses", 6, partial(measured, "protection", "tlb2_misses", 60_000, 5000)),
        Check("fewer cycles", 4, partial(measured, "cycles", "total", 3_900_000, 3_200_000)),
    ),
    runs=[_run(1, _MEASURED)],
    extras=["driver.c"],
)
