"""The system calls that open a file by its name."""

from __future__ import annotations

from stat import S_IFDIR, S_IFIFO, S_IFLNK, S_IFREG

from carat_sim.kernel.abi import At, CError, Errno, Int, Long, Mode, Name, OpenFlags, UInt
from carat_sim.kernel.files import descriptors as d
from carat_sim.kernel.files.descriptors import (
    Console,
    Descriptor,
    Endless,
    Full,
    OpenFile,
    OpenFolder,
)
from carat_sim.kernel.files.in_memory import MemoryNode
from carat_sim.kernel.files.nodes import MAY_READ, Folder, Node
from carat_sim.kernel.files.pipes import Pipe, PipeEnd
from carat_sim.kernel.files.root import Device, Generated
from carat_sim.kernel.files.sys_io import resize
from carat_sim.kernel.task import AT_FDCWD, Task
from carat_sim.machine.traps import Blocked, OnSignal

_O_TMPFILE = 0o20000000
_STANDARD = ("stdin", "stdout", "stderr")
_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2


def open_path(task: Task, start: Folder, path: str, flags: int, mode: int = 0o666) -> Descriptor:
    creates = flags & d.O_CREAT
    if creates and flags & d.O_DIRECTORY:
        raise CError(Errno.EINVAL)
    is_exclusive = creates and flags & d.O_EXCL
    has_slash = path.endswith("/")
    follows = not creates if has_slash else not (is_exclusive or flags & d.O_NOFOLLOW)
    own = f"/proc/{task.process.pid}/"
    place = task.files.locate(
        start, path.replace(own, "/proc/self/", 1) if path.startswith(own) else path, follows
    )
    if creates and place.has_slash and place.name not in (".", ".."):
        raise CError(Errno.EISDIR)
    if is_exclusive or (creates and not place.node):
        return OpenFile(*task.files.create(place, mode & 0o7777 & ~task.umask), flags, path)

    node = place.as_folder() if flags & d.O_DIRECTORY else place.existing()
    if isinstance(node, Generated):
        return _open_generated(task, node, flags, path)
    if flags & _O_TMPFILE and flags & d.O_ACCMODE:
        return _open_file(MemoryNode(task.files.nodes, S_IFREG, 0o600), flags, path)
    if node.type == S_IFREG:
        return _open_file(node, flags, path)
    if isinstance(node, Folder):
        if flags & (d.O_ACCMODE | d.O_CREAT | d.O_TRUNC):
            raise CError(Errno.EISDIR)
        if not node.is_removed:
            node.require(MAY_READ)
        return OpenFolder(node)
    if node.type == S_IFIFO:
        return _open_fifo(task, node, flags)
    if isinstance(node, Device):
        return _open_device(task, node, flags)
    raise CError(Errno.ELOOP if node.type == S_IFLNK else Errno.ENXIO)  # a host's device or socket


def _open_file(node: Node, flags: int, path: str) -> OpenFile:
    reads = flags & d.O_ACCMODE != d.O_WRONLY
    writes = bool(flags & (d.O_ACCMODE | d.O_TRUNC))
    opened = OpenFile(node, node.open(reads, writes), flags, path)
    if flags & d.O_TRUNC:
        opened.resize(0)
    return opened


def _open_generated(task: Task, node: Generated, flags: int, path: str) -> OpenFile:
    from carat_sim.kernel.files.proc import TEXTS  # few runs need it

    if flags & (d.O_ACCMODE | d.O_TRUNC):
        raise CError(Errno.EACCES)
    text = TEXTS[node.name](task).encode(errors="surrogateescape")
    opened = _open_file(MemoryNode(task.files.fixed, S_IFREG, 0o444), d.O_RDONLY, path)
    opened.contents.write(0, text)
    return opened


def _open_device(task: Task, device: Device, flags: int) -> Descriptor:
    if device.name in _STANDARD:
        return task.descriptors[_STANDARD.index(device.name)]
    if device.name == "tty":
        return Console(task.system.terminal, 2 if flags & d.O_ACCMODE else 0)
    if device.name == "null":
        return Descriptor(flags, device)
    if device.name == "full":
        return Full(flags, device, None)
    return Endless(flags, device, None if device.name == "zero" else task.system.entropy)


def _open_fifo(task: Task, node: Node, flags: int) -> Descriptor:
    """Each end waits for the other to be opened."""
    thread = task.thread
    pipe = task.system.fifos.setdefault(node, Pipe(task.kernel.scheduler, node))
    other = int(flags & d.O_ACCMODE == d.O_RDONLY)  # its place in `times_opened`
    if thread.progress is None:
        if flags & d.O_NONBLOCK and flags & d.O_ACCMODE == d.O_WRONLY and not pipe.readers:
            raise CError(Errno.ENXIO)
        thread.progress = PipeEnd(pipe, flags), pipe.times_opened[other]
    end, opened_before = thread.progress
    is_interrupted = task.take_interruption()
    has_met = (pipe.writers if other else pipe.readers) or pipe.times_opened[other] > opened_before
    if not has_met and not flags & d.O_NONBLOCK and not is_interrupted:
        raise Blocked(pipe, "the other end of a FIFO to open", on_signal=OnSignal.MAY_RESTART)
    thread.progress = None
    if is_interrupted:
        end.release()
        raise CError(Errno.EINTR)
    opened: Descriptor = end
    return opened


def openat(task: Task, folder: At, name: Name, flags: OpenFlags, mode: Mode) -> Int:
    start, path = task.path_at(folder, name)
    number = task.descriptors.unused()
    opened = open_path(task, start, path, flags, mode)
    return task.descriptors.put(number, opened, bool(flags & d.O_CLOEXEC))


def open_(task: Task, name: Name, flags: OpenFlags, mode: Mode) -> Int:
    return openat(task, AT_FDCWD, name, flags, mode)


def creat(task: Task, name: Name, mode: Mode) -> Int:
    return open_(task, name, d.O_WRONLY | d.O_CREAT | d.O_TRUNC, mode)


def truncate(task: Task, name: Name, size: Long) -> Int:
    start, path = task.path_at(AT_FDCWD, name)
    node = task.files.locate(start, path).existing()
    if node.type != S_IFREG or size < 0:
        raise CError(Errno.EISDIR if node.type == S_IFDIR else Errno.EINVAL)
    opened = _open_file(node, d.O_WRONLY, path)
    try:
        return resize(task, opened, size)
    finally:
        opened.release()


def open_nameless(task: Task, name: str, closes_on_exec: bool = False) -> int:
    number = task.descriptors.unused()
    opened = _open_file(MemoryNode(task.files.nodes, S_IFREG, 0o777), d.O_RDWR, name)
    return task.descriptors.put(number, opened, closes_on_exec)


def memfd_create(task: Task, name: Name, flags: UInt) -> Int:
    if flags & ~(_MFD_CLOEXEC | _MFD_ALLOW_SEALING):
        raise CError(Errno.EINVAL)
    return open_nameless(task, f"/memfd:{task.text(name)}", bool(flags & _MFD_CLOEXEC))
