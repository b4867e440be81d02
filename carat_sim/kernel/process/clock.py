"""The guest's clock, on which a modelled cycle takes a nanosecond.

By itself the clock only counts instructions, since that is all that is known at every moment. When
the program reads it, it *catches up*: the timing model prices all that has happened, and the cycles
that were not instructions are added. While a sleeper or a timer waits, it does so on each tick too.
Both come at exact instructions, so a run repeats.
"""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.config import Setting, Settings
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import WORD
from carat_sim.machine.traps import Postponed

SETTINGS = (
    Setting(
        "kernel.clock",
        "auto",
        "what the guest's clock follows; auto is modelled, unless outputs are being compared",
        choices=("auto", "modelled", "instructions"),
    ),
    Setting(
        "kernel.cpu_clocks",
        "apart",
        "whether each process and thread has its own processor time",
        choices=("apart", "one"),
    ),
    Setting("cost.system_call", "200", "cycles for one, on the guest's clock", "count"),
    Setting("cost.library_instruction", "1", "cycles for one, on the guest's clock", "count"),
    Setting("cost.thread_switch", "1000", "cycles for one, on the guest's clock", "count"),
)
TICK = 1 << 18  # in instructions
REALTIME, MONOTONIC, OF_PROCESS, OF_THREAD = range(4)


class Clock:
    def __init__(self, machine: Machine, scheduler: Scheduler, settings: Settings) -> None:
        self._machine = machine
        self._raw = c.ffi.addressof(scheduler.raw, "clock")
        self.is_modelled = settings["kernel.clock"] != "instructions"
        self.cycles: Callable[[], int] = int  # all that the run has cost so far
        self._scheduler, self._settings = scheduler, settings
        self._added = 0
        self._is_asked = False
        self._raw.is_one = settings["kernel.cpu_clocks"] == "one"
        if self.is_modelled:
            machine.connect(self._raw, "ask_to_catch_up", self._ask)

    def note_system_call(self) -> None:
        self._raw.system_calls += 1

    def _ask(self) -> None:
        """Native code must stop first, since a timer may come due."""
        self._is_asked = True
        raise Postponed

    def attend(self, is_awaited: Callable[[], bool]) -> None:
        """Between two instructions."""
        is_tick = self.is_modelled and self._machine.instructions() % TICK == 0
        if self._is_asked or (is_tick and is_awaited()):
            self._is_asked = False
            self._catch_up()

    def next_tick(self) -> int:
        return (self._machine.instructions() // TICK + 1) * TICK if self.is_modelled else WORD

    def _catch_up(self) -> None:
        now = self._machine.instructions()
        if self._raw.caught_up != now:
            behind = max(self.cycles() + self._kernels_cycles() - now - self._added, 0)
            c.clock_advance(self._machine.cpu, behind)
            self._added += behind
            self._raw.caught_up = now
            self._machine.cpu.turn_end = 0  # what is due must be worked out afresh

    def _kernels_cycles(self) -> int:
        """They are the same under every scheme, so the statistics leave them out."""
        calls = int(self._raw.system_calls) * self._settings.number("cost.system_call")
        switches = self._scheduler.switches * self._settings.number("cost.thread_switch")
        return calls + switches + self.library_cycles()

    def library_cycles(self) -> int:
        price = self._settings.number("cost.library_instruction")
        return int(self._machine.cpu.library_instructions) * price

    def read(self) -> int:
        """For a call in Python: the nanoseconds since the run began."""
        if c.clock_may_catch_up(self._machine.cpu):
            self._catch_up()
        return self._machine.nanoseconds()

    def of_process(self, number: int) -> int:
        return int(c.clock_of_process(self._machine.cpu, number))

    def hand_over(self, old: int, successor: int) -> None:
        c.clock_hand_over(self._machine.cpu, old, successor)

    def of_thread(self, number: int) -> int:
        return int(c.clock_of_thread(self._machine.cpu, number))
