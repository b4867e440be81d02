"""The seam. A back end answers one question, from its own tables:

may the current domain make this access, and which physical bytes does it reach?
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from carat_sim.config import Setting, Settings
from carat_sim.machine.pointers import Access


class Reach(NamedTuple):
    """The answer: `address + shift` is physical, and the same holds for all of [start, end)."""

    start: int
    end: int
    shift: int = 0


class Table(NamedTuple):
    """Plain rows, for a report or a UI to draw."""

    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]


@dataclass(frozen=True)
class Hardware:
    """What a back end may know of the machine."""

    memory_size: int
    settings: Settings
    checks_made: Callable[[], int]  # every check so far, including those that an open port answered


class Backend(ABC):
    name: ClassVar[str]
    summary: ClassVar[str]
    settings: ClassVar[tuple[Setting, ...]] = ()
    uses_guards: ClassVar[bool] = False  # the compiler inserts the checks, not the hardware
    moves_by: ClassVar[str] = "patching"

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self.per_object = False  # the kernel grants each heap block apart, not whole pages

    @abstractmethod
    def permit(self, domain: int, start: int, end: int, permission: Access) -> None:
        """The kernel has changed a domain's permission for [start, end)."""

    @abstractmethod
    def check(self, address: int, size: int, access: Access) -> Reach:
        """Answer for the first bytes of an access, or raise `Denied`.

        If the answer ends before the access does, the machine asks again for the rest. It does not
        ask again from the same instruction about any address in the answer, until a permission is
        taken away or the domain changes.
        """

    @abstractmethod
    def switch(self, domain: int) -> None:
        """Accesses now come from this domain."""

    def counters(self) -> dict[str, int]:
        """Exact counts. Each one that has a `cost.` setting of the same name is charged."""
        return {"table_refs": 0, "table_bytes": 0}

    def describe(self) -> list[Table]:
        return []
