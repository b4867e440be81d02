"""Functions as plain data, for the labs on guard optimisation, and searches along their paths."""

from __future__ import annotations

from collections.abc import Iterator
from random import Random
from typing import Any

from carat_sim import Simulator
from exercises.kit import Wrong

Step = tuple[Any, ...]
Blocks = dict[str, tuple[list[Step], list[str]]]
Place = tuple[str, int]  # a block, and the index of a step in it


def filled(random: Random, edges: dict[str, list[str]], kills: float) -> Blocks:
    blocks: Blocks = {label: ([], successors) for label, successors in edges.items()}
    for number in range(random.randint(1, 2 * len(edges) + 2)):
        pointer = random.choice(["%p", "%p", "%q"])
        step: Step = (
            "guard",
            number,
            pointer,
            random.choice([8, 4]),
            random.choice(["load", "store"]),
        )
        if random.random() > 1 - kills:
            step = random.choice([("call",), ("define", pointer)])
        blocks[random.choice(list(edges))][0].append(step)
    return blocks


def guards_in(blocks: Blocks) -> Iterator[tuple[Place, Step]]:
    for label, (steps, _) in blocks.items():
        yield from (((label, at), step) for at, step in enumerate(steps) if step[0] == "guard")


def path_to(blocks: Blocks, start: str, goals: set[str], avoiding: str) -> list[str] | None:
    """A shortest way from the start of one block to the start of any of some others."""
    paths, seen = [[start]], {avoiding}
    for path in paths:
        if path[-1] in goals and len(path) > 1:
            return path
        if path[-1] not in seen:
            seen.add(path[-1])
            paths += ([*path, successor] for successor in blocks[path[-1]][1])
    return None


def runs_fewer(theirs: Simulator, usual: Simulator) -> None:
    after, before = (each.stats()["guards"]["executed"] for each in (theirs, usual))
    if after >= before:
        raise Wrong(f"it runs {after} guards, and {before} with no optimiser")
