"""The tests of lab 1."""

from __future__ import annotations

import math
from functools import partial
from random import Random

from carat_sim import Config
from carat_sim.backends import Access, Denied, Reach
from carat_sim.hardware.backend import CheckedBy
from exercises.kit import (
    Lab,
    Programs,
    Property,
    RegionBackend,
    Run,
    Wrong,
    student,
)

Regions = list[tuple[int, int, int]]
_ENDS = [(1000, 1, address, size, 1) for address in (0, 4, 4995, 4999, 6000) for size in (1, 4)]


def _ask(regions: Regions, address: int, size: int, need: int) -> tuple[bool, int]:
    looks: list[int] = []

    def region(index: int) -> tuple[int, int, int]:
        if not 0 <= index < len(regions):
            raise Wrong(f"there is no region {index}: count is {len(regions)}")
        looks.append(index)
        return regions[index]

    answer = student("allows", region, len(regions), address, size, need)
    if not isinstance(answer, bool):
        raise Wrong(f"expected True or False, but got {answer!r}")
    return answer, len(looks)


def _regions(random: Random, count: int, gaps: list[int]) -> Regions:
    regions, end = [], 0
    for _ in range(count):
        start = end + random.choice(gaps)
        regions.append((start, end := start + random.randint(1, 6), random.choice([2, 2, 1])))
    return regions


def _case(gaps: list[int], longest: int, random: Random) -> tuple[Regions, int, int, int]:
    regions = _regions(random, random.randint(0, 6), gaps)
    address = random.randint(0, regions[-1][1] + 1 if regions else 1)
    return regions, address, random.randint(1, longest), random.randint(1, 2)


def decides(regions: Regions, address: int, size: int, need: int) -> None:
    allowed = {at for start, end, level in regions if level >= need for at in range(start, end)}
    bad = sorted(set(range(address, address + size)) - allowed)
    answer = _ask(regions, address, size, need)[0]
    if answer and bad:
        raise Wrong(f"you allowed the access, but byte {bad[0]} does not have permission {need}")
    if not answer and not bad:
        raise Wrong(f"you refused the access, but each of its bytes has permission {need}")


def _long_case(random: Random) -> tuple[int, int, int, int, int]:
    count = random.choice([1000, 1000, 300, 64, 17])
    address = random.randrange(5 * count)
    size = random.choice([1, 2, 4, 8, 8, 40])
    return count, random.choice([0, 1]), address, size, random.randint(1, 2)


def is_quick(count: int, gap: int, address: int, size: int, need: int) -> None:
    regions = [(5 * n, 5 * n + 5 - gap, 2 if n % 11 else 1) for n in range(count)]
    told = (
        f"region n is (5 * n, 5 * n + {5 - gap}, 2), or has permission 1 if n is a multiple of 11"
    )
    try:
        decides(regions, address, size, need)
    except Wrong as wrong:
        raise type(wrong)(f"{wrong}\n{told}") from None
    touched = sum(start < address + size and address < end for start, end, _ in regions)
    limit = math.ceil(math.log2(count)) + 3 + touched
    if (looks := _ask(regions, address, size, need)[1]) > limit:
        raise Wrong(f"you made {looks} looks, and the limit here is {limit}\n{told}")


class Guards(RegionBackend):
    checked_by = CheckedBy.GUARDS

    def check(self, address: int, size: int, access: Access, register: int) -> Reach:
        regions = [(start, end, int(level)) for start, end, level in self.regions.runs()]
        if not _ask(regions, address, size, int(access))[0]:
            raise Denied(address, size, access, "your guard refused it")
        return Reach(address, address + size)


_RUNS = [
    Run(name, (f"example:{name}",), Config(backend=f"{__file__}:Guards", move_every=40))
    for name in ("protect", "list")
]
LAB = Lab(
    1,
    "Search the region list",
    hints=(
        "Find the last region that starts at or below the address. Could any other hold it?",
        "Use binary search for that, and keep each region that you fetch in a variable.",
        "Then walk right: each next region must start exactly where the one before it ended.",
    ),
    tests=(
        Property("accesses in one region", 3, partial(_case, [4, 5], 4), decides),
        Property("accesses that straddle", 3, partial(_case, [0, 0, 1], 12), decides, 400),
        Property("few looks", 2, _long_case, is_quick, 60, _ENDS, needs=2),
        Programs("real programs", 2, _RUNS, {"backend": "carat"}, needs=1),
    ),
    runs=_RUNS,
)
