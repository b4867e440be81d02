"""The tests of lab 5."""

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
from exercises.outlines import Blocks, Place, Step, filled, guards_in, runs_fewer


def _case(most: int, loops: bool, random: Random) -> tuple[Blocks]:
    labels = "abcde"[: random.randint(1, most)]
    edges: dict[str, list[str]] = {label: [] for label in labels}
    for at in range(1, len(labels)):
        edges[random.choice(labels[:at])].append(labels[at])
        source = random.choice(labels if loops else labels[:at])
        if labels[at] not in edges[source]:
            edges[source].append(labels[at])
    return (filled(random, edges, 0.2),)


def _exposed(blocks: Blocks, place: Place, guard: Step) -> str | None:
    """Why a guard is needed: a way back from it that meets no cover."""
    trails = [(place, [place[0]])]
    seen = set()
    for (label, before), path in trails:
        for step in reversed(blocks[label][0][:before]):
            if step in (("call",), ("define", guard[2])):
                return f"on the path {' '.join(path)}, nothing covers it after {step}"
            if step[2:3] == guard[2:3] and step[3] >= guard[3] and step[4] in (guard[4], "store"):
                break
        else:
            if label == next(iter(blocks)):
                return f"on the path {' '.join(path)} from the entry, nothing covers it"
            for source, (steps, successors) in blocks.items():
                if label in successors and source not in seen:
                    seen.add(source)
                    trails.append(((source, len(steps)), [source, *path]))
    return None


def hook(blocks: Blocks, loops: object = None) -> dict[int, None]:
    with shaped("a list of guard ids", answer := student("redundant", blocks)):
        return dict.fromkeys(map(int, answer))


def finds_them(blocks: Blocks) -> None:
    removed = hook(blocks)
    for place, guard in guards_in(blocks):
        why = _exposed(blocks, place, guard)
        if why and guard[1] in removed:
            raise Wrong(f"you removed guard {guard[1]}, but {why}")
        if not why and guard[1] not in removed:
            raise Wrong(f"you kept guard {guard[1]}, but it is covered on every path")


_CONFIG = Config(move_every=101, settings={"carat.optimiser": f"{__file__}:hook"})
_RUNS = [Run("sums", (Path(__file__).with_name("sums.c"),), _CONFIG)]
LAB = Lab(
    5,
    "Remove redundant guards",
    hints=(
        "This is available expressions. A fact is (pointer, size, kind): such a guard would pass.",
        "Let a guard add a fact for every guard in the function that it covers. Then the facts at "
        "the top of a block are just the intersection of those at the end of its predecessors.",
        "Start the entry with no facts and every other block with all of them, and repeat until "
        "nothing changes. Starting with none loses the facts that hold around a loop.",
    ),
    tests=(
        Property("one block", 2, partial(_case, 1, False), finds_them),
        Property("branches", 3, partial(_case, 5, False), finds_them, 400),
        Property("loops", 3, partial(_case, 5, True), finds_them, 400),
        Programs(
            "a real program", 2, _RUNS, {"settings": {"carat.opts": "none"}}, runs_fewer, needs=2
        ),
    ),
    runs=_RUNS,
)
