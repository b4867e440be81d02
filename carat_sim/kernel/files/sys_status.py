"""The system calls that read and set what is known of a file: `stat`, permissions and times."""

from __future__ import annotations

import struct
from stat import S_IFDIR

from carat_sim.kernel.abi import SECOND, USER, At, CError, Errno, Int, Mode, Name, Ptr
from carat_sim.kernel.files.nodes import MAY_ENTER, Node
from carat_sim.kernel.task import AT_FDCWD, Task
from carat_sim.machine.pointers import PAGE

_STAT = struct.Struct("<3Q3I4xQ3q6q24x")
_AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH = 0x100, 0x1000
_UTIME_NOW, _UTIME_OMIT = (1 << 30) - 1, (1 << 30) - 2


def _open_node(task: Task, number: int) -> Node:
    return (
        task.descriptors[number].node or task.files.locate(task.files.root, "/dev/tty").existing()
    )


def _write_status(task: Task, node: Node, result: Ptr) -> int:
    permissions, links, size, modified = node.status()
    if node.modified is not None:
        modified = node.modified
    accessed = modified if node.accessed is None else node.accessed
    if node.type == S_IFDIR:
        size = PAGE
    identity = 1, node.number, links, node.type | permissions, USER, USER, 0
    sizes = size, PAGE, -(-size // PAGE) * (PAGE // 512)
    task.memory.write(
        result,
        _STAT.pack(*identity, *sizes, *divmod(accessed, SECOND), *divmod(modified, SECOND) * 2),
    )
    return 0


def newfstatat(task: Task, folder: At, name: Name, result: Ptr, flags: Int) -> Int:
    return _write_status(task, _named(task, folder, name, flags, may_be_parent=True), result)


def _named(task: Task, folder: int, name: Ptr, flags: int, may_be_parent: bool = False) -> Node:
    """A program that lists the working folder asks about `..` too, though it cannot go there."""
    start, path = task.path_at(folder, name)
    if not path and flags & _AT_EMPTY_PATH:
        return start if folder == AT_FDCWD else _open_node(task, folder)
    if may_be_parent and f"/{path}".endswith("/.."):
        inner = task.files.locate(start, path.removesuffix(".")).as_folder()
        return inner.parent or inner
    follows = not flags & _AT_SYMLINK_NOFOLLOW or path.endswith("/")
    return task.files.locate(start, path, follows).existing()


def stat(task: Task, name: Name, result: Ptr) -> Int:
    return newfstatat(task, AT_FDCWD, name, result, 0)


def lstat(task: Task, name: Name, result: Ptr) -> Int:
    return newfstatat(task, AT_FDCWD, name, result, _AT_SYMLINK_NOFOLLOW)


def fstat(task: Task, number: Int, result: Ptr) -> Int:
    return _write_status(task, _open_node(task, number), result)


def faccessat(task: Task, folder: At, name: Name, wanted: Int) -> Int:
    if wanted & ~7:
        raise CError(Errno.EINVAL)
    start, path = task.path_at(folder, name)
    if wanted & MAY_ENTER and task.system.programs.has(task.files, start, path):
        return 0
    node = task.files.locate(start, path).existing()
    if wanted and not node.permits(wanted):
        raise CError(Errno.EACCES)
    return 0


def access(task: Task, name: Name, wanted: Int) -> Int:
    return faccessat(task, AT_FDCWD, name, wanted)


def _set_permissions(node: Node, mode: int) -> int:
    if not node.is_users:
        raise CError(Errno.EPERM)
    node.set_permissions(mode & 0o7777)
    return 0


def fchmodat(task: Task, folder: At, name: Name, mode: Mode) -> Int:
    return _set_permissions(task.locate(folder, name).existing(), mode)


def chmod(task: Task, name: Name, mode: Mode) -> Int:
    return fchmodat(task, AT_FDCWD, name, mode)


def fchmod(task: Task, number: Int, mode: Mode) -> Int:
    return _set_permissions(_open_node(task, number), mode)


def umask(task: Task, mask: Mode) -> Mode:
    old, task.umask = task.umask, mask & 0o777
    return old


def fchownat(task: Task, folder: At, name: Name, user: Int, group: Int, flags: Int) -> Int:
    """Every file is the one user's, and stays so."""
    _named(task, folder, name, flags)
    return _keep_owner(user, group)


def chown(task: Task, name: Name, user: Int, group: Int) -> Int:
    return fchownat(task, AT_FDCWD, name, user, group, 0)


def fchown(task: Task, number: Int, user: Int, group: Int) -> Int:
    _open_node(task, number)
    return _keep_owner(user, group)


def _keep_owner(user: int, group: int) -> int:
    if not {user, group} <= {USER, -1}:
        raise CError(Errno.EPERM)
    return 0


def utimensat(task: Task, folder: At, name: Name, times: Ptr, flags: Int) -> Int:
    node = _named(task, folder, name, flags) if name else _open_node(task, folder)
    fields = struct.unpack("<4q", task.memory.read(times, 32)) if times else (0, _UTIME_NOW) * 2
    for seconds, nanoseconds in (fields[:2], fields[2:]):
        is_time = 0 <= nanoseconds < SECOND and abs(seconds) < 1 << 33
        if not is_time and nanoseconds not in (_UTIME_NOW, _UTIME_OMIT):
            raise CError(Errno.EINVAL)
    accessed, modified = (
        None if nanoseconds == _UTIME_NOW else seconds * SECOND + nanoseconds
        for seconds, nanoseconds in (fields[:2], fields[2:])
    )
    if fields[1] != _UTIME_OMIT:
        node.accessed = node.nodes.now() if accessed is None else accessed
    if fields[3] != _UTIME_OMIT:
        node.set_time(modified)
    return 0
