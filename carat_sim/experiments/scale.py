"""How large each workload is made, and which programs an experiment therefore runs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

from carat_sim.experiments.suites import Subject, workload

Choice = TypeVar("Choice")
# In full, each runs for some hundreds of millions of instructions.
SIZES = {
    "bfs": 1 << 17,
    "churn": 1_000_000,
    "clusters": 50_000,
    "compress": 6_000_000,
    "fft": 1 << 19,
    "field": 50_000,
    "filtering": 1 << 16,
    "gradient": 300_000,
    "hashtable": 2_000_000,
    "hospital": 8_000,
    "molecules": 12_000,
    "multigrid": 1 << 19,
    "network": 50_000,
    "options": 500_000,
    "pagerank": 1 << 17,
    "paths": 1 << 17,
    "rbtree": 200_000,
    "simplex": 400,
    "stencil": 1_000_000,
}
# Heaps of 60 to 330 MB, for the experiments that are about a TLB's reach.
LARGE_SIZES = {
    "bfs": 1 << 20,
    "compress": 30_000_000,
    "field": 300_000,
    "gradient": 1_500_000,
    "network": 400_000,
    "stencil": 8_000_000,
}
QUICK_PART = 16


@dataclass(frozen=True)
class Scale:
    is_quick: bool = False
    suite: tuple[Subject, ...] = ()

    def pick(self, quick: Choice, full: Choice) -> Choice:
        return quick if self.is_quick else full

    def smaller(self, *names: str, part: int) -> list[Subject]:
        """The same workloads on a part of their full input. A suite's inputs are its own."""
        return [] if self.suite else [workload(name, SIZES[name] // part) for name in names]

    def programs(self, *names: str, is_large: bool = False) -> list[Subject]:
        """The user's suite if there is one. Otherwise the named workloads, or all of them."""
        sizes = LARGE_SIZES if is_large else SIZES
        part = self.pick(QUICK_PART, 1)
        return list(self.suite) or [workload(name, sizes[name] // part) for name in names or sizes]
