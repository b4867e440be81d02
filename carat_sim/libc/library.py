"""One process's C library: its state, and the adapter between IR calls and Python functions."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random
from typing import Any, Protocol

from carat_sim.ir.demangle import demangle
from carat_sim.ir.model import Signature
from carat_sim.ir.types import I64, PTR, FloatType, IntType, Type
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.memory.user_memory import UserMemory
from carat_sim.kernel.process.process import Process, Thread
from carat_sim.kernel.process.signal_numbers import SIGPIPE, Signal
from carat_sim.libc.abi import C_TYPES, EXPORTS, CError, Errno, Export
from carat_sim.libc.descriptors import Console, DescriptorTable
from carat_sim.libc.devices import Devices
from carat_sim.libc.filesystem import File, FileSystem
from carat_sim.libc.pipes import Pipe
from carat_sim.libc.streams import Stream
from carat_sim.libc.terminal import Terminal
from carat_sim.libc.varargs import Passed
from carat_sim.machine import floats
from carat_sim.machine.code import Code
from carat_sim.machine.integers import signed
from carat_sim.machine.interpreter.casts import adapt
from carat_sim.machine.pointers import WORD, Pointer
from carat_sim.machine.slots import Datum, pointer_of, word_of
from carat_sim.machine.traps import Postponed, Syscall, unsupported
from carat_sim.runtime.allocations import Allocation

_ERRNO = "__sim_errno"  # the thread-local, which is linked only if the program reads errno
_CANCELLATION_POINTS = frozenset(
    [
        "__sim_take_signal",
        "close",
        "fflush",
        "fgets",
        "fprintf",
        "fputs",
        "fread",
        "fsync",
        "fwrite",
        "getc",
        "getchar",
        "msync",
        "nanosleep",
        "open",
        "pause",
        "poll",
        "pread",
        "printf",
        "pthread_join",
        "pthread_testcancel",
        "putchar",
        "puts",
        "pwrite",
        "read",
        "sem_timedwait",
        "sem_wait",
        "sigsuspend",
        "sleep",
        "usleep",
        "waitpid",
        "write",
    ]
)


class Programs(Protocol):
    """What `exec` can run."""

    def find(self, files: FileSystem, path: str) -> str | None:
        """The file that a program of this name would be loaded from."""

    def load(self, files: FileSystem, path: str, running: Code) -> Code: ...


@dataclass
class Services:
    """What every process's library shares."""

    kernel: Kernel
    terminal: Terminal
    files: FileSystem
    programs: Programs
    move_unit: str
    devices: Devices
    entropy: Random
    gates: list[tuple[int, int]] = field(default_factory=list)  # (domain, entry)
    named_blocks: dict[bytes, Allocation] = field(default_factory=dict)
    fifos: dict[File, Pipe] = field(default_factory=dict)


@dataclass(frozen=True)
class Mapping:
    parts: tuple[tuple[int, int], ...]  # the offsets that are still mapped
    file: File | None
    offset: int  # in the file
    may_write: bool = True
    # What MAP_FIXED has put over it since: from where to where in `file`'s offsets, and what.
    overlays: tuple[tuple[int, int, File | None, int], ...] = ()


class Libc:
    def __init__(self, services: Services, process: Process) -> None:
        self.services = services
        self.kernel = kernel = services.kernel
        self.machine, self.table = kernel.machine, kernel.table
        self.process = process
        self.memory = UserMemory(kernel.space)
        self.descriptors = DescriptorTable()
        for channel in range(3):
            self.descriptors.put(channel, Console(services.terminal, channel))
        self.streams = {number: Stream(self.descriptors, number) for number in range(3)}
        self.working_folder = services.files.folder("/")
        self.umask = 0o022
        self.mappings: dict[Allocation, Mapping] = {}
        self.state: dict[str, Any] = {}  # what each topic keeps between calls
        self.raw = kernel.machine.state.take("Library")  # and what those in C keep
        self.at_close: list[Callable[[Libc, bool], None]] = []
        self._statics: dict[str, Allocation] = {}
        self._errno = 0
        self.machine.connect(self.raw, "set_errno", self._set_errno)

    def inherit(self, parent: Libc, twin_of: Callable[[Pointer], Pointer]) -> None:
        def twin(block: Allocation) -> Allocation:
            return self.table[twin_of(self.table.handle(block.pointer)).identity]

        self.descriptors.copy_from(parent.descriptors)
        self.streams = {
            number: replace(
                each,
                table=self.descriptors,
                memory=each.memory and each.memory.for_child(self, twin_of),
                unwritten=bytearray(each.unwritten),
            )
            for number, each in parent.streams.items()
        }
        self.working_folder, self.umask = parent.working_folder, parent.umask
        self.mappings = {twin(block): each for block, each in parent.mappings.items()}
        self._statics = {name: twin(block) for name, block in parent._statics.items()}
        self._errno = parent._errno
        self.state = {topic: copy(kept) for topic, kept in parent.state.items()}
        unwinding = parent.state.get("handlers of", {})
        self.state["handlers of"] = {twin_of(handle): each for handle, each in unwinding.items()}
        upcall = self.raw.set_errno
        self.raw[0] = parent.raw[0]
        self.raw.set_errno = upcall

    def discard_output(self) -> None:
        for stream in self.streams.values():
            stream.unwritten.clear()

    def close(self, has_power: bool = True) -> None:
        for stream in self.streams.values():
            with suppress(CError):
                if not stream.memory:
                    stream.write_out(may_wait=False)
        for block, mapping in self.mappings.items():
            if mapping.file and block.shared_with:
                end = mapping.offset + block.size
                self.services.files.gather(mapping.file, mapping.offset, end, pins=False)
                self.services.files.sync(mapping.file)
        for descriptor in self.descriptors.open.values() if self.process.status is not None else ():
            self.unlock(descriptor.file)
        self.descriptors.close_all()
        self.mappings.clear()
        if has_power:
            self.services.devices.drain()
        for action in self.at_close:
            action(self, has_power)

    def unlock(self, file: File | None) -> None:
        """Closing any descriptor for a file ends the process's record locks on it."""
        if file and file.locks:
            file.locks[:] = [each for each in file.locks if each.pid != self.process.pid]
            self.kernel.scheduler.wake(file)

    @property
    def thread(self) -> Thread:
        return self.kernel.scheduler.thread

    @property
    def errno(self) -> int:
        if variable := self.thread.locals.get(_ERRNO):
            return int.from_bytes(self.kernel.space.peek(variable.address, 4), "little")
        return self._errno

    @errno.setter
    def errno(self, value: int) -> None:
        self._errno = value
        if variable := self.thread.locals.get(_ERRNO):
            self.kernel.space.poke(
                self.process.number, variable.address, value.to_bytes(4, "little")
            )

    def _set_errno(self, value: int) -> None:
        self.errno = value

    def allocate(self, kind: str, size: int, align: int = 1, zero: bool = False) -> Allocation:
        return self.kernel.allocator.allocate(self.process.number, kind, size, align, zero)

    def static(self, name: str, data: bytes) -> Pointer:
        """A buffer that the library owns, filled with `data`. A name always has the same size."""
        if name not in self._statics:
            self._statics[name] = block = self.allocate("global", len(data))
            self.table.symbols[block.identity] = f"<{name}>"
        self.memory.write(self._statics[name].pointer, data)
        return self._statics[name].pointer

    # Signals and cancellation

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

    # Calls from the program, which may not have declared a function with its proper types

    def call(self, name: str, signature: Signature, arguments: list[Datum]) -> Datum:
        if not (exported := EXPORTS.get(name)):
            what = f"the function '{demangle(name)}'"
            raise unsupported(f"{what}, which neither the program nor the C library defines,")
        if not name.startswith("__proxy"):
            self.services.devices.drain()  # the library takes locks, and a lock is a fence
        thread = self.thread
        thread.must_retry = False
        if name in _CANCELLATION_POINTS:
            self.test_cancel()
        # A call that had got some of the way sees to an interruption itself.
        if thread.is_interrupted and thread.progress is None:
            thread.is_interrupted = False
            for stream in self.streams.values():
                stream.failed |= stream.is_awaited
                stream.is_awaited = False
            return self._failure(exported, signature.result, Errno.EINTR)
        values: list[Any] = []
        for position, wanted in enumerate(exported.parameters):
            if wanted == "Varargs":
                values.append(Passed(arguments[position:], signature.parameters[position:]))
            elif position < len(arguments):
                values.append(
                    self._argument(arguments[position], signature.parameters[position], wanted)
                )
            else:
                values.append(self._argument(0, I64, wanted))
        return self._carry_out(
            exported, signature.result, partial(exported.function, self, *values)
        )

    def _carry_out(self, exported: Export, wanted: Type, body: Callable[[], object]) -> Datum:
        try:
            return self._result(body(), exported.result, wanted)
        except CError as error:
            return self._failure(exported, wanted, error.errno)
        except Syscall as syscall:
            if not syscall.jumps:
                syscall.action = partial(self._carry_out, exported, wanted, syscall.action)
            raise

    def _failure(self, exported: Export, wanted: Type, errno: Errno) -> Datum:
        if errno != exported.fails_with:
            self.errno = errno
        if errno == Errno.EPIPE:
            self.kernel.signals.send(self.process, Signal(SIGPIPE), self.thread)
        elif errno == Errno.EAGAIN:
            self.kernel.busy_waits.poll()
        return self._result(exported.fails_with, exported.result, wanted)

    def out_of_memory(self, name: str, signature: Signature) -> Datum:
        return self._failure(EXPORTS[name], signature.result, Errno.ENOMEM)

    def _argument(self, value: Datum, have: Type, wanted: str) -> object:
        want = C_TYPES[wanted]
        if not isinstance(want, IntType) or not (have is PTR or isinstance(have, IntType)):
            value = adapt(self.machine, value, have, want)
            if isinstance(want, FloatType):
                return floats.from_bits(value, want.bits)
            return pointer_of(value) if want is PTR else value
        bits = min(want.bits, 8 * have.stored)
        number = self.table.observe(pointer_of(value)) % (1 << bits)
        return number if wanted in ("UInt", "Size") else signed(number, bits)

    def _result(self, value: Any, given: str, wanted: Type) -> Datum:
        have = C_TYPES[given]
        if isinstance(have, IntType) and isinstance(wanted, IntType):
            return int(value) % (1 << wanted.bits)
        if isinstance(have, FloatType):
            value = floats.to_bits(value, have.bits)
        elif isinstance(value, Pointer):
            value = word_of(value.address, value.identity)
        elif value is not None:
            value &= WORD
        return adapt(self.machine, value, have, wanted)
