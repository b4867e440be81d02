"""The system calls that sleep, and those of clocks and timers."""

from __future__ import annotations

import struct

from carat_sim.kernel.abi import SECOND, CError, Errno, Int, Ptr, Span
from carat_sim.kernel.process import signal_numbers as sig
from carat_sim.kernel.task import Task
from carat_sim.machine.pointers import SIGN
from carat_sim.machine.traps import Blocked

_TIMER = struct.Struct("<4q")  # the interval and then the time left, in seconds and microseconds
_TIMER_SIGNALS = (sig.SIGALRM, sig.SIGVTALRM, sig.SIGPROF)


def write_time(task: Task, target: Ptr, nanoseconds: int, unit: int) -> int:
    task.memory.write(
        target, struct.pack("<2q", nanoseconds // SECOND, nanoseconds % SECOND // unit)
    )
    return 0


def read_timespec(task: Task, source: Ptr) -> int:
    return task.memory.read_int(source, 8) * SECOND + task.memory.read_int(source + 8, 8)


def clock_getres(task: Task, which: Int, target: Ptr) -> Int:
    return write_time(task, target, 1, 1) if target else 0


def getrusage(task: Task, who: Int, target: Ptr) -> Int:
    task.memory.write(target, bytes(144))
    return write_time(task, target, task.machine.processor_time(), 1000)


def sleep(task: Task, nanoseconds: int) -> int:
    """Returns how much is left, if a signal's handler has cut it short."""
    thread = task.thread
    now = task.machine.nanoseconds()
    is_beginning = thread.progress is None
    if is_beginning:
        thread.progress = min(now + nanoseconds, SIGN)
    if is_beginning or (not task.take_interruption() and now < thread.progress):
        raise Blocked("sleep", "its sleep to end", 0, thread.progress)
    left = max(thread.progress - now, 0)
    thread.progress = None
    return int(left)


def nanosleep(task: Task, duration: Span, remainder: Ptr) -> Int:
    seconds, nanoseconds = task.memory.read_int(duration, 8), task.memory.read_int(duration + 8, 8)
    if seconds < 0 or not 0 <= nanoseconds < SECOND:
        raise CError(Errno.EINVAL)
    if remainder and task.thread.is_interrupted:
        write_time(task, remainder, max(task.thread.progress - task.machine.nanoseconds(), 0), 1)
    if sleep(task, seconds * SECOND + nanoseconds):
        raise CError(Errno.EINTR)
    return 0


def sched_yield(task: Task) -> Int:
    sleep(task, 0)
    task.kernel.busy_waits.poll()
    return 0


# Timers


def _signal_of_timer(which: int) -> int:
    if not 0 <= which < len(_TIMER_SIGNALS):
        raise CError(Errno.EINVAL)
    return _TIMER_SIGNALS[which]


def getitimer(task: Task, which: Int, result: Ptr) -> Int:
    left, interval = task.kernel.timers.read(task.process.pid, _signal_of_timer(which))
    in_microseconds = divmod(interval // 1000, 10**6), divmod(-(-left // 1000), 10**6)
    task.memory.write(result, _TIMER.pack(*in_microseconds[0], *in_microseconds[1]))
    return 0


def setitimer(task: Task, which: Int, new: Ptr, old: Ptr) -> Int:
    fields = _TIMER.unpack(task.memory.read(new, _TIMER.size)) if new else (0, 0, 0, 0)
    if min(fields) < 0 or max(fields[1::2]) >= 10**6:
        raise CError(Errno.EINVAL)
    interval, left = (fields[at] * SECOND + fields[at + 1] * 1000 for at in (0, 2))
    if old:
        getitimer(task, which, old)
    task.kernel.timers.set(task.process.pid, _signal_of_timer(which), left, interval)
    return 0
