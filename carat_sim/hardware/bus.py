"""Connects a back end to the machine. `bus.c` then puts the questions to it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from carat_sim.config import Setting, Settings, format_size
from carat_sim.errors import UsageError
from carat_sim.hardware.backend import Backend, CheckedBy, Hardware, Object, Table, nonzero
from carat_sim.hardware.backend_in_c import BackendInC, function_in_c
from carat_sim.hardware.data_cache import DataCaches
from carat_sim.hardware.tables import TableMemory
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c, c_field, c_string, has_mechanism
from carat_sim.machine.pointers import PAGE, SIGN, WORD, Access
from carat_sim.machine.ranges import RangeMap
from carat_sim.machine.traps import Denied, Trap
from carat_sim.plug_ins import blame

SETTINGS = (
    Setting("machine.page", "4K", "bytes in a page: a power of two, up to 64K", "size", minimum=64),
    Setting("machine.cores", "1", "cores, up to 64", "count", minimum=1),
)
_LARGEST_PAGE, _MOST_CORES = 64 << 10, 64


class Work(NamedTuple):
    instructions: int
    accesses: int
    library_words: int


def shortcut_of(backend: type[Backend], settings: Settings, has_profile: bool) -> str:
    """A profile and the data caches must each see a miss when it happens, so they allow no log."""
    if issubclass(backend, BackendInC) and (check := function_in_c(backend, "check")):
        may_log = not has_profile and settings["cache.model"] == "off"
        opens_pages = has_mechanism(check.removesuffix("check") + "catch_up")
        if may_log and opens_pages and backend.can_log(settings):
            return "logging_shortcut"
        return backend.shortcut(settings)
    return "repeats_shortcut"


def _check_of(backend: type[Backend]) -> str:
    """A fast path has a `quick_check`, which does what `check` does and prepares its shortcut."""
    check = function_in_c(backend, "check") or "repeats_check"
    quick = check.removesuffix("check") + "quick_check"
    return quick if has_mechanism(quick) else check


def page_for(backend: type[Backend], settings: Settings) -> int:
    """`machine.page`, if the machine can be as the settings say and the back end can work on it."""
    page = settings.number("machine.page")
    if page.bit_count() != 1 or page > _LARGEST_PAGE:
        raise UsageError(f"machine.page must be a power of two from 64 to 64K, not {page}")
    if settings.number("machine.cores") > _MOST_CORES:
        raise UsageError(f"machine.cores must be from 1 to {_MOST_CORES}")
    if page != PAGE and backend.granule >= PAGE:
        raise UsageError(
            f"{backend.name} cannot have a machine.page of {format_size(page)}: "
            f"its tables are made for pages of {format_size(backend.granule)}"
        )
    return page


def object_shortcut_of(backend: type[Backend], settings: Settings) -> str:
    is_in_c = backend.checks_objects and function_in_c(backend, "check_object")
    if is_in_c and issubclass(backend, BackendInC):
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
        raw.cores = settings.number("machine.cores")
        self._catch_up: Any = None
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
        self._wire("permit", "permit", self._permit)
        if kind.is_per_core:
            self._wire("switch_", "switch", self._switch)
        if issubclass(kind, BackendInC) and (catch_up := kind.function_named("catch_up")):
            self._catch_up = getattr(c, catch_up)
        if kind.checks_objects:
            machine.call(c.locals_init)
            self._wire("check_object", "check_object", self._check_object)

    def _wire(self, field: str, method: str, in_python: Callable[..., Any]) -> None:
        if function := function_in_c(type(self.backend), method):
            setattr(self.raw, field, getattr(c, function))
        else:
            self.machine.connect(self.raw, field, in_python)

    def _tell(self, method: Callable[..., Any], *arguments: object) -> Any:
        """Call the back end, once it has caught up with the accesses that were only logged."""
        if self._catch_up:
            self.machine.call(self._catch_up)
        try:
            return method(*arguments)
        except Trap:
            raise
        except Exception as error:
            raise blame(f"the back end {self.backend.name}", method, error) from None

    def _ask(self, index: int, address: int, size: int, access: int, register: int) -> None:
        answer = self.raw.repeats.answer
        try:
            reach = self._tell(self.backend.check, address, size, Access(access), register)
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
        self._tell(self.backend.permit, domain, start, end, Access(level), shift)
        self._has_asked()

    def _switch(self, cpu: Any, domain: int, accelerator: bool) -> None:
        self._tell(self.backend.switch, domain, bool(accelerator))
        self.repeats.drop_all()

    def _check_object(self, cpu: Any, found: Any, address: int, size: int, access: int) -> Any:
        origin = Object(found.start, found.end, found.is_live)
        try:
            self._tell(self.backend.check_object, origin, address, size, Access(access))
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

    @contextmanager
    def one_shootdown(self) -> Iterator[None]:
        """A kernel that changes many entries at once flushes the TLBs once, and not for each."""
        self.raw.batches += 1
        try:
            yield
        finally:
            self.raw.batches -= 1
            if not self.raw.batches:
                self.raw.shot_down = 0

    def switch(self, domain: int, accelerator: bool = False, core: int = 0) -> None:
        if (domain, accelerator) == (self.domain, self._accelerator):
            if core != self.raw.core:
                self.machine.call(c.bus_move_to, core, accelerator)
            return
        if accelerator != self._accelerator:
            self._accelerated, self._work_at_switch = self.accelerated(), self._work()
            if self.caches:
                self.caches.bypass(accelerator)
        self.raw.domain, self._accelerator = domain, accelerator
        self.machine.call(c.bus_note_core, core)
        self._switch(None, domain, accelerator)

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
        counts = dict(self._tell(self.backend.counters))
        for name, uses in self.repeats.counts().items():
            counts[name] = counts.get(name, 0) + uses
        return counts | nonzero({"interrupts": self.raw.interrupts})

    def permit(self, domain: int, start: int, end: int, permission: int, shift: int) -> None:
        self.machine.call(self.raw.permit, domain, start, end, permission, shift)

    def describe(self) -> list[Table]:
        return list(self._tell(self.backend.describe))
