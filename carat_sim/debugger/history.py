"""What lets a run go backwards: names for its moments, and snapshots to replay from."""

from __future__ import annotations

from bisect import bisect_right, insort
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from carat_sim.machine.events import Event
from carat_sim.simulator.snapshots import Snapshot

SNAPSHOT_BUDGET = 256 << 20
_MOST_CHECKPOINTS = 200


class Moment(NamedTuple):
    """A tick is whatever happens between instructions: a phase, a patch or a request."""

    instruction: int
    tick: int = 0


class Mark(NamedTuple):
    """A place to stop: just after `instruction` instructions, or where move `move` then begins."""

    instruction: int
    move: int = 0
    kind: str = ""


@dataclass(frozen=True)
class Checkpoint:
    snapshot: Snapshot
    log: tuple[Event, ...]


def _instruction(checkpoint: Checkpoint) -> int:
    return checkpoint.snapshot.instruction


class Checkpoints:
    """Over budget they thin out, most where they are far from the newest."""

    def __init__(self, budget: int = SNAPSHOT_BUDGET) -> None:
        self.budget = budget
        self.size = 0
        self._kept: list[Checkpoint] = []
        self._users: Counter[int] = Counter()  # of each part, by id

    def before(self, instruction: int) -> Checkpoint:
        return self._kept[bisect_right(self._kept, instruction, key=_instruction) - 1]

    def add(self, checkpoint: Checkpoint) -> None:
        insort(self._kept, checkpoint, key=_instruction)
        self._count(checkpoint, 1)
        while len(self._kept) > 2 and (
            self.size > self.budget or len(self._kept) > _MOST_CHECKPOINTS
        ):
            self._count(self._kept.pop(self._least_missed(_instruction(checkpoint))), -1)

    def forget_after(self, instruction: int) -> None:
        while _instruction(self._kept[-1]) > instruction:
            self._count(self._kept.pop(), -1)

    def _least_missed(self, now: int) -> int:
        at = [*map(_instruction, self._kept), _instruction(self._kept[-1])]
        others = (i for i in range(1, len(self._kept)) if at[i] != now)
        return min(others, key=lambda i: (at[i + 1] - at[i - 1]) / abs(at[i] - now))

    def _count(self, checkpoint: Checkpoint, change: int) -> None:
        for part in checkpoint.snapshot.parts():
            self._users[id(part)] += change
            if self._users[id(part)] == (change > 0):
                self.size += change * len(part)
            if not self._users[id(part)]:
                del self._users[id(part)]
