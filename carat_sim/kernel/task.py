"""What a system call has to work with: the calling process's files and mappings, and the kernel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random
from typing import Any, Protocol

from carat_sim.kernel.abi import CError, Errno
from carat_sim.kernel.files import views
from carat_sim.kernel.files.descriptors import (
    MOST_DESCRIPTORS,
    Console,
    DescriptorTable,
    OpenFile,
    OpenFolder,
)
from carat_sim.kernel.files.nodes import Folder, Node
from carat_sim.kernel.files.pipes import Pipe
from carat_sim.kernel.files.terminal import Terminal
from carat_sim.kernel.files.tree import FileSystem, Place
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.memory.user_memory import UserMemory
from carat_sim.kernel.moves import stacks
from carat_sim.kernel.process import resources
from carat_sim.kernel.process.process import Process, Thread
from carat_sim.kernel.process.resources import Limit, Usage
from carat_sim.kernel.process.timers import Timer
from carat_sim.machine.code import Code
from carat_sim.machine.frames import Library
from carat_sim.machine.pointers import FIRST_SYNONYM, Access, Pointer
from carat_sim.machine.traps import Postponed
from carat_sim.runtime.allocations import Allocation

AT_FDCWD = -100
_FIRST_THREAD_ID = 1 << 16  # above the pids
_SIGNS_OF_MEASURING = ("@getrusage(", "@wait4(", "@wait3(", "/proc/")


class Programs(Protocol):
    """What `exec` can run."""

    started: dict[str, Code]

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
    programs_started: int = 0  # by the user, and not by a guest
    is_measured: bool = False  # some program may ask for a peak size
    fifos: dict[Node, Pipe] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.files.nodes.relatives = self.kernel.relatives
        self.files.nodes.is_loose = self.kernel.settings["mount.rules"] == "loose"

    def new_library(self, process: Process) -> Library:
        return self.library_class(self, process)


@dataclass(frozen=True)
class Mapping:
    parts: tuple[tuple[int, int], ...]  # the offsets that are still mapped
    file: OpenFile | None
    offset: int  # in the file
    may_write: bool = True
    room: int = 0  # the bytes after its end that it has given back, and so may grow into again
    # What it would allow, by `file`'s offsets, but for the file's end. See `past_end.py`.
    withheld: tuple[tuple[int, int, Access], ...] = ()
    in_synonyms: int = 0  # how many bytes of the process's synonyms stand for bytes of it
    # What MAP_FIXED has put over it since: from where to where in `file`'s offsets, and what.
    overlays: tuple[tuple[int, int, OpenFile | None, int], ...] = ()


@dataclass(frozen=True)
class Synonym:
    """Some pages that stand for those of one block, with one permission. See `synonyms.py`."""

    start: int
    end: int
    block: Allocation
    file: OpenFile
    offset: int  # in the file
    permission: Access
    may_write: bool


@lru_cache(maxsize=8)
def _may_measure(code: Code) -> bool:
    return any(each in code.program.ir for each in _SIGNS_OF_MEASURING)


class Task:
    def __init__(self, system: System, process: Process) -> None:
        self.system = system
        self.process = process
        self.kernel = kernel = system.kernel
        self.machine, self.table, self.files = kernel.machine, kernel.table, system.files
        self.memory = UserMemory(kernel.space)
        self.descriptors = DescriptorTable(kernel.scheduler.wake)
        for channel in range(3):
            self.descriptors.put(channel, Console(system.terminal, channel))
        self.working_folder: Folder = self.files.work
        self.umask = self.files.first_umask
        self.mappings: dict[Allocation, Mapping] = {}
        self.synonyms: list[Synonym] = []  # in order of address
        self.next_synonym = FIRST_SYNONYM
        self.timers: dict[int, Timer] = {}
        first_limits = {
            resources.RLIMIT_STACK: stacks.limit(kernel.settings),
            resources.RLIMIT_NPROC: kernel.settings.number("kernel.processes"),
            resources.RLIMIT_NOFILE: MOST_DESCRIPTORS,
        }
        self.limits = {resource: Limit(most, most) for resource, most in first_limits.items()}
        self.childrens_usage = Usage()
        self._earlier_usage = Usage()  # before `exec`
        self._peak = self._size_seen = self._pages_seen = 0
        system.tasks[process.number] = self
        system.is_measured = system.is_measured or _may_measure(process.image.code)

    def take_over(self, old: Task, is_exec: bool) -> None:
        """What both `fork` and `exec` pass on."""
        self.descriptors.copy_from(old.descriptors, is_exec)
        self.working_folder, self.umask = old.working_folder, old.umask
        self.limits = dict(old.limits)
        self.process.stack_limit = old.process.stack_limit
        if not is_exec:
            self._pages_seen = -1 << 62  # it has pages that it was never given
            return
        self.set_limit(resources.RLIMIT_STACK, self.limits[resources.RLIMIT_STACK])
        self.childrens_usage, self._earlier_usage = old.childrens_usage, old.usage()
        self.kernel.clock.hand_over(old.process.number, self.process.number)
        for number, timer in old.timers.items():
            if number < 0:  # only those of `setitimer` last
                self.timers[number] = timer
            else:
                self.kernel.timers.set(timer, 0, 0)

    def close(self) -> None:
        """The process has ended, or `exec` has replaced it."""
        if self.process.parent:
            self.process.usage = self.usage().plus(self.childrens_usage)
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

    # Limits and usage

    def set_limit(self, resource: int, limit: Limit) -> None:
        self.limits[resource] = limit
        if resource == resources.RLIMIT_NOFILE:
            self.descriptors.limit = limit.soft
        elif resource == resources.RLIMIT_STACK:
            is_usual = limit.soft == stacks.limit(self.kernel.settings)
            self.process.stack_limit = resources.UNLIMITED if is_usual else limit.soft
            for first in (each for each in self.process.threads.values() if each.starts_process):
                resources.clamp_stack(first.home, self.process.stack_limit)
            self.kernel.bus.invalidate()  # an early guard may have counted on more

    def resident_size(self) -> int:
        return resources.resident_size_of(self.kernel.allocator, self.process.number)

    def note_peak(self) -> None:
        """Counting is slow, so it is done only if enough pages have come in for a new peak."""
        tally = self.kernel.tally
        pages = tally["pages_allocated"] + tally["swap-in"] + tally["copies_on_write"]
        most = self._size_seen + (pages - self._pages_seen) * self.machine.page
        if self.system.is_measured and most > self._peak:
            self._size_seen, self._pages_seen = self.resident_size(), pages
            self._peak = max(self._peak, self._size_seen)

    def usage(self) -> Usage:
        self.kernel.clock.read()
        self.note_peak()
        faults = self.kernel.space.processes[self.process.number].faults
        own = Usage(0, faults["minor"], faults["major"], self._peak).plus(self._earlier_usage)
        return own._replace(time=self.kernel.clock.of_process(self.process.number))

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

    def id_of(self, number: int) -> int:
        """What `gettid` gives. The first thread's is the pid."""
        thread = self.process.threads.get(number)
        return self.process.pid if thread and thread.starts_process else _FIRST_THREAD_ID + number

    def thread_with_id(self, id_: int) -> int:
        firsts = (each.number for each in self.process.threads.values() if each.starts_process)
        return next(firsts, 0) if id_ == self.process.pid else id_ - _FIRST_THREAD_ID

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
