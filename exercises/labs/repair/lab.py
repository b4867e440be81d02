"""The tests of lab 4."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random

from carat_sim import Config
from exercises.kit import (
    Check,
    Lab,
    Run,
    Wrong,
    ending,
)

_DRIVER = Path(__file__).with_name("driver.c")
_EXACT = Config(move_every=61, move_unit="allocation")
_PAPER = Config(move_every=61, move_unit="allocation", settings={"carat.tracking": "paper"})


def _run(name: str, numbers: Sequence[int]) -> Run:
    config = _PAPER if name == "stack" else _EXACT
    return Run(name, (_DRIVER, "@"), config, (name, *map(str, numbers)))


def _expected(name: str, numbers: list[int]) -> list[int]:
    """An odd number takes from the container, if it can; an even one adds to it."""
    held: list[int] = []
    printed = []
    for number in numbers:
        item = number // 4
        if name == "set":
            printed.append(int(item in held))
            held += [item] * (number % 2 == 0)
        elif number % 2 and held:
            printed.append(held.pop(0 if name == "queue" and number % 4 == 1 else -1))
        else:
            held.append(item)
    return printed


def moves_freely(name: str, random: Random) -> None:
    numbers = [4 * random.randrange(24) + random.choice([0, 0, 0, 1, 3]) for _ in range(90)]
    numbers += [1] * 30
    simulator, opener = _run(name, numbers).finish(), f"See it: carat-sim lab open repair {name}"
    if simulator.faults:
        fault = simulator.faults[0]
        stale = [note.text for note in fault.notes if "stale" in note.text][:1]
        raise Wrong(
            "\n".join([f"the program {ending(simulator)}: {fault.message}", *stale, opener])
        )
    if simulator.output.split() != [b"%d" % each for each in _expected(name, numbers)]:
        raise Wrong(f"the {name} gives wrong answers when memory moves\n{opener}")
    stats = simulator.stats()
    if pinned := stats["allocations"]["pinned"]:
        first = next((each.pin for each in simulator.allocations() if each.pin), None)
        found = re.search(r"pinned(: .*?) at .*:(\d+)", first or "")
        why = f"{found[1]}, on line {found[2]}" if found else ""
        raise Wrong(f"the answers are right, but {pinned} allocations were pinned{why}\n{opener}")
    if stats["tracking"]["stale_pointers"]:
        raise Wrong(f"the answers are right only by luck: a pointer went stale\n{opener}")


LAB = Lab(
    4,
    "Repair programs that cannot be moved",
    hints=(
        "Comparing two pointers with == pins nothing. What else about an item could be hashed?",
        "The XOR saves one word a node. Spend it: keep two ordinary pointers.",
        "The stack copies pointers in two places: the struct assignment, and inside realloc. "
        "Assign field by field in both.",
    ),
    tests=[
        Check(f"the {name}", points, partial(moves_freely, name))
        for name, points in (("set", 3), ("queue", 3), ("stack", 4))
    ],
    runs=[_run(name, [*range(0, 40, 4), *[1] * 10]) for name in ("set", "queue", "stack")],
)
