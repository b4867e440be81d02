"""The tests of lab 21."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from carat_sim import Config
from carat_sim.kernel.moves.collection import Block, Pointer, forward
from exercises.kit import Lab, Programs, Property, Run, Wrong, shaped, student

Heap = dict[int, Block]
_LONG = 3000


def _case(pins: float, random: Random) -> tuple[list[Pointer], Heap, int]:
    sizes, at = {}, 96
    for _ in range(random.randint(1, 8)):
        at += random.choice([0, 0, 16])
        sizes[at] = 16 * random.randint(1, 3)
        at += sizes[at]

    def pointers(most: int) -> list[Pointer]:
        owners = random.choices(list(sizes), k=random.randint(0, most))
        return [(each + random.choice([0, 0, 8, sizes[each]]), each) for each in owners]

    addresses = random.sample(list(sizes), len(sizes))
    heap = {each: (sizes[each], pointers(3), random.random() < pins) for each in addresses}
    return pointers(2), heap, random.choice([1024, 4096])


def _forwarding(roots: list[Pointer], heap: Heap, to_space: int) -> dict[int, int]:
    return forward(roots, dict(sorted(heap.items())), to_space)


def _compare(found: set[int], expected: set[int], heap: Heap) -> None:
    if lost := expected - found:
        why = "it is pinned" if heap[min(lost)][2] else "a pointer that was made from it is in use"
        raise Wrong(f"you left out the block at {min(lost)}, but {why}")
    if kept := found - expected:
        raise Wrong(f"you kept {min(kept)}, which is not the address of a live block")


def finds(roots: list[Pointer], heap: Heap, _to_space: int) -> None:
    with shaped("a set of addresses", answer := student("live", roots, heap)):
        _compare(set(answer), set(_forwarding(roots, heap, 0)), heap)


def forwards(roots: list[Pointer], heap: Heap, to_space: int) -> None:
    expected = _forwarding(roots, heap, to_space)
    with shaped("a dict of addresses", answer := student("forward", roots, heap, to_space)):
        _compare(set(answer.keys()), set(expected), heap)
    for old, new in expected.items():
        if answer[old] != new:
            why = "it is pinned" if new == old else f"the order is {list(expected)[:9]}"
            raise Wrong(f"you sent the block at {old} to {answer[old]}, not {new}: {why}")


def collects(roots: list[Pointer], heap: Heap, to_space: int) -> None:
    table = _forwarding(roots, heap, to_space)

    def compare(where: str, found: list[Pointer], before: list[Pointer]) -> None:
        for got, (value, owner) in zip(found, before, strict=True):
            if tuple(got) != (right := (value + table[owner] - owner, table[owner])):
                raise Wrong(f"the pointer {value, owner} {where} became {got}, not {right}")

    with shaped("the roots and the heap", answer := student("collect", roots, heap, to_space)):
        new_roots, new_heap = answer
        if sorted(new_heap) != sorted(table.values()):
            raise Wrong(f"your blocks are at {sorted(new_heap)}, not {sorted(table.values())}")
        compare("in the roots", new_roots, roots)
        for old, new in table.items():
            size, pointers, is_pinned = new_heap[new]
            compare(f"in the block at {old}", pointers, heap[old][1])
            if (size, is_pinned) != (heap[old][0], heap[old][2]):
                raise Wrong(f"the block at {old} changed its size, or whether it is pinned")


def hook(*arguments: Any) -> Any:
    return student("forward", *arguments)


def _long_list() -> None:
    heap: Heap = {16 * n: (16, [(16 * n + 16,) * 2], False) for n in range(1, _LONG)}
    try:
        collects([(16, 16)], heap | {16 * _LONG: (16, [], False)}, 1 << 20)
    except Wrong as wrong:
        raise Wrong(f"in a list of {_LONG} blocks, {str(wrong)[:200]}") from None


_CONFIG = Config(settings={"kernel.collector": f"{__file__}:hook"})
_RUNS = [
    Run("garbage", ("example:garbage",), _CONFIG),
    Run("forest", (Path(__file__).with_name("forest.c"),), _CONFIG),
]
LAB = Lab(
    21,
    "A copying collector",
    hints=(
        "Keep a list of owners to visit, and a set of those that you have seen. Go by a pointer's "
        "owner, never by its value.",
        "The forwarding table can be that set. A pinned block takes no room in the to-space, but "
        "its pointers still keep others alive.",
        "Make the whole table first. Then each pointer moves as far as its owner did.",
    ),
    tests=(
        Property("live blocks", 2, partial(_case, 0.1), finds),
        Property("Cheney's order", 2, partial(_case, 0), forwards),
        Property("pinned blocks", 2, partial(_case, 0.3), forwards),
        Property("pointers", 2, partial(_case, 0.2), collects),
        Programs("real programs", 2, _RUNS, {"settings": {}}, lambda *_: _long_list(), needs=4),
    ),
    runs=_RUNS,
)
