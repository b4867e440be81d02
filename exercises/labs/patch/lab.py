"""The tests of lab 3."""

from __future__ import annotations

from functools import partial
from random import Random
from typing import Any

from carat_sim import Config
from exercises.kit import (
    Lab,
    Programs,
    Property,
    Run,
    Wrong,
    shaped,
    student,
)

Move = tuple[int, int, int]


def _case(slots: range, strays: bool, random: Random) -> tuple[Any, ...]:
    def pointer() -> tuple[int, int]:
        owner = random.choice([100, 150, 50, 200])
        return owner + random.choice([0, 49, *[50, -1] * strays]), owner

    move = 100, 200, random.choice([500, 300] if slots.start else [500, 120])
    chosen = random.sample(slots, min(len(slots), random.randint(0, 4)))
    return (
        move,
        [(at, *pointer()) for at in chosen],
        [pointer() for _ in range(random.randint(0, 3))],
    )


def patches(move: Move, escapes: list[Move], registers: list[tuple[int, int]]) -> None:
    answer = student("patch", move, escapes, registers)
    moving = range(*move[:2])
    with shaped("a dict of writes and a list with a value for each register", answer):
        writes = dict(answer[0])
        values = list(zip(registers, answer[1], strict=True))
    where = dict(zip(moving, range(move[2], move[2] + len(moving)), strict=True))
    held = [(f"the register that held {old}", old, owner, new) for (old, owner), new in values]
    for slot, old, owner in escapes:
        now = where.get(slot, slot)
        if writes.get(now) == old and owner not in where:
            raise Wrong(f"you wrote to the slot at {now}, but its value need not change")
        held.append((f"the slot {slot}, which is now at {now},", old, owner, writes.pop(now, old)))
    for name, old, owner, new in held:
        if new != (right := old - owner + where.get(owner, owner)):
            fate = f"moved to {where[owner]}" if owner in where else "did not move"
            raise Wrong(f"{name} holds {new}. It should hold {right}, as its owner {fate}")
    if writes:
        raise Wrong(f"you wrote to {next(iter(writes))}, where there is no pointer now")


def hook(*arguments: Any) -> Any:
    return student("patch", *arguments)


_SETTINGS = {"kernel.patcher": f"{__file__}:hook"}
_RUNS = [
    Run(name, (f"example:{name}",), Config(move_every=every, move_unit=unit, settings=_SETTINGS))
    for name, every, unit in (("ring", 13, "page"), ("list", 5, "allocation"))
]
LAB = Lab(
    3,
    "Patch escapes and registers",
    hints=(
        "Everything that moves goes the same distance: target - start.",
        "Ask two separate questions of an escape: did its owner move, and did its slot move?",
        "The first decides whether you write at all, and the second decides where.",
    ),
    tests=(
        Property("registers", 2, partial(_case, range(0), False), patches),
        Property("slots outside the range", 2, partial(_case, range(200, 240, 8), False), patches),
        Property("slots that moved", 2, partial(_case, range(92, 208, 4), False), patches),
        Property(
            "pointers outside their owner", 2, partial(_case, range(92, 208, 4), True), patches
        ),
        Programs("real programs", 2, _RUNS, {"settings": {}}, needs=3),
    ),
    runs=_RUNS,
)
