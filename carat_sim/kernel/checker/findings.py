"""Findings, as values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from carat_sim.config import Setting
from carat_sim.hardware.backend import Object
from carat_sim.kernel.process.faults import Fault
from carat_sim.machine.pointers import Access

SETTING = Setting(
    "check.memory",
    "auto",
    "report memory errors; auto is warn for sources at -O0 and -Og",
    choices=("auto", "warn", "stop", "off"),
)
_FIELDS = ("kind", "file", "line", "message", "count")


class Cause(Enum):
    """What happened to the object, some time before the mistake showed."""

    MADE = auto()
    ENDED = auto()  # it was freed, or its function returned
    LOST = auto()  # the last pointer to it went
    CALLED = auto()  # it is a variable with no address, so its function began


class BadAccess(NamedTuple):
    origin: Object
    address: int
    size: int
    access: Access


@dataclass(frozen=True, eq=False)
class Finding(Mapping[str, Any]):
    """One kind of mistake on one line. As a mapping, it is its entry in the statistics."""

    kind: str
    file: str | None
    line: int | None
    message: str
    count: int
    first: Fault  # all that was true the first time
    cause: Cause
    identity: int  # of the object; or with CALLED, the function's number
    bad_access: BadAccess | None = None
    was_stopped: bool = False  # by the running scheme, at that same instruction
    lesson: str = ""  # what that scheme made of it

    def __getitem__(self, field: str) -> Any:
        return {each: getattr(self, each) for each in _FIELDS}[field]

    def __iter__(self) -> Iterator[str]:
        return iter(_FIELDS)

    def __len__(self) -> int:
        return len(_FIELDS)
