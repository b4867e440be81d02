"""Setting up a profile, and charging what Python counts to the instruction that is running."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import chain
from typing import Any

from carat_sim.hardware.bus import Bus
from carat_sim.machine.frames import Contexts, Image
from carat_sim.machine.mechanisms import c

Place = tuple[Image, int, int]  # a routine's number, and a pc


class Profiler:
    def __init__(self, bus: Bus, contexts: Contexts) -> None:
        self._bus, self._contexts = bus, contexts
        machine = self._machine = bus.machine
        meters = bus.caches.meters() if bus.caches else {}
        for name in ("library_words", "library_pieces", "late_guards"):
            meters[name] = [c.ffi.addressof(machine.cpu, name)]
        meters |= bus.backend.meters()
        meters["interrupts"] = [c.ffi.addressof(bus.raw, "interrupts")]
        counters = list(dict.fromkeys(chain(*meters.values())))  # several names may share one
        self.columns = {name: list(map(counters.index, each)) for name, each in meters.items()}
        raw = machine.cpu.profile = machine.state.take("Profile")
        raw.meters = machine.state.take("Meter", len(counters))
        raw.meter_count = len(counters)
        for column, counter in enumerate(counters):
            raw.meters[column].counter = counter
        self.charges: dict[str, Counter[Place]] = defaultdict(Counter)
        self._backend_counters: dict[str, int] = {}
        bus.after_asking = self._charge_backend

    def charge(self, name: str, amount: int) -> None:
        running = self._machine.cpu.context
        top = running and c.context_own_top(running)
        if top and (context := self._contexts.by_thread.get(running.thread)):
            self.charges[name][context.image, top.routine, top.pc] += amount

    def _charge_backend(self) -> None:
        """A back end that is written in Python has just been asked something."""
        before = self._backend_counters
        self._backend_counters = dict(self._bus.backend.counters())
        for name, count in self._backend_counters.items():
            if (gain := count - before.get(name, 0)) > 0:
                self.charge(name, gain)


class _ChargedTally(Counter[str]):
    profiler: Profiler | None = None

    def __setitem__(self, name: str, count: int) -> None:
        if self.profiler:
            self.profiler.charge(f"kernel {name}", count - self[name])
        super().__setitem__(name, count)

    def __reduce__(self) -> Any:
        """A Counter leaves its attributes out of a snapshot."""
        return _ChargedTally, (dict(self),), vars(self)


def tally_for(profiler: Profiler | None) -> Counter[str]:
    if not profiler:
        return Counter()
    tally = _ChargedTally()
    tally.profiler = profiler
    return tally
