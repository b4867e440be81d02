"""Booting: each part of the kernel is made, and given the few others that it uses.

No part knows of this class. It is for those outside the kernel: the library and the simulator.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from carat_sim.config import Config, Settings
from carat_sim.hardware.bus import Bus
from carat_sim.kernel.checker.checker import Checker
from carat_sim.kernel.memory.allocator import Allocator
from carat_sim.kernel.memory.flat import FlatSpace
from carat_sim.kernel.memory.paged import PagedSpace
from carat_sim.kernel.memory.segmented import SegmentedSpace
from carat_sim.kernel.memory.space import AddressSpace
from carat_sim.kernel.moves.moves import Moves
from carat_sim.kernel.moves.patching import Patching
from carat_sim.kernel.moves.relocating import Relocating
from carat_sim.kernel.moves.remapping import Remapping
from carat_sim.kernel.naming import Names
from carat_sim.kernel.process.busy_waits import BusyWaits
from carat_sim.kernel.process.clock import Clock
from carat_sim.kernel.process.copying_fork import CopyingFork
from carat_sim.kernel.process.delivery import Delivery
from carat_sim.kernel.process.exits import Exits
from carat_sim.kernel.process.faults import Investigator
from carat_sim.kernel.process.forks import Fork
from carat_sim.kernel.process.handlers import TrapHandler
from carat_sim.kernel.process.loader import Loader
from carat_sim.kernel.process.main_loop import MainLoop
from carat_sim.kernel.process.relatives import Relatives
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.kernel.process.sharing_fork import SegmentFork, SharingFork
from carat_sim.kernel.process.signals import Signals
from carat_sim.kernel.process.thread_stacks import ThreadStacks
from carat_sim.kernel.process.timers import Timers
from carat_sim.kernel.profiler import Profiler, tally_for
from carat_sim.machine.frames import Contexts
from carat_sim.machine.processor import Processor
from carat_sim.runtime.allocations import AllocationTable
from carat_sim.runtime.escapes import EscapeMap

_SPACES: dict[str, Callable[..., AddressSpace]] = {
    "patching": FlatSpace,
    "remapping": PagedSpace,
    "relocating": SegmentedSpace,
}


class Kernel:
    def __init__(
        self, bus: Bus, config: Config, settings: Settings, swap_size: int, has_profile: bool
    ) -> None:
        self.machine = machine = bus.machine
        self.bus = bus
        self.settings = settings
        self.table = AllocationTable(machine, is_exact=settings["carat.tracking"] == "exact")
        self.escapes = EscapeMap(machine)
        self.contexts = Contexts()
        self.profiler = Profiler(bus, self.contexts) if has_profile else None
        self.tally = tally_for(self.profiler)  # the kernel's own counters

        space = _SPACES[bus.backend.moves_by](bus, self.escapes, self.tally, swap_size)
        self.space: AddressSpace = space
        if space.replacer:
            space.replacer.table = self.table
        self.phases: dict[str, list[dict[str, Any]]] = {}  # statistics, at each one's start and end
        self.allocator = Allocator(space, self.table, settings)
        self.names = Names(self.table, space, self.contexts)
        if isinstance(space, PagedSpace):
            self.moves: Moves = Remapping(self.allocator, space, self.contexts)
        elif isinstance(space, SegmentedSpace):
            self.moves = Relocating(self.allocator, space)
        else:
            assert isinstance(space, FlatSpace)
            self.moves = Patching(self.allocator, space, self.contexts, self.names)

        self.stacks = ThreadStacks(self.moves, self.contexts)
        self.scheduler = Scheduler(self.allocator, self.contexts)
        self.signals = Signals(self.scheduler)
        self.clock = Clock(machine, self.scheduler, settings)
        self.timers = Timers(machine, self.scheduler, self.signals, self.clock)
        self.exits = Exits(self.allocator, self.scheduler, self.signals, self.timers, self.stacks)
        self.delivery = Delivery(self.scheduler, self.signals, self.exits, self.stacks)
        self.busy_waits = BusyWaits(self.allocator, self.scheduler, self.timers)
        self.loader = Loader(self.moves, self.stacks, self.scheduler, self.exits, self.names)
        self.relatives = Relatives(machine, self.table, self.scheduler, self.names)
        fork: Callable[..., Fork] = SharingFork if isinstance(space, PagedSpace) else SegmentFork
        if isinstance(space, FlatSpace):
            fork = partial(CopyingFork, space, self.relatives)
        self.begin_fork = partial(fork, self.moves, self.loader, self.names)

        investigator = Investigator(self.moves, self.scheduler, self.names)
        self.checker = Checker(self.allocator, self.scheduler, self.names, investigator)
        self.traps = TrapHandler(
            self.moves, self.stacks, self.scheduler, self.delivery, self.exits, investigator,
            self.checker,
        )  # fmt: skip
        processor = Processor(machine, self.contexts.by_thread, settings["machine.engine"])
        self.loop = MainLoop(
            processor, self.scheduler, self.traps, self.stacks, self.moves,
            self.delivery, self.exits, self.clock, self.timers, self.busy_waits, config,
        )  # fmt: skip
