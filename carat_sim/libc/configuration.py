"""`sysconf`: what the simulated machine has, and what its library supports."""

from __future__ import annotations

from carat_sim.kernel.process import resources
from carat_sim.kernel.process.sys_processes import MOST_ARGUMENT_BYTES
from carat_sim.libc.abi import CError, Errno, Int, Long, Ptr, export
from carat_sim.libc.library import Libc

_POSIX = 200809
_NO_LIMIT = _ABSENT = -1
# By the numbers of <unistd.h>.
_FIXED = {
    0: MOST_ARGUMENT_BYTES,
    2: 100,  # _SC_CLK_TCK
    3: 65536,  # _SC_NGROUPS_MAX
    5: 16,  # _SC_STREAM_MAX
    7: 1,  # _SC_JOB_CONTROL
    9: _POSIX,  # _SC_REALTIME_SIGNALS
    11: _POSIX,  # _SC_TIMERS
    12: _ABSENT,  # _SC_ASYNCHRONOUS_IO
    15: _POSIX,  # _SC_FSYNC
    16: _POSIX,  # _SC_MAPPED_FILES
    19: _POSIX,  # _SC_MEMORY_PROTECTION
    20: _ABSENT,  # _SC_MESSAGE_PASSING
    21: _POSIX,  # _SC_SEMAPHORES
    22: _POSIX,  # _SC_SHARED_MEMORY_OBJECTS
    26: 2**31 - 1,  # _SC_DELAYTIMER_MAX
    29: _POSIX,  # _SC_VERSION
    31: 30,  # _SC_RTSIG_MAX
    32: _NO_LIMIT,  # _SC_SEM_NSEMS_MAX
    33: 2**31 - 1,  # _SC_SEM_VALUE_MAX
    34: _NO_LIMIT,  # _SC_SIGQUEUE_MAX
    35: 1024,  # _SC_TIMER_MAX
    43: 2048,  # _SC_LINE_MAX
    60: 1024,  # _SC_IOV_MAX
    67: _POSIX,  # _SC_THREADS
    71: 256,  # _SC_LOGIN_NAME_MAX
    73: 4,  # _SC_THREAD_DESTRUCTOR_ITERATIONS
    74: 128,  # _SC_THREAD_KEYS_MAX
    75: 16384,  # _SC_THREAD_STACK_MIN
    76: _NO_LIMIT,  # _SC_THREAD_THREADS_MAX
    77: _POSIX,  # _SC_THREAD_ATTR_STACKADDR
    78: _POSIX,  # _SC_THREAD_ATTR_STACKSIZE
    82: _POSIX,  # _SC_THREAD_PROCESS_SHARED
    133: _POSIX,  # _SC_BARRIERS
    138: _POSIX,  # _SC_CPUTIME
    139: _POSIX,  # _SC_THREAD_CPUTIME
    149: _POSIX,  # _SC_MONOTONIC_CLOCK
    153: _POSIX,  # _SC_READER_WRITER_LOCKS
    154: _POSIX,  # _SC_SPIN_LOCKS
    159: _POSIX,  # _SC_SPAWN
    164: _POSIX,  # _SC_TIMEOUTS
    173: 40,  # _SC_SYMLOOP_MAX
    180: 64,  # _SC_HOST_NAME_MAX
}
_CHILD_MAX, _OPEN_MAX, _PHYS_PAGES, _AVPHYS_PAGES = 1, 4, 85, 86
_PAGESIZE, _NPROCESSORS_CONF, _NPROCESSORS_ONLN = 30, 83, 84


@export()
def sysconf(c: Libc, name: Int) -> Long:
    known = _FIXED | {
        _CHILD_MAX: c.task.limits[resources.RLIMIT_NPROC].soft,
        _OPEN_MAX: c.task.limits[resources.RLIMIT_NOFILE].soft,
        _PAGESIZE: c.machine.page,
        _NPROCESSORS_CONF: c.kernel.settings.number("machine.cores"),
        _NPROCESSORS_ONLN: c.kernel.settings.number("machine.cores"),
        _PHYS_PAGES: c.machine.memory.size // c.machine.page,
        _AVPHYS_PAGES: resources.free_memory(c.kernel.allocator) // c.machine.page,
    }
    if name not in known:
        raise CError(Errno.EINVAL)
    return known[name]


@export()
def getpagesize(c: Libc) -> Int:
    return c.machine.page


@export()
def setlocale(c: Libc) -> Ptr:
    return c.static("setlocale", b"C\0")
