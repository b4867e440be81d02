"""The system calls that sleep, and those of clocks and timers."""

from __future__ import annotations

import struct
from itertools import count

from carat_sim.kernel.abi import BOOT_TIME, SECOND, CError, Errno, Int, Ptr, Span
from carat_sim.kernel.process import signal_numbers as sig
from carat_sim.kernel.process.clock import OF_PROCESS, OF_THREAD, REALTIME
from carat_sim.kernel.process.signal_numbers import Signal
from carat_sim.kernel.process.timers import Timer
from carat_sim.kernel.task import Task
from carat_sim.machine.pointers import SIGN, Pointer
from carat_sim.machine.traps import Blocked

_TIMER = struct.Struct("<4q")  # the interval and then the time left, each in seconds and less
_TIMER_SIGNALS = (sig.SIGALRM, sig.SIGVTALRM, sig.SIGPROF)
_MICROSECOND = 1000
_LAST_CLOCK, _TIMER_ABSTIME = 9, 1
_SIGEV_SIGNAL, _SIGEV_NONE, _SIGEV_THREAD_ID = 0, 1, 4
_MOST_TIMERS = 1024


def write_time(task: Task, target: Ptr, nanoseconds: int, unit: int) -> int:
    seconds, rest = divmod(nanoseconds, SECOND)
    task.memory.write(target, struct.pack("<2q", seconds, rest // unit))
    return 0


def read_timespec(task: Task, source: Ptr) -> int:
    seconds = task.memory.read_int(source, 8)
    nanoseconds = task.memory.read_int(source + 8, 8)
    if not 0 <= nanoseconds < SECOND:
        raise CError(Errno.EINVAL)
    return seconds * SECOND + nanoseconds


def _require_clock(clock: int) -> None:
    if not 0 <= clock <= _LAST_CLOCK:
        raise CError(Errno.EINVAL)


def clock_getres(task: Task, clock: Int, target: Ptr) -> Int:
    if clock >= 0 or clock & 3 != OF_PROCESS:  # the others are of other threads and processes
        _require_clock(clock)
    return write_time(task, target, 1, 1) if target else 0


# Sleeping


def sleep(task: Task, nanoseconds: int) -> int:
    """Returns how much is left, if a signal's handler has cut it short."""
    thread = task.thread
    is_beginning = thread.progress is None
    now = task.kernel.clock.read() if is_beginning and nanoseconds else task.machine.nanoseconds()
    if is_beginning:
        thread.progress = min(now + nanoseconds, SIGN)
    if is_beginning or (not task.take_interruption() and now < thread.progress):
        raise Blocked("sleep", "its sleep to end", 0, thread.progress)
    left = max(thread.progress - now, 0)
    thread.progress = None
    return int(left)


def nanosleep(task: Task, duration: Span, remainder: Ptr) -> Int:
    if (nanoseconds := read_timespec(task, duration)) < 0:
        raise CError(Errno.EINVAL)
    if remainder and task.thread.is_interrupted:
        write_time(task, remainder, max(task.thread.progress - task.machine.nanoseconds(), 0), 1)
    if sleep(task, nanoseconds):
        raise CError(Errno.EINTR)
    return 0


def clock_nanosleep(task: Task, clock: Int, flags: Int, time: Span, remainder: Ptr) -> Int:
    _require_clock(clock)
    if clock in (OF_PROCESS, OF_THREAD):
        raise CError(Errno.EINVAL)
    if not flags & _TIMER_ABSTIME:
        return nanosleep(task, time, remainder)
    until = read_timespec(task, time) - (BOOT_TIME if clock == REALTIME else 0)
    if sleep(task, max(until - task.kernel.clock.read(), 0)):
        raise CError(Errno.EINTR)
    return 0


def sched_yield(task: Task) -> Int:
    sleep(task, 0)
    task.kernel.busy_waits.poll()
    return 0


# Timers. The three of `setitimer` have negative numbers, and those of `timer_create` count from 0.


def _write_timer(task: Task, timer: Timer, result: Ptr, unit: int) -> int:
    task.kernel.clock.read()
    left, interval = task.kernel.timers.read(timer)
    parts = divmod(interval // unit, SECOND // unit), divmod(-(-left // unit), SECOND // unit)
    task.memory.write(result, _TIMER.pack(*parts[0], *parts[1]))
    return 0


def _read_timer(task: Task, given: Ptr, unit: int) -> tuple[int, int]:
    """The time that is left, and the interval."""
    fields = _TIMER.unpack(task.memory.read(given, _TIMER.size))
    if min(fields) < 0 or max(fields[1::2]) >= SECOND // unit:
        raise CError(Errno.EINVAL)
    interval, left = (fields[at] * SECOND + fields[at + 1] * unit for at in (0, 2))
    return left, interval


def _interval_timer(task: Task, which: int) -> Timer:
    if not 0 <= which < len(_TIMER_SIGNALS):
        raise CError(Errno.EINVAL)
    signal = Signal(_TIMER_SIGNALS[which], sig.SI_KERNEL)
    return task.timers.setdefault(~which, Timer(task.process.pid, signal, counts_idle=not which))


def getitimer(task: Task, which: Int, result: Ptr) -> Int:
    return _write_timer(task, _interval_timer(task, which), result, _MICROSECOND)


def setitimer(task: Task, which: Int, new: Ptr, old: Ptr) -> Int:
    left, interval = _read_timer(task, new, _MICROSECOND) if new else (0, 0)
    if old:
        getitimer(task, which, old)
    task.kernel.clock.read()
    task.kernel.timers.set(_interval_timer(task, which), left, interval)
    return 0


def timer_create(task: Task, clock: Int, event: Ptr, result: Ptr) -> Int:
    """A `struct sigevent` is a value, a signal, a way to be told, and a thread."""
    _require_clock(clock)
    number = next(each for each in count() if each not in task.timers)
    if number >= _MOST_TIMERS:
        raise CError(Errno.EAGAIN)
    value, signal, way, thread = Pointer(number), sig.SIGALRM, _SIGEV_SIGNAL, 0
    if event:
        value = task.table.handle(task.memory.read_pointer(event))
        signal, way = struct.unpack("<2i", task.memory.read(event + 8, 8))
    if way == _SIGEV_THREAD_ID:
        thread = task.thread_with_id(task.memory.read_int(event + 16, 4))
    is_told = way == _SIGEV_SIGNAL or thread in task.process.threads
    if way != _SIGEV_NONE and not (is_told and 0 < signal <= sig.LAST_SIGNAL):
        raise CError(Errno.EINVAL)
    task.memory.write_int(result, 4, number)
    task.timers[number] = Timer(
        task.process.pid,
        Signal(signal, sig.SI_TIMER, number, value) if is_told else None,
        receiver=thread,
        counts_idle=clock not in (OF_PROCESS, OF_THREAD),
        counted_thread=task.thread.number if clock == OF_THREAD else 0,
        origin=BOOT_TIME if clock == REALTIME else 0,
    )
    return 0


def _timer(task: Task, number: int) -> Timer:
    if number < 0 or number not in task.timers:
        raise CError(Errno.EINVAL)
    return task.timers[number]


def timer_gettime(task: Task, number: Int, result: Ptr) -> Int:
    return _write_timer(task, _timer(task, number), result, 1)


def timer_settime(task: Task, number: Int, flags: Int, new: Ptr, old: Ptr) -> Int:
    timer = _timer(task, number)
    left, interval = _read_timer(task, new, 1)
    if old:
        timer_gettime(task, number, old)
    task.kernel.clock.read()
    if left and flags & _TIMER_ABSTIME:
        left = max(left - timer.origin - task.kernel.timers.now(timer), 1)
    task.kernel.timers.set(timer, left, interval)
    return 0


def timer_getoverrun(task: Task, number: Int) -> Int:
    return min(_timer(task, number).overruns, 2**31 - 1)


def timer_delete(task: Task, number: Int) -> Int:
    task.kernel.timers.set(_timer(task, number), 0, 0)
    del task.timers[number]
    return 0
