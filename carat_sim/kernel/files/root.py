"""What is in the root folder when the machine starts, apart from the working folder."""

from __future__ import annotations

from stat import S_IFCHR, S_IFLNK, S_IFMT, S_IFREG, S_IMODE

from carat_sim import programs
from carat_sim.kernel.files.in_memory import MemoryFolder, MemoryNode
from carat_sim.kernel.files.nodes import Nodes

_DEVICES = ("full", "null", "random", "stderr", "stdin", "stdout", "tty", "urandom", "zero")


class Special(MemoryNode):
    """The kernel knows what to do with it by its name."""

    is_users = False
    mode = 0

    def __init__(self, nodes: Nodes, name: str) -> None:
        super().__init__(nodes, S_IFMT(self.mode), S_IMODE(self.mode))
        self.name = name


class Device(Special):
    mode = S_IFCHR | 0o666


class Generated(Special):
    """A file of /proc. See `proc.py`."""

    mode = S_IFREG | 0o444


class Command(Special):
    """A program of /bin. `exec` loads it from `programs/bin/`."""

    mode = S_IFREG | 0o555


def make_root(fixed: Nodes, ordinary: Nodes, is_whole: bool) -> MemoryFolder:
    def folder(kind: type[Special] = Special, names: tuple[str, ...] = ()) -> MemoryFolder:
        made = MemoryFolder(fixed, 0o555)
        made.is_users = False
        for name in names:
            made.link(name, kind(fixed, name))
        return made

    root = folder()
    root.put("tmp", MemoryFolder(ordinary, 0o1777))
    root.put("dev", devices := folder(Device, _DEVICES))
    devices.put("shm", MemoryFolder(ordinary, 0o1777))
    if is_whole:
        root.put("bin", folder(Command, programs.COMMANDS))
        root.put("usr", usr := folder())
        usr.make("bin", S_IFLNK, 0o777, "/bin")
        root.put("proc", proc := folder(Generated, ("cpuinfo", "meminfo", "uptime")))
        proc.put("self", folder(Generated, ("maps", "statm", "status")))
    return root
