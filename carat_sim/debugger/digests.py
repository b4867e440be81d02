"""Noticing that a replay is not the run that was recorded.

At intervals we take a digest of what the program itself can see. It leaves out everything that
depends on the tier, and the modelled cycles, which a later release may price differently.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple
from zlib import crc32

from carat_sim.debugger.code_view import CodeView
from carat_sim.debugger.history import Moment
from carat_sim.errors import UsageError
from carat_sim.kernel.kernel import Kernel
from carat_sim.runtime.allocations import Allocation
from carat_sim.variables.scope import Scope

# The interval grows with the run, so that a digest never costs much beside what it covers.
_SHORTEST_INTERVAL, _LONGEST_INTERVAL, _PER_DOUBLING = 128, 1 << 24, 8
_MOST_BLOCKS, _MOST_VARIABLES, _MOST_BYTES = 48, 24, 256


class Digest(NamedTuple):
    place: str  # in the source, for a message
    path: int
    output: int
    addresses: int
    values: int


@dataclass(frozen=True)
class Departure:
    """The replay was right at `agreed`, and had gone wrong by `noticed`."""

    agreed: Moment
    noticed: Moment
    reason: str


def next_digest(instruction: int) -> int:
    """The first instruction count after this one that has a digest."""
    interval = (1 << instruction.bit_length()) // 2 // _PER_DOUBLING
    interval = min(max(interval, _SHORTEST_INTERVAL), _LONGEST_INTERVAL)
    return (instruction // interval + 1) * interval


def digest_of(kernel: Kernel, transcript: bytes) -> Digest:
    counts, thread = kernel.machine.counts(), kernel.scheduler.current
    place = CodeView(kernel).location
    path = counts.loads, counts.stores, counts.calls, thread and thread.number, kernel.loop.status
    blocks = list(_some_blocks(kernel))
    layout = [(each.identity, each.address, each.size) for each in blocks]
    return Digest(
        str(place or ""),
        path=_hash([repr((*path, place and place.line)).encode()]),
        output=crc32(transcript),
        addresses=_hash([repr((len(kernel.table), layout)).encode()]),
        values=_hash((*_variables(kernel), *_contents(kernel, blocks))),
    )


def _hash(parts: Iterable[bytes]) -> int:
    return crc32(b"\0".join(parts))


def _some_blocks(kernel: Kernel) -> Iterator[Allocation]:
    """All of them, or an even sample of many."""
    count = len(kernel.table)
    for rank in range(0, count, count // _MOST_BLOCKS + 1):
        yield from kernel.table.window(rank, 1)


def _contents(kernel: Kernel, blocks: list[Allocation]) -> Iterator[bytes]:
    for each in blocks:
        if each.kind in ("heap", "global"):
            size = min(each.size, _MOST_BYTES)
            yield kernel.space.peek(each.address, size, kernel.allocator.viewer(each))


def _variables(kernel: Kernel) -> Iterator[bytes]:
    if not kernel.scheduler.current:
        return
    scope = Scope(kernel, 0)
    for each in islice(scope.locals().values(), _MOST_VARIABLES):
        with suppress(UsageError):  # it has been optimised out
            yield scope.memory.bytes_of(each, _MOST_BYTES)


def _difference(recorded: Digest, found: Digest) -> str:
    words = {
        "path": "the path that it took",
        "output": "its output",
        "addresses": "its addresses",
        "values": "the values in its memory",
    }
    parts = [
        word for name, word in words.items() if getattr(recorded, name) != getattr(found, name)
    ]
    listed = " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
    if recorded.place != found.place and recorded.place and found.place:
        listed += f"; it is at {found.place}, and the recording at {recorded.place}"
    elif found.place:
        listed += f", at {found.place}"
    return f"it differs in {listed}" if parts else ""


class Trail:
    """The digests of one future, and those that a recording says it should have."""

    def __init__(self) -> None:
        self.digests: dict[Moment, Digest] = {}
        self.departure: Departure | None = None
        self._recorded: dict[Moment, Digest] = {}
        self._moments: list[Moment] = []  # of those, in order
        self._last = Moment(0)  # that the recorded run is known to have reached

    def expect(self, recorded: dict[Moment, Digest], saved_at: Moment) -> None:
        self._recorded, self._moments = recorded, sorted(recorded)
        self._last = max([saved_at, *recorded])

    def next_stop(self, instruction: int) -> int:
        later = bisect_right(self._moments, instruction, key=lambda each: each.instruction)
        recorded = [each.instruction for each in self._moments[later : later + 1]]
        return min([next_digest(instruction), *recorded])

    def visit(self, now: Moment, take_digest: Callable[[], Digest]) -> None:
        is_due = now == Moment(next_digest(now.instruction - 1))
        if now in self.digests or not (is_due or now in self._recorded):
            return
        found = self.digests[now] = take_digest()
        if reason := _difference(self._recorded.get(now, found), found):
            self.depart(now, reason)

    def stop(self, now: Moment, has_ended: bool) -> None:
        """The run can go no further."""
        if now < self._last:
            how = "has ended" if has_ended else "waits for input"
            self.depart(now, f"it {how}, where the recording went on")

    def depart(self, now: Moment, reason: str) -> None:
        if not self.departure or now < self.departure.noticed:
            agreed = max((each for each in self._moments if each < now), default=Moment(0))
            self.departure = Departure(agreed, now, reason)

    def branch(self, now: Moment) -> Trail:
        """For a new future, which no recording foretells."""
        trail = Trail()
        trail.digests = {at: each for at, each in self.digests.items() if at <= now}
        trail.departure = self.departure
        trail.expect({at: each for at, each in self._recorded.items() if at <= now}, now)
        return trail
