"""The system calls that ask about the machine and what a process has used, and that set limits."""

from __future__ import annotations

import struct

from carat_sim.kernel.abi import SECOND, CError, Errno, Filled, Int, Long, Ptr, Size, UInt
from carat_sim.kernel.process import resources
from carat_sim.kernel.process.resources import Limit, Usage
from carat_sim.kernel.task import Task
from carat_sim.machine.pointers import Access

CLOCK_TICK = SECOND // 100
_RUSAGE_CHILDREN, _RUSAGE_SELF, _RUSAGE_THREAD = -1, 0, 1
_RUSAGE = struct.Struct("<2q16xq24x2q64x")  # user time, the peak in KB, and the two kinds of fault
_SYSINFO = struct.Struct("<q24x2Q16x2QH6x16xI4x")
_LIMITS = 16
_UNAME = ("Linux", "carat-sim", "6.1.0", "carat-sim", "x86_64", "(none)")


def write_usage(task: Task, usage: Usage, result: Ptr) -> None:
    time = divmod(usage.time // 1000, 10**6)
    faults = usage.minor_faults, usage.major_faults
    task.memory.write(result, _RUSAGE.pack(*time, usage.peak >> 10, *faults))


def getrusage(task: Task, who: Int, result: Ptr) -> Int:
    if who not in (_RUSAGE_CHILDREN, _RUSAGE_SELF, _RUSAGE_THREAD):
        raise CError(Errno.EINVAL)
    usage = task.childrens_usage if who == _RUSAGE_CHILDREN else task.usage()
    if who == _RUSAGE_THREAD:
        usage = usage._replace(time=task.kernel.clock.of_thread(task.thread.number))
    write_usage(task, usage, result)
    return 0


def times(task: Task, result: Ptr) -> Long:
    now = task.kernel.clock.read()
    if result:
        own = task.kernel.clock.of_process(task.process.number) // CLOCK_TICK
        childrens = task.childrens_usage.time // CLOCK_TICK
        task.memory.write(result, struct.pack("<4q", own, 0, childrens, 0))
    return now // CLOCK_TICK


def sysinfo(task: Task, result: Ptr) -> Int:
    kernel = task.kernel
    memory = task.machine.memory.size, resources.free_memory(kernel.allocator)
    swap = kernel.space.swap_size, resources.free_swap(kernel.allocator)
    uptime = task.machine.nanoseconds() // SECOND
    task.memory.write(
        result, _SYSINFO.pack(uptime, *memory, *swap, len(kernel.scheduler.living), 1)
    )
    return 0


def uname(task: Task, result: Ptr) -> Int:
    task.memory.write(result, b"".join(each.encode().ljust(65, b"\0") for each in _UNAME))
    return 0


def getrandom(task: Task, buffer: Filled, size: Size, flags: UInt) -> Long:
    """Even this follows the run's seed."""
    size = min(size, 1 << 25)
    task.memory.probe(buffer, size, Access.WRITE)
    task.memory.write(buffer, task.system.entropy.randbytes(size))
    return size


# Limits


def prlimit64(task: Task, pid: Int, resource: Int, new: Ptr, old: Ptr) -> Int:
    if pid not in (0, task.process.pid):
        raise CError(Errno.EPERM if pid in task.kernel.scheduler.by_pid else Errno.ESRCH)
    if not 0 <= resource < _LIMITS:
        raise CError(Errno.EINVAL)
    had = task.limits.get(resource, Limit())
    wanted = Limit(*struct.unpack("<2Q", task.memory.read(new, 16))) if new else had
    if wanted.soft > wanted.hard:
        raise CError(Errno.EINVAL)
    if wanted.hard > had.hard:
        raise CError(Errno.EPERM)
    if old:
        task.memory.write(old, struct.pack("<2Q", *had))
    if new:
        task.set_limit(resource, wanted)
    return 0


def getrlimit(task: Task, resource: Int, result: Ptr) -> Int:
    return prlimit64(task, 0, resource, Ptr(0), result)


def setrlimit(task: Task, resource: Int, new: Ptr) -> Int:
    return prlimit64(task, 0, resource, new, Ptr(0))


# There is one processor.


def _require_process(task: Task, pid: int) -> None:
    is_thread = task.thread_with_id(pid) in task.process.threads
    if pid and not is_thread and pid not in task.kernel.scheduler.by_pid:
        raise CError(Errno.ESRCH)


def sched_getaffinity(task: Task, pid: Int, size: Size, mask: Ptr) -> Int:
    _require_process(task, pid)
    if size < 8 or size % 8:
        raise CError(Errno.EINVAL)
    task.memory.write_int(mask, 8, 1)
    return 8


def sched_setaffinity(task: Task, pid: Int, size: Size, mask: Ptr) -> Int:
    _require_process(task, pid)
    if not size or not task.memory.read_int(mask, 1) & 1:
        raise CError(Errno.EINVAL)
    return 0
