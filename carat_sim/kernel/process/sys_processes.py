"""fork, exec and wait. `programs/library/processes.c` has their other forms."""

from __future__ import annotations

from carat_sim.errors import CaratSimError
from carat_sim.kernel.abi import USER, CError, Errno, Int, Name, Names, Ptr, Span
from carat_sim.kernel.process import signal_numbers as sig
from carat_sim.kernel.process.forks import IN_CHILD, Fork
from carat_sim.kernel.process.process import Process
from carat_sim.kernel.process.resources import RLIMIT_NPROC
from carat_sim.kernel.process.sys_resources import write_usage
from carat_sim.kernel.process.sys_time import read_timespec
from carat_sim.kernel.task import AT_FDCWD, Task
from carat_sim.machine.traps import Blocked, Fatal, Postponed, Shortage, Syscall

_WNOHANG, _WUNTRACED, _WCONTINUED, _WNOWAIT = 1, 2, 8, 1 << 24
_FUTEX_WAIT, _FUTEX_WAKE, _FUTEX_PRIVATE = 0, 1, 128
_INIT = 1  # the pid of the process that adopts orphans
MOST_ARGUMENT_BYTES = 1 << 21


def fork(task: Task) -> Int:
    """The kernel's main loop does the work, so that a debugger can step through it."""
    thread, kernel = task.thread, task.kernel
    outcome, thread.progress = thread.progress, None
    if outcome == IN_CHILD:
        return 0
    if isinstance(outcome, Fork):
        return _child_of(outcome)
    if len(kernel.scheduler.by_pid) >= task.limits[RLIMIT_NPROC].soft:
        raise CError(Errno.EAGAIN)
    kernel.moves.under_way = thread.progress = kernel.begin_fork(thread, task.system.new_library)
    raise Postponed


def _child_of(fork: Fork) -> int:
    if fork.child:
        return fork.child.pid
    if fork.is_out_of_memory:
        raise CError(Errno.ENOMEM)
    raise Fatal("unsupported", f"fork cannot make an exact copy, because {fork.veto}{fork.advice}")


def wait4(task: Task, pid: Int, status: Ptr, options: Int, usage: Ptr) -> Int:
    children = [
        each for each in task.kernel.scheduler.children_of(task.process) if _names(task, pid, each)
    ]
    if not children:
        raise CError(Errno.ECHILD)
    for child in children:
        if child.change is not None and _is_wanted(child.change, options):
            if status:
                task.kernel.relatives.waited(task.process, child)
                task.memory.write_int(status, 4, child.change)
            if usage:
                write_usage(task, child.usage, usage)
            if not options & _WNOWAIT:
                _collect(task, child)
            return child.pid
    if options & _WNOHANG:
        task.kernel.busy_waits.poll()
        return 0
    raise Blocked(("child", task.process.pid), "a child to end")


def _names(task: Task, pid: int, process: Process) -> bool:
    """As `waitpid` and `kill` read it: -1 is any, 0 the caller's group, and less another."""
    if pid > 0:
        return process.pid == pid
    return pid == -1 or process.group == (-pid or task.process.group)


def named_by(task: Task, pid: int) -> list[Process]:
    found = [each for each in task.kernel.scheduler.by_pid.values() if _names(task, pid, each)]
    return [each for each in found if not each.host and (pid != -1 or each is not task.process)]


def _is_wanted(change: int, options: int) -> bool:
    if change == sig.CONTINUED:
        return bool(options & _WCONTINUED)
    return change & 0xFF != sig.STOPPED or bool(options & _WUNTRACED)


def _collect(task: Task, child: Process) -> None:
    child.change = None
    if child.status is not None:
        task.childrens_usage = task.childrens_usage.plus(child.usage)
        del task.kernel.scheduler.by_pid[child.pid]


def _strings(task: Task, table: Ptr) -> list[bytes]:
    strings: list[bytes] = []
    size = 0
    while table and (pointer := task.memory.read_pointer(table + 8 * len(strings))):
        strings.append(task.memory.string(pointer))
        if (size := size + len(strings[-1]) + 9) > MOST_ARGUMENT_BYTES:
            raise CError(Errno.E2BIG)
    return strings


def execve(task: Task, name: Name, argv: Names, envp: Names) -> Int:
    start, path = task.path_at(AT_FDCWD, name)
    arguments = _strings(task, argv)
    environment = _strings(task, envp)
    system, old = task.system, task.thread

    def replace_image() -> int:
        try:
            code = system.programs.load(system.files, start, path, task.process.image.code)
            new = task.kernel.loader.start_program(code, system.new_library, arguments, environment)
        except Shortage:
            raise CError(Errno.ENOMEM) from None
        except CaratSimError as error:  # errno alone would not say what is wrong with it
            system.terminal.write(2, f"exec: {error}\n".encode(errors="replace"))
            raise CError(Errno.ENOEXEC) from None
        system.tasks[new.process.number].take_over(task, is_exec=True)
        task.kernel.exits.replace(old, new)
        return 0

    raise Syscall(replace_image)


def exit_group(task: Task, status: Int) -> None:
    task.process.at_exit.clear()
    task.process.library.discard_output()
    raise leave(task, status)


def leave(task: Task, status: int) -> Syscall:
    """The main loop runs the exit handlers, and then ends the process."""

    def abandon() -> None:
        task.kernel.checker.note_exit(task.thread)
        task.thread.abandon_frames()
        task.thread.exit_status = status % 256

    return Syscall(abandon, jumps=True)


def futex(task: Task, word: Ptr, operation: Int, value: Int, timeout: Span) -> Int:
    """A wake is for every waiter, which is allowed, and says that it was for none."""
    thread = task.thread
    key = "futex", task.table.handle(word)  # which no move changes
    if operation & ~_FUTEX_PRIVATE == _FUTEX_WAKE:
        task.kernel.scheduler.wake(key)
        return 0
    if operation & ~_FUTEX_PRIVATE != _FUTEX_WAIT:
        raise CError(Errno.ENOSYS)
    now = task.machine.nanoseconds()
    if thread.progress is None:
        if task.memory.read_int(word, 4) != value:
            raise CError(Errno.EAGAIN)
        deadline = now + read_timespec(task, timeout) if timeout else None
        thread.progress = (deadline,)
        raise Blocked(key, "a futex", 0, deadline)
    (deadline,), thread.progress = thread.progress, None
    if task.take_interruption():
        raise CError(Errno.EINTR)
    if deadline is not None and deadline <= now:
        raise CError(Errno.ETIMEDOUT)
    return 0


# Who is who. There is one user, and no terminal to control.


def getuid(task: Task) -> Int:
    return USER


def setuid(task: Task, user: Int) -> Int:
    if user != USER:
        raise CError(Errno.EPERM)
    return 0


def gettid(task: Task) -> Int:
    return task.id_of(task.thread.number)


def getpgrp(task: Task) -> Int:
    return task.process.group


def setsid(task: Task) -> Int:
    task.process.group = task.process.pid
    return task.process.pid


def _with_pid(task: Task, pid: int) -> Process:
    if not (process := task.kernel.scheduler.by_pid.get(pid or task.process.pid)):
        raise CError(Errno.ESRCH)
    return process


def getpid(task: Task) -> Int:
    return task.process.pid


def getppid(task: Task) -> Int:
    task.kernel.busy_waits.poll()
    return task.process.parent or _INIT


def getpgid(task: Task, pid: Int) -> Int:
    return _with_pid(task, pid).group


def setpgid(task: Task, pid: Int, group: Int) -> Int:
    process = _with_pid(task, pid)
    if process is not task.process and process.parent != task.process.pid:
        raise CError(Errno.ESRCH)
    if group < 0:
        raise CError(Errno.EINVAL)
    process.group = group or process.pid
    return 0
