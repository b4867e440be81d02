"""Calls on the names of files, on folders, and on what `stat` tells."""

from __future__ import annotations

import posixpath
import struct
from stat import S_IFCHR, S_IFDIR, S_IFIFO

from carat_sim.libc.abi import CError, Errno, Int, Long, Ptr, Size, export
from carat_sim.libc.clock import BOOT_TIME, SECOND
from carat_sim.libc.descriptors import OpenFolder
from carat_sim.libc.filesystem import File
from carat_sim.libc.library import Libc
from carat_sim.libc.posix import AT_FDCWD, open_device, path_at
from carat_sim.machine.pointers import PAGE

_STAT = struct.Struct("<3Q3I4xQ3q6q24x")
_DIRENT = struct.Struct("<QqHB256s5x")
_USER = 1000  # as in programs/library/processes.c
_AT_REMOVEDIR = 0x200


def _permissions_and_time(c: Libc, file: File) -> tuple[int, int]:
    """Until the guest changes them, those of a mounted file are the host's."""
    permissions = 0o755 if file.type == S_IFDIR else 0o644
    time = BOOT_TIME
    if file.paths and None in (file.permissions, file.modified):
        permissions, time = c.services.files.mount.status(file.paths[0]) or (permissions, time)
    return (
        permissions if file.permissions is None else file.permissions,
        time if file.modified is None else BOOT_TIME + file.modified,
    )


def _write_status(c: Libc, file: File | None, status: Ptr) -> int:
    """No file means a device."""
    file = file or File(0, S_IFCHR, ["device"], permissions=0o666, modified=0)
    permissions, time = _permissions_and_time(c, file)
    links, size = len(file.paths), len(file.data)
    if file.type == S_IFDIR and file.paths:
        kinds = c.services.files.listing(file.paths[0]).values()
        links = 2 + sum(each == S_IFDIR for each in kinds)
        size = PAGE
    identity = 1, file.number, links, file.type | permissions, _USER, _USER, 0
    sizes = size, PAGE, -(-size // PAGE) * (PAGE // 512)
    c.memory.write(status, _STAT.pack(*identity, *sizes, *divmod(time, SECOND) * 3))
    return 0


@export("fstatat64")
def fstatat(c: Libc, folder: Int, name: Ptr, status: Ptr) -> Int:
    path = path_at(c, name, folder)
    device = open_device(c, path, 0)
    return _write_status(c, device.file if device else c.services.files.existing(path), status)


@export("lstat", "stat64", "lstat64")
def stat(c: Libc, name: Ptr, status: Ptr) -> Int:
    return fstatat(c, AT_FDCWD, name, status)


@export("fstat64")
def fstat(c: Libc, number: Int, status: Ptr) -> Int:
    return _write_status(c, c.descriptors[number].file, status)


@export()
def access(c: Libc, name: Ptr, wanted: Int) -> Int:
    if open_device(c, path := path_at(c, name), 0):
        return 0
    if wanted & 1 and c.services.programs.find(c.services.files, path):
        return 0
    file = c.services.files.existing(path)
    if wanted and wanted & ~(_permissions_and_time(c, file)[0] >> 6):
        raise CError(Errno.EACCES)
    return 0


@export()
def chmod(c: Libc, name: Ptr, permissions: Int) -> Int:
    c.services.files.existing(path_at(c, name)).permissions = permissions & 0o7777
    return 0


@export()
def fchmod(c: Libc, number: Int, permissions: Int) -> Int:
    if file := c.descriptors[number].file:
        file.permissions = permissions & 0o7777
    return 0


@export()
def umask(c: Libc, mask: Int) -> Int:
    old, c.umask = c.umask, mask & 0o777
    return old


# Names


def _make(c: Libc, name: Ptr, type_: int, permissions: int) -> int:
    c.services.files.require_absent(path := path_at(c, name))
    c.services.files.create(path, type_, permissions & 0o7777 & ~c.umask)
    return 0


@export()
def mkdir(c: Libc, name: Ptr, permissions: Int) -> Int:
    return _make(c, name, S_IFDIR, permissions)


@export()
def mkfifo(c: Libc, name: Ptr, permissions: Int) -> Int:
    return _make(c, name, S_IFIFO, permissions)


@export()
def link(c: Libc, old: Ptr, new: Ptr) -> Int:
    c.services.files.link(path_at(c, old), path_at(c, new))
    return 0


@export()
def rename(c: Libc, old: Ptr, new: Ptr) -> Int:
    c.services.files.rename(path_at(c, old), path_at(c, new))
    return 0


@export()
def remove(c: Libc, name: Ptr) -> Int:
    c.services.files.remove(path_at(c, name))
    return 0


@export()
def unlinkat(c: Libc, folder: Int, name: Ptr, flags: Int) -> Int:
    files = c.services.files
    path = path_at(c, name, folder)
    if (files.existing(path).type == S_IFDIR) != bool(flags & _AT_REMOVEDIR):
        raise CError(Errno.ENOTDIR if flags & _AT_REMOVEDIR else Errno.EISDIR)
    files.remove(path)
    return 0


@export()
def unlink(c: Libc, name: Ptr) -> Int:
    return unlinkat(c, AT_FDCWD, name, 0)


@export()
def rmdir(c: Libc, name: Ptr) -> Int:
    return unlinkat(c, AT_FDCWD, name, _AT_REMOVEDIR)


# Folders


def _open_folder(c: Libc, number: int) -> OpenFolder:
    if not isinstance(opened := c.descriptors[number], OpenFolder):
        raise CError(Errno.ENOTDIR)
    return opened


@export()
def chdir(c: Libc, name: Ptr) -> Int:
    c.working_folder = c.services.files.folder(path_at(c, name))
    return 0


@export()
def fchdir(c: Libc, number: Int) -> Int:
    c.working_folder = _open_folder(c, number).file
    return 0


@export()
def __sim_real_path(c: Libc, name: Ptr, buffer: Ptr, size: Size) -> Int:
    c.services.files.existing(path := path_at(c, name))
    if len(text := path.encode(errors="surrogateescape") + b"\0") > size:
        raise CError(Errno.ERANGE)
    c.memory.write(buffer, text)
    return 0


@export()
def __sim_next_entry(c: Libc, number: Int, entry: Ptr) -> Long:
    """Fill in a `struct dirent`. Returns 0 at the end of the folder."""
    folder = _open_folder(c, number)
    files = c.services.files
    if not folder.file.paths:
        return 0
    path = folder.file.paths[0]
    if not folder.position:
        folder.entries = [(".", S_IFDIR), ("..", S_IFDIR), *files.listing(path).items()]
    if folder.position >= len(folder.entries):
        return 0
    name, type_ = folder.entries[folder.position]
    inode = files.inode_of(posixpath.normpath(posixpath.join(path, name)))
    fields = inode, folder.position + 1, _DIRENT.size, type_ >> 12
    c.memory.write(entry, _DIRENT.pack(*fields, name.encode(errors="surrogateescape")[:255]))
    folder.position += 1
    return 1
