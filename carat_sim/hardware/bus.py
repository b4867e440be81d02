"""Connects a back end to the machine. `bus.c` then puts the questions to it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from carat_sim.config import Settings
from carat_sim.hardware.backend import Backend, BackendInC, CheckedBy, Hardware, Object, prefix_in_c
from carat_sim.hardware.data_cache import DataCaches
from carat_sim.hardware.tables import TableMemory
from carat_sim.machine.machine import Machine, has_mechanism
from carat_sim.machine.mechanisms import c, c_field, c_string
from carat_sim.machine.pointers import SIGN, WORD, Access
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.traps import Denied


class Work(NamedTuple):
    instructions: int
    accesses: int
    library_words: int


def shortcut_of(backend: type[Backend], settings: Settings, has_profile: bool) -> str:
    """A profile and the data caches must each see a miss when it happens, so they allow no log."""
    if issubclass(backend, BackendInC) and prefix_in_c(backend, "check"):
        may_log = not has_profile and settings["cache.model"] == "off"
        if may_log and backend.can_log(settings):
            return "logging_shortcut"
        return backend.shortcut(settings)
    return "repeats_shortcut"


def _check_of(backend: type[Backend]) -> str:
    """A fast path has a `quick_check`, which does what `check` does and prepares its shortcut."""
    prefix = prefix_in_c(backend, "check") or "repeats"
    quick = f"{prefix}_quick_check"
    return quick if has_mechanism(quick) else f"{prefix}_check"


def object_shortcut_of(backend: type[Backend], settings: Settings) -> str:
    if issubclass(backend, BackendInC) and prefix_in_c(backend, "check_object"):
        return backend.object_shortcut(settings)
    return ""


class Repeats:
    """The answers that a back end written in Python has let the machine reuse."""

    def __init__(self, machine: Machine) -> None:
        self.is_on = True  # off only to test that repeating changes no count
        self._machine = machine
        self.raw = machine.state.take("Repeats")
        self._counters: dict[int, tuple[str, ...]] = {}  # what each use of a kept answer adds to
        self._tagged: dict[Hashable, set[int]] = defaultdict(set)
        self._counts: Counter[str] = Counter()

    def keep(self, index: int, register: int, repeat: tuple[str, ...], tags: Any) -> None:
        answer = self.raw.answer
        self._drop(index)
        if self.is_on and answer.start < SIGN:
            end = min(answer.end, SIGN - 1)
            epoch = self._machine.cpu.epoch
            self.raw.kept[index] = answer.start, end, answer.shift, epoch, register
            self._counters[index] = repeat
            for tag in tags:
                self._tagged[tag].add(index)

    def _drop(self, index: int) -> None:
        kept = self.raw.kept[index]
        for name in self._counters.pop(index, ()):
            self._counts[name] += kept.uses
        kept.epoch = kept.uses = 0

    def expire(self, tag: Hashable) -> None:
        for index in self._tagged.pop(tag, ()):
            self._drop(index)

    def drop_all(self) -> None:
        self._tagged.clear()
        for index in list(self._counters):
            self._drop(index)

    def counts(self) -> Counter[str]:
        counts = self._counts.copy()
        for index, names in self._counters.items():
            for name in names:
                counts[name] += self.raw.kept[index].uses
        return +counts


class Bus:
    domain: int = c_field("domain")

    def __init__(self, machine: Machine, kind: type[Backend], settings: Settings) -> None:
        self.machine, self.settings = machine, settings
        self.after_asking: Callable[[], None] | None = None  # a back end that is written in Python
        self.raw = raw = machine.cpu.bus = machine.state.take("Bus")
        self.in_swap = RangeMap(machine.state, raw.in_swap)
        self.caches = DataCaches(machine, settings) if settings["cache.model"] == "on" else None
        self.repeats = Repeats(machine)
        self._accelerator = False
        self._work_at_switch = self._accelerated = Work(0, 0, 0)
        tables = TableMemory(machine.state)
        if self.caches:
            raw.caches = tables.raw.caches = self.caches.raw
        services = tables, machine.random, self.repeats.expire, machine
        self.backend = kind(Hardware(machine.memory.size, settings, *services))

        raw.uses_guards = kind.checked_by is CheckedBy.GUARDS
        raw.translates = kind.checked_by is CheckedBy.HARDWARE
        raw.repeats = self.repeats.raw
        raw.check = getattr(c, _check_of(kind))
        machine.connect(raw.repeats, "ask", self._ask)
        if prefix := prefix_in_c(kind, "permit"):
            raw.permit = getattr(c, f"{prefix}_permit")
        else:
            machine.connect(raw, "permit", self._permit)
        if kind.checks_objects:
            machine.call(c.locals_init)
            if prefix := prefix_in_c(kind, "check_object"):
                raw.check_object = getattr(c, f"{prefix}_check_object")
            else:
                machine.connect(raw, "check_object", self._check_object)

    def _ask(self, index: int, address: int, size: int, access: int, register: int) -> None:
        answer = self.raw.repeats.answer
        try:
            reach = self.backend.check(address, size, Access(access), register)
        except Denied as denied:
            answer.refusal = c_string(str(denied.reason))
            return
        finally:
            self._has_asked()
        start, end, shift, repeat, tags = reach
        answer.start, answer.end = min(max(start, 0), WORD), min(max(end, 0), WORD)
        answer.shift = shift & WORD
        if repeat is not None:
            self.repeats.keep(index, register, repeat, tags)

    def _permit(self, cpu: Any, domain: int, start: int, end: int, level: int, shift: int) -> None:
        self.backend.permit(domain, start, end, Access(level), shift)
        self._has_asked()

    def _check_object(self, cpu: Any, found: Any, address: int, size: int, access: int) -> Any:
        origin = Object(found.start, found.end, found.is_live)
        try:
            self.backend.check_object(origin, address, size, Access(access))
        except Denied as denied:
            return c_string(str(denied.reason))
        finally:
            self._has_asked()
        return c.ffi.NULL

    def _has_asked(self) -> None:
        if self.after_asking:
            self.after_asking()

    def invalidate(self) -> None:
        """Something that was allowed may no longer be."""
        self.machine.cpu.epoch += 1

    @contextmanager
    def world_stopped(self) -> Iterator[None]:
        """The caller pays for the stop, so a change of permissions within it needs no other."""
        self.raw.stops += 1
        try:
            yield
        finally:
            self.raw.stops -= 1

    def switch(self, domain: int, accelerator: bool = False) -> None:
        if (domain, accelerator) != (self.domain, self._accelerator):
            if accelerator != self._accelerator:
                self._accelerated, self._work_at_switch = self.accelerated(), self._work()
            self.raw.domain, self._accelerator = domain, accelerator
            self.backend.switch(domain, accelerator)
            self.repeats.drop_all()
            if self.caches:
                self.caches.raw.are_bypassed = accelerator

    def _work(self) -> Work:
        counts = self.machine.counts()
        words = self.machine.cpu.library_words
        return Work(counts.instructions, counts.loads + counts.stores, words)

    def accelerated(self) -> Work:
        """The part of the run that the accelerator has done."""
        if not self._accelerator:
            return self._accelerated
        spans = zip(self._accelerated, self._work(), self._work_at_switch, strict=True)
        return Work(*(earlier + now - start for earlier, now, start in spans))

    def consult(self, address: int, access: Access, register: int = 0) -> int:
        """Ask about one byte, as an access would. Returns its physical address."""
        return int(self.machine.call(c.bus_consult, address, 1, access, register).at)

    def counters(self) -> dict[str, int]:
        """The back end's counters, with the answers that were repeated."""
        counts = dict(self.backend.counters())
        for name, uses in self.repeats.counts().items():
            counts[name] = counts.get(name, 0) + uses
        return counts
