"""The kernel's side of <signal.h>, and timers. The rest is `programs/library/signals.c`."""

from __future__ import annotations

import struct

from carat_sim.kernel.process import delivery, signals
from carat_sim.kernel.process import signal_numbers as sig
from carat_sim.kernel.process.process import GuestStack
from carat_sim.kernel.process.signal_numbers import Disposition, Signal
from carat_sim.libc.abi import CError, Errno, Int, Ptr, Size, export
from carat_sim.libc.clock import SECOND, read_timespec
from carat_sim.libc.jumps import guest_stack
from carat_sim.libc.library import Libc
from carat_sim.libc.processes import named_by
from carat_sim.machine.pointers import NULL
from carat_sim.machine.traps import Blocked, OnSignal, Syscall

_DISPOSITION = struct.Struct("<4Q")
_TIMER = struct.Struct("<4q")  # the interval and then the time left, in seconds and microseconds
_TIMER_SIGNALS = (sig.SIGALRM, sig.SIGVTALRM, sig.SIGPROF)
_SIG_BLOCK, _SIG_UNBLOCK, _SIG_SETMASK = range(3)
_SS_ONSTACK, _SS_DISABLE, _SMALLEST_STACK = 1, 2, 2048


def _require_signal(number: int, least: int = 1) -> None:
    if not least <= number <= sig.LAST_SIGNAL:
        raise CError(Errno.EINVAL)


def _read_set(c: Libc, pointer: Ptr) -> int:
    return c.memory.read_int(pointer, 8, signed=False)


@export()
def __sim_sigaction(c: Libc, number: Int, new: Ptr, old: Ptr) -> Int:
    _require_signal(number)
    if new and sig.bit(number) & sig.UNBLOCKABLE:
        raise CError(Errno.EINVAL)
    process = c.process
    was = signals.disposition(c.process, number)
    c.memory.write(old, _DISPOSITION.pack(was.handler, was.flags, was.mask, was.trampoline))
    if new:
        fields = _DISPOSITION.unpack(c.memory.read(new, _DISPOSITION.size))
        process.dispositions[number] = Disposition(*fields)
        if signals.is_ignored(process, number):
            signals.drop_pending(process, (number,))
    return 0


@export()
def __sim_sigreturn(c: Libc, mask: Size) -> None:
    raise Syscall(lambda: c.kernel.delivery.sigreturn(c.thread, mask), jumps=True)


# Masks


@export(fails_with=Errno.EINVAL)
def pthread_sigmask(c: Libc, how: Int, new: Ptr, old: Ptr) -> Int:
    mask = c.thread.mask
    given = _read_set(c, new) if new else 0
    choices = {_SIG_BLOCK: mask | given, _SIG_UNBLOCK: mask & ~given, _SIG_SETMASK: given}
    if new and how not in choices:
        return Errno.EINVAL
    if old:
        c.memory.write_int(old, 8, mask)
    if new:
        c.kernel.signals.set_mask(c.thread, choices[how])
    return 0


@export()
def sigpending(c: Libc, result: Ptr) -> Int:
    numbers = {each.number for each in (*c.thread.pending, *c.process.pending)}
    c.memory.write_int(result, 8, sum(map(sig.bit, numbers)) & c.thread.mask)
    c.kernel.busy_waits.poll()
    return 0


# Waiting


@export()
def pause(c: Libc) -> Int:
    raise Blocked("pause", "a signal", on_signal=OnSignal.FAILS)


@export()
def sigsuspend(c: Libc, mask: Ptr) -> Int:
    thread = c.thread
    wanted = _read_set(c, mask)
    if thread.mask_to_restore is None:
        thread.mask_to_restore = thread.mask
    c.kernel.signals.set_mask(thread, wanted)
    return pause(c)


@export()
def __sim_take_signal(c: Libc, wanted: Ptr, facts: Ptr, timeout: Ptr) -> Int:
    """Wait for one of a set. `facts` gets its value, and then its code and its sender."""
    thread = c.thread
    now = c.machine.nanoseconds()
    signal = signals.first_pending(thread, _read_set(c, wanted))
    if signal:
        c.memory.write_pointer(facts, c.table.from_handle(signal.value))
        c.memory.write(facts + 8, struct.pack("<2i", signal.code, signal.sender))
    deadline = thread.progress or (now + read_timespec(c, timeout) if timeout else None)
    thread.progress = None
    if c.take_interruption():
        raise CError(Errno.EINTR)
    if signal:
        signals.take(thread, signal)
        return signal.number
    if deadline is not None and deadline <= now:
        raise CError(Errno.EAGAIN)
    thread.progress = deadline
    raise Blocked(("signal", c.process.pid), "a signal", 0, deadline, OnSignal.FAILS)


# Sending


def _send(c: Libc, pid: int, signal: Signal) -> int:
    _require_signal(signal.number, least=0)
    if not (targets := named_by(c, pid)):
        raise CError(Errno.ESRCH)
    if not signal.number:
        c.kernel.busy_waits.poll()
        return 0
    for each in targets:
        c.kernel.signals.send(each, signal)
    return 0


@export()
def kill(c: Libc, pid: Int, number: Int) -> Int:
    return _send(c, pid, Signal(number, sig.SI_USER, c.process.pid))


@export()
def sigqueue(c: Libc, pid: Int, number: Int, value: Ptr) -> Int:
    if pid != c.process.pid:
        c.table.observe(value, "its address was sent to another process")
    return _send(c, pid, Signal(number, sig.SI_QUEUE, c.process.pid, c.table.handle(value)))


@export(fails_with=Errno.EINVAL)
def pthread_kill(c: Libc, thread: Size, number: Int) -> Int:
    _require_signal(number, least=0)
    if not (target := c.process.threads.get(c.thread_number(thread))):
        return 0 if thread in c.kernel.scheduler.finished else Errno.ESRCH
    if number:
        c.kernel.signals.send(c.process, Signal(number, sig.SI_TKILL, c.process.pid), target)
    return 0


@export()
def raise_(c: Libc, number: Int) -> Int:
    return pthread_kill(c, c.thread.number, number)


@export()
def sigaltstack(c: Libc, new: Ptr, old: Ptr) -> Int:
    """A `stack_t` is a pointer, flags and a size."""
    thread = c.thread
    is_on_it = delivery.is_on_signal_stack(c.thread)
    was: GuestStack | None = thread.signal_stack
    stack = was
    if new:
        start = c.memory.read_pointer(new)
        flags = c.memory.read_int(new + 8, 4)
        size = c.memory.read_int(new + 16, 8, signed=False)
        if is_on_it or flags not in (0, _SS_DISABLE):
            raise CError(Errno.EPERM if is_on_it else Errno.EINVAL)
        if not flags and size < _SMALLEST_STACK:
            raise CError(Errno.ENOMEM)
        stack = None if flags else guest_stack(c, start, size)
    if old:
        c.memory.write_pointer(old, c.table.from_handle(was.start) if was else NULL)
        flags = 0 if was else _SS_DISABLE
        if is_on_it:
            flags = _SS_ONSTACK
        c.memory.write(old + 8, struct.pack("<2Q", flags, was.size if was else 0))
    thread.signal_stack = stack
    return 0


# Timers


def _signal_of_timer(which: int) -> int:
    if not 0 <= which < len(_TIMER_SIGNALS):
        raise CError(Errno.EINVAL)
    return _TIMER_SIGNALS[which]


@export()
def getitimer(c: Libc, which: Int, result: Ptr) -> Int:
    left, interval = c.kernel.timers.read(c.process.pid, _signal_of_timer(which))
    in_microseconds = divmod(interval // 1000, 10**6), divmod(-(-left // 1000), 10**6)
    c.memory.write(result, _TIMER.pack(*in_microseconds[0], *in_microseconds[1]))
    return 0


@export()
def setitimer(c: Libc, which: Int, new: Ptr, old: Ptr) -> Int:
    fields = _TIMER.unpack(c.memory.read(new, _TIMER.size)) if new else (0, 0, 0, 0)
    if min(fields) < 0 or max(fields[1::2]) >= 10**6:
        raise CError(Errno.EINVAL)
    interval, left = (fields[at] * SECOND + fields[at + 1] * 1000 for at in (0, 2))
    if old:
        getitimer(c, which, old)
    c.kernel.timers.set(c.process.pid, _signal_of_timer(which), left, interval)
    return 0
