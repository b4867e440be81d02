"""A back end whose operations are C functions. The built-in ones are, and a plug-in can be."""

from __future__ import annotations

import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from carat_sim.config import Settings
from carat_sim.errors import UsageError
from carat_sim.hardware.backend import Backend, Object, Reach, Table
from carat_sim.hardware.caches import Meters
from carat_sim.machine.integers import signed
from carat_sim.machine.mechanisms import c, has_mechanism, text_of
from carat_sim.machine.pointers import Access
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.state import numbers_in
from carat_sim.machine.traps import Denied

if TYPE_CHECKING:
    from carat_sim.machine.c_plug_ins import PlugIn


class BackendInC(Backend):
    """Its operations are the C functions `PREFIX_permit`, `PREFIX_check` and `PREFIX_switch`.

    The machine calls those directly, unless a subclass overrides the method. Native code inlines
    `PREFIX_shortcut`, which does what `check` would for the usual access, or else gives NOWHERE.
    A class that lacks one of them inherits its parent's.
    """

    prefix: ClassVar[str]
    source: ClassVar[str] = ""  # a plug-in's C file, beside its Python

    @classmethod
    def _sources(cls) -> list[tuple[str, PlugIn | None]]:
        """The prefix of each class that has one, the nearest first, with its plug-in's C."""
        found: list[tuple[str, PlugIn | None]] = []
        for kind in (each for each in cls.__mro__ if issubclass(each, BackendInC)):
            if vars(kind).get("source") and "prefix" not in vars(kind):
                raise UsageError(f"{kind.__name__} has a source, and so needs a prefix")
            if "prefix" in vars(kind):
                found.append((kind.prefix, _built(kind) if vars(kind).get("source") else None))
        return found

    @classmethod
    def function_named(cls, name: str) -> str:
        """What `c` calls `PREFIX_name`, or nothing if there is no such function."""
        for prefix, plug_in in cls._sources():
            function = f"{plug_in.tag if plug_in else ''}{prefix}_{name}"
            if has_mechanism(function):
                return function
        return ""

    @classmethod
    def shortcut(cls, settings: Settings) -> str:
        return cls.function_named("check").removesuffix("check") + "shortcut"

    @classmethod
    def object_shortcut(cls, settings: Settings) -> str:
        """The C function that allows the usual access for `check_object`, if there is one."""
        return ""

    @classmethod
    def can_log(cls, settings: Settings) -> bool:
        """Whether it can catch up later with the accesses to open pages. See `open_pages.h`."""
        return False

    def meters(self) -> Meters:
        return self.hardware.tables.meters()

    def regions_table(self, lists: Any) -> Table:
        """For a scheme that keeps a list of regions for each domain."""
        state = self.hardware.machine.state
        rows = list[tuple[str, ...]]()
        raw = c.ffi.cast("Numbered *", c.ffi.addressof(lists))
        for domain in numbers_in(raw):
            for start, end, level in RangeMap(state, c.ranges_numbered(state.raw, raw, domain)[0]):
                rows.append((str(domain), f"{start:#x}", f"{end:#x}", Access(level).label))
        return Table("Regions", ("process", "start", "end", "permission"), rows)

    def own_state(self, struct: str) -> Any:
        """A zeroed struct of its C file's, which C finds as `cpu->scheme`. Snapshots include it."""
        machine = self.hardware.machine
        ffi = next((plug_in.ffi for _, plug_in in self._sources() if plug_in), c.ffi)
        machine.cpu.scheme = block = machine.state.take("u8", ffi.sizeof(struct))
        return ffi.cast(f"{struct} *", block)

    def call(self, name: str, *arguments: object) -> Any:
        """Call `PREFIX_name`, whose first parameter is the CPU."""
        return self.hardware.machine.call(_function(type(self), name), *arguments)

    def permit(self, domain: int, start: int, end: int, permission: Access, shift: int) -> None:
        self.call("permit", domain, start, end, permission, shift)

    def check(self, address: int, size: int, access: Access, register: int) -> Reach:
        answer = self.call("check", address, size, access, register)
        if answer.refusal:
            raise Denied(address, size, access, text_of(answer.refusal))
        return Reach(answer.start, answer.end, signed(answer.shift, 64))

    def check_object(self, origin: Object, address: int, size: int, access: Access) -> None:
        found = c.ffi.new("Object *", origin)
        if refusal := self.call("check_object", found, address, size, access):
            raise Denied(address, size, access, text_of(refusal))

    def switch(self, domain: int, accelerator: bool) -> None:
        self.call("switch", domain, accelerator)


@cache
def _built(kind: type[BackendInC]) -> PlugIn:
    from carat_sim.machine import c_plug_ins  # few runs need a compiler

    def fast_path(defined: set[str]) -> str:
        if f"{kind.prefix}_check" not in defined or f"{kind.prefix}_shortcut" in defined:
            return ""
        return f'#define NAMED(name) {kind.prefix}_##name\n#include "hardware/plug_in.h"\n'

    folder = Path(sys.modules[kind.__module__].__file__ or "").parent
    return c_plug_ins.load(folder / kind.source, fast_path)


@cache
def _function(kind: type[BackendInC], name: str) -> Any:
    if not (function := kind.function_named(name)):
        raise UsageError(f"the back end {kind.name} has no C function {kind.prefix}_{name}")
    return getattr(c, function)


def function_in_c(backend: type[Backend], method: str) -> str:
    """The C function that a method only passes its arguments to, if there is one."""
    if issubclass(backend, BackendInC) and getattr(backend, method) is getattr(BackendInC, method):
        _function(backend, method)  # it must be there
        return backend.function_named(method)
    return ""
