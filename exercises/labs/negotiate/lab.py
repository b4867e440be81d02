"""The tests of lab 2."""

from __future__ import annotations

from functools import partial
from itertools import permutations
from random import Random

from carat_sim import Config
from exercises.kit import (
    PAGE,
    Lab,
    Programs,
    Property,
    Run,
    Wrong,
    shaped,
    student,
)

Blocks = list[tuple[int, int, bool]]


def _case(pages: int, pins: float, random: Random) -> tuple[int, Blocks]:
    step = PAGE // 4
    count = 2 * random.randint(0, 2 * pages)
    edges = sorted(step * random.randint(0, 4 * pages) for _ in range(count))
    pairs = zip(edges[::2], edges[1::2], strict=True)
    blocks = [(start, end, random.random() > 1 - pins) for start, end in pairs if start < end]
    random.shuffle(blocks)
    return step * random.randrange(4 * pages), blocks


def _chains(*crossings: tuple[int, ...]) -> list[tuple[int, Blocks]]:
    """Each block is cut only once the range has grown over the last. They come in every order."""
    cases = []
    for edges in crossings:
        blocks = [((4 + edge) * PAGE - 1024, (4 + edge) * PAGE + 1024, False) for edge in edges]
        cases += [(4 * PAGE + 2048, list(order)) for order in permutations(blocks)]
    return cases


def agrees(address: int, blocks: Blocks) -> tuple[int, int] | None:
    answer = student("negotiate", address, blocks)
    near = range(max(0, address // PAGE - 12) * PAGE, address + 12 * PAGE, PAGE)
    clean = [edge for edge in near if not any(low < edge < high for low, high, _ in blocks)]
    start = max(e for e in clean if e <= address)
    end = min(e for e in clean if e > address)
    pinned = [block for block in blocks if block[2] and start <= block[0] < end]
    why = ""
    if pinned:
        why = f"{pinned[0]} is pinned"
    elif end - start > 3 * PAGE:
        why = "it is over 3 pages"
    if answer is None:
        if not why:
            raise Wrong(f"you refused, but {(start, end)} could move")
        return None
    with shaped("(start, end) or None", answer):
        low, high = map(int, answer)
    for block in blocks:
        if block[0] < low < block[1] or block[0] < high < block[1]:
            raise Wrong(f"your range {answer} cuts the block {block} at {block[0]:#x} in two")
    if why:
        raise Wrong(f"you agreed, but the range is {(start, end)} and {why}")
    if (low, high) != (start, end):
        raise Wrong(f"you chose {answer}; the smallest whole pages that will do are {(start, end)}")
    return low, high


_TOO_LONG = _chains((1, 2, 3), (0, -1, -2), (0, 1, 2), (-1, 0, 1))
_CONFIG = Config(move_every=25, settings={"kernel.negotiator": f"{__file__}:agrees"})
_RUNS = [Run(name, (f"example:{name}",), _CONFIG) for name in ("list", "pinned")]
LAB = Lab(
    2,
    "Negotiate a page move",
    hints=(
        "Start from the page that holds the address. A block is cut if start < edge < end.",
        "Growing over one block can cut another. Repeat until nothing changes.",
        "Look for pins only once the range is final. A block that just touches it is outside it.",
    ),
    tests=(
        Property("growing", 4, partial(_case, 3, 0), agrees, corners=_chains((1, 2), (0, -1))),
        Property("refusing", 4, partial(_case, 7, 0.2), agrees, 400, _TOO_LONG),
        Programs("real programs", 2, _RUNS, {"settings": {}}, needs=1),
    ),
    runs=_RUNS,
)
