"""Interval timers. They follow the guest's clock, so each fires at an exact instruction."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.kernel.process import signal_numbers as sig
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.kernel.process.signal_numbers import Signal
from carat_sim.kernel.process.signals import Signals, is_ignored
from carat_sim.machine.machine import Machine


@dataclass
class Timer:
    deadline: int
    interval: int  # or 0, if it fires once


class Timers:
    """Each belongs to a pid, and is named by its signal. Only SIGALRM's counts idle time."""

    def __init__(self, machine: Machine, scheduler: Scheduler, signals: Signals) -> None:
        self._machine = machine
        self._scheduler = scheduler
        self._signals = signals
        self._armed: dict[tuple[int, int], Timer] = {}

    def _now(self, number: int) -> int:
        is_real = number == sig.SIGALRM
        return self._machine.nanoseconds() if is_real else self._machine.processor_time()

    def read(self, pid: int, number: int) -> tuple[int, int]:
        """The nanoseconds that are left, and the interval."""
        timer = self._armed.get((pid, number))
        return (max(timer.deadline - self._now(number), 1), timer.interval) if timer else (0, 0)

    def set(self, pid: int, number: int, left: int, interval: int) -> None:
        self._armed.pop((pid, number), None)
        if left:
            self._armed[pid, number] = Timer(self._now(number) + left, interval)

    def cancel_all(self, pid: int) -> None:
        self._armed = {key: timer for key, timer in self._armed.items() if key[0] != pid}

    def until_next(self) -> int | None:
        """How long threads can run before one fires."""
        waits = (timer.deadline - self._now(key[1]) for key, timer in self._armed.items())
        return min(waits, default=None)

    def next_wake(self) -> int | None:
        """When one will next disturb a machine whose threads all wait."""
        deadlines = []
        for (pid, number), timer in self._armed.items():
            process = self._scheduler.by_pid[pid]
            if number != sig.SIGALRM or process.is_stopped:
                continue
            is_pending = any(each.number == number for each in process.pending)
            is_blocked = next(iter(process.threads.values())).mask & sig.bit(number)
            if not is_pending and (is_blocked or not is_ignored(process, number)):
                deadlines.append(timer.deadline)
        return min(deadlines, default=None)

    def fire(self) -> bool:
        """Send the signal of each that is due, and say whether there were any."""
        due = [key for key, timer in self._armed.items() if timer.deadline <= self._now(key[1])]
        for pid, number in due:
            timer = self._armed[pid, number]
            if timer.interval:
                missed = (self._now(number) - timer.deadline) // timer.interval
                timer.deadline += (missed + 1) * timer.interval
            else:
                del self._armed[pid, number]
            self._signals.send(self._scheduler.by_pid[pid], Signal(number, sig.SI_KERNEL))
        return bool(due)
