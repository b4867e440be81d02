"""The system calls of <signal.h>. The rest is `programs/library/signals.c`."""

from __future__ import annotations

import struct

from carat_sim.kernel.abi import CError, Errno, Int, Ptr, SignalNumber, Size, Span
from carat_sim.kernel.process import delivery, signals
from carat_sim.kernel.process import signal_numbers as sig
from carat_sim.kernel.process.process import GuestStack
from carat_sim.kernel.process.signal_numbers import Disposition, Signal
from carat_sim.kernel.process.sys_processes import named_by
from carat_sim.kernel.process.sys_time import read_timespec
from carat_sim.kernel.process.thread_stacks import alignment_in
from carat_sim.kernel.task import Task
from carat_sim.machine.pointers import NULL
from carat_sim.machine.traps import Blocked, Fatal, Syscall

_DISPOSITION = struct.Struct("<4Q")
_SIG_BLOCK, _SIG_UNBLOCK, _SIG_SETMASK = range(3)
_SS_ONSTACK, _SS_DISABLE, _SMALLEST_STACK = 1, 2, 2048


def _require_signal(number: int, least: int = 1) -> None:
    if not least <= number <= sig.LAST_SIGNAL:
        raise CError(Errno.EINVAL)


def _read_set(task: Task, pointer: Ptr) -> int:
    return task.memory.read_int(pointer, 8, signed=False)


def rt_sigaction(task: Task, number: SignalNumber, new: Ptr, old: Ptr) -> Int:
    _require_signal(number)
    if new and sig.bit(number) & sig.UNBLOCKABLE:
        raise CError(Errno.EINVAL)
    process = task.process
    was = signals.disposition(task.process, number)
    task.memory.write(old, _DISPOSITION.pack(was.handler, was.flags, was.mask, was.trampoline))
    if new:
        fields = _DISPOSITION.unpack(task.memory.read(new, _DISPOSITION.size))
        process.dispositions[number] = Disposition(*fields)
        if signals.is_ignored(process, number):
            signals.drop_pending(process, (number,))
    return 0


def rt_sigreturn(task: Task, mask: Size) -> None:
    raise Syscall(lambda: task.kernel.delivery.sigreturn(task.thread, mask), jumps=True)


# Masks


def rt_sigprocmask(task: Task, how: Int, new: Ptr, old: Ptr) -> Int:
    mask = task.thread.mask
    given = _read_set(task, new) if new else 0
    choices = {_SIG_BLOCK: mask | given, _SIG_UNBLOCK: mask & ~given, _SIG_SETMASK: given}
    if new and how not in choices:
        raise CError(Errno.EINVAL)
    if old:
        task.memory.write_int(old, 8, mask)
    if new:
        task.kernel.signals.set_mask(task.thread, choices[how])
    return 0


def rt_sigpending(task: Task, result: Ptr) -> Int:
    numbers = {each.number for each in (*task.thread.pending, *task.process.pending)}
    task.memory.write_int(result, 8, sum(map(sig.bit, numbers)) & task.thread.mask)
    task.kernel.busy_waits.poll()
    return 0


# Waiting


def pause(task: Task) -> Int:
    raise Blocked("pause", "a signal")


def rt_sigsuspend(task: Task, mask: Ptr) -> Int:
    thread = task.thread
    wanted = _read_set(task, mask)
    if thread.mask_to_restore is None:
        thread.mask_to_restore = thread.mask
    task.kernel.signals.set_mask(thread, wanted)
    return pause(task)


def rt_sigtimedwait(task: Task, wanted: Ptr, facts: Ptr, timeout: Span) -> Int:
    """Wait for one of a set. `facts` gets its value, and then its code and its sender."""
    thread = task.thread
    now = task.machine.nanoseconds()
    signal = signals.first_pending(thread, _read_set(task, wanted))
    if signal:
        task.memory.write_pointer(facts, task.table.from_handle(signal.value))
        task.memory.write(facts + 8, struct.pack("<2i", signal.code, signal.sender))
    deadline = thread.progress or (now + read_timespec(task, timeout) if timeout else None)
    thread.progress = None
    if task.take_interruption():
        raise CError(Errno.EINTR)
    if signal:
        signals.take(thread, signal)
        return signal.number
    if deadline is not None and deadline <= now:
        raise CError(Errno.EAGAIN)
    thread.progress = deadline
    raise Blocked(("signal", task.process.pid), "a signal", 0, deadline)


# Sending


def _send(task: Task, pid: int, signal: Signal) -> int:
    _require_signal(signal.number, least=0)
    if not (targets := named_by(task, pid)):
        raise CError(Errno.ESRCH)
    if not signal.number:
        task.kernel.busy_waits.poll()
        return 0
    for each in targets:
        task.kernel.signals.send(each, signal)
    return 0


def kill(task: Task, pid: Int, number: SignalNumber) -> Int:
    return _send(task, pid, Signal(number, sig.SI_USER, task.process.pid))


def rt_sigqueueinfo(task: Task, pid: Int, number: SignalNumber, value: Ptr) -> Int:
    if pid != task.process.pid:
        task.table.observe(value, "its address was sent to another process")
        for each in named_by(task, pid):
            task.kernel.relatives.signalled(task.process, each)
    return _send(
        task, pid, Signal(number, sig.SI_QUEUE, task.process.pid, task.table.handle(value))
    )


def tkill(task: Task, id_: Int, number: SignalNumber) -> Int:
    thread = task.thread_with_id(id_)
    _require_signal(number, least=0)
    if not (target := task.process.threads.get(thread)):
        if thread not in task.kernel.scheduler.finished:
            raise CError(Errno.ESRCH)
        return 0
    if number:
        task.kernel.signals.send(
            task.process, Signal(number, sig.SI_TKILL, task.process.pid), target
        )
    return 0


def guest_stack(task: Task, start: Ptr, size: int) -> GuestStack:
    block = task.table.owner(start)
    if not block or block.is_freed or not block.address <= start.address <= block.end - size:
        raise Fatal("protection", f"a stack of {size} bytes does not lie within one block", start)
    if block.align < alignment_in(task.thread.context):
        task.table.observe(start, "a stack in it was aligned")
    return GuestStack(task.table.handle(start), size)


def tgkill(task: Task, pid: Int, id_: Int, number: SignalNumber) -> Int:
    if pid != task.process.pid:
        raise CError(Errno.ESRCH)
    return tkill(task, id_, number)


def sigaltstack(task: Task, new: Ptr, old: Ptr) -> Int:
    """A `stack_t` is a pointer, flags and a size."""
    thread = task.thread
    is_on_it = delivery.is_on_signal_stack(task.thread)
    was: GuestStack | None = thread.signal_stack
    stack = was
    if new:
        start = task.memory.read_pointer(new)
        flags = task.memory.read_int(new + 8, 4)
        size = task.memory.read_int(new + 16, 8, signed=False)
        if is_on_it or flags not in (0, _SS_DISABLE):
            raise CError(Errno.EPERM if is_on_it else Errno.EINVAL)
        if not flags and size < _SMALLEST_STACK:
            raise CError(Errno.ENOMEM)
        stack = None if flags else guest_stack(task, start, size)
    if old:
        task.memory.write_pointer(old, task.table.from_handle(was.start) if was else NULL)
        flags = 0 if was else _SS_DISABLE
        if is_on_it:
            flags = _SS_ONSTACK
        task.memory.write(old + 8, struct.pack("<2Q", flags, was.size if was else 0))
    thread.signal_stack = stack
    return 0
