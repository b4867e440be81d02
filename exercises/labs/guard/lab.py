"""The tests of lab 1."""

from __future__ import annotations

from functools import partial
from random import Random

from carat_sim import Config
from carat_sim.backends import Access, Denied, Reach
from exercises.kit import (
    Check,
    Lab,
    Programs,
    Property,
    RegionBackend,
    Run,
    Wrong,
    student,
)

Regions = list[tuple[int, int, int]]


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


def is_quick(random: Random) -> None:
    regions = _regions(random, 1000, [0, 4])
    for start, _, _ in random.sample(regions, 20):
        decides(regions, start, 1, 1)
        if (looks := _ask(regions, start, 1, 1)[1]) > 14:
            raise Wrong(f"you made {looks} looks at 1,000 regions for one byte; the limit is 14")


class Guards(RegionBackend):
    uses_guards, in_hardware = True, False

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
        Check("few looks", 2, is_quick),
        Programs("real programs", 2, _RUNS, {"backend": "carat"}),
    ),
    runs=_RUNS,
)
