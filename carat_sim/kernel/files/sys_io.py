"""The system calls on descriptors."""

from __future__ import annotations

import struct
from functools import partial
from stat import S_IFIFO

from carat_sim.kernel.abi import (
    CError,
    Ends,
    Errno,
    Filled,
    Given,
    Int,
    Long,
    OpenFlags,
    Ptr,
    Size,
    Whence,
)
from carat_sim.kernel.files import descriptors as d
from carat_sim.kernel.files import locks, views
from carat_sim.kernel.files.descriptors import Console, Descriptor, OpenFile, OpenFolder
from carat_sim.kernel.files.in_memory import MemoryNode
from carat_sim.kernel.files.pipes import ANY_PIPE, Pipe, PipeEnd
from carat_sim.kernel.memory import past_end
from carat_sim.kernel.task import Task
from carat_sim.machine.integers import signed
from carat_sim.machine.pointers import NULL, SIGN, Access
from carat_sim.machine.traps import Blocked, Syscall

_F_DUPFD, _F_GETFD, _F_SETFD, _F_GETFL, _F_SETFL, _F_DUPFD_CLOEXEC = *range(5), 1030
_POLLFD = struct.Struct("<ihh")
TIOCGWINSZ = 0x5413
_MOST_PARTS, _LONGEST_COPY = 1024, 1 << 24
Parts = list[tuple[Ptr, int]]


def _readable(task: Task, number: int) -> Descriptor:
    if not (descriptor := task.descriptors[number]).readable:
        raise CError(Errno.EBADF)
    return descriptor


def _writable(task: Task, number: int) -> Descriptor:
    if not (descriptor := task.descriptors[number]).writable:
        raise CError(Errno.EBADF)
    return descriptor


def close(task: Task, number: Int) -> Int:
    task.unlock(task.descriptors[number].node)
    task.descriptors.close(number)
    return 0


def read(task: Task, number: Int, buffer: Filled, size: Size) -> Long:
    return _read(task, number, [(buffer, size)])


def readv(task: Task, number: Int, vector: Ptr, count: Int) -> Long:
    return _read(task, number, _parts(task, vector, count))


def _read(task: Task, number: int, parts: Parts) -> int:
    descriptor = _readable(task, number)
    if isinstance(descriptor, OpenFolder):
        raise CError(Errno.EISDIR)
    wanted = sum(size for _, size in parts)
    data = descriptor.peek(0, wanted) if wanted else b""
    done = 0
    for buffer, size in parts:
        task.memory.write(buffer, data[done : done + size])
        done += size
    descriptor.skip(len(data))
    return len(data)


def write(task: Task, number: Int, buffer: Given, size: Size) -> Long:
    return _write(task, number, [(buffer, size)])


def writev(task: Task, number: Int, vector: Ptr, count: Int) -> Long:
    return _write(task, number, _parts(task, vector, count))


def _write(task: Task, number: int, parts: Parts) -> int:
    """A pipe may take it a part at a time. If the rest then fails, the call says how much went."""
    thread = task.thread
    total = sum(size for _, size in parts)
    done = thread.progress or 0
    try:
        descriptor = _writable(task, number)
        while done < total and not task.take_interruption():
            room = descriptor.room_for(total - done)
            done += descriptor.write(_gather(task, parts, done, done + room))
            thread.progress = done
    except CError as error:
        if not done or error.errno == Errno.EPIPE:
            thread.progress = None
            raise
    thread.progress = None
    return done


def _parts(task: Task, vector: Ptr, count: int) -> Parts:
    """A `struct iovec` is a pointer and a size."""
    if not 0 <= count <= _MOST_PARTS:
        raise CError(Errno.EINVAL)
    entries = (vector + 16 * index for index in range(count))
    parts = [(task.memory.read_pointer(at), task.memory.read_int(at + 8, 8)) for at in entries]
    if any(size < 0 for _, size in parts):
        raise CError(Errno.EINVAL)
    return parts


def _gather(task: Task, parts: Parts, start: int, end: int) -> bytes:
    data = b""
    for buffer, size in parts:
        low, high = max(start, 0), min(end, size)
        if low < high:
            data += task.memory.read_output(buffer + low, high - low)
        start, end = start - size, end - size
    return data


def _file_at(task: Task, number: int, offset: int) -> OpenFile:
    if offset < 0:
        raise CError(Errno.EINVAL)
    if isinstance(opened := task.descriptors[number], OpenFile):
        return opened
    raise CError(Errno.EISDIR if isinstance(opened, OpenFolder) else Errno.ESPIPE)


def pread64(task: Task, number: Int, buffer: Filled, size: Size, offset: Long) -> Long:
    file = _file_at(task, number, offset)
    _readable(task, number)
    data = file.read_at(offset, size)
    task.memory.write(buffer, data)
    return len(data)


def pwrite64(task: Task, number: Int, buffer: Given, size: Size, offset: Long) -> Long:
    if isinstance(task.descriptors[number], OpenFolder):
        raise CError(Errno.EBADF)
    file = _file_at(task, number, offset)
    _writable(task, number)
    return file.write_at(offset, task.memory.read_output(buffer, size)) if size else 0


def copy_file_range(
    task: Task, source: Int, source_at: Ptr, target: Int, target_at: Ptr, size: Size, flags: Int
) -> Long:
    """Each file is used at the offset that is pointed to, or else at its own position."""
    reader, writer = _readable(task, source), _writable(task, target)
    if flags or not isinstance(reader, OpenFile) or not isinstance(writer, OpenFile):
        raise CError(Errno.EINVAL)
    ends = (reader, source_at), (writer, target_at)
    starts = [task.memory.read_int(at, 8) if at else file.position for file, at in ends]
    if min(starts) < 0:
        raise CError(Errno.EINVAL)
    for at in filter(None, (source_at, target_at)):
        task.memory.probe(at, 8, Access.WRITE)
    data = reader.read_at(starts[0], min(size, _LONGEST_COPY))
    done = writer.write_at(starts[1], data) if data else 0
    for (file, at), start in zip(ends, starts, strict=True):
        if at:
            task.memory.write_int(at, 8, start + done)
        else:
            file.position += done
    return done


def sendfile(task: Task, target: Int, source: Int, source_at: Ptr, size: Size) -> Long:
    """Only between files. Programs that meet EINVAL copy the bytes themselves."""
    return copy_file_range(task, source, source_at, target, NULL, size, 0)


def ftruncate(task: Task, number: Int, size: Long) -> Int:
    descriptor = task.descriptors[number]
    if size < 0 or not isinstance(descriptor, OpenFile) or not descriptor.writable:
        raise CError(Errno.EINVAL)
    return resize(task, descriptor, size)


def resize(task: Task, file: OpenFile, size: int) -> int:
    shrinks = size < file.size()
    file.resize(size)
    if shrinks and file.node.has_been_mapped:
        raise Syscall(partial(past_end.after_truncation, task, file.node))
    return 0


def fallocate(task: Task, number: Int, mode: Int, offset: Long, size: Long) -> Int:
    file = _file_at(task, number, offset)
    _writable(task, number)
    if mode or size <= 0:
        raise CError(Errno.EOPNOTSUPP if mode else Errno.EINVAL)
    if offset + size >= SIGN:
        raise CError(Errno.EFBIG)
    return resize(task, file, max(file.size(), offset + size))


def lseek(task: Task, number: Int, offset: Long, whence: Whence) -> Long:
    return task.descriptors[number].seek(offset, whence)


def fsync(task: Task, number: Int) -> Int:
    opened = task.descriptors[number]
    if isinstance(opened, OpenFile):
        views.write_back(opened.node, 0, SIGN, pins=False)
        if opened.writable:
            opened.contents.sync()
    elif not isinstance(opened, OpenFolder):
        raise CError(Errno.EINVAL)
    return 0


def ioctl(task: Task, number: Int, request: Size, argument: Ptr) -> Int:
    """A terminal has a size, which is always the same, and nothing more to control."""
    console = task.descriptors[number]
    if request != TIOCGWINSZ or not isinstance(console, Console) or not console.is_terminal:
        raise CError(Errno.ENOTTY)
    if argument:
        task.memory.write(argument, struct.pack("<4H", 24, 80, 0, 0))
    return 0


def pipe2(task: Task, numbers: Ends, flags: OpenFlags) -> Int:
    if flags & ~(d.O_NONBLOCK | d.O_CLOEXEC):
        raise CError(Errno.EINVAL)
    first = task.descriptors.unused()
    second = task.descriptors.unused(first + 1)
    task.memory.write(numbers, struct.pack("<2i", first, second))
    pipe = Pipe(task.kernel.scheduler, MemoryNode(task.files.nodes, S_IFIFO, 0o600))
    for number, access in ((first, d.O_RDONLY), (second, d.O_WRONLY)):
        end = PipeEnd(pipe, access | flags & d.O_NONBLOCK)
        task.descriptors.put(number, end, bool(flags & d.O_CLOEXEC))
    return 0


def pipe(task: Task, numbers: Ends) -> Int:
    return pipe2(task, numbers, 0)


def dup(task: Task, old: Int) -> Int:
    descriptor = task.descriptors[old]
    return task.descriptors.put(task.descriptors.unused(), descriptor)


def dup2(task: Task, old: Int, new: Int) -> Int:
    if old == new and old in task.descriptors.open:
        return new
    if old == new:
        raise CError(Errno.EBADF)
    return dup3(task, old, new, 0)


def dup3(task: Task, old: Int, new: Int, flags: OpenFlags) -> Int:
    if old == new or flags & ~d.O_CLOEXEC:
        raise CError(Errno.EINVAL)
    descriptor = task.descriptors[old]
    if not 0 <= new < task.descriptors.limit:
        raise CError(Errno.EBADF)
    return task.descriptors.put(new, descriptor, bool(flags))


def fcntl(task: Task, number: Int, command: Int, given: Ptr) -> Int:
    table = task.descriptors
    descriptor = table[number]
    argument = signed(given.address % 2**32, 32)
    if command in locks.COMMANDS:
        return locks.lock_record(task, descriptor, command, given)
    if command in (_F_DUPFD, _F_DUPFD_CLOEXEC) and 0 <= argument < table.limit:
        return table.put(table.unused(argument), descriptor, command == _F_DUPFD_CLOEXEC)
    if command in (_F_GETFD, _F_GETFL):
        return descriptor.flags if command == _F_GETFL else int(number in table.closed_on_exec)
    if command == _F_SETFD:
        (table.closed_on_exec.add if argument & 1 else table.closed_on_exec.discard)(number)
    elif command == _F_SETFL:
        descriptor.flags &= d.O_ACCMODE
        descriptor.flags |= argument & (d.O_APPEND | d.O_NONBLOCK)
    else:
        raise CError(Errno.EINVAL)
    return 0


def poll(task: Task, requests: Ptr, count: Size, milliseconds: Int) -> Int:
    thread = task.thread
    now = task.machine.nanoseconds()
    answers = []
    for number, wanted, _ in _POLLFD.iter_unpack(task.memory.read(requests, count * _POLLFD.size)):
        if descriptor := task.descriptors.open.get(number):
            events = descriptor.poll()
        else:
            events = 0 if number < 0 else d.POLLNVAL
        answers.append((number, wanted, events & (wanted | d.POLLERR | d.POLLHUP | d.POLLNVAL)))
    task.memory.write(requests, b"".join(_POLLFD.pack(*each) for each in answers))
    ready = sum(bool(events) for _, _, events in answers)
    deadline = now + milliseconds * 10**6 if thread.progress is None else thread.progress
    thread.progress = None
    if task.take_interruption():
        raise CError(Errno.EINTR)
    if ready or (milliseconds >= 0 and now >= deadline):
        task.kernel.busy_waits.poll()
        return ready
    thread.progress = deadline
    until = deadline if milliseconds >= 0 else None
    raise Blocked(ANY_PIPE, "a descriptor to be ready", 0, until)
