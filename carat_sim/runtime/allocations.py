"""The allocation table of `allocations.c`, for the kernel to use."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c, c_field, c_string, text_of
from carat_sim.machine.pointers import NOWHERE, SWAPPED, Pointer
from carat_sim.machine.ranges import RangeMap

KINDS = ("heap", "global", "constant", "stack", "mapping", "block")


class Trace(NamedTuple):
    """The innermost few frames of a thread: for each, a routine's number and a pc."""

    process: int = 1
    positions: tuple[tuple[int, int], ...] = ()


class Pin(NamedTuple):
    reason: str
    trace: Trace


class PastMove(NamedTuple):
    number: int
    instruction: int
    source: int
    trace: Trace


class Allocation:
    """A view of an entry. Some time after it has been freed, only `is_freed` can be trusted."""

    __slots__ = ("_table", "identity", "raw")
    address: int = c_field("address")
    size: int = c_field("size")
    process: int = c_field("process")
    escape_count: int = c_field("escapes")

    def __init__(self, table: AllocationTable, raw: Any) -> None:
        self._table = table
        self.raw = raw
        self.identity: int = raw.identity

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Allocation) and other.identity == self.identity

    def __hash__(self) -> int:
        return self.identity

    @property
    def end(self) -> int:
        return self.address + self.size

    @property
    def pointer(self) -> Pointer:
        return Pointer(self.address, self.identity)

    @property
    def align(self) -> int:
        return 1 << int(self.raw.align_bits)

    @property
    def kind(self) -> str:
        return self._table.kinds[int(self.raw.kind)]

    @property
    def symbol(self) -> str:
        """Of a global."""
        return self._table.symbols.get(self.identity, "")

    @property
    def is_swapped(self) -> bool:
        return self.address >= SWAPPED

    @property
    def is_freed(self) -> bool:
        return bool(self.raw.is_freed or self.raw.identity != self.identity)

    @property
    def is_pinned(self) -> bool:
        return bool(self.raw.is_pinned)

    @property
    def has_holders(self) -> bool:
        """Whether it lasts until each of several processes has let go of it."""
        return bool(self.raw.has_holders)

    @property
    def shared_with(self) -> tuple[int, ...]:
        return self._table.guests.get(self.identity, ())

    def share_with(self, process: int) -> None:
        self.raw.is_shared = True
        if process not in self.shared_with:
            self._table.guests[self.identity] = (*self.shared_with, process)

    def unwritten(self, address: int, size: int) -> list[bool]:
        """For each of some bytes, whether the checker knows that it was never written."""
        if c.marks_find(self.raw, address, size) == NOWHERE:
            return [False] * size
        return [c.marks_find(self.raw, address + at, 1) != NOWHERE for at in range(size)]

    # Its history

    @property
    def made(self) -> Trace:
        return self._table.trace(self.raw.made)

    @property
    def freed(self) -> Trace:
        return self._table.trace(self.raw.freed if self.is_freed else 0)

    @property
    def observed(self) -> Pin | None:
        """Why it is pinned. Under the paper's tracking, why it should have been."""
        history = self.raw.has_history and c.history_of(self._table.raw, self.raw)
        if not history or not history.pin_reason:
            return None
        return Pin(text_of(history.pin_reason), self._table.trace(history.pin_trace))

    @property
    def moved(self) -> PastMove | None:
        past = self.raw.has_history and c.history_of(self._table.raw, self.raw)
        if not past or not past.move_number:
            return None
        trace = self._table.trace(past.move_trace)
        return PastMove(past.move_number, past.move_instruction, past.move_source, trace)


class AllocationTable:
    def __init__(self, machine: Machine, is_exact: bool) -> None:
        self._machine = machine
        self.kinds = list(KINDS)  # a back end may add its own
        self.symbols: dict[int, str] = {}
        self.guests: dict[int, tuple[int, ...]] = {}  # the processes that each is shared with
        self.raw = machine.cpu.table = machine.state.take("AllocationTable")
        c.table_init(self.raw, machine.state.raw)
        self._pins = machine.cpu.pins = machine.state.take("Pins")
        self._pins.is_exact = is_exact
        self._unheeded = RangeMap(machine.state, self._pins.ignored)
        self._freed_peaks = RangeMap(machine.state, self.raw.freed_peaks)
        machine.connect(machine.cpu, "announce", self._announce)

    def __len__(self) -> int:
        return int(self.raw.live)

    def _view(self, raw: Any) -> Allocation | None:
        return Allocation(self, raw) if raw else None

    def __getitem__(self, identity: int) -> Allocation:
        return Allocation(self, c.table_find(self.raw, identity))

    def get(self, identity: int) -> Allocation | None:
        """A live allocation, or a recently freed one."""
        return self._view(c.table_find(self.raw, identity))

    def live(self, identity: int) -> Allocation | None:
        found = self.get(identity)
        return None if found is None or found.is_freed else found

    def all(self) -> list[Allocation]:
        """The live ones, in the order that they were made."""
        return [self[each] for each in sorted(self._machine.collect_words(c.table_list_live))]

    # By address

    def containing(self, address: int) -> Allocation | None:
        return self._view(c.table_containing(self.raw, address)) if 0 <= address < 1 << 64 else None

    def at_or_below(self, address: int) -> Allocation | None:
        below = c.ranges_floor(c.table_by_address(self.raw), address)
        return self[below.value] if below else None

    def starting_in(self, start: int, end: int) -> list[Allocation]:
        return [
            self[each] for each in self._machine.collect_words(c.table_list_between, start, end)
        ]

    def window(self, first: int, count: int) -> Iterator[Allocation]:
        """Some of them, counted in address order."""
        each = c.ranges_nth(c.table_by_address(self.raw), first)
        for _ in range(count):
            if not each:
                return
            yield self[each.value]
            each = each.next

    def rank(self, address: int) -> int:
        return int(c.ranges_rank(c.table_by_address(self.raw), address))

    # Pointers

    def owner(self, pointer: Pointer) -> Allocation | None:
        """Where a pointer came from. One rebuilt from a number is looked up by its address."""
        return self._view(c.table_owner(self.raw, (pointer.address, pointer.identity)))

    def handle(self, pointer: Pointer) -> Pointer:
        """A form of a pointer that no move changes, for the kernel and the library to keep."""
        handle = c.handle_of(self._machine.cpu, (pointer.address, pointer.identity))
        return Pointer(handle.bits, handle.identity)

    def from_handle(self, handle: Pointer) -> Pointer:
        return handle + int(c.distance_moved(self._machine.cpu, handle.identity))

    def observe(self, pointer: Pointer, reason: str = "its address was used as a number") -> int:
        """An address as a mere number, which pins its allocation."""
        if pointer.identity:
            self._machine.call(c.observe_because, pointer.identity, c_string(reason))
        return pointer.address

    # Choosing one to move

    def pick_random(self, random: Random) -> Allocation | None:
        """Any allocation that is in memory, if a few tries find one."""
        places = (random.randrange(len(self)) for _ in range(8 if len(self) else 0))
        tries = (self[c.table_identity_at(self.raw, place)] for place in places)
        return next((each for each in tries if not each.is_swapped), None)

    def pick_worst(self) -> Allocation | None:
        """The allocation in memory with the most escapes."""
        return self.get(c.table_most_escaped(self.raw))

    def newest(self, kind: str) -> Allocation | None:
        return self.get(c.table_newest(self.raw, self.kinds.index(kind)))

    # For reports

    @property
    def pinned(self) -> int:
        """How many ever have been."""
        return int(self._pins.total)

    def unheeded_pins(self) -> Iterator[Allocation]:
        """Those that the paper's tracking did not pin, though their addresses were observed."""
        return filter(None, (self.get(identity) for _, _, identity in self._unheeded))

    def trace(self, number: int) -> Trace:
        if not number:
            return Trace()
        raw = self.raw.traces.all[number]
        positions = ((raw.positions[i][0], raw.positions[i][1]) for i in range(raw.length))
        return Trace(raw.process, tuple(positions))

    def histogram(self) -> dict[int, int]:
        """For each number of escapes, how many allocations had that many at their peak."""
        counts = Counter(self._machine.collect_words(c.table_list_peaks))
        counts.update({peak: count for peak, _, count in self._freed_peaks})
        return dict(sorted(counts.items()))

    def _announce(self, event: int, identity: int, slot: int, value: int) -> None:
        emit = self._machine.events.emit
        if event == c.EVENT_ESCAPE:
            emit("escape", slot=slot, allocation=identity, value=value)
            return
        each = self[identity]
        if pin := event == c.EVENT_PIN and each.observed:
            emit("pin", allocation=identity, reason=pin.reason)
        else:
            kind = "allocate" if event == c.EVENT_ALLOCATE else "free"
            emit(kind, allocation=identity, type=each.kind, address=each.address, size=each.size)
