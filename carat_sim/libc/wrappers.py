"""The library's functions that only make a system call. Most come from the kernel's table as it is.

A failure sets errno and returns -1, as it does for any function here: see `Libc.call`.
"""

from __future__ import annotations

from functools import partial
from itertools import chain, repeat
from stat import S_IFIFO
from typing import Any

from carat_sim.kernel import syscalls
from carat_sim.kernel.abi import PLAIN_TYPES
from carat_sim.kernel.files import sys_names
from carat_sim.kernel.files.sys_io import TIOCGWINSZ
from carat_sim.kernel.task import AT_FDCWD
from carat_sim.libc.abi import CError, Errno, Int, Long, Ptr, Size, Varargs, define, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import NULL
from carat_sim.machine.traps import unsupported

# The calls whose functions have other names, or more than one. Those of `programs/library/` wrap
# the ones that begin with __sim.
_NAMES = {
    "clock_nanosleep": "",
    "exit_group": "_exit _Exit __sim_exit_now",
    "fcntl": "fcntl fcntl64",
    "fork": "__sim_fork",
    "fstat": "fstat fstat64",
    "ftruncate": "ftruncate ftruncate64",
    "futex": "",
    "getcwd": "",
    "getrlimit": "getrlimit getrlimit64",
    "lseek": "lseek lseek64",
    "lstat": "lstat lstat64",
    "mmap": "mmap mmap64",
    "nanosleep": "nanosleep thrd_sleep",
    "newfstatat": "fstatat fstatat64",
    "open": "open open64",
    "openat": "openat openat64",
    "pread64": "pread pread64",
    "prlimit64": "prlimit prlimit64",
    "pwrite64": "pwrite pwrite64",
    "rt_sigaction": "__sim_sigaction",
    "rt_sigpending": "sigpending",
    "rt_sigqueueinfo": "sigqueue",
    "rt_sigreturn": "__sim_sigreturn",
    "rt_sigsuspend": "sigsuspend",
    "rt_sigtimedwait": "__sim_take_signal",
    "sched_getaffinity": "",
    "sched_yield": "sched_yield thrd_yield pthread_yield",
    "setgid": "setgid setegid",
    "setuid": "setuid seteuid",
    "setrlimit": "setrlimit setrlimit64",
    "stat": "stat stat64",
}
_LARGEST_ENTRY = 280  # a `struct dirent`


def _make(entry: syscalls.Entry, c: Libc, *arguments: object) -> Any:
    return syscalls.make(entry, c.task, *arguments)


for _entry in syscalls.TABLE:
    *_parameters, _result = (PLAIN_TYPES.get(each, each) for each in _entry.types)
    for _name in _NAMES.get(_entry.name, _entry.name).split():
        define(_name, partial(_make, _entry), _parameters, _result, -1, sees_to_signals=True)


@export(sees_to_signals=True)
def syscall(c: Libc, number: Long, rest: Varargs) -> Long:
    if not (entry := syscalls.BY_NUMBER.get(number)):
        raise CError(Errno.ENOSYS)
    if syscalls.OWN_FORM in entry.traits:
        raise unsupported(f"{entry.name} by its number")
    types = (PLAIN_TYPES.get(each, each) for each in entry.types[:-1])
    words = zip(chain(rest, repeat(NULL)), types, strict=False)
    result: Long = _make(entry, c, *(c.typed(word, each) for word, each in words))
    return result


@export(sees_to_signals=True)
def waitpid(c: Libc, pid: Int, status: Ptr, options: Int) -> Int:
    return int(c.syscall("wait4", pid, status, options, NULL))


@export(sees_to_signals=True)
def wait3(c: Libc, status: Ptr, options: Int, usage: Ptr) -> Int:
    return int(c.syscall("wait4", -1, status, options, usage))


@export()
def mkfifo(c: Libc, name: Ptr, mode: Int) -> Int:
    return int(c.syscall("mknod", name, S_IFIFO | mode & 0o7777))


@export()
def remove(c: Libc, name: Ptr) -> Int:
    """It reads the name only once, where musl would try `unlink` and then `rmdir`."""
    files, path = c.task.files, c.task.text(name)
    place = files.locate(c.task.working_folder, path, follows=False)

    def take_away() -> int:
        (files.remove_folder if place.is_folder else files.unlink)(place)
        return 0

    return int(c.kernel_does("rmdir" if place.is_folder else "unlink", take_away, path))


@export(fails_with=0)
def isatty(c: Libc, number: Int) -> Int:
    c.syscall("ioctl", number, TIOCGWINSZ, NULL)
    return 1


@export()
def __sim_real_path(c: Libc, name: Ptr, buffer: Ptr, size: Size) -> Int:
    path = c.task.files.real_path(c.task.locate(AT_FDCWD, name))
    sys_names.write_path(c.task, path, buffer, size)
    return 0


@export()
def __sim_next_entry(c: Libc, number: Int, entry: Ptr) -> Long:
    """Fill in a `struct dirent`. Returns 0 at the end of the folder."""
    folder = c.task.open_folder(number)

    def read() -> int:
        data, position = sys_names.next_entry(folder, folder.position)
        c.memory.write(entry, data and data.ljust(_LARGEST_ENTRY, b"\0"))
        folder.position = position
        return len(data)

    return bool(c.kernel_does("getdents64", read, number, entry, _LARGEST_ENTRY))


def _error_of(c: Libc, name: str, *arguments: object) -> int:
    """The functions of pthreads return their error, and leave errno alone."""
    try:
        c.syscall(name, *arguments)
    except CError as error:
        return error.errno
    return 0


@export()
def posix_fallocate(c: Libc, number: Int, offset: Long, size: Long) -> Int:
    return _error_of(c, "fallocate", number, 0, offset, size)


@export()
def posix_fadvise(c: Libc, number: Int) -> Int:
    return 0 if number in c.task.descriptors.open else Errno.EBADF


@export()
def pthread_sigmask(c: Libc, how: Int, new: Ptr, old: Ptr) -> Int:
    return _error_of(c, "rt_sigprocmask", how, new, old)


@export()
def pthread_kill(c: Libc, thread: Size, number: Int) -> Int:
    return _error_of(c, "tkill", c.task.id_of(c.task.thread_number(thread)), number)


@export()
def raise_(c: Libc, number: Int) -> Int:
    return int(c.syscall("tkill", c.task.id_of(c.thread.number), number))


@export(sees_to_signals=True)
def clock_nanosleep(c: Libc, clock: Int, flags: Int, time: Ptr, remainder: Ptr) -> Int:
    return _error_of(c, "clock_nanosleep", clock, flags, time, remainder)


@export()
def sched_getaffinity(c: Libc, pid: Int, size: Size, mask: Ptr) -> Int:
    used = c.syscall("sched_getaffinity", pid, size, mask)
    c.memory.fill(mask + used, 0, size - used)
    return 0


@export()
def pthread_getaffinity_np(c: Libc, thread: Size, size: Size, mask: Ptr) -> Int:
    return sched_getaffinity(c, 0, size, mask) if size and not size % 8 else Errno.EINVAL


@export()
def pthread_setaffinity_np(c: Libc, thread: Size, size: Size, mask: Ptr) -> Int:
    return _error_of(c, "sched_setaffinity", 0, size, mask)


@export()
def sched_getcpu(c: Libc) -> Int:
    return 0
