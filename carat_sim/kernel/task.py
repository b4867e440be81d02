"""What a system call has to work with: the calling process's files and mappings, and the kernel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any, Protocol

from carat_sim.kernel.abi import CError, Errno
from carat_sim.kernel.files import views
from carat_sim.kernel.files.descriptors import Console, DescriptorTable, OpenFile, OpenFolder
from carat_sim.kernel.files.nodes import Folder, Node
from carat_sim.kernel.files.pipes import Pipe
from carat_sim.kernel.files.terminal import Terminal
from carat_sim.kernel.files.tree import FileSystem, Place
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.memory.user_memory import UserMemory
from carat_sim.kernel.process.process import Process, Thread
from carat_sim.machine.code import Code
from carat_sim.machine.frames import Library
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.traps import Postponed
from carat_sim.runtime.allocations import Allocation

AT_FDCWD = -100


class Programs(Protocol):
    """What `exec` can run."""

    def has(self, files: FileSystem, start: Folder, path: str) -> bool: ...

    def load(self, files: FileSystem, start: Folder, path: str, running: Code) -> Code: ...


@dataclass(kw_only=True)
class System:
    """What every process shares."""

    kernel: Kernel
    terminal: Terminal
    files: FileSystem
    programs: Programs
    entropy: Random
    library_class: Callable[[Any, Process], Library]
    tasks: dict[int, Task] = field(default_factory=dict)  # of the living, by number
    fifos: dict[Node, Pipe] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.files.nodes.relatives = self.kernel.relatives

    def new_library(self, process: Process) -> Library:
        return self.library_class(self, process)


@dataclass(frozen=True)
class Mapping:
    parts: tuple[tuple[int, int], ...]  # the offsets that are still mapped
    file: OpenFile | None
    offset: int  # in the file
    may_write: bool = True
    # What MAP_FIXED has put over it since: from where to where in `file`'s offsets, and what.
    overlays: tuple[tuple[int, int, OpenFile | None, int], ...] = ()


class Task:
    def __init__(self, system: System, process: Process) -> None:
        self.system = system
        self.process = process
        self.kernel = kernel = system.kernel
        self.machine, self.table, self.files = kernel.machine, kernel.table, system.files
        self.memory = UserMemory(kernel.space)
        self.descriptors = DescriptorTable()
        for channel in range(3):
            self.descriptors.put(channel, Console(system.terminal, channel))
        self.working_folder: Folder = self.files.work
        self.umask = self.files.first_umask
        self.mappings: dict[Allocation, Mapping] = {}
        system.tasks[process.number] = self

    def take_over(self, old: Task, is_exec: bool) -> None:
        """What both `fork` and `exec` pass on."""
        self.descriptors.copy_from(old.descriptors, is_exec)
        self.working_folder, self.umask = old.working_folder, old.umask

    def close(self) -> None:
        """The process has ended, or `exec` has replaced it."""
        for block, mapping in self.mappings.items():
            if mapping.file and block.shared_with:
                self.write_back(mapping.file, mapping.offset, mapping.offset + block.size, False)
        self.mappings.clear()
        for descriptor in self.descriptors.open.values() if self.process.status is not None else ():
            self.unlock(descriptor.node)
        self.descriptors.close_all()
        self.system.tasks.pop(self.process.number, None)

    def write_back(self, file: OpenFile, start: int, end: int, pins: bool) -> None:
        """A mapping is going, so the program will never hear of it if the host refuses."""
        try:
            views.write_back(file.node, start, end, pins)
        except CError as error:
            self.files.lost_writes[file.name] = error.errno

    def unlock(self, node: Node | None) -> None:
        """Closing any descriptor for a file ends the process's record locks on it."""
        if node and node.locks:
            node.locks[:] = [each for each in node.locks if each.pid != self.process.pid]
            self.kernel.scheduler.wake(node)

    # Paths

    def text(self, string: Pointer) -> str:
        return self.memory.string(string).decode(errors="surrogateescape")

    def open_folder(self, number: int) -> OpenFolder:
        if not isinstance(opened := self.descriptors[number], OpenFolder):
            raise CError(Errno.ENOTDIR)
        return opened

    def path_at(self, folder: int, name: Pointer) -> tuple[Folder, str]:
        """A path, and the folder that it starts from."""
        path = self.text(name)
        if folder == AT_FDCWD or not path or path.startswith("/"):
            return self.working_folder, path
        return self.open_folder(folder).node, path

    def locate(self, folder: int, name: Pointer, follows: bool = True) -> Place:
        return self.files.locate(*self.path_at(folder, name), follows)

    # Signals and cancellation

    @property
    def thread(self) -> Thread:
        return self.kernel.scheduler.thread

    def thread_number(self, self_id: int) -> int:
        """Of the thread that a pthread_t means. Only a forked child's first can differ."""
        first = next(iter(self.process.threads.values()))
        return first.number if first.self_id == self_id else self_id

    def take_interruption(self) -> bool:
        """Whether a handler has run while the call waited, so that it must not wait again."""
        was, self.thread.is_interrupted = self.thread.is_interrupted, False
        return was

    def test_cancel(self) -> None:
        thread = self.thread
        if thread.cancellation.is_due:
            thread.cancellation.is_asynchronous = True
            self.kernel.scheduler.alert(thread)
            raise Postponed
