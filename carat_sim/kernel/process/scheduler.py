"""A seeded preemptive scheduler, and the ends of threads and processes."""

from __future__ import annotations

from collections.abc import Hashable

from carat_sim.kernel.memory import allocator
from carat_sim.kernel.process.process import Process, Thread
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import WORD, Access


class Scheduler:
    """Slices end at instruction counts, so how a run is cut into calls changes nothing."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._random = system.random("scheduler")
        self.slice_end = 0

    def pick(self) -> Thread | None:
        """The thread to run now, or None if every thread waits for another."""
        system = self._system
        current, now = system.current, system.counts.instructions
        is_ready = current and not current.waiting and current.number in system.threads
        if is_ready and (now < self.slice_end or len(system.threads) == 1):
            return current
        if not (ready := self._ready()):
            return None
        self.slice_end = now + self._random.randint(
            1, 2 * system.settings.number("kernel.quantum") - 1
        )
        chosen = self._random.choice(ready)
        system.tally["thread_switches"] += current is not None and chosen is not current
        return chosen

    def _ready(self) -> list[Thread]:
        system, threads = self._system, self._system.threads.values()
        sleepers = {
            t: t.waiting.deadline for t in threads if t.waiting and t.waiting.deadline is not None
        }
        if sleepers and all(thread.waiting for thread in threads):
            system.idle += max(0, min(sleepers.values()) - system.nanoseconds())
        for thread, deadline in sleepers.items():
            if deadline <= system.nanoseconds():
                thread.waiting = None
        return [thread for thread in threads if not thread.waiting]


def wake(system: System, key: Hashable) -> None:
    """Let the threads that wait for `key` try their call again."""
    for thread in system.threads.values():
        if thread.waiting and thread.waiting.key == key:
            thread.waiting = None


def abandon_frames(thread: Thread) -> None:
    """Stop running the thread's frames, but keep their memory: exit handlers may still use it."""
    if thread.frames:
        thread.floor = thread.frames[-1].registers["sp"]
    thread.frames.clear()
    thread.agenda.clear()


def end_thread(system: System, thread: Thread) -> None:
    thread.frames.clear()
    del system.threads[thread.number]
    for allocation in (*(each.block for each in thread.segments), *thread.locals.values()):
        if not allocation.shared_with:
            allocator.free(system, allocation)
    if not thread.detached:
        system.finished[thread.number] = thread
    wake(system, ("thread", thread.number))
    system.events.emit("thread", thread=thread.number, process=thread.process.number, state="ended")


def end_process(system: System, process: Process, status: int) -> None:
    for domain in system.processes.values():
        if domain.host == process.number and domain.status is None:
            end_process(system, domain, 0)
    process.status = status
    process.library.close()
    wake(system, ("process", process.number))
    system.events.emit("exit", process=process.number, status=status)
    if all(each.status is not None for each in system.processes.values()):
        return  # the last process is left as it is, to be inspected
    for thread in [each for each in system.threads.values() if each.process is process]:
        end_thread(system, thread)
    for allocation in list(system.table.live.values()):
        if allocation.process == process.number and not allocation.shared_with:
            allocator.free(system, allocation)
    allocator.trim(system)
    system.permit(process.number, 0, WORD, Access.NONE)
