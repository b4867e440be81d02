"""A linked program: its IR, and the source that reports quote."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from carat_sim.ir.debug import Location
from carat_sim.ir.demangle import demangle
from carat_sim.ir.module import Module

LIBRARY_PREFIX = "<libc>"  # stands for the folder of the C library's own source


_module_of = lru_cache(maxsize=1)(Module)  # loading makes several programs from one text


@dataclass(frozen=True, eq=False)
class Program:
    """What `load` returns. One program can be run any number of times."""

    name: str
    ir: str = field(repr=False)
    sources: dict[str, str] = field(repr=False)  # the user's own files
    violations: tuple[str, ...] = ()  # of CARAT's restrictions
    warnings: str = field(default="", repr=False)
    is_as_written: bool = False  # it is from sources alone, at -O0 or -Og

    @cached_property
    def module(self) -> Module:
        return _module_of(self.ir)

    def source_line(self, location: Location) -> str | None:
        lines = re.split("\r\n|\r|\n", self.sources.get(location.file, ""))
        known = location.file in self.sources and 0 < location.line <= len(lines)
        return lines[location.line - 1] if known else None

    def shown(self, function: str) -> str:
        """A function's name as its source has it."""
        places = self.module.debug.locations(self.module.location_of(function))
        return (places[0].function if places else "") or demangle(function)

    def is_users(self, location: Location) -> bool:
        return is_users_file(location.file)

    def own_functions(self) -> list[str]:
        """The functions that came from the user, and not from the C library."""
        return list(filter(self.is_own, self.module.bodies))

    def is_own(self, function: str) -> bool:
        places = self.module.debug.locations(self.module.location_of(function))
        return all(map(self.is_users, places))


def is_users_file(path: str) -> bool:
    return not path.startswith(LIBRARY_PREFIX)
