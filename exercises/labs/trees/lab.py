"""The tests of lab 14."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from random import Random

from carat_sim import Config, Simulator
from exercises.kit import (
    Check,
    Lab,
    Run,
    Wrong,
    ending,
)

_CONFIG = Config(move_every=997, settings={"kernel.blocks": "on", "kernel.block_size": "4K"})
_EDGES = (0, 512, 1 << 18, 5 << 18, (1 << 27) - 4)
Call = tuple[str, int, int]


def _run(calls: Sequence[Call]) -> Run:
    words = (str(word) for call in calls for word in call)
    return Run("array", (Path(__file__).with_name("driver.c"), "@"), _CONFIG, tuple(words))


def _checked(calls: list[Call]) -> tuple[Simulator, dict[int, int]]:
    simulator, array = _run(calls).finish(), dict[int, int]()
    if simulator.status:
        slow = "it takes over 2 million instructions" if simulator.status == 124 else ""
        raise Wrong(slow or f"the program {ending(simulator)}")
    answers = iter(simulator.output.decode(errors="replace").split())
    for name, a, b in calls:
        array |= (
            {a: b} if name == "set" else dict.fromkeys(range(a, b), 1) if name == "fill" else {}
        )
        expected = sum(v for at, v in array.items() if a <= at < (b if name == "sum" else a + 1))
        if name in ("get", "sum") and (answer := next(answers, "nothing")) != str(expected):
            raise Wrong(
                f"array_{name}({a}{f', {b}' * (name == 'sum')}) gave {answer}, not {expected}"
            )
    if simulator.stats()["allocations"]["pinned"]:
        raise Wrong("a block was pinned: a pointer was used as a number")
    return simulator, array


def _calls(random: Random) -> list[Call]:
    spots = [max(0, random.choice(_EDGES) + random.randint(-3, 3)) for _ in range(40)]
    sets = [("set", at, random.randint(1, 99)) for at in spots[:20]]
    return [*sets, *(("get", at, 0) for at in (*spots, 7 << 18, 9 << 9))]


def holds_values(random: Random) -> None:
    _checked(_calls(random))


def is_sparse(random: Random) -> None:
    simulator, array = _checked(_calls(random))
    needed = 1 + len({at >> 9 for at in array}) + len({at >> 18 for at in array})
    if (used := sum(each.kind == "block" for each in simulator.allocations())) > needed:
        raise Wrong(f"you made {used} blocks, where {needed} would do")


def scans(random: Random) -> None:
    calls = _calls(random)
    ranges = [sorted(random.choice(calls)[1] for _ in range(2)) for _ in range(4)]
    _checked([*calls, ("sum", 0, 1 << 27), *(("sum", low, high) for low, high in ranges)])
    filled: list[Call] = [("fill", 100, 3100)]
    with_sum, without = (
        _checked(c)[0].stats()["loads"] for c in ([*filled, ("sum", 100, 3100)], filled)
    )
    if with_sum - without > 3300:
        raise Wrong(f"summing 3,000 elements took {with_sum - without} loads; the limit is 3,300")


LAB = Lab(
    14,
    "An array without contiguous memory",
    hints=(
        "The three indexes are index >> 18, index >> 9 & 511 and index & 511.",
        "Write one function that finds a leaf, with a flag for whether to make what is missing.",
        "In array_sum, a missing middle block lets you jump to the next multiple of 1 << 18.",
    ),
    tests=(
        Check("set and get", 4, holds_values),
        Check("only the blocks needed", 2, is_sparse),
        Check("summing", 4, scans),
    ),
    runs=[_run([("set", 5, 1), ("set", 600, 2), ("set", 1 << 20, 3), ("sum", 0, 1 << 27)])],
)
