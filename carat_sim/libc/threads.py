"""Threads and their synchronisation.

A lock's state is in the guest's own object. Threads wait on the object's handle, which a move does
not change, and a call that must wait is restarted when its thread is woken.
"""

from __future__ import annotations

from carat_sim.ir.model import Signature
from carat_sim.ir.types import PTR, VOID
from carat_sim.kernel.process.process import Call
from carat_sim.libc import in_c
from carat_sim.libc.abi import CError, Errno, Int, Ptr, Size, UInt, export
from carat_sim.libc.clock import BOOT_TIME, read_timespec
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import NULL, Pointer
from carat_sim.machine.slots import pointer_of
from carat_sim.machine.traps import Blocked, Shortage, Syscall

_START = Signature(VOID, (PTR, PTR, PTR))
_SERIAL_THREAD = -1
_WRITER = -1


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
            c.kernel.loader.start_thread(c.process, [call])
        except Shortage:
            return Errno.EAGAIN
        return 0

    raise Syscall(start)


@export()
def __sim_thread_end(c: Libc, result: Ptr) -> None:
    thread = c.thread
    thread.result = c.table.handle(result)

    def end() -> None:
        if c.process.thread_count > 1:
            c.kernel.scheduler.end_thread(thread)
        else:  # the last thread to end takes the process with it
            thread.abandon_frames()
            thread.exit_status = 0

    raise Syscall(end, jumps=True)


@export("thrd_current")
def pthread_self(c: Libc) -> Ptr:
    return Pointer(c.thread.number)


@export()
def pthread_join(c: Libc, number: Size, result: Ptr) -> Int:
    scheduler = c.kernel.scheduler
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
    if not (
        thread := c.kernel.scheduler.threads.get(number)
        or c.kernel.scheduler.finished.pop(number, None)
    ):
        return Errno.ESRCH
    thread.detached = True
    return 0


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


@export()
def pthread_cond_timedwait(c: Libc, condition: Ptr, mutex: Ptr, until: Ptr) -> Int:
    thread = c.thread
    if thread.progress is None:
        _get(c, condition, 0)
        deadline = _deadline(c, until) if until else None
        if error := int(in_c.call("pthread_mutex_unlock", c, mutex)):
            return error
        thread.progress = Errno.ETIMEDOUT  # unless a signal changes it
        raise c.blocked("condition variable", condition, None, deadline)
    in_c.call("pthread_mutex_lock", c, mutex)
    outcome: int = thread.progress
    thread.progress = None
    return outcome


@export()
def pthread_cond_wait(c: Libc, condition: Ptr, mutex: Ptr) -> Int:
    return pthread_cond_timedwait(c, condition, mutex, NULL)


def _signal(c: Libc, condition: Ptr, most: int | None) -> int:
    _get(c, condition, 0)
    for thread in c.kernel.scheduler.waiting_for(c.table.handle(condition))[:most]:
        c.kernel.scheduler.unblock(thread)
        thread.progress = 0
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
    if thread.progress is not None:
        thread.progress = None
        return 0
    if (arrived := _get(c, barrier, 1) + 1) >= _get(c, barrier, 0):
        return _set(c, barrier, 1, 0) or c.wake(barrier) or _SERIAL_THREAD
    _set(c, barrier, 1, arrived)
    thread.progress = 0
    raise c.blocked("barrier", barrier)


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
    raise c.blocked("semaphore", semaphore, None, deadline)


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
    return (
        Errno.EBUSY if (readers := _get(c, lock, 0)) == _WRITER else _set(c, lock, 0, readers + 1)
    )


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
