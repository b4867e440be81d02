"""Timers. They follow the guest's clocks, so each fires at an exact instruction."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.kernel.process import signal_numbers as sig
from carat_sim.kernel.process.clock import Clock
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.kernel.process.signal_numbers import Signal
from carat_sim.kernel.process.signals import Signals, is_ignored
from carat_sim.machine.machine import Machine


@dataclass(eq=False)
class Timer:
    pid: int
    signal: Signal | None
    receiver: int = 0  # a thread, or else any of the process's
    counts_idle: bool = True  # or else it counts the processor time of its process,
    counted_thread: int = 0  # or of this thread
    origin: int = 0  # what its clock read when the run began
    deadline: int = 0  # while it is armed
    interval: int = 0  # or 0, if it fires once
    overruns: int = 0  # the times that it came due while its last signal was waiting


class Timers:
    def __init__(
        self, machine: Machine, scheduler: Scheduler, signals: Signals, clock: Clock
    ) -> None:
        self._machine = machine
        self._scheduler = scheduler
        self._signals = signals
        self._clock = clock
        self._armed: list[Timer] = []

    def now(self, timer: Timer) -> int:
        if timer.counts_idle:
            return self._machine.nanoseconds()
        if timer.counted_thread:
            return self._clock.of_thread(timer.counted_thread)
        return self._clock.of_process(self._scheduler.by_pid[timer.pid].number)

    def read(self, timer: Timer) -> tuple[int, int]:
        """The nanoseconds that are left, and the interval."""
        if timer not in self._armed:
            return 0, 0
        return max(timer.deadline - self.now(timer), 1), timer.interval

    def set(self, timer: Timer, left: int, interval: int) -> None:
        if timer in self._armed:
            self._armed.remove(timer)
        if left:
            timer.deadline, timer.interval = self.now(timer) + left, interval
            self._armed.append(timer)
            self._machine.cpu.turn_end = 0  # the running thread may have to stop sooner

    def cancel_all(self, pid: int) -> None:
        self._armed = [each for each in self._armed if each.pid != pid]

    def until_next(self) -> int | None:
        """How long threads can run before one fires."""
        return min((each.deadline - self.now(each) for each in self._armed), default=None)

    def next_wake(self) -> int | None:
        """When one will next disturb a machine whose threads all wait."""
        return min((each.deadline for each in self._armed if self._can_wake(each)), default=None)

    def _can_wake(self, timer: Timer) -> bool:
        process = self._scheduler.by_pid[timer.pid]
        if not timer.signal or not timer.counts_idle or process.is_stopped:
            return False
        number = timer.signal.number
        is_blocked = next(iter(process.threads.values())).mask & sig.bit(number)
        return not self._is_pending(timer) and bool(is_blocked or not is_ignored(process, number))

    def _is_pending(self, timer: Timer) -> bool:
        process = self._scheduler.by_pid[timer.pid]
        thread = process.threads.get(timer.receiver)
        pending = thread.pending if thread else process.pending
        assert timer.signal
        if timer.signal.number >= sig.FIRST_REAL_TIME:
            return timer.signal in pending
        return any(each.number == timer.signal.number for each in pending)

    def fire(self) -> bool:
        """Send the signal of each that is due, and say whether there were any."""
        due = [each for each in self._armed if each.deadline <= self.now(each)]
        for timer in due:
            missed = 0
            if timer.interval:
                missed = (self.now(timer) - timer.deadline) // timer.interval
                timer.deadline += (missed + 1) * timer.interval
            else:
                self._armed.remove(timer)
            if timer.signal and self._is_pending(timer):
                timer.overruns += missed + 1
            elif timer.signal:
                timer.overruns = missed
                process = self._scheduler.by_pid[timer.pid]
                self._signals.send(process, timer.signal, process.threads.get(timer.receiver))
        return bool(due)
