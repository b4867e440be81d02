"""The table of system calls, with Linux's numbers on x86-64, and the way into one.

To add a call, write its function and give it a line here. The function takes the `Task` and the
call's arguments, whose annotations are their C types. It returns the result, or raises `CError`.
To wait it raises `Blocked`, and it is then called again from the top.

A line says what its call does besides:

    RESTARTS    It may wait. A handler then makes it fail with EINTR, unless that has SA_RESTART.
    FAILS       It may wait. A handler always makes it fail with EINTR.
    CANCELS     A thread that has been cancelled ends here.
    OWN_FORM    Its arguments are not Linux's, so only the library can make it.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Flag, auto
from functools import partial
from typing import Any, NamedTuple

from carat_sim.config import Setting
from carat_sim.kernel.abi import CError, Errno
from carat_sim.kernel.files import locks
from carat_sim.kernel.files import sys_io as io
from carat_sim.kernel.files import sys_names as names
from carat_sim.kernel.files import sys_open as opening
from carat_sim.kernel.files import sys_status as status
from carat_sim.kernel.listing import Line
from carat_sim.kernel.memory import past_end
from carat_sim.kernel.memory import sys_mappings as mappings
from carat_sim.kernel.memory import sys_pages as pages
from carat_sim.kernel.memory.sys_remap import mremap
from carat_sim.kernel.process import sys_processes as processes
from carat_sim.kernel.process import sys_resources as resources
from carat_sim.kernel.process import sys_signals as signals
from carat_sim.kernel.process import sys_time as time
from carat_sim.kernel.task import Task
from carat_sim.machine.pointers import SWAPPED
from carat_sim.machine.traps import Blocked, Denied, OnSignal, Syscall

SETTINGS = (
    Setting(
        "kernel.bad_pointers",
        "efault",
        "whether a system call that is given a bad pointer fails, or stops the program",
        choices=("efault", "fault"),
    ),
)


class Traits(Flag):
    RESTARTS = auto()
    FAILS = auto()
    CANCELS = auto()
    OWN_FORM = auto()


RESTARTS, FAILS, CANCELS, OWN_FORM = Traits


class Entry(NamedTuple):
    number: int
    function: Callable[..., Any]
    traits: Traits = Traits(0)
    other_name: str = ""  # if its function is named after another call

    @property
    def name(self) -> str:
        return self.other_name or self.function.__name__.rstrip("_")

    @property
    def types(self) -> list[str]:
        """The names of its parameters' types, and last its result's."""
        return list(self.function.__annotations__.values())[1:]


TABLE = (
    Entry(0, io.read, RESTARTS | CANCELS),
    Entry(1, io.write, RESTARTS | CANCELS),
    Entry(2, opening.open_, RESTARTS | CANCELS),
    Entry(3, io.close, CANCELS),
    Entry(4, status.stat),
    Entry(5, status.fstat),
    Entry(6, status.lstat),
    Entry(7, io.poll, FAILS | CANCELS),
    Entry(8, io.lseek),
    Entry(9, mappings.mmap),
    Entry(10, pages.mprotect),
    Entry(11, mappings.munmap),
    Entry(13, signals.rt_sigaction, OWN_FORM),
    Entry(14, signals.rt_sigprocmask),
    Entry(15, signals.rt_sigreturn, OWN_FORM),
    Entry(16, io.ioctl),
    Entry(17, io.pread64, CANCELS),
    Entry(18, io.pwrite64, CANCELS),
    Entry(19, io.readv, RESTARTS | CANCELS),
    Entry(20, io.writev, RESTARTS | CANCELS),
    Entry(21, status.access),
    Entry(22, io.pipe),
    Entry(24, time.sched_yield, FAILS),
    Entry(25, mremap),
    Entry(26, pages.msync, CANCELS),
    Entry(27, pages.mincore),
    Entry(28, pages.madvise),
    Entry(32, io.dup),
    Entry(33, io.dup2),
    Entry(34, signals.pause, FAILS | CANCELS),
    Entry(35, time.nanosleep, FAILS | CANCELS),
    Entry(36, time.getitimer),
    Entry(38, time.setitimer),
    Entry(39, processes.getpid),
    Entry(40, io.sendfile),
    Entry(57, processes.fork),
    Entry(59, processes.execve),
    Entry(61, processes.wait4, RESTARTS | CANCELS),
    Entry(62, signals.kill),
    Entry(63, resources.uname),
    Entry(72, io.fcntl, RESTARTS),
    Entry(73, locks.flock, RESTARTS),
    Entry(74, io.fsync, CANCELS),
    Entry(75, io.fsync, CANCELS, "fdatasync"),
    Entry(76, opening.truncate),
    Entry(77, io.ftruncate),
    Entry(79, names.getcwd),
    Entry(80, names.chdir),
    Entry(81, names.fchdir),
    Entry(82, names.rename),
    Entry(83, names.mkdir),
    Entry(84, names.rmdir),
    Entry(85, opening.creat, RESTARTS | CANCELS),
    Entry(86, names.link),
    Entry(87, names.unlink),
    Entry(88, names.symlink),
    Entry(89, names.readlink),
    Entry(90, status.chmod),
    Entry(91, status.fchmod),
    Entry(92, status.chown),
    Entry(93, status.fchown),
    Entry(95, status.umask),
    Entry(97, resources.getrlimit),
    Entry(98, resources.getrusage),
    Entry(99, resources.sysinfo),
    Entry(100, resources.times),
    Entry(102, processes.getuid),
    Entry(104, processes.getuid, other_name="getgid"),
    Entry(105, processes.setuid),
    Entry(106, processes.setuid, other_name="setgid"),
    Entry(107, processes.getuid, other_name="geteuid"),
    Entry(108, processes.getuid, other_name="getegid"),
    Entry(109, processes.setpgid),
    Entry(110, processes.getppid),
    Entry(111, processes.getpgrp),
    Entry(112, processes.setsid),
    Entry(121, processes.getpgid),
    Entry(127, signals.rt_sigpending),
    Entry(128, signals.rt_sigtimedwait, FAILS | CANCELS | OWN_FORM),
    Entry(129, signals.rt_sigqueueinfo, OWN_FORM),
    Entry(130, signals.rt_sigsuspend, FAILS | CANCELS),
    Entry(131, signals.sigaltstack),
    Entry(133, names.mknod),
    Entry(149, pages.mlock),
    Entry(150, pages.mlock, other_name="munlock"),
    Entry(160, resources.setrlimit),
    Entry(186, processes.gettid),
    Entry(200, signals.tkill),
    Entry(202, processes.futex, RESTARTS),
    Entry(203, resources.sched_setaffinity),
    Entry(204, resources.sched_getaffinity),
    Entry(217, names.getdents64),
    Entry(222, time.timer_create),
    Entry(223, time.timer_settime),
    Entry(224, time.timer_gettime),
    Entry(225, time.timer_getoverrun),
    Entry(226, time.timer_delete),
    Entry(229, time.clock_getres),
    Entry(230, time.clock_nanosleep, FAILS | CANCELS),
    Entry(231, processes.exit_group),
    Entry(234, signals.tgkill),
    Entry(257, opening.openat, RESTARTS | CANCELS),
    Entry(258, names.mkdirat),
    Entry(259, names.mknodat),
    Entry(260, status.fchownat),
    Entry(262, status.newfstatat),
    Entry(263, names.unlinkat),
    Entry(264, names.renameat),
    Entry(265, names.linkat),
    Entry(266, names.symlinkat),
    Entry(267, names.readlinkat),
    Entry(268, status.fchmodat),
    Entry(269, status.faccessat),
    Entry(280, status.utimensat),
    Entry(285, io.fallocate),
    Entry(292, io.dup3),
    Entry(293, io.pipe2),
    Entry(302, resources.prlimit64),
    Entry(318, resources.getrandom),
    Entry(319, opening.memfd_create),
    Entry(326, io.copy_file_range),
)
BY_NUMBER = {each.number: each for each in TABLE}
BY_NAME = {each.name: each for each in TABLE}


def make(entry: Entry, task: Task, *arguments: object) -> Any:
    def call() -> object:
        # A call that had got some of the way sees to an interruption itself.
        if task.thread.progress is None and task.take_interruption():
            raise CError(Errno.EINTR)
        try:
            return entry.function(task, *arguments)
        except Denied as denied:
            if _is_for_kernel(task, denied):
                raise
            task.thread.progress = None
            task.kernel.checker.note_bad_pointer(entry.name, denied)
            raise CError(Errno.EFAULT) from None

    if CANCELS in entry.traits:
        task.test_cancel()
    return carry_out(entry, task, call, arguments)


def _is_for_kernel(task: Task, denied: Denied) -> bool:
    """The block may only be in swap. Or the user wants a report, as `bounds` is there to give."""
    memory, kernel = task.machine.memory, task.kernel
    if SWAPPED <= denied.address < SWAPPED + memory.size + memory.swap_size:
        return True
    if past_end.has_come_into_file(task, denied.address + denied.allowed, denied.access):
        return True
    leaves_object = kernel.bus.backend.checks_objects and denied.identity
    return bool(leaves_object) or kernel.settings["kernel.bad_pointers"] == "fault"


def carry_out(entry: Entry, task: Task, call: Callable[[], object], shown: tuple[Any, ...]) -> Any:
    """The library comes straight here for a call whose data is not in guest memory."""
    task.kernel.clock.note_system_call()
    is_listed = task.system.terminal.host.syscalls is not None
    return _finish(entry, call, Line(task, entry.name, entry.types, shown) if is_listed else None)


def _finish(entry: Entry, call: Callable[[], object], line: Line | None) -> object:
    try:
        result = call()
    except Blocked as blocked:
        assert entry.traits & (RESTARTS | FAILS), f"the table says that {entry.name} never waits"
        blocked.on_signal = OnSignal.FAILS if FAILS in entry.traits else OnSignal.MAY_RESTART
        raise
    except Syscall as later:  # it goes on once every frame has stopped
        if not later.jumps:
            later.action = partial(_finish, entry, later.action, line)
        elif line:
            line.write(None)
        raise
    except CError as error:
        if line:
            line.write(error.errno)
        raise
    if line:
        line.write(result)
    return result
