"""Calls on file descriptors."""

from __future__ import annotations

import struct
from stat import S_IFDIR, S_IFIFO, S_IFREG

from carat_sim.libc import descriptors as d
from carat_sim.libc import locks
from carat_sim.libc.abi import CError, Errno, Int, Long, Ptr, Size, export
from carat_sim.libc.descriptors import Console, Descriptor, Endless, OpenFile, OpenFolder
from carat_sim.libc.filesystem import File
from carat_sim.libc.library import Libc
from carat_sim.libc.pipes import ANY_PIPE, Pipe, PipeEnd
from carat_sim.machine.integers import signed
from carat_sim.machine.pointers import Access
from carat_sim.machine.traps import Blocked, OnSignal

AT_FDCWD = -100
_CONSOLES = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_F_DUPFD, _F_GETFD, _F_SETFD, _F_GETFL, _F_SETFL, _F_DUPFD_CLOEXEC = *range(5), 1030
_POLLFD = struct.Struct("<ihh")


def path_at(c: Libc, name: Ptr, folder: int = AT_FDCWD) -> str:
    text = c.memory.string(name)
    start = c.working_folder
    if folder != AT_FDCWD and not text.startswith(b"/"):
        if not isinstance(opened := c.descriptors[folder], OpenFolder):
            raise CError(Errno.ENOTDIR)
        start = opened.file
    if not start.paths and not text.startswith(b"/"):
        raise CError(Errno.ENOENT)
    return c.services.files.normalise(text, start.paths[0] if start.paths else "/")


def open_device(c: Libc, path: str, flags: int) -> Descriptor | None:
    if path in _CONSOLES:
        return c.descriptors[_CONSOLES[path]]
    if path == "/dev/tty":
        return Console(c.services.terminal, 2 if flags & d.O_ACCMODE else 0)
    if path in ("/dev/random", "/dev/urandom"):
        return Endless(flags, c.services.entropy)
    return {"/dev/null": Descriptor(flags), "/dev/zero": Endless(flags, None)}.get(path)


def open_path(c: Libc, path: str, flags: int, permissions: int = 0o666) -> Descriptor:
    files = c.services.files
    if device := open_device(c, path, flags):
        return device
    if flags & d.O_CREAT and flags & d.O_EXCL:
        files.require_absent(path)
    if flags & d.O_CREAT and not files.look_up(path):
        files.create(path, S_IFREG, permissions & 0o7777 & ~c.umask)
    file = files.folder(path) if flags & d.O_DIRECTORY else files.existing(path)
    if file.type == S_IFIFO:
        return _open_fifo(c, file, flags)
    if file.type == S_IFDIR:
        if flags & (d.O_ACCMODE | d.O_CREAT):
            raise CError(Errno.EISDIR)
        return OpenFolder(file)
    if flags & d.O_TRUNC and flags & d.O_ACCMODE:
        files.resize(file, 0)
    return OpenFile(files, file, flags)


def _open_fifo(c: Libc, file: File, flags: int) -> Descriptor:
    """Each end waits for the other to be opened."""
    pipe = c.services.fifos.setdefault(file, Pipe(c.kernel.scheduler, file))
    other = int(flags & d.O_ACCMODE == d.O_RDONLY)  # its place in `times_opened`
    if c.thread.progress is None:
        if flags & d.O_NONBLOCK and flags & d.O_ACCMODE == d.O_WRONLY and not pipe.readers:
            raise CError(Errno.ENXIO)
        c.thread.progress = PipeEnd(pipe, flags), pipe.times_opened[other]
    end, opened_before = c.thread.progress
    is_interrupted = c.take_interruption()
    has_met = (pipe.writers if other else pipe.readers) or pipe.times_opened[other] > opened_before
    if not has_met and not flags & d.O_NONBLOCK and not is_interrupted:
        raise Blocked(pipe, "the other end of a FIFO to open", on_signal=OnSignal.MAY_RESTART)
    c.thread.progress = None
    if is_interrupted:
        end.release()
        raise CError(Errno.EINTR)
    opened: Descriptor = end
    return opened


@export("openat64")
def openat(c: Libc, folder: Int, name: Ptr, flags: Int, permissions: Int) -> Int:
    path = path_at(c, name, folder)
    number = c.descriptors.unused()
    opened = open_path(c, path, flags, permissions)
    return c.descriptors.put(number, opened, bool(flags & d.O_CLOEXEC))


@export("open64")
def open_(c: Libc, name: Ptr, flags: Int, permissions: Int) -> Int:
    return openat(c, AT_FDCWD, name, flags, permissions)


@export()
def creat(c: Libc, name: Ptr, permissions: Int) -> Int:
    return open_(c, name, d.O_WRONLY | d.O_CREAT | d.O_TRUNC, permissions)


@export()
def close(c: Libc, number: Int) -> Int:
    c.unlock(c.descriptors[number].file)
    if not c.descriptors.close(number):
        raise CError(Errno.EIO)
    return 0


@export()
def read(c: Libc, number: Int, buffer: Ptr, size: Size) -> Long:
    if not (descriptor := c.descriptors[number]).readable:
        raise CError(Errno.EBADF)
    data = descriptor.peek(0, size) if size else b""
    c.memory.write(buffer, data)
    descriptor.skip(len(data))
    return len(data)


@export()
def write(c: Libc, number: Int, buffer: Ptr, size: Size) -> Long:
    """A pipe may take it a part at a time. If the rest then fails, the call says how much went."""
    thread = c.thread
    done = c.thread.progress or 0
    try:
        if not (descriptor := c.descriptors[number]).writable:
            raise CError(Errno.EBADF)
        while done < size and not c.take_interruption():
            part = descriptor.room_for(size - done)
            descriptor.write(c.memory.read(buffer + done, part))
            thread.progress = done = done + part
    except CError as error:
        if not done or error.errno == Errno.EPIPE:
            thread.progress = None
            raise
    thread.progress = None
    return done


def _file_at(c: Libc, number: int, offset: int, access: Access) -> File:
    descriptor = c.descriptors[number]
    if not isinstance(descriptor, OpenFile):
        raise CError(Errno.ESPIPE)
    if not (descriptor.writable if access == Access.WRITE else descriptor.readable):
        raise CError(Errno.EBADF)
    if offset < 0:
        raise CError(Errno.EINVAL)
    return descriptor.file


@export("pread64")
def pread(c: Libc, number: Int, buffer: Ptr, size: Size, offset: Long) -> Long:
    data = c.services.files.read(_file_at(c, number, offset, Access.READ), offset, size)
    c.memory.write(buffer, data)
    return len(data)


@export("pwrite64")
def pwrite(c: Libc, number: Int, buffer: Ptr, size: Size, offset: Long) -> Long:
    file = _file_at(c, number, offset, Access.WRITE)
    c.services.files.write(file, offset, c.memory.read(buffer, size))
    return size


@export("ftruncate64")
def ftruncate(c: Libc, number: Int, size: Long) -> Int:
    descriptor = c.descriptors[number]
    if size < 0 or not isinstance(descriptor, OpenFile) or not descriptor.writable:
        raise CError(Errno.EINVAL)
    c.services.files.resize(descriptor.file, size)
    return 0


@export("lseek64")
def lseek(c: Libc, number: Int, offset: Long, whence: Int) -> Long:
    return c.descriptors[number].seek(offset, whence)


@export("fdatasync")
def fsync(c: Libc, number: Int) -> Int:
    return 0 if c.descriptors[number].flush() else -1


@export()
def isatty(c: Libc) -> Int:
    """Never, so that a run does not depend on where its output goes."""
    return 0


@export()
def pipe2(c: Libc, numbers: Ptr, flags: Int) -> Int:
    first = c.descriptors.unused()
    second = c.descriptors.unused(first + 1)
    c.memory.write(numbers, struct.pack("<2i", first, second))
    pipe = Pipe(c.kernel.scheduler, c.services.files.new_file(S_IFIFO))
    for number, access in ((first, d.O_RDONLY), (second, d.O_WRONLY)):
        end = PipeEnd(pipe, access | flags & d.O_NONBLOCK)
        c.descriptors.put(number, end, bool(flags & d.O_CLOEXEC))
    return 0


@export()
def dup2(c: Libc, old: Int, new: Int) -> Int:
    descriptor = c.descriptors[old]
    if not 0 <= new < d.MOST_DESCRIPTORS:
        raise CError(Errno.EBADF)
    return new if old == new else c.descriptors.put(new, descriptor)


@export("fcntl64")
def fcntl(c: Libc, number: Int, command: Int, given: Ptr) -> Int:
    table = c.descriptors
    descriptor = c.descriptors[number]
    argument = signed(given.address % 2**32, 32)
    if command in locks.COMMANDS:
        return locks.lock_record(c, descriptor, command, given)
    if command in (_F_DUPFD, _F_DUPFD_CLOEXEC) and 0 <= argument < d.MOST_DESCRIPTORS:
        return table.put(table.unused(argument), descriptor, command == _F_DUPFD_CLOEXEC)
    if command in (_F_GETFD, _F_GETFL):
        return descriptor.flags if command == _F_GETFL else number in table.closed_on_exec
    if command == _F_SETFD:
        (table.closed_on_exec.add if argument & 1 else table.closed_on_exec.discard)(number)
    elif command == _F_SETFL:
        descriptor.flags &= d.O_ACCMODE
        descriptor.flags |= argument & (d.O_APPEND | d.O_NONBLOCK)
    else:
        raise CError(Errno.EINVAL)
    return 0


@export()
def poll(c: Libc, requests: Ptr, count: Size, milliseconds: Int) -> Int:
    thread = c.thread
    now = c.machine.nanoseconds()
    answers = []
    for number, wanted, _ in _POLLFD.iter_unpack(c.memory.read(requests, count * _POLLFD.size)):
        if descriptor := c.descriptors.open.get(number):
            events = descriptor.poll()
        else:
            events = 0 if number < 0 else d.POLLNVAL
        answers.append((number, wanted, events & (wanted | d.POLLERR | d.POLLHUP | d.POLLNVAL)))
    c.memory.write(requests, b"".join(_POLLFD.pack(*each) for each in answers))
    ready = sum(bool(events) for _, _, events in answers)
    deadline = now + milliseconds * 10**6 if thread.progress is None else thread.progress
    thread.progress = None
    if c.take_interruption():
        raise CError(Errno.EINTR)
    if ready or (milliseconds >= 0 and now >= deadline):
        c.kernel.busy_waits.poll()
        return ready
    thread.progress = deadline
    until = deadline if milliseconds >= 0 else None
    raise Blocked(ANY_PIPE, "a descriptor to be ready", 0, until, OnSignal.FAILS)
