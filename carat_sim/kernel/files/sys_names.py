"""The system calls that make, change and list names. Each `at` form starts from any folder."""

from __future__ import annotations

import struct
from stat import S_IFDIR, S_IFIFO, S_IFLNK, S_IFMT

from carat_sim.ir.types import align_up
from carat_sim.kernel.abi import (
    At,
    CError,
    Errno,
    Filled,
    FilledName,
    Int,
    Long,
    Mode,
    Name,
    Ptr,
    Size,
)
from carat_sim.kernel.files.descriptors import OpenFolder
from carat_sim.kernel.files.nodes import MAY_ENTER, Folder
from carat_sim.kernel.task import AT_FDCWD, Task

_DIRENT = struct.Struct("<QqHB")  # the inode, the next position, this entry's size, and the type
AT_REMOVEDIR, _AT_SYMLINK_FOLLOW = 0x200, 0x400


def mknodat(task: Task, folder: At, name: Name, mode: Mode) -> Int:
    if S_IFMT(mode & 0xFFFF) != S_IFIFO:
        raise CError(Errno.EPERM)
    place = task.locate(folder, name, follows=False)
    task.files.make(place, S_IFIFO, mode & 0o777 & ~task.umask)
    return 0


def mknod(task: Task, name: Name, mode: Mode) -> Int:
    return mknodat(task, AT_FDCWD, name, mode)


def mkdirat(task: Task, folder: At, name: Name, mode: Mode) -> Int:
    place = task.locate(folder, name, follows=False)
    task.files.make(place, S_IFDIR, mode & 0o1777 & ~task.umask)
    return 0


def mkdir(task: Task, name: Name, mode: Mode) -> Int:
    return mkdirat(task, AT_FDCWD, name, mode)


def symlinkat(task: Task, target: Name, folder: At, name: Name) -> Int:
    if not (text := task.text(target)):
        raise CError(Errno.ENOENT)
    task.files.make(task.locate(folder, name, follows=False), S_IFLNK, 0o777, text)
    return 0


def symlink(task: Task, target: Name, name: Name) -> Int:
    return symlinkat(task, target, AT_FDCWD, name)


def readlinkat(task: Task, folder: At, name: Name, buffer: Filled, size: Long) -> Long:
    if size <= 0:
        raise CError(Errno.EINVAL)
    start, path = task.path_at(folder, name)
    node = task.files.locate(start, path, follows=path.endswith("/")).existing()
    if node.type != S_IFLNK:
        raise CError(Errno.EINVAL)
    data = node.target().encode(errors="surrogateescape")[:size]
    task.memory.write(buffer, data)
    return len(data)


def readlink(task: Task, name: Name, buffer: Filled, size: Long) -> Long:
    return readlinkat(task, AT_FDCWD, name, buffer, size)


def linkat(task: Task, old_folder: At, old: Name, folder: At, new: Name, flags: Int) -> Int:
    start, path = task.path_at(old_folder, old)
    follows = bool(flags & _AT_SYMLINK_FOLLOW) or path.endswith("/")
    node = task.files.locate(start, path, follows).existing()
    task.files.link(node, task.locate(folder, new, follows=False))
    return 0


def link(task: Task, old: Name, new: Name) -> Int:
    return linkat(task, AT_FDCWD, old, AT_FDCWD, new, 0)


def renameat(task: Task, old_folder: At, old: Name, folder: At, new: Name) -> Int:
    source = task.locate(old_folder, old, follows=False)
    task.files.rename(source, task.locate(folder, new, follows=False))
    return 0


def rename(task: Task, old: Name, new: Name) -> Int:
    return renameat(task, AT_FDCWD, old, AT_FDCWD, new)


def unlinkat(task: Task, folder: At, name: Name, flags: Int) -> Int:
    if flags & ~AT_REMOVEDIR:
        raise CError(Errno.EINVAL)
    place = task.locate(folder, name, follows=False)
    if flags:
        task.files.remove_folder(place)
    else:
        task.files.unlink(place)
    return 0


def unlink(task: Task, name: Name) -> Int:
    return unlinkat(task, AT_FDCWD, name, 0)


def rmdir(task: Task, name: Name) -> Int:
    return unlinkat(task, AT_FDCWD, name, AT_REMOVEDIR)


# Folders


def _enter(task: Task, folder: Folder) -> int:
    if not folder.is_removed:
        folder.require(MAY_ENTER)
    task.working_folder = folder
    return 0


def chdir(task: Task, name: Name) -> Int:
    return _enter(task, task.locate(AT_FDCWD, name).as_folder())


def fchdir(task: Task, number: Int) -> Int:
    return _enter(task, task.open_folder(number).node)


def write_path(task: Task, path: str, buffer: Ptr, size: int) -> int:
    if len(data := path.encode(errors="surrogateescape") + b"\0") > size:
        raise CError(Errno.ERANGE)
    task.memory.write(buffer, data)
    return len(data)


def getcwd(task: Task, buffer: FilledName, size: Size) -> Long:
    return write_path(task, task.files.path_of(task.working_folder), buffer, size)


def getdents64(task: Task, number: Int, buffer: Ptr, size: Size) -> Long:
    """As many entries as fit, or none at the end of the folder."""
    opened = task.open_folder(number)
    data = b""
    position = opened.position
    entry, after = next_entry(opened, position)
    while entry and len(data) + len(entry) <= size:
        data, position = data + entry, after
        entry, after = next_entry(opened, position)
    if entry and not data:
        raise CError(Errno.EINVAL)
    task.memory.write(buffer, data)
    opened.position = position
    return len(data)


def next_entry(opened: OpenFolder, position: int) -> tuple[bytes, int]:
    """And the position after it. One that has been removed since the listing is passed over."""
    folder = opened.node
    if folder.is_removed:
        return b"", position
    if not position or not opened.entries:
        opened.entries = [".", "..", *folder.names()]
    dots = {".": folder, "..": folder.parent or folder}
    while position < len(opened.entries):
        name = opened.entries[position]
        position += 1
        if node := dots.get(name) or folder.find(name):
            text = name.encode(errors="surrogateescape")[:255]
            size = align_up(_DIRENT.size + len(text) + 1, 8)
            header = _DIRENT.pack(node.number, position, size, node.type >> 12)
            return (header + text).ljust(size, b"\0"), position
    return b"", position
