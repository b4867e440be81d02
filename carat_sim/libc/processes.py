"""fork, exec and wait. `programs/library/processes.c` has their other forms."""

from __future__ import annotations

from functools import partial

from carat_sim.errors import CaratSimError
from carat_sim.kernel.process import signal_numbers as sig
from carat_sim.kernel.process.forks import IN_CHILD, Fork
from carat_sim.kernel.process.process import Process
from carat_sim.libc.abi import CError, Errno, Int, Long, Ptr, export
from carat_sim.libc.library import Libc
from carat_sim.libc.posix import path_at
from carat_sim.machine.pointers import PAGE
from carat_sim.machine.traps import Blocked, Fatal, OnSignal, Postponed, Shortage, Syscall

_WNOHANG, _WUNTRACED, _WCONTINUED, _WNOWAIT = 1, 2, 8, 1 << 24
_INIT = 1  # the pid of the process that adopts orphans
_MOST_ARGUMENT_BYTES = 1 << 21
_SYSCONF = {0: _MOST_ARGUMENT_BYTES, 2: 100, 4: 1024, 30: PAGE, 83: 1, 84: 1}


@export()
def __sim_fork(c: Libc) -> Int:
    """The kernel's main loop does the work, so that a debugger can step through it."""
    thread, kernel = c.thread, c.kernel
    outcome, thread.progress = thread.progress, None
    if outcome == IN_CHILD:
        return 0
    if isinstance(outcome, Fork):
        return _child_of(outcome)
    if len(kernel.scheduler.by_pid) >= kernel.settings.number("kernel.processes"):
        raise CError(Errno.EAGAIN)
    kernel.moves.under_way = thread.progress = kernel.begin_fork(thread, partial(Libc, c.services))
    raise Postponed


def _child_of(fork: Fork) -> int:
    if fork.child:
        return fork.child.pid
    if fork.is_out_of_memory:
        raise CError(Errno.ENOMEM)
    raise Fatal("unsupported", f"fork cannot make an exact copy, because {fork.veto}{fork.advice}")


@export()
def waitpid(c: Libc, pid: Int, status: Ptr, options: Int) -> Int:
    children = [each for each in c.kernel.scheduler.children_of(c.process) if _names(c, pid, each)]
    if not children:
        raise CError(Errno.ECHILD)
    for child in children:
        if child.change is not None and _is_wanted(child.change, options):
            if status:
                c.memory.write_int(status, 4, child.change)
            if not options & _WNOWAIT:
                _collect(c, child)
            return child.pid
    if options & _WNOHANG:
        c.kernel.busy_waits.poll()
        return 0
    raise Blocked(("child", c.process.pid), "a child to end", on_signal=OnSignal.MAY_RESTART)


def _names(c: Libc, pid: int, process: Process) -> bool:
    """As `waitpid` and `kill` read it: -1 is any, 0 the caller's group, and less another."""
    if pid > 0:
        return process.pid == pid
    return pid == -1 or process.group == (-pid or c.process.group)


def named_by(c: Libc, pid: int) -> list[Process]:
    found = [each for each in c.kernel.scheduler.by_pid.values() if _names(c, pid, each)]
    return [each for each in found if not each.host and (pid != -1 or each is not c.process)]


def _is_wanted(change: int, options: int) -> bool:
    if change == sig.CONTINUED:
        return bool(options & _WCONTINUED)
    return change & 0xFF != sig.STOPPED or bool(options & _WUNTRACED)


def _collect(c: Libc, child: Process) -> None:
    child.change = None
    if child.status is not None:
        del c.kernel.scheduler.by_pid[child.pid]


def _strings(c: Libc, table: Ptr) -> list[bytes]:
    strings: list[bytes] = []
    size = 0
    while table and (pointer := c.memory.read_pointer(table + 8 * len(strings))):
        strings.append(c.memory.string(pointer))
        if (size := size + len(strings[-1]) + 9) > _MOST_ARGUMENT_BYTES:
            raise CError(Errno.E2BIG)
    return strings


@export()
def execve(c: Libc, name: Ptr, argv: Ptr, envp: Ptr) -> Int:
    path = path_at(c, name)
    arguments = _strings(c, argv)
    environment = _strings(c, envp)
    services, old = c.services, c.thread

    def replace_image() -> int:
        try:
            code = services.programs.load(services.files, path, c.process.image.code)
            new = c.kernel.loader.start_program(
                code, partial(Libc, services), arguments, environment
            )
        except Shortage:
            raise CError(Errno.ENOMEM) from None
        except CaratSimError as error:  # errno alone would not say what is wrong with it
            services.terminal.write(2, f"exec: {error}\n".encode(errors="replace"))
            raise CError(Errno.ENOEXEC) from None
        successor = new.process.library
        assert isinstance(successor, Libc)
        successor.descriptors.copy_from(c.descriptors, is_exec=True)
        successor.working_folder, successor.umask = c.working_folder, c.umask
        c.kernel.exits.replace(old, new)
        return 0

    raise Syscall(replace_image)


# Who is who


def _with_pid(c: Libc, pid: int) -> Process:
    if not (process := c.kernel.scheduler.by_pid.get(pid or c.process.pid)):
        raise CError(Errno.ESRCH)
    return process


@export()
def getpid(c: Libc) -> Int:
    return c.process.pid


@export()
def getppid(c: Libc) -> Int:
    c.kernel.busy_waits.poll()
    return c.process.parent or _INIT


@export()
def getpgid(c: Libc, pid: Int) -> Int:
    return _with_pid(c, pid).group


@export()
def setpgid(c: Libc, pid: Int, group: Int) -> Int:
    process = _with_pid(c, pid)
    if process is not c.process and process.parent != c.process.pid:
        raise CError(Errno.ESRCH)
    if group < 0:
        raise CError(Errno.EINVAL)
    process.group = group or process.pid
    return 0


@export()
def getpagesize(c: Libc) -> Int:
    return PAGE


@export()
def sysconf(c: Libc, name: Int) -> Long:
    known = _SYSCONF | {1: c.kernel.settings.number("kernel.processes")}
    if name not in known:
        raise CError(Errno.EINVAL)
    return known[name]
