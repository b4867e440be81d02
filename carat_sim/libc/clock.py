"""The clocks of <time.h>, and sleeping."""

from __future__ import annotations

from contextlib import suppress

from carat_sim.kernel.abi import BOOT_TIME, SECOND
from carat_sim.kernel.process import sys_time
from carat_sim.libc.abi import CError, Double, Errno, Int, Long, Ptr, Size, UInt, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import NULL


@export()
def timespec_get(c: Libc, target: Ptr, base: Int) -> Int:
    return sys_time.write_time(c.task, target, BOOT_TIME + c.kernel.clock.read(), 1) or base


@export()
def clock_getcpuclockid(c: Libc, pid: Int, result: Ptr) -> Int:
    """`clock.c` reads the number back out of a clock."""
    if not (process := c.kernel.scheduler.by_pid.get(pid or c.process.pid)):
        return Errno.ESRCH
    c.memory.write_int(result, 4, ~process.number << 3 | 2)
    return 0


@export()
def pthread_getcpuclockid(c: Libc, thread: Size, result: Ptr) -> Int:
    if (number := c.task.thread_number(thread)) not in c.process.threads:
        return Errno.ESRCH
    c.memory.write_int(result, 4, ~number << 3 | 6)
    return 0


@export()
def difftime(c: Libc, later: Long, earlier: Long) -> Double:
    return float(later - earlier)


def _sleep(c: Libc, nanoseconds: int) -> int:
    """Returns how much is left, if a signal's handler has cut it short."""
    left = 0

    def wait() -> int:
        nonlocal left
        if left := sys_time.sleep(c.task, nanoseconds):
            raise CError(Errno.EINTR)
        return 0

    with suppress(CError):
        c.kernel_does("nanosleep", wait, nanoseconds, NULL)
    return left


@export()
def sleep(c: Libc, seconds: UInt) -> UInt:
    return _sleep(c, seconds * SECOND) // SECOND


@export()
def usleep(c: Libc, microseconds: UInt) -> Int:
    if _sleep(c, microseconds * 1000):
        raise CError(Errno.EINTR)
    return 0
