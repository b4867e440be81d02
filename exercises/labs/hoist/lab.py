"""The tests of lab 6."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from random import Random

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
from exercises.outlines import Blocks, Place, Step, filled, guards_in, path_to, runs_fewer

Loop = tuple[str, str, list[str]]
# Each shape is its blocks' successors, and its loops. A label is one letter.
_STRAIGHT = [("p:h h:hx x:", ["phh"]), ("p:h h:a a:hx x:", ["phha"])]
_BRANCHING = [
    ("p:h h:ax a:h x:", ["phha"]),
    ("p:h h:ab a:b b:hx x:", ["phhab"]),
    ("p:h h:a a:hb b:hx x:", ["phhab"]),
]
_NESTED = [
    ("p:h h:q q:i i:ia a:hx x:", ["phhqia", "qii"]),
    ("p:h h:qa q:i i:ia a:hx x:", ["qii", "phhqia"]),
    ("p:h h:q q:i i:ja j:i a:hx x:", ["qiij", "phhqija"]),
]


def _case(shapes: list[tuple[str, list[str]]], random: Random) -> tuple[Blocks, list[Loop]]:
    graph, loops = random.choice(shapes)
    blocks = filled(random, {each[0]: list(each[2:]) for each in graph.split()}, 0.15)
    return blocks, [(each[0], each[1], list(each[2:])) for each in loops]


def _unsafe(blocks: Blocks, loop: Loop, place: Place, guard: Step) -> str | None:
    _, header, labels = loop
    if place[0] not in labels:
        return "it is not in that loop"
    for label in labels:
        for step in {("call",), ("define", guard[2])}.intersection(blocks[label][0]):
            return f"that loop has {step}"
    if path := path_to(blocks, header, {header, *set(blocks).difference(labels)}, place[0]):
        return f"the path {' '.join(path)} skips it, so it could now stop a correct program"
    return None


def hook(blocks: Blocks, loops: list[Loop]) -> dict[int, str]:
    with shaped("a dict from guard ids to labels", answer := student("hoist", blocks, loops)):
        return {int(number): str(label) for number, label in answer.items()}


def hoists(blocks: Blocks, loops: list[Loop]) -> None:
    answer = hook(blocks, loops)
    for place, guard in guards_in(blocks):
        largest_first = sorted(loops, key=lambda loop: -len(loop[2]))
        why = {loop[0]: _unsafe(blocks, loop, place, guard) for loop in largest_first}
        chosen = answer.get(guard[1])
        best = next((p for p in why if not why[p]), None)
        if chosen and (reason := why.get(chosen, "that is no loop's preheader")):
            raise Wrong(f"you hoisted guard {guard[1]} to {chosen}, but {reason}")
        if chosen != best:
            raise Wrong(f"guard {guard[1]} could go as far as {best}")


_CONFIG = Config(move_every=101, settings={"carat.optimiser": f"{__file__}:hook"})
_RUNS = [Run("sums", (Path(__file__).with_name("sums.c"),), _CONFIG)]
LAB = Lab(
    6,
    "Hoist guards out of loops",
    hints=(
        "Write one function that says whether a guard may leave one loop. Try the largest first.",
        "For the third rule, search from the header, but never enter the guard's block.",
        "If that search follows an edge out of the loop, or to the header, the guard may not run.",
    ),
    tests=(
        Property("what does not change", 3, partial(_case, _STRAIGHT), hoists),
        Property("what is sure to run", 3, partial(_case, _BRANCHING), hoists),
        Property("nested loops", 2, partial(_case, _NESTED), hoists),
        Programs(
            "a real program", 2, _RUNS, {"settings": {"carat.opts": "none"}}, runs_fewer, needs=2
        ),
    ),
    runs=_RUNS,
)
