"""The seam. A back end answers one question, from its own tables:

may the current domain make this access, and which physical bytes does it reach?
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import Enum, auto
from random import Random
from typing import ClassVar, NamedTuple

from carat_sim.config import Setting, Settings
from carat_sim.hardware.caches import Meters
from carat_sim.hardware.mapping import MappingPolicy
from carat_sim.hardware.tables import TableMemory
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import VIRTUAL_START, Access

ADDRESSES = range(VIRTUAL_START, 1 << 46)  # the virtual ones, unless a scheme has others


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

    @property
    def page(self) -> int:
        return self.machine.page

    @property
    def cores(self) -> int:
        return self.settings.number("machine.cores")

    @property
    def core(self) -> int:
        """The one that is running."""
        return int(self.machine.cpu.bus.core)

    def interrupt_others(self, domain: int) -> list[int]:
        """Charge for reaching each other core that has run a domain, and return their numbers."""
        visited = c.bus_cores_of(self.machine.cpu, domain) & ~(1 << self.core)
        self.machine.cpu.bus.interrupts += visited.bit_count()
        return [core for core in range(self.cores) if visited >> core & 1]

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
    moves_by: ClassVar[str] = "patching"  # or remapping a page, or relocating a segment
    granule: int = 1  # the bytes that share one permission: the most that any of them has
    is_per_core: ClassVar[bool] = False  # `switch` is called when only the core changes, too
    checked_by: ClassVar[CheckedBy] = CheckedBy.HARDWARE
    checks_objects: ClassVar[bool] = False  # it is asked `check_object` too

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        # What it asks of the kernel:
        self.per_object = False  # grant each heap block apart, not whole pages
        self.translates_segments = False  # let the guest give a range a shift
        self.mapping = MappingPolicy()  # if it moves by remapping
        self.addresses = ADDRESSES  # the virtual ones that it can translate

    @classmethod
    def all_settings(cls) -> list[Setting]:
        """Its own, and those of the classes that it is built on."""
        each = (setting for kind in cls.__mro__[::-1] for setting in vars(kind).get("settings", ()))
        return list({setting.key: setting for setting in each}.values())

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

    def meters(self) -> Meters:
        """For a profile: where C keeps each counter, or something that rises in step with it."""
        return {}

    def describe(self) -> list[Table]:
        return []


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
    *price("interrupts", 1000, 0, "each other core that a shootdown or a world stop reaches"),
)
