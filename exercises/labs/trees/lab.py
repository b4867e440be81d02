"""The tests of lab 14."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random

from carat_sim import Config, Simulator
from exercises.kit import Check, Lab, Run, Wrong, allow_only, ending, global_bytes

_CONFIG = Config(move_every=997, settings={"kernel.blocks": "on", "kernel.block_size": "4K"})
_EDGES = (0, 511, 512, (1 << 18) - 1, 1 << 18, 5 << 18, (1 << 27) - 1)
_MOST_GLOBALS = 4096 + 64  # the root may be one
Call = tuple[str, int, int]


def _run(calls: Sequence[Call]) -> Run:
    words = (str(word) for call in calls for word in call)
    return Run("array", (Path(__file__).with_name("driver.c"), "@"), _CONFIG, tuple(words))


def _shown(calls: list[Call]) -> str:
    texts = {"set": "array_set({}, {})", "get": "array_get({})", "sum": "array_sum({}, {})"}
    told = [texts.get(name, "set {} up to {} to 1").format(a, b) for name, a, b in calls]
    return f"The calls were: {'; '.join(told)}"


def _checked(calls: list[Call]) -> tuple[Simulator, dict[int, int]]:
    allow_only("sim_block")
    simulator = _run(calls).finish()
    array = dict[int, int]()
    if simulator.status:
        raise Wrong(f"the program {ending(simulator)}\n{_shown(calls)}")
    answers = iter(simulator.output.decode(errors="replace").split())
    for number, (name, a, b) in enumerate(calls, 1):
        if name in ("set", "fill"):
            array |= {a: b} if name == "set" else dict.fromkeys(range(a, b), 1)
            continue
        expected = sum(v for at, v in array.items() if a <= at < (b if name == "sum" else a + 1))
        if (answer := next(answers, "nothing")) != str(expected):
            changes = [each for each in calls[: number - 1] if each[0] in ("set", "fill")]
            raise Wrong(
                f"the last call gave {answer}, not {expected}\n{_shown([*changes, (name, a, b)])}"
            )
    if simulator.stats()["allocations"]["pinned"]:
        raise Wrong(f"a block was pinned: a pointer was used as a number\n{_shown(calls)}")
    return simulator, array


def _calls(random: Random) -> list[Call]:
    """Each edge and its neighbours, and one element that is set twice."""
    near = [min(max(edge + random.randint(-3, 3), 0), _EDGES[-1]) for edge in _EDGES]
    sets = [("set", at, random.randint(1, 1 << 40)) for at in (*_EDGES, *near, 512)]
    return [*sets, *(("get", at, 0) for at in (*_EDGES, *near, 1, 7 << 18, 9 << 9))]


def _blocks(simulator: Simulator) -> list[bytes]:
    blocks = (each for each in simulator.allocations() if each.kind == "block")
    return [simulator.read(each.address, each.size) for each in blocks]


def holds_values(random: Random) -> None:
    if (size := global_bytes()) > _MOST_GLOBALS:
        raise Wrong(f"your global variables take {size:,} bytes; only the root may be one")
    for calls in ([("get", 5, 0), ("set", 5, -2), ("get", 5, 0)], _calls(random)):
        simulator, array = _checked(calls)
        blocks = Counter(_blocks(simulator))
        for leaf in sorted({at >> 9 for at in array}):
            first = leaf << 9
            if not blocks[struct.pack("<512q", *(array.get(first + i, 0) for i in range(512)))]:
                raise Wrong(
                    f"no block is the leaf for elements {first} to {first + 511}\n{_shown(calls)}"
                )


def is_sparse(random: Random) -> None:
    simulator, array = _checked(calls := _calls(random))
    needed = 1 + len({at >> 9 for at in array}) + len({at >> 18 for at in array})
    if (used := len(_blocks(simulator))) > needed:
        raise Wrong(f"you made {used} blocks, where {needed} would do\n{_shown(calls)}")


def scans(random: Random) -> None:
    ranges = [(0, 1 << 27), (0, 0), (511, 512), (1, 511), (512, 1 << 18), (513, (1 << 27) - 1)]
    ranges += [((1 << 18) - 1, (5 << 18) + 1), (2 << 18, 3 << 18)]
    _checked([("sum", 0, 9), *_calls(random), *(("sum", low, high) for low, high in ranges)])
    filled: list[Call] = [("fill", 100, 3100)]
    summed: list[Call] = [*filled, ("sum", 100, 3100)]
    with_sum, without = (_checked(calls)[0].stats()["loads"] for calls in (summed, filled))
    if (loads := with_sum - without) > 3300:
        raise Wrong(
            f"summing 3,000 elements took {loads} loads; the limit is 3,300\n{_shown(summed)}"
        )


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
        Check("only the blocks needed", 2, is_sparse, needs=1),
        Check("summing", 4, scans, needs=1),
    ),
    runs=[_run([("set", 5, 1), ("set", 600, 2), ("set", 1 << 20, 3), ("sum", 0, 1 << 27)])],
)
