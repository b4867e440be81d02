"""One process's C library: its state, and the adapter between IR calls and Python functions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from carat_sim.ir.demangle import demangle
from carat_sim.ir.model import Signature
from carat_sim.ir.types import I64, PTR, FloatType, IntType, Type
from carat_sim.kernel.kernel import Kernel
from carat_sim.kernel.memory.user_memory import UserMemory
from carat_sim.kernel.process.process import Process, Thread
from carat_sim.libc.abi import C_TYPES, EXPORTS, CError, Errno, Export
from carat_sim.libc.devices import Devices
from carat_sim.libc.filesystem import FileSystem
from carat_sim.libc.streams import Descriptor, Stream, standard_descriptors
from carat_sim.libc.terminal import Terminal
from carat_sim.libc.varargs import Passed
from carat_sim.machine import floats
from carat_sim.machine.integers import signed
from carat_sim.machine.interpreter.casts import adapt
from carat_sim.machine.pointers import WORD, Pointer
from carat_sim.machine.slots import Datum, pointer_of, word_of
from carat_sim.machine.traps import Blocked, Syscall, unsupported
from carat_sim.runtime.allocations import Allocation

_ERRNO = "__sim_errno"  # the thread-local, which is linked only if the program reads errno


@dataclass
class Services:
    """What every process's library shares."""

    kernel: Kernel
    terminal: Terminal
    files: FileSystem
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
        self.memory = UserMemory(kernel.space)
        self.descriptors: dict[int, Descriptor] = standard_descriptors(services.terminal)
        self.streams = {number: Stream(each, number) for number, each in self.descriptors.items()}
        self.state: dict[str, Any] = {}  # what each topic keeps between calls
        self.raw = kernel.machine.state.take("Library")  # and what those in C keep
        self.at_close: list[Callable[[Libc, bool], None]] = []
        self._statics: dict[str, Allocation] = {}
        self._errno = 0
        self.machine.connect(self.raw, "wait_for_mutex", self._wait_for_mutex)
        self.machine.connect(self.raw, "mutex_is_free", self._mutex_is_free)

    def close(self, has_power: bool = True) -> None:
        for descriptor in self.descriptors.values():
            descriptor.flush()
        if has_power:
            self.services.devices.drain()
        for action in self.at_close:
            action(self, has_power)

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
            self.kernel.space.poke(variable.process, variable.address, value.to_bytes(4, "little"))

    def allocate(self, kind: str, size: int, align: int = 1, zero: bool = False) -> Allocation:
        return self.kernel.allocator.allocate(self.process.number, kind, size, align, zero)

    def static(self, name: str, data: bytes) -> Pointer:
        """A buffer that the library owns, filled with `data`. A name always has the same size."""
        if name not in self._statics:
            self._statics[name] = block = self.allocate("global", len(data))
            self.table.symbols[block.identity] = f"<{name}>"
        self.memory.write(self._statics[name].pointer, data)
        return self._statics[name].pointer

    # Waiting for a lock of any kind

    def blocked(
        self, kind: str, lock: Pointer, holder: int | None = None, deadline: int | None = None
    ) -> Blocked:
        origin = self.table.owner(lock)
        name = self.kernel.names.pointer(origin, lock.address) if origin else f"{lock.address:#x}"
        return Blocked(self.table.handle(lock), f"the {kind} in {name}", holder, deadline)

    def wake(self, lock: Pointer) -> int:
        self.kernel.scheduler.wake(self.table.handle(lock))
        return 0

    def _wait_for_mutex(self, address: int, identity: int, holder: int) -> None:
        raise self.blocked("mutex", Pointer(address, identity), holder)

    def _mutex_is_free(self, address: int, identity: int) -> None:
        self.wake(Pointer(address, identity))

    # Calls from the program, which may not have declared a function with its proper types

    def call(self, name: str, signature: Signature, arguments: list[Datum]) -> Datum:
        if not (exported := EXPORTS.get(name)):
            what = f"the function '{demangle(name)}'"
            raise unsupported(f"{what}, which neither the program nor the C library defines,")
        if not name.startswith("__proxy"):
            self.services.devices.drain()  # the library takes locks, and a lock is a fence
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
