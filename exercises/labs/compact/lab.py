"""The tests of lab 10."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from random import Random

from carat_sim import Config
from carat_sim.kernel.moves.policies import Piece, slide
from exercises.kit import (
    PAGE,
    Check,
    Lab,
    Outcome,
    Property,
    Run,
    Wrong,
    between,
    ending,
    shaped,
    student,
)

Blocks = list[tuple[int, int, bool]]
_BUDGET, _GOAL = 1536, 3
# In each, one block stands between two holes, and there is a third hole that it fits.
_EASY = [
    ([(32, 16, True), (80, 16, False)], (16, 128), 16),
    ([(48, 32, False), (112, 16, True), (160, 48, False)], (16, 208), 32),
    ([(16, 16, False), (48, 16, True), (64, 16, False), (128, 16, False)], (16, 192), 48),
]


def is_legal(blocks: Blocks, space: tuple[int, int], budget: int) -> list[tuple[int, int]]:
    with shaped("a list of (index, new start)", answer := student("plan", blocks, space, budget)):
        moves = [(range(len(blocks)).index(index), int(target)) for index, target in answer]
    places = {index: range(start, start + size) for index, (start, size, _) in enumerate(blocks)}
    for number, (index, target) in enumerate(moves):
        new = range(target, target + len(places.pop(index)))
        hit = [other for other, old in places.items() if old.start < new.stop and target < old.stop]
        problems = {
            "it is pinned": blocks[index][2],
            "it has moved already": index in dict(moves[:number]),
            "that is not a multiple of 16": target % 16,
            "that is outside the space": target < space[0] or new.stop > space[1],
            f"block {hit and hit[0]} is there": hit,
        }
        if problem := next(filter(problems.get, problems), None):
            raise Wrong(f"block {index} cannot go to {target}: {problem}")
        places[index] = new
    if (cost := sum(blocks[index][1] for index, _ in moves)) > budget:
        raise Wrong(f"you move {cost} bytes, which is over the budget")
    return moves


def _longest_run(places: list[tuple[int, int]], space: tuple[int, int]) -> int:
    edges = [(space[0], 0), *sorted(places), (space[1], 0)]
    return max(after - start - size for (start, size), (after, _) in pairwise(edges))


def helps(blocks: Blocks, space: tuple[int, int], budget: int) -> None:
    targets = dict(is_legal(blocks, space, budget))
    before = _longest_run([each[:2] for each in blocks], space)
    after = _longest_run([(targets.get(i, b[0]), b[1]) for i, b in enumerate(blocks)], space)
    if after <= before and (blocks, space, budget) in _EASY:
        raise Wrong(f"your moves, {list(targets.items())}, gain nothing, but one move would")


def _case(random: Random) -> tuple[Blocks, tuple[int, int], int]:
    blocks, end = [], 16
    for _ in range(random.randint(0, 7)):
        start = end + 16 * random.randint(0, 3)
        size = 16 * random.randint(1, 3)
        blocks.append((start, size, random.random() > 0.8))
        end = start + size
    return blocks, (16, end + 16 * random.randint(0, 2)), 16 * random.randint(0, 6)


def theirs(pieces: Sequence[Piece], spaces: Sequence[tuple[int, int]]) -> list[tuple[Piece, int]]:
    if len(pieces) < 20:  # the kernel also asks about the globals, and about whole pages
        return []
    blocks = [(each.start, each.size, each.pinned) for each in pieces]
    try:
        moves = is_legal(blocks, spaces[0], _BUDGET)
    except Wrong as wrong:
        raise Wrong(
            f"{wrong}\nblocks = {blocks}\nspace = {spaces[0]}\nbudget = {_BUDGET}"
        ) from None
    return [(pieces[index], target) for index, target in moves]


def sliding(
    pieces: Sequence[Piece], spaces: Sequence[tuple[int, int]]
) -> Iterator[tuple[Piece, int]]:
    spent = 0
    for piece, target in slide(pieces, spaces) if len(pieces) >= 20 else ():
        if (spent := spent + piece.size) <= _BUDGET:
            yield piece, target


def _run(policy: str, seed: int) -> Run:
    settings = {"kernel.compaction": f"{__file__}:{policy}" if policy else "none"}
    return Run(
        "holes", (Path(__file__).with_name("holes.c"),), Config(settings=settings), (str(seed),)
    )


def _longest(policy: str, seed: int) -> int:
    simulator = _run(policy, seed).finish()
    if simulator.status:
        raise Wrong(f"after your moves the program {ending(simulator)}")
    heap = sorted((b.address, b.size + 8) for b in simulator.allocations() if b.kind == "heap")
    return _longest_run(heap, (heap[0][0] & -PAGE, (heap[0][0] & -PAGE) + 4 * PAGE))


def gains(random: Random) -> Outcome:
    seeds = range(1, 9)  # the same heaps for everyone
    before, ours, slid = (sum(_longest(p, s) for s in seeds) for p in ("", "theirs", "sliding"))
    ratio = (ours - before) / max(slid - before, 1)
    told = f"you gain {ours - before} bytes, and sliding {slid - before}: {ratio:.2f} times as much"
    return Outcome(between(ratio, 1, _GOAL), told)


LAB = Lab(
    10,
    "A compaction policy",
    hints=(
        "Sliding spends the budget on the first blocks, wherever the holes are. Choose a window.",
        "A window of neighbouring blocks that has no pin, and fits the budget, can be emptied. Its "
        "blocks need not stay near: put them in holes elsewhere, and the whole window comes free.",
        "Try every window. Place its largest block first, in the smallest hole outside that fits.",
    ),
    tests=(
        Property("legal moves", 3, _case, helps, corners=_EASY),
        Check("gain for the cost", 7, gains, needs=1),
    ),
    runs=[_run("theirs", 1)],
)
