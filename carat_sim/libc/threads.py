"""Threads and their synchronisation.

A lock's state is in the guest's own object. `mutexes.c` and `conditions.c` take and release locks,
and here they are made, and waits get their time limits.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from carat_sim.ir.model import Signature
from carat_sim.ir.types import PTR, VOID
from carat_sim.kernel.abi import BOOT_TIME
from carat_sim.kernel.process.process import Call
from carat_sim.kernel.process.sys_time import read_timespec
from carat_sim.libc import in_c
from carat_sim.libc.abi import CError, Errno, Int, Ptr, Size, UInt, define, export
from carat_sim.libc.library import Libc
from carat_sim.machine.mechanisms import c as mechanisms
from carat_sim.machine.pointers import NULL, WORD, Pointer
from carat_sim.machine.slots import pointer_of
from carat_sim.machine.traps import Blocked, OnSignal, Shortage, Syscall

_START = Signature(VOID, (PTR, PTR, PTR))
_CANCEL_ENABLE, _CANCEL_ASYNCHRONOUS = 0, 1
_MUTEX_TYPE = 3  # its bits among the attributes


def _get(c: Libc, lock: Ptr, field: int) -> int:
    return c.memory.read_int(lock + 4 * field, 4)


def _set(c: Libc, lock: Ptr, field: int, *values: int) -> int:
    c.memory.write(lock + 4 * field, b"".join(v.to_bytes(4, "little", signed=True) for v in values))
    return 0


def _deadline(c: Libc, timespec: Ptr) -> int:
    """Guest time, from either the wall clock or the monotonic one."""
    moment = read_timespec(c.task, timespec)
    return moment - BOOT_TIME if moment > BOOT_TIME // 2 else moment


@export(fails_with=Errno.EAGAIN)
def __sim_thread_start(
    c: Libc, result: Ptr, entry: Ptr, routine: Ptr, argument: Ptr, flag: Ptr
) -> Int:
    table = c.table
    c.memory.write_int(result, 8, c.kernel.scheduler.started + 1)
    call = Call(entry.address, _START, (routine, table.handle(argument), table.handle(flag)))

    def start() -> int:
        try:
            c.kernel.loader.start_thread(c.process, [call]).mask = c.thread.mask
        except Shortage:
            return Errno.EAGAIN
        return 0

    raise Syscall(start)


@export()
def __sim_thread_end(c: Libc, result: Ptr) -> None:
    thread = c.thread
    thread.result = c.table.handle(result)

    def end() -> None:
        if len(c.process.threads) > 1:
            c.kernel.exits.end_thread(thread)
        else:  # the last thread to end takes the process with it
            thread.abandon_frames()
            thread.exit_status = 0

    raise Syscall(end, jumps=True)


@export("thrd_current")
def pthread_self(c: Libc) -> Ptr:
    return Pointer(c.thread.self_id)


@export()
def pthread_join(c: Libc, number: Size, result: Ptr) -> Int:
    scheduler = c.kernel.scheduler
    number = c.task.thread_number(number)
    thread = scheduler.threads.get(number) or scheduler.finished.get(number)
    if thread is None or thread.process is not c.process:
        return Errno.ESRCH
    if thread.detached or thread is c.thread:
        return Errno.EINVAL if thread.detached else Errno.EDEADLK
    if number in scheduler.threads:
        raise Blocked(("thread", number), f"thread {number} to end")
    if result:
        c.memory.write_pointer(result, c.table.from_handle(pointer_of(thread.result)))
    del scheduler.finished[number]
    return 0


@export()
def pthread_tryjoin_np(c: Libc, number: Size, result: Ptr) -> Int:
    try:
        return pthread_join(c, number, result)
    except Blocked:
        c.kernel.busy_waits.poll()
        return Errno.EBUSY


@export("thrd_detach")
def pthread_detach(c: Libc, number: Size) -> Int:
    number = c.task.thread_number(number)
    if not (
        thread := c.kernel.scheduler.threads.get(number)
        or c.kernel.scheduler.finished.pop(number, None)
    ):
        return Errno.ESRCH
    if thread.detached:
        return Errno.EINVAL
    thread.detached = True
    return 0


# Cancellation. The kernel ends a thread by interrupting it with a call to `entry`.


@export()
def __sim_cancel(c: Libc, number: Size, entry: Ptr) -> Int:
    if not (thread := c.process.threads.get(c.task.thread_number(number))):
        return 0 if number in c.kernel.scheduler.finished else Errno.ESRCH
    thread.cancellation.entry = entry.address
    c.kernel.scheduler.alert(thread)
    return 0


@export()
def pthread_testcancel(c: Libc) -> None:
    """Every cancellation point is tested before it is called, so there is nothing more to do."""


def _set_cancellation(c: Libc, field: str, on: int, value: int, old: Ptr) -> int:
    if value not in (0, 1):
        return Errno.EINVAL
    if old:
        _set(c, old, 0, on if getattr(c.thread.cancellation, field) else 1 - on)
    setattr(c.thread.cancellation, field, value == on)
    c.kernel.scheduler.alert(c.thread)
    return 0


@export()
def pthread_setcancelstate(c: Libc, state: Int, old: Ptr) -> Int:
    return _set_cancellation(c, "is_enabled", _CANCEL_ENABLE, state, old)


@export()
def pthread_setcanceltype(c: Libc, type_: Int, old: Ptr) -> Int:
    return _set_cancellation(c, "is_asynchronous", _CANCEL_ASYNCHRONOUS, type_, old)


# Locks


@export()
def pthread_mutex_init(c: Libc, mutex: Ptr, attributes: Ptr) -> Int:
    c.machine.call(mechanisms.abandon_waiters, (mutex.address, mutex.identity))
    return _set(c, mutex, 0, _get(c, attributes, 0) & _MUTEX_TYPE if attributes else 0, 0, 0)


@export()
def pthread_mutex_destroy(c: Libc, mutex: Ptr) -> Int:
    return Errno.EBUSY if _get(c, mutex, 1) else 0


def _lock_until(function: str, c: Libc, lock: Ptr, until: Ptr) -> int:
    try:
        return int(in_c.call(function, c, lock))
    except Blocked as blocked:
        deadline = _deadline(c, until) if until else None
        if deadline is not None and deadline <= c.machine.nanoseconds():
            return Errno.ETIMEDOUT
        raise replace(blocked, deadline=deadline) from None


for _name in (
    "pthread_mutex_timedlock",
    "pthread_rwlock_timedrdlock",
    "pthread_rwlock_timedwrlock",
):
    _plain = partial(_lock_until, _name.replace("timed", ""))
    define(_name, _plain, ["Ptr", "Ptr"], "Int", fails_with=Errno.EINVAL)


@export("pthread_cond_destroy", "pthread_barrier_destroy", "sem_destroy", "pthread_rwlock_destroy")
def pthread_cond_init(c: Libc, condition: Ptr) -> Int:
    return _set(c, condition, 0, 0)


@export(fails_with=Errno.EINVAL)
def pthread_cond_timedwait(c: Libc, condition: Ptr, mutex: Ptr, until: Ptr) -> Int:
    thread, deadline = c.thread, WORD
    if not thread.context.raw.ticket:  # it has not yet begun to wait
        c.task.test_cancel()
        _get(c, condition, 0)
        if until:
            deadline = min(max(_deadline(c, until), 0), WORD - 1)
    result = in_c.call("__sim_cond_wait", c, condition, mutex, deadline, thread.cancellation.is_due)
    if result == Errno.ETIMEDOUT:
        c.task.test_cancel()
    return int(result)


@export()
def pthread_cond_wait(c: Libc, condition: Ptr, mutex: Ptr) -> Int:
    return pthread_cond_timedwait(c, condition, mutex, NULL)


@export()
def pthread_barrier_init(c: Libc, barrier: Ptr, attributes: Ptr, count: Int) -> Int:
    return _set(c, barrier, 0, count, 0) if count > 0 else Errno.EINVAL


@export()
def sem_init(c: Libc, semaphore: Ptr, shared: Int, value: UInt) -> Int:
    if value >> 31:
        raise CError(Errno.EINVAL)
    return _set(c, semaphore, 0, value)


@export()
def sem_timedwait(c: Libc, semaphore: Ptr, until: Ptr) -> Int:
    try:
        return int(in_c.call("sem_wait", c, semaphore))
    except Blocked as blocked:
        deadline = _deadline(c, until) if until else None
        if deadline is not None and deadline <= c.machine.nanoseconds():
            raise CError(Errno.ETIMEDOUT) from None
        on_signal = OnSignal.FAILS if until else OnSignal.MAY_RESTART
        raise replace(blocked, deadline=deadline, on_signal=on_signal) from None


@export()
def sem_wait(c: Libc, semaphore: Ptr) -> Int:
    return sem_timedwait(c, semaphore, NULL)


@export()
def sem_trywait(c: Libc, semaphore: Ptr) -> Int:
    if not _get(c, semaphore, 0):
        raise CError(Errno.EAGAIN)
    return sem_wait(c, semaphore)


@export()
def sem_getvalue(c: Libc, semaphore: Ptr, result: Ptr) -> Int:
    return _set(c, result, 0, _get(c, semaphore, 0))


@export("pthread_spin_init", "pthread_spin_destroy")
def pthread_rwlock_init(c: Libc, lock: Ptr) -> Int:
    return _set(c, lock, 0, 0)
