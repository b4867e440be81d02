"""The figures that several experiments take from a run's statistics."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from carat_sim.experiments.trials import Key, Stats
from carat_sim.reports.timing import IDEAL


@dataclass(frozen=True)
class Results:
    by_key: Mapping[Key, Stats]

    def __getitem__(self, key: Key) -> Stats:
        return self.by_key[key]

    @property
    def programs(self) -> list[str]:
        return list(dict.fromkeys(program for program, _ in self.by_key))

    def under(self, variant: str) -> list[Stats]:
        return [stats for (_, name), stats in self.by_key.items() if name == variant]

    def kernels(self, variant: str) -> list[Stats]:
        return [stats["kernel"] for stats in self.under(variant)]


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def ideal_cycles(stats: Stats) -> int:
    return sum(stats["cycles"][each] for each in IDEAL)


def overhead(stats: Stats, cause: str = "protection") -> float:
    """As a share of the ideal machine's modelled cycles."""
    return ratio(stats["cycles"][cause], ideal_cycles(stats))


def references(stats: Stats) -> int:
    return int(stats["loads"] + stats["stores"] + stats["library_words"])


def count(stats: Stats, counter: str) -> int:
    """A back end reports a counter only once it has counted something."""
    return int(stats["protection"].get(counter, 0))


def mean(values: Iterable[float]) -> float:
    return statistics.fmean(list(values) or [0])


def geometric_mean(values: Iterable[float]) -> float:
    """Of those that are not zero."""
    positive = [each for each in values if each > 0]
    return statistics.geometric_mean(positive) if positive else 0.0


def mean_overhead(overheads: Iterable[float]) -> float:
    """The papers average run times, not overheads."""
    return geometric_mean(1 + each for each in overheads) - 1


def references_in_32_bits(stats: Stats) -> int:
    """A binary also saves and restores each return address, and its library moves 4-byte words."""
    return references(stats) + int(stats["library_words"] + 2 * stats["calls"])
