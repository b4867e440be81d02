"""Locks on files, which are only advice: `fcntl`'s are on ranges, and `flock`'s on the whole."""

from __future__ import annotations

import struct
from typing import NamedTuple

from carat_sim.kernel.abi import CError, Errno, Int, Ptr
from carat_sim.kernel.files.descriptors import Descriptor, OpenFile
from carat_sim.kernel.task import Task
from carat_sim.machine.pointers import SIGN
from carat_sim.machine.traps import Blocked

COMMANDS = _F_GETLK, _F_SETLK, _F_SETLKW = 5, 6, 7
_F_RDLCK, _F_WRLCK, _F_UNLCK = range(3)
_LOCK_SH, _LOCK_EX, _LOCK_NB, _LOCK_UN = 1, 2, 4, 8
_FLOCK = struct.Struct("<hh4xqqi")  # type, whence, start, length, pid


class RecordLock(NamedTuple):
    pid: int
    type: int
    start: int
    end: int


def _wanted(task: Task, opened: OpenFile, request: Ptr) -> RecordLock:
    type_, whence, start, length, _ = _FLOCK.unpack(task.memory.read(request, _FLOCK.size))
    if type_ not in range(3) or whence not in range(3):
        raise CError(Errno.EINVAL)
    start += (0, opened.position, opened.size())[whence]
    start, end = sorted((start, start + length if length else SIGN))
    if start < 0:
        raise CError(Errno.EINVAL)
    return RecordLock(task.process.pid, type_, start, end)


def _conflicts(held: RecordLock, wanted: RecordLock) -> bool:
    overlaps = held.start < wanted.end and wanted.start < held.end
    is_exclusive = _F_WRLCK in (held.type, wanted.type) and wanted.type != _F_UNLCK
    return overlaps and is_exclusive and held.pid != wanted.pid


def lock_record(task: Task, opened: Descriptor, command: int, request: Ptr) -> int:
    if not isinstance(opened, OpenFile):
        raise CError(Errno.EBADF)
    file = opened.node
    wanted = _wanted(task, opened, request)
    rival = next((each for each in file.locks if _conflicts(each, wanted)), None)
    if command == _F_GETLK and rival:
        length = 0 if rival.end == SIGN else rival.end - rival.start
        task.memory.write(request, _FLOCK.pack(rival.type, 0, rival.start, length, rival.pid))
    elif command == _F_GETLK:
        task.memory.write_int(request, 2, _F_UNLCK)
    elif rival and command == _F_SETLKW:
        raise Blocked(file, "a lock on a file")
    elif rival:
        raise CError(Errno.EAGAIN)
    else:
        file.locks[:] = [part for each in file.locks for part in _left_of(each, wanted)]
        if wanted.type != _F_UNLCK:
            file.locks.append(wanted)
        task.kernel.scheduler.wake(file)
    return 0


def flock(task: Task, number: Int, operation: Int) -> Int:
    """It belongs to the open file, and so lasts until the last descriptor for that is closed."""
    opened = task.descriptors[number]
    wanted = operation & ~_LOCK_NB
    if not (node := opened.node) or wanted not in (_LOCK_SH, _LOCK_EX, _LOCK_UN):
        raise CError(Errno.EINVAL)
    if node.whole_locks.pop(opened, None) is not None:
        task.kernel.scheduler.wake(node)
    if wanted == _LOCK_UN:
        return 0
    if any(wanted == _LOCK_EX or is_exclusive for is_exclusive in node.whole_locks.values()):
        raise CError(Errno.EAGAIN) if operation & _LOCK_NB else Blocked(node, "a lock on a file")
    node.whole_locks[opened] = wanted == _LOCK_EX
    return 0


def _left_of(held: RecordLock, new: RecordLock) -> list[RecordLock]:
    """A process's new lock replaces whatever it held in that range."""
    if held.pid != new.pid:
        return [held]
    below = held._replace(end=min(held.end, new.start))
    above = held._replace(start=max(held.start, new.end))
    return [each for each in (below, above) if each.start < each.end]
