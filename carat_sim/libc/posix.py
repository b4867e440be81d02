"""File descriptors, and the rest of <unistd.h>."""

from __future__ import annotations

from itertools import count

from carat_sim.libc.abi import CError, Errno, Int, Long, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.libc.streams import Console, Descriptor, OpenFile
from carat_sim.machine.pointers import PAGE

O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND = 1, 2, 0o100, 0o200, 0o1000, 0o2000
_CONSOLES = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_SYSCONF = {2: 100, 30: PAGE, 83: 1, 84: 1}  # clock ticks, page size, processors


def path_at(c: Libc, name: Ptr) -> str:
    return c.services.files.normalise(c.memory.string(name))


def open_path(c: Libc, path: str, flags: int) -> Descriptor:
    files = c.services.files
    if path in _CONSOLES:
        return Console(c.services.terminal, _CONSOLES[path])
    if path == "/dev/null":
        return Descriptor()
    file = files.find(path)
    if file and flags & O_CREAT and flags & O_EXCL:
        raise CError(Errno.EEXIST)
    if not file and not flags & O_CREAT:
        raise CError(Errno.EISDIR if files.is_folder(path) else Errno.ENOENT)
    file = file or files.create(path)
    if flags & O_TRUNC and flags & 3:
        files.reserve(-len(file.data))
        file.data.clear()
        file.is_dirty = True
    return OpenFile(files, file, flags & 3, bool(flags & O_APPEND))


def install(c: Libc, descriptor: Descriptor) -> int:
    number = next(each for each in count() if each not in c.descriptors)
    c.descriptors[number] = descriptor
    return number


def descriptor_of(c: Libc, number: int) -> Descriptor:
    if number not in c.descriptors:
        raise CError(Errno.EBADF)
    return c.descriptors[number]


@export("open64")
def open_(c: Libc, name: Ptr, flags: Int) -> Int:
    return install(c, open_path(c, path_at(c, name), flags))


@export()
def creat(c: Libc, name: Ptr) -> Int:
    return open_(c, name, O_WRONLY | O_CREAT | O_TRUNC)


@export()
def close(c: Libc, number: Int) -> Int:
    written = descriptor_of(c, number).flush()
    del c.descriptors[number]
    if not written:
        raise CError(Errno.EIO)
    return 0


@export()
def read(c: Libc, number: Int, buffer: Ptr, size: Size) -> Long:
    if not (descriptor := descriptor_of(c, number)).readable:
        raise CError(Errno.EBADF)
    data = descriptor.peek(0, size) if size else b""
    c.memory.write(buffer, data)
    descriptor.skip(len(data))
    return len(data)


@export()
def write(c: Libc, number: Int, buffer: Ptr, size: Size) -> Long:
    if not (descriptor := descriptor_of(c, number)).writable:
        raise CError(Errno.EBADF)
    descriptor.write(c.memory.read(buffer, size))
    return size


@export("lseek64")
def lseek(c: Libc, number: Int, offset: Long, whence: Int) -> Long:
    return descriptor_of(c, number).seek(offset, whence)


@export()
def fsync(c: Libc, number: Int) -> Int:
    return 0 if descriptor_of(c, number).flush() else -1


@export("remove")
def unlink(c: Libc, name: Ptr) -> Int:
    c.services.files.remove(path_at(c, name))
    return 0


@export()
def rename(c: Libc, old: Ptr, new: Ptr) -> Int:
    c.services.files.rename(path_at(c, old), path_at(c, new))
    return 0


@export()
def mkdir(c: Libc, name: Ptr) -> Int:
    c.services.files.make_folder(path_at(c, name))
    return 0


@export()
def access(c: Libc, name: Ptr) -> Int:
    path = path_at(c, name)
    if not c.services.files.is_folder(path) and not c.services.files.find(path):
        raise CError(Errno.ENOENT)
    return 0


def _write_status(c: Libc, descriptor: Descriptor | None, status: Ptr) -> int:
    """A `struct stat` with its mode and size filled in. No descriptor means a folder."""
    is_file = isinstance(descriptor, OpenFile)
    c.memory.write(status, bytes(144))
    c.memory.write_int(status + 24, 4, 0o100644 if is_file else 0o20666 if descriptor else 0o40755)
    if isinstance(descriptor, OpenFile):
        c.memory.write_int(status + 48, 8, len(descriptor.file.data))
    return 0


@export("lstat")
def stat(c: Libc, name: Ptr, status: Ptr) -> Int:
    path = path_at(c, name)
    return _write_status(
        c, None if c.services.files.is_folder(path) else open_path(c, path, 0), status
    )


@export()
def fstat(c: Libc, number: Int, status: Ptr) -> Int:
    return _write_status(c, descriptor_of(c, number), status)


@export()
def isatty(c: Libc) -> Int:
    """Never, so that a run does not depend on where its output goes."""
    return 0


@export()
def getpid(c: Libc) -> Int:
    return c.process.number


@export()
def getpagesize(c: Libc) -> Int:
    return PAGE


@export()
def sysconf(c: Libc, name: Int) -> Long:
    if name not in _SYSCONF:
        raise CError(Errno.EINVAL)
    return _SYSCONF[name]
