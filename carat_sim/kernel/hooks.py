"""The few places where the kernel's lower parts need something that only a `Task` knows."""

from __future__ import annotations

from functools import partial
from typing import Any

from carat_sim.ir.types import align_up
from carat_sim.kernel.memory import past_end
from carat_sim.kernel.process import resources
from carat_sim.kernel.task import System
from carat_sim.machine.pointers import Access, Pointer
from carat_sim.machine.traps import Fatal


def connect(system: System) -> None:
    kernel = system.kernel
    kernel.traps.repair = partial(_repair, system)
    kernel.allocator.before_growing = partial(_obey_limit, system)
    kernel.allocator.before_shrinking = partial(_note_peak, system)


def _repair(system: System, process: int, pointer: Pointer, access: Access) -> Fatal | bool:
    return past_end.repair(system.tasks[process], pointer, access)


def _obey_limit(system: System, pool: Any, size: int) -> None:
    task = system.tasks.get(pool.process)
    limit = task and task.limits.get(resources.RLIMIT_AS)
    if limit and limit.soft != resources.UNLIMITED and pool.kind in ("heap", "mapping"):
        had = resources.size_of(system.kernel.allocator, pool.process)
        if had + align_up(size, system.kernel.machine.page) > limit.soft:
            raise resources.OverLimit


def _note_peak(system: System, process: int) -> None:
    if task := system.tasks.get(process):
        task.note_peak()
