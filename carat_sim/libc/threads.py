"""Threads and their synchronisation.

A lock's state is in the guest's own object. Threads wait on the object's handle, which a move does
not change, and a call that must wait is restarted when its thread is woken.
"""

from __future__ import annotations

from dataclasses import replace

from carat_sim.ir.model import Signature
from carat_sim.ir.types import PTR, VOID
from carat_sim.kernel.process.process import Call
from carat_sim.libc import in_c
from carat_sim.libc.abi import CError, Errno, Int, Ptr, Size, UInt, export
from carat_sim.libc.clock import BOOT_TIME, read_timespec
from carat_sim.libc.library import Libc, Ticket
from carat_sim.machine.pointers import NULL, Pointer
from carat_sim.machine.slots import pointer_of
from carat_sim.machine.traps import Blocked, OnSignal, Shortage, Syscall

_START = Signature(VOID, (PTR, PTR, PTR))
_SERIAL_THREAD = -1
_WRITER = -1
_CANCEL_ENABLE, _CANCEL_ASYNCHRONOUS = 0, 1


def _get(c: Libc, lock: Ptr, field: int) -> int:
    return c.memory.read_int(lock + 4 * field, 4)


def _set(c: Libc, lock: Ptr, field: int, *values: int) -> int:
    c.memory.write(lock + 4 * field, b"".join(v.to_bytes(4, "little", signed=True) for v in values))
    return 0


def _deadline(c: Libc, timespec: Ptr) -> int:
    """Guest time, from either the wall clock or the monotonic one."""
    moment = read_timespec(c, timespec)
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
    scheduler, number = c.kernel.scheduler, c.thread_number(number)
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


@export("thrd_detach")
def pthread_detach(c: Libc, number: Size) -> Int:
    number = c.thread_number(number)
    if not (
        thread := c.kernel.scheduler.threads.get(number)
        or c.kernel.scheduler.finished.pop(number, None)
    ):
        return Errno.ESRCH
    thread.detached = True
    return 0


# Cancellation. The kernel ends a thread by interrupting it with a call to `entry`.


@export()
def __sim_cancel(c: Libc, number: Size, entry: Ptr) -> Int:
    if not (thread := c.process.threads.get(c.thread_number(number))):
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


# A mutex is three ints: its type, the thread that holds it, and how many times. See mutexes.c.


@export()
def pthread_mutex_init(c: Libc, mutex: Ptr, attributes: Ptr) -> Int:
    return _set(c, mutex, 0, _get(c, attributes, 0) if attributes else 0, 0, 0)


@export()
def pthread_mutex_destroy(c: Libc, mutex: Ptr) -> Int:
    return Errno.EBUSY if _get(c, mutex, 1) else 0


@export()
def pthread_mutex_timedlock(c: Libc, mutex: Ptr, until: Ptr) -> Int:
    deadline = _deadline(c, until) if until else None
    try:
        return int(in_c.call("pthread_mutex_lock", c, mutex))
    except Blocked as blocked:
        if deadline is not None and deadline <= c.machine.nanoseconds():
            return Errno.ETIMEDOUT
        raise c.blocked("mutex", mutex, blocked.holder, deadline) from None


@export("pthread_cond_destroy", "pthread_barrier_destroy", "sem_destroy", "pthread_rwlock_destroy")
def pthread_cond_init(c: Libc, condition: Ptr) -> Int:
    return _set(c, condition, 0, 0)


def _join_line(c: Libc, lock: Ptr, deadline: int | None = None) -> None:
    c.thread.progress = ticket = Ticket(c.thread, deadline)
    c.services.lines.setdefault(c.key_of(lock), []).append(ticket)


def _leave_line(c: Libc, lock: Ptr, ticket: Ticket) -> None:
    line = c.services.lines.get(key := c.key_of(lock), [])
    if ticket in line:
        line.remove(ticket)
    if not line:
        c.services.lines.pop(key, None)


def _call_from_line(c: Libc, lock: Ptr, most: int | None) -> None:
    """The lowest thread numbers go first. A thread keeps its place while a handler runs."""
    now, key, threads = c.machine.nanoseconds(), c.key_of(lock), c.kernel.scheduler.threads
    waiting = [
        each
        for each in c.services.lines.get(key, ())
        if each.thread.number in threads
        and (each.thread.waiting or each.deadline is None or now < each.deadline)
    ]
    for ticket in sorted(waiting, key=lambda each: each.thread.number)[:most]:
        ticket.is_called = True
        _leave_line(c, lock, ticket)
        if ticket.thread.waiting and ticket.thread.waiting.key == key:
            c.kernel.scheduler.unblock(ticket.thread)


@export()
def pthread_cond_timedwait(c: Libc, condition: Ptr, mutex: Ptr, until: Ptr) -> Int:
    thread, ticket = c.thread, c.thread.progress
    if ticket is None:
        c.test_cancel()
        _get(c, condition, 0)
        deadline = _deadline(c, until) if until else None
        if error := int(in_c.call("pthread_mutex_unlock", c, mutex)):
            return error
        _join_line(c, condition, deadline)
        raise c.blocked("condition variable", condition, None, deadline)
    is_late = ticket.deadline is not None and ticket.deadline <= c.machine.nanoseconds()
    if not (ticket.is_called or is_late or thread.cancellation.is_due):
        raise c.blocked("condition variable", condition, None, ticket.deadline)
    _leave_line(c, condition, ticket)
    in_c.call("pthread_mutex_lock", c, mutex)
    thread.progress = None
    if ticket.is_called:
        return 0
    c.test_cancel()
    return Errno.ETIMEDOUT


@export()
def pthread_cond_wait(c: Libc, condition: Ptr, mutex: Ptr) -> Int:
    return pthread_cond_timedwait(c, condition, mutex, NULL)


def _signal(c: Libc, condition: Ptr, most: int | None) -> int:
    _get(c, condition, 0)
    _call_from_line(c, condition, most)
    return 0


@export()
def pthread_cond_signal(c: Libc, condition: Ptr) -> Int:
    return _signal(c, condition, 1)


@export()
def pthread_cond_broadcast(c: Libc, condition: Ptr) -> Int:
    return _signal(c, condition, None)


@export()
def pthread_barrier_init(c: Libc, barrier: Ptr, attributes: Ptr, count: Int) -> Int:
    return _set(c, barrier, 0, count, 0) if count > 0 else Errno.EINVAL


@export()
def pthread_barrier_wait(c: Libc, barrier: Ptr) -> Int:
    thread = c.thread
    if thread.progress is None:
        if (arrived := _get(c, barrier, 1) + 1) >= _get(c, barrier, 0):
            _set(c, barrier, 1, 0)
            _call_from_line(c, barrier, None)
            return _SERIAL_THREAD
        _set(c, barrier, 1, arrived)
        _join_line(c, barrier)
    if not thread.progress.is_called:
        raise c.blocked("barrier", barrier)
    thread.progress = None
    return 0


@export()
def sem_init(c: Libc, semaphore: Ptr, shared: Int, value: UInt) -> Int:
    if value >> 31:
        raise CError(Errno.EINVAL)
    return _set(c, semaphore, 0, value)


@export()
def sem_timedwait(c: Libc, semaphore: Ptr, until: Ptr) -> Int:
    if value := _get(c, semaphore, 0):
        return _set(c, semaphore, 0, value - 1)
    deadline = _deadline(c, until) if until else None
    if deadline is not None and deadline <= c.machine.nanoseconds():
        raise CError(Errno.ETIMEDOUT)
    on_signal = OnSignal.FAILS if until else OnSignal.MAY_RESTART
    raise replace(c.blocked("semaphore", semaphore, None, deadline), on_signal=on_signal)


@export()
def sem_wait(c: Libc, semaphore: Ptr) -> Int:
    return sem_timedwait(c, semaphore, NULL)


@export()
def sem_trywait(c: Libc, semaphore: Ptr) -> Int:
    if not _get(c, semaphore, 0):
        raise CError(Errno.EAGAIN)
    return sem_wait(c, semaphore)


@export()
def sem_post(c: Libc, semaphore: Ptr) -> Int:
    return sem_init(c, semaphore, 0, _get(c, semaphore, 0) % 2**32 + 1) or c.wake(semaphore)


@export()
def sem_getvalue(c: Libc, semaphore: Ptr, result: Ptr) -> Int:
    return _set(c, result, 0, _get(c, semaphore, 0))


# A read-write lock is one int: the number of readers, or _WRITER. A spin lock only has writers.


@export("pthread_spin_init", "pthread_spin_destroy")
def pthread_rwlock_init(c: Libc, lock: Ptr) -> Int:
    return _set(c, lock, 0, 0)


@export()
def pthread_rwlock_tryrdlock(c: Libc, lock: Ptr) -> Int:
    if (readers := _get(c, lock, 0)) == _WRITER:
        return Errno.EBUSY
    return _set(c, lock, 0, readers + 1)


@export("pthread_spin_trylock")
def pthread_rwlock_trywrlock(c: Libc, lock: Ptr) -> Int:
    return Errno.EBUSY if _get(c, lock, 0) else _set(c, lock, 0, _WRITER)


@export()
def pthread_rwlock_rdlock(c: Libc, lock: Ptr) -> Int:
    if pthread_rwlock_tryrdlock(c, lock):
        raise c.blocked("lock", lock)
    return 0


@export("pthread_spin_lock")
def pthread_rwlock_wrlock(c: Libc, lock: Ptr) -> Int:
    if pthread_rwlock_trywrlock(c, lock):
        raise c.blocked("lock", lock)
    return 0


@export("pthread_spin_unlock")
def pthread_rwlock_unlock(c: Libc, lock: Ptr) -> Int:
    return _set(c, lock, 0, max(_get(c, lock, 0) - 1, 0)) or c.wake(lock)
