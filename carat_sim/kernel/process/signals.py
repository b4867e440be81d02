"""Sending signals. One stays pending until a thread that does not block it is about to run."""

from __future__ import annotations

from carat_sim.kernel.process import signal_numbers as sig
from carat_sim.kernel.process.process import Process, Thread
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.kernel.process.signal_numbers import Disposition, Signal, bit
from carat_sim.machine.pointers import Pointer


def disposition(process: Process, number: int) -> Disposition:
    return process.dispositions.get(number, Disposition())


def is_caught(process: Process, number: int) -> bool:
    return disposition(process, number).handler not in (sig.SIG_DFL, sig.SIG_IGN)


def is_ignored(process: Process, number: int) -> bool:
    handler = disposition(process, number).handler
    return handler == sig.SIG_IGN or (handler == sig.SIG_DFL and number in sig.IGNORED_BY_DEFAULT)


def first_pending(thread: Thread, wanted: int) -> Signal | None:
    """The lowest of those in a set, and the thread's own before its process's."""
    for pending in (thread.pending, thread.process.pending):
        if found := [each for each in pending if wanted & bit(each.number)]:
            return min(found, key=lambda each: (not each.is_fault, each.number))
    return None


def take(thread: Thread, signal: Signal) -> None:
    (thread.pending if signal in thread.pending else thread.process.pending).remove(signal)


def drop_pending(process: Process, numbers: tuple[int, ...]) -> None:
    for pending in (process.pending, *(each.pending for each in process.threads.values())):
        pending[:] = [each for each in pending if each.number not in numbers]


class Signals:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def send(self, process: Process, signal: Signal, thread: Thread | None = None) -> None:
        """To one thread, or else to whichever can take it."""
        number = signal.number
        if process.status is not None or not process.threads:
            return
        if number in (sig.SIGCONT, sig.SIGKILL):
            self._resume(process, is_told=number == sig.SIGCONT)
        elif number in sig.STOPS:
            drop_pending(process, (sig.SIGCONT,))
        first = thread or next(iter(process.threads.values()))
        if is_ignored(process, number) and not first.mask & bit(number):
            return
        pending = thread.pending if thread else process.pending
        if number >= sig.FIRST_REAL_TIME or all(each.number != number for each in pending):
            pending.append(signal)
        self._scheduler.wake(("signal", process.pid))
        self.route(process, thread)

    def route(self, process: Process, changed: Thread | None = None) -> None:
        """See that some thread attends to each signal that can be delivered."""
        unclaimed = {each.number for each in process.pending}
        for thread in process.threads.values() if unclaimed else ():
            if claimed := {number for number in unclaimed if not thread.mask & bit(number)}:
                unclaimed -= claimed
                self._scheduler.alert(thread)
        if changed and first_pending(changed, ~changed.mask) in changed.pending:
            self._scheduler.alert(changed)

    def set_mask(self, thread: Thread, mask: int) -> None:
        thread.mask = mask & ~sig.UNBLOCKABLE
        self.route(thread.process, thread)

    # Job control

    def stop(self, process: Process, number: int) -> None:
        process.is_stopped = True
        for thread in process.threads.values():
            self._scheduler.alert(thread)
        self.tell_parent(process, number << 8 | sig.STOPPED, sig.CLD_STOPPED, number)

    def _resume(self, process: Process, is_told: bool) -> None:
        drop_pending(process, sig.STOPS)
        was_stopped, process.is_stopped = process.is_stopped, False
        self._scheduler.wake(("stopped", process.pid))
        if was_stopped and is_told:
            self.tell_parent(process, sig.CONTINUED, sig.CLD_CONTINUED, sig.SIGCONT)

    def tell_parent(self, child: Process, change: int, code: int, status: int) -> None:
        if not (parent := self._scheduler.by_pid.get(child.parent)):
            return
        child.change = change
        self._scheduler.wake(("child", parent.pid))
        is_muted = disposition(parent, sig.SIGCHLD).flags & sig.SA_NOCLDSTOP
        if code < sig.CLD_STOPPED or not is_muted:
            self.send(parent, Signal(sig.SIGCHLD, code, child.pid, Pointer(status)))
