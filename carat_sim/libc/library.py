"""One process's C library: its state, and the adapter between IR calls and Python functions."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from carat_sim.config import Setting
from carat_sim.ir.demangle import demangle
from carat_sim.ir.model import Signature
from carat_sim.ir.types import I64, PTR, FloatType, IntType, Type
from carat_sim.kernel import syscalls
from carat_sim.kernel.memory import synonyms
from carat_sim.kernel.memory.library_memory import LibraryMemory
from carat_sim.kernel.process.process import Process, Thread
from carat_sim.kernel.process.signal_numbers import SIGPIPE, SIGXFSZ, Signal
from carat_sim.kernel.task import System, Task
from carat_sim.libc.abi import C_TYPES, EXPORTS, CError, Errno, Export
from carat_sim.libc.devices import Devices
from carat_sim.libc.streams import Streams
from carat_sim.machine import floats, library_variables
from carat_sim.machine.integers import signed
from carat_sim.machine.interpreter.casts import adapt
from carat_sim.machine.pointers import WORD, Pointer
from carat_sim.machine.slots import Datum, pointer_of, scalars_of, word_of
from carat_sim.machine.traps import Syscall, unsupported
from carat_sim.runtime.allocations import Allocation

SETTINGS = (
    Setting(
        "libc.buffers", "on", "whether streams have buffers unless they ask", choices=("on", "off")
    ),
    Setting(
        "libc.habits",
        "glibc",
        "whose rand, strerror and null %p to follow",
        choices=("glibc", "musl"),
    ),
)
ERRNO = "__sim_errno"  # the thread-local, which is linked only if the program reads errno
# Besides the system calls that the kernel's table marks.
_CANCELLATION_POINTS = frozenset(
    ("pthread_join", "pthread_testcancel", "sem_timedwait", "sem_wait", "sleep", "usleep")
)
_SIGNAL_OF_ERROR = {Errno.EPIPE: SIGPIPE, Errno.EFBIG: SIGXFSZ}


@dataclass(kw_only=True)
class Services(System):
    """What every process's library shares, besides the system."""

    move_unit: str
    devices: Devices
    gates: list[tuple[int, int]] = field(default_factory=list)  # (domain, entry)
    named_blocks: dict[bytes, Allocation] = field(default_factory=dict)


class Libc:
    def __init__(self, services: Services, process: Process) -> None:
        self.services = services
        self.kernel = kernel = services.kernel
        self.machine, self.table = kernel.machine, kernel.table
        self.process = process
        self.task = Task(services, process)
        self.memory = self.task.memory
        self.own_memory = LibraryMemory(kernel.space, process.image.code.library_variables)
        self.streams = Streams(self.task, self.own_memory)
        self.is_like_musl = kernel.settings["libc.habits"] == "musl"
        self.state: dict[str, Any] = {}  # what each topic keeps between calls
        self.raw = kernel.machine.state.take("Library")  # and what those in C keep
        self.raw.is_like_musl = self.is_like_musl
        self.at_close: list[Callable[[Libc, bool], None]] = []
        self._statics: dict[str, Allocation] = {}
        self.raw.console = services.terminal.raw
        self.machine.connect(self.raw, "set_errno", self._set_errno)
        self.machine.connect(self.raw, "decode", self._decode)

    def inherit(self, parent: Libc, twin_of: Callable[[Pointer], Pointer]) -> None:
        def twin(block: Allocation) -> Allocation:
            return self.table[twin_of(self.table.handle(block.pointer)).identity]

        def twin_pointer(pointer: Pointer) -> Pointer:
            return self.table.from_handle(twin_of(self.table.handle(pointer)))

        self.task.take_over(parent.task, is_exec=False)
        self.task.mappings = {twin(block): each for block, each in parent.task.mappings.items()}
        synonyms.inherit(self.task, parent.task)
        self.own_memory.inherit(parent.own_memory, self.process.contexts, twin_pointer)
        self.streams.note_fork()
        self._statics = {name: twin(block) for name, block in parent._statics.items()}
        self.state = {topic: copy(kept) for topic, kept in parent.state.items()}
        if "random" in self.state:
            self.state["random"] = twin_of(self.state["random"])
        upcalls = self.raw.set_errno, self.raw.decode
        self.raw[0] = parent.raw[0]
        self.raw.set_errno, self.raw.decode = upcalls

    def _decode(self, routine: int) -> None:
        self.process.image.code.routine(routine)

    def deliver_output(self) -> None:
        self.services.terminal.deliver()

    def discard_output(self) -> None:
        self.streams.are_discarded = True

    def close(self, has_power: bool = True) -> None:
        has_exited = any(each.exit_status is not None for each in self.process.threads.values())
        self.streams.write_out(has_exited)
        self.own_memory.release()
        self.task.close()
        if has_power:
            self.services.devices.drain()
        for action in self.at_close:
            action(self, has_power)

    @property
    def thread(self) -> Thread:
        return self.kernel.scheduler.thread

    @property
    def errno(self) -> int:
        if variable := self.thread.locals.get(ERRNO):
            return int.from_bytes(self.kernel.space.peek(variable.address, 4), "little")
        return int.from_bytes(self.own_memory.read(library_variables.ERRNO, 4), "little")

    @errno.setter
    def errno(self, value: int) -> None:
        data = value.to_bytes(4, "little")
        if variable := self.thread.locals.get(ERRNO):
            self.kernel.space.poke(self.process.number, variable.address, data)
        elif self.process.image.code.libc:
            self.own_memory.write(library_variables.ERRNO, data)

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

    # Calls to the kernel

    def syscall(self, name: str, *arguments: object) -> Any:
        return syscalls.make(syscalls.BY_NAME[name], self.task, *arguments)

    def kernel_does(self, name: str, call: Callable[[], object], *shown: object) -> Any:
        """A system call whose data is here in Python, and not in guest memory."""
        return syscalls.carry_out(syscalls.BY_NAME[name], self.task, call, shown)

    # Calls from the program, which may not have declared a function with its proper types

    def call(self, name: str, signature: Signature, arguments: list[Datum]) -> Datum:
        if not (exported := EXPORTS.get(name)):
            what = f"the function '{demangle(name)}'"
            raise unsupported(f"{what}, which neither the program nor the C library defines,")
        if not name.startswith("__proxy"):
            self.services.devices.drain()  # the library takes locks, and a lock is a fence
        if name not in ("__sim_read", "__sim_write"):
            self.services.terminal.unstage()
        thread = self.thread
        thread.must_retry = False
        if name in _CANCELLATION_POINTS:
            self.task.test_cancel()
        # A call that had got some of the way sees to an interruption itself.
        if thread.is_interrupted and thread.progress is None and not exported.sees_to_signals:
            thread.is_interrupted = False
            return self._failure(exported, signature.result, Errno.EINTR)
        values: list[Any] = []
        for position, wanted in enumerate(exported.parameters):
            if wanted == "Varargs":
                values.append([pointer_of(scalars_of(each)[0]) for each in arguments[position:]])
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
        if errno in _SIGNAL_OF_ERROR:
            self.kernel.signals.send(self.process, Signal(_SIGNAL_OF_ERROR[errno]), self.thread)
        elif errno == Errno.EAGAIN:
            self.kernel.busy_waits.poll()
        return self._result(exported.fails_with, exported.result, wanted)

    def out_of_memory(self, name: str, signature: Signature) -> Datum:
        return self._failure(EXPORTS[name], signature.result, Errno.ENOMEM)

    def typed(self, word: Pointer, wanted: str) -> object:
        """A variadic argument, as a parameter of some type would take it."""
        return self._argument(word_of(word.address, word.identity), I64, wanted)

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
        if isinstance(value, Pointer) or value is None:  # `syscall` can give either as a long
            have = C_TYPES["Ptr" if value is not None else "None"]
        if isinstance(have, IntType) and isinstance(wanted, IntType):
            return int(value) % (1 << wanted.bits)
        if isinstance(have, FloatType):
            value = floats.to_bits(value, have.bits)
        elif isinstance(value, Pointer):
            value = word_of(value.address, value.identity)
        elif value is not None:
            value &= WORD
        return adapt(self.machine, value, have, wanted)
