"""The seam. A back end answers one question, from its own tables:

may the current domain make this access, and which physical bytes does it reach?
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import Enum, auto
from random import Random
from typing import Any, ClassVar, NamedTuple

from carat_sim.config import Setting, Settings
from carat_sim.hardware.mapping import MappingPolicy
from carat_sim.hardware.tables import TableMemory
from carat_sim.machine.integers import signed
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c, text_of
from carat_sim.machine.pointers import Access
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.state import numbers_in
from carat_sim.machine.traps import Denied


class CheckedBy(Enum):
    """Who asks the back end about an access."""

    GUARDS = auto()  # calls that the compiler inserts, and may optimise away
    HARDWARE = auto()  # the answer may translate the address
    NOBODY = auto()  # nothing is in the way: addresses are physical, and the bus only looks on


class Reach(NamedTuple):
    """The answer: `address + shift` is physical, and the same holds for all of [start, end).

    With `repeat`, accesses through this register may reuse the answer without asking, and each adds
    one to every counter named there. That lasts until a permission is taken away, the domain
    changes, or the back end expires one of the `tags`. The back end never hears of those accesses,
    so `repeat` is right only if asking again would change nothing else, not even an LRU order.
    """

    start: int
    end: int
    shift: int = 0
    repeat: tuple[str, ...] | None = None
    tags: tuple[Hashable, ...] = ()


class Object(NamedTuple):
    """What a pointer came from: a heap block, a global or a local variable.

    For a pointer whose origin is unknown, and one into a mapping, it is all addresses.
    """

    start: int
    end: int
    is_live: bool


class Table(NamedTuple):
    """Plain rows, for a report or a UI to draw."""

    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]


@dataclass(frozen=True)
class Hardware:
    """What a back end may use of the machine."""

    memory_size: int
    settings: Settings
    tables: TableMemory
    random: Callable[[str], Random]  # a seeded stream, by name
    expire: Callable[[Hashable], None]  # stop answers with this tag from being repeated
    machine: Machine  # for a back end that is written in C

    def guards_executed(self) -> int:
        return self.machine.counts().guards

    def pointers_moved(self) -> int:
        """The loads and stores of pointers so far. Only `checks_objects` has them counted."""
        return int(self.machine.cpu.pointers_moved)


class Backend(ABC):
    name: ClassVar[str]
    summary: ClassVar[str] = ""
    settings: ClassVar[tuple[Setting, ...]] = ()
    variants: ClassVar[tuple[dict[str, str], ...]] = ({},)  # the settings that `compare` tries
    unit: ClassVar[str] = ""  # its word for the range that one answer covers, such as page
    moves_by: ClassVar[str] = "patching"  # or remapping
    granule: ClassVar[int] = 1  # the bytes that share one permission: the most that any of them has
    checked_by: ClassVar[CheckedBy] = CheckedBy.HARDWARE
    checks_objects: ClassVar[bool] = False  # it is asked `check_object` too

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        # What it asks of the kernel:
        self.per_object = False  # grant each heap block apart, not whole pages
        self.translates_segments = False  # let the guest give a range a shift
        self.mapping = MappingPolicy()  # if it moves by remapping

    @abstractmethod
    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        """From now on a domain has this permission for [start, end), which lies at `+ shift`.

        Under remapping the range is whole pages, and one that is not in memory has no permission.
        """

    @abstractmethod
    def check(self, address: int, size: int, access: Access, register: int) -> Reach:
        """Answer for the first bytes of an access, or raise `Denied`.

        If the answer ends before the access does, the machine asks again for the rest. `register`
        numbers the SSA value that the address is an offset from, or the guard that asks. The C
        library's own accesses have negative ones.
        """

    @abstractmethod
    def switch(self, domain: int, accelerator: bool) -> None:
        """Accesses now come from this domain, on the CPU or on the accelerator."""

    def check_object(self, origin: Object, address: int, size: int, access: Access) -> None:  # noqa: B027
        """Raise `Denied` unless a pointer that came from this object may make the access."""

    def claim(self, start: int, end: int, space: int) -> None:  # noqa: B027 - most have no use for it
        """These pages now belong to the memory type of an address space, or with 0 to none."""

    def counters(self) -> dict[str, int]:
        """Exact counts. One with a `cost.` or `energy.` setting of the same name is charged."""
        return self.hardware.tables.counters()

    def meters(self) -> dict[str, Any]:
        """For a profile: the word in C that each counter is in proportion to, if there is one."""
        return {}

    def describe(self) -> list[Table]:
        return []


class BackendInC(Backend):
    """Its operations are the C functions `PREFIX_permit`, `PREFIX_check` and `PREFIX_switch`.

    The machine calls those directly, unless a subclass overrides the method. Native code inlines
    `PREFIX_shortcut`, which does what `check` would for the usual access, or else gives NOWHERE.
    """

    prefix: ClassVar[str]

    @classmethod
    def shortcut(cls, settings: Settings) -> str:
        return f"{cls.prefix}_shortcut"

    @classmethod
    def object_shortcut(cls, settings: Settings) -> str:
        """The C function that allows the usual access for `check_object`, if there is one."""
        return ""

    @classmethod
    def can_log(cls, settings: Settings) -> bool:
        """Whether it can catch up later with the accesses to open pages. See `open_pages.h`."""
        return False

    def meters(self) -> dict[str, Any]:
        return self.hardware.tables.meters()

    def _regions_table(self, lists: Any) -> Table:
        """For a scheme that keeps a list of regions for each domain."""
        state = self.hardware.machine.state
        rows = list[tuple[str, ...]]()
        for domain in numbers_in(lists):
            regions = c.ranges_numbered(state.raw, c.ffi.addressof(lists), domain)
            for start, end, level in RangeMap(state, regions[0]):
                rows.append((str(domain), f"{start:#x}", f"{end:#x}", Access(level).label))
        return Table("Regions", ("process", "start", "end", "permission"), rows)

    def _own_state(self, struct: str) -> Any:
        machine = self.hardware.machine
        machine.cpu.scheme = raw = machine.state.take(struct)
        return raw

    def _operation(self, name: str, *arguments: object) -> Any:
        return self.hardware.machine.call(getattr(c, f"{self.prefix}_{name}"), *arguments)

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        self._operation("permit", domain, start, end, permission, shift)

    def check(self, address: int, size: int, access: Access, register: int) -> Reach:
        answer = self._operation("check", address, size, access, register)
        if answer.refusal:
            raise Denied(address, size, access, text_of(answer.refusal))
        return Reach(answer.start, answer.end, signed(answer.shift, 64))

    def check_object(self, origin: Object, address: int, size: int, access: Access) -> None:
        found = c.ffi.new("Object *", origin)
        if refusal := self._operation("check_object", found, address, size, access):
            raise Denied(address, size, access, text_of(refusal))

    def switch(self, domain: int, accelerator: bool) -> None:
        self._operation("switch", domain, accelerator)


def prefix_in_c(backend: type[Backend], method: str) -> str:
    """The prefix of the C function that a method only passes its arguments to, if there is one."""
    if issubclass(backend, BackendInC) and getattr(backend, method) is getattr(BackendInC, method):
        return backend.prefix
    return ""


def nonzero(counts: dict[str, int]) -> dict[str, int]:
    """In order of name. A counter appears in the statistics once it has counted something."""
    return {name: count for name, count in sorted(counts.items()) if count}


def is_size(counter: str) -> bool:
    """It says how large something is, and not how often something happened."""
    return counter.endswith("_bytes") or counter == "regions"


def price(counter: str, cycles: int, picojoules: int, what: str) -> tuple[Setting, Setting]:
    return (
        Setting(f"cost.{counter}", str(cycles), f"cycles for {what}", "count"),
        Setting(f"energy.{counter}", str(picojoules), f"picojoules for {what}", "count"),
    )


ACCELERATOR = "accelerator_"  # the prefix of the accelerator's counters
# Whoever makes a table reference, it costs what a load does. Its cache misses are charged apart.
TABLE_PRICES = (
    *price("walk_refs", 1, 20, "a table read by a walker that hits in L1"),
    *price("update_refs", 1, 20, "a table read or write by the kernel that hits in L1"),
    *price("region_probes", 1, 20, "a guard's read of the region list that hits in L1"),
    *price("capability_refs", 1, 20, "a read of the capability table that hits in L1"),
)
