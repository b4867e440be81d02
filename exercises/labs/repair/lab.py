"""The tests of lab 4."""

from __future__ import annotations

import re
import struct
from functools import partial
from pathlib import Path
from random import Random

from carat_sim import Config, Simulator
from exercises.kit import Check, Lab, Run, Wrong, allow_only, ending, global_bytes

Call = tuple[str, int, int]  # as in driver.c
_VERBS = (
    "make",
    "move",
    "set_add",
    "set_has",
    "queue_add",
    "queue_take",
    "stack_push",
    "stack_pop",
)
_DRIVER = Path(__file__).with_name("driver.c")
_MANY, _MOST_BYTES = 1200, 4096


def _run(name: str, calls: list[Call], move_every: int = 61) -> Run:
    settings = {"carat.tracking": "paper"} if name == "stack" else {}
    config = Config(move_every=move_every, move_unit="allocation", settings=settings)
    stdin = b"".join(struct.pack("<3q", _VERBS.index(verb), *rest) for verb, *rest in calls)
    return Run(name, (_DRIVER, "@"), config, stdin=stdin, steps=30_000_000)


def _calls(name: str, count: int, random: Random) -> list[Call]:
    """It fills up, with some taken out on the way, and then it empties. A few items also move."""
    ids = random.sample(range(-(1 << 31), 1 << 31), count)
    calls: list[Call] = [("make", item, id_) for item, id_ in enumerate(ids)]
    held: list[tuple[int, int]] = []

    def take() -> Call:
        end = random.randrange(2) if name == "queue" else 1
        item, weight = held.pop(-end)
        return ("queue_take", item, end) if name == "queue" else ("stack_pop", item, weight)

    for item in range(count):
        moved = random.randrange(item + 1)
        if item < 30:
            calls.append(("move", moved, 0))
        if name == "set":
            asked = random.randrange(count)
            if item % 9 != 4:
                calls.append(("set_add", item, 0))
            if item < 30 or item % 9 == 0:
                calls.append(("set_has", asked, asked <= item and asked % 9 != 4))
            continue
        held.append((item, random.randrange(-(1 << 62), 1 << 62)))
        calls.append(("queue_add", item, 0) if name == "queue" else ("stack_push", *held[-1]))
        calls += [take()] if item < 2 or random.random() < 0.1 else []
    if name == "set":
        return [
            *calls,
            *(("set_has", item, item % 9 != 4) for item in range(0, count, 1 + count // 50)),
        ]
    return [*calls, *(take() for _ in range(len(held)))]


def _shown(call: Call) -> str:
    verb, item, number = call
    return {
        "set_has": f"set_has(item {item}), which should give {int(number)}",
        "queue_take": f"queue_take({number}), which should give item {item}",
        "stack_push": f"stack_push(item {item}, {number})",
        "stack_pop": f"stack_pop, which should give item {item} with the weight {number}",
        "make": f"item {item} gets the id {number}",
        "move": f"item {item} moves",
    }.get(verb, f"{verb}(item {item})")


def _checked(name: str, calls: list[Call], move_every: int) -> Simulator:
    simulator = _run(name, calls, move_every).finish()
    opener = f"See it: carat-sim lab open repair {name}"
    (counter,) = (each for each in simulator.allocations() if each.name == "global 'driver_done'")
    if (done := int.from_bytes(simulator.read(counter.address, 8), "little")) < len(calls):
        lines = [f"the {name} gives wrong answers when memory moves"]
        for fault in simulator.faults[:1]:
            lines = [f"the program {ending(simulator)}: {fault.message}"]
        for stale in list(simulator._kernel.moves.stale.values())[:1]:
            lines.append(f"move {stale.move} left a stale pointer in '{stale.slot}'")
        recent = "; ".join(map(_shown, calls[max(done - 2, 0) : done + 1]))
        raise Wrong("\n".join([*lines, f"The {done + 1} steps so far end: {recent}", opener]))
    stats = simulator.stats()
    if pinned := stats["allocations"]["pinned"]:
        first = next((each.pin for each in simulator.allocations() if each.pin), None)
        found = re.search(r"pinned(: .*?) at .*:(\d+)", first or "")
        why = f"{found[1]}, on line {found[2]}" if found else ""
        raise Wrong(f"the answers are right, but {pinned} allocations were pinned{why}\n{opener}")
    if stats["tracking"]["stale_pointers"]:
        raise Wrong(f"the answers are right only by luck: a pointer went stale\n{opener}")
    return simulator


def moves_freely(name: str, random: Random) -> None:
    allow_only("malloc", "calloc", "realloc", "free", "memcpy", "memmove", "memset")
    for source in (Random(0), random):
        simulator = _checked(name, _calls(name, 24, source), 61)
    held = global_bytes() + sum(e.size for e in simulator.allocations() if e.kind == "heap")
    if held > _MOST_BYTES:
        raise Wrong(
            f"with 24 items, globals and heap take {held:,} bytes, and may take {_MOST_BYTES:,}"
        )
    blocks = _checked(name, _calls(name, _MANY, Random(0)), 9973).allocations()
    if name != "set" and (kept := sum(each.kind == "heap" for each in blocks) - _MANY) > 8:
        raise Wrong(f"after {_MANY:,} items went in and came out, {kept:,} blocks were never freed")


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
    runs=[_run(name, _calls(name, 24, Random(0))) for name in ("set", "queue", "stack")],
)
