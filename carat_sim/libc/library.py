"""One process's C library: its state, and the adapter between IR calls and Python functions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from carat_sim.ir.demangle import demangle
from carat_sim.ir.model import Signature
from carat_sim.ir.types import DOUBLE, FLOAT, FP80, I32, I64, PTR, VOID, FloatType, IntType, Type
from carat_sim.kernel.linkage import convert
from carat_sim.kernel.memory import allocator
from carat_sim.kernel.memory.mapped_memory import user_memory
from carat_sim.kernel.process.process import Process
from carat_sim.kernel.system import System
from carat_sim.libc import toast
from carat_sim.libc.abi import EXPORTS, CError, Errno, Export
from carat_sim.libc.filesystem import FileSystem
from carat_sim.libc.streams import Descriptor, Stream, standard_descriptors
from carat_sim.libc.terminal import Terminal
from carat_sim.libc.varargs import Passed
from carat_sim.machine.integers import signed
from carat_sim.machine.pointers import WORD
from carat_sim.machine.traps import Shortage, Syscall, unsupported
from carat_sim.runtime.allocations import Allocation
from carat_sim.toast.runtime import Runtime

_ERRNO = "__sim_errno"  # the thread-local, which is linked only if the program reads errno
_TYPES: dict[str, Type] = {
    "Ptr": PTR, "Int": I32, "UInt": I32, "Long": I64, "Size": I64, "None": VOID,
    "Double": DOUBLE, "Float": FLOAT, "LongDouble": FP80,
}  # fmt: skip


@dataclass
class Services:
    """What every process's library shares."""

    system: System
    terminal: Terminal
    files: FileSystem
    move_unit: str
    toast: Runtime
    gates: list[tuple[int, int]] = field(default_factory=list)  # (domain, entry)
    named_blocks: dict[bytes, Allocation] = field(default_factory=dict)


class Libc:
    def __init__(self, services: Services, process: Process) -> None:
        self.services = services
        self.system = services.system
        self.process = process
        self.memory = user_memory(services.system)
        self.descriptors: dict[int, Descriptor] = standard_descriptors(services.terminal)
        self.streams = {number: Stream(each, number) for number, each in self.descriptors.items()}
        self.state: dict[str, Any] = {}  # what each topic keeps between calls
        self._statics: dict[str, Allocation] = {}
        self._errno = 0

    def provides(self, name: str) -> bool:
        return name in EXPORTS

    def close(self, has_power: bool = True) -> None:
        for descriptor in self.descriptors.values():
            descriptor.flush()
        if has_power:
            self.services.toast.drain()
        toast.save_images(self, has_power)

    @property
    def errno(self) -> int:
        if variable := self.system.thread.locals.get(_ERRNO):
            return int.from_bytes(self.system.peek(variable.address, 4), "little")
        return self._errno

    @errno.setter
    def errno(self, value: int) -> None:
        self._errno = value
        if variable := self.system.thread.locals.get(_ERRNO):
            self.system.poke(variable.process, variable.address, value.to_bytes(4, "little"))

    def static(self, name: str, data: bytes) -> int:
        """A buffer that the library owns, filled with `data`. A name always has the same size."""
        if name not in self._statics:
            self._statics[name] = allocator.allocate(self.system, self.process, "global", len(data))
            self._statics[name].symbol = f"<{name}>"
        self.memory.write(self._statics[name].pointer, data)
        return self._statics[name].pointer

    def resolve(self, name: str, signature: Signature) -> Callable[[tuple[Any, ...]], object]:
        """The named function, adapted to one way of calling it."""
        if name not in EXPORTS:
            return partial(_missing, name)
        exported = EXPORTS[name]
        function, fixed = exported.function, [p for p in exported.parameters if p != "Varargs"]
        count, is_variadic = len(fixed), len(fixed) < len(exported.parameters)
        given = (*signature.parameters, *[I64] * count)
        padding = (0,) * (count - len(signature.parameters))
        adapters = [
            (position, adapter)
            for position, wanted in enumerate(fixed)
            if (adapter := self._argument(given[position], wanted))
        ]
        finish = self._result(exported, signature.result)

        def failed(errno: Errno) -> object:
            if errno != exported.fails_with:
                self.errno = errno
            return finish(exported.fails_with)

        def call(passed: tuple[Any, ...]) -> object:
            arguments = [*passed[:count], *padding]
            for position, adapter in adapters:
                arguments[position] = adapter(arguments[position])
            if is_variadic:
                arguments.append(Passed(passed[count:], signature.parameters[count:]))
            return guarded(function, self, *arguments)

        def guarded(body: Callable[..., object], *arguments: object) -> object:
            try:
                return finish(body(*arguments))
            except CError as error:
                return failed(error.errno)
            except Shortage as shortage:
                shortage.give_up = partial(failed, Errno.ENOMEM)
                raise
            except Syscall as syscall:
                syscall.action = (
                    syscall.action if syscall.jumps else partial(guarded, syscall.action)
                )
                raise

        # The same, with less ado, for the likes of malloc, calloc and free.
        first, second = dict(adapters).get(0), dict(adapters).get(1)
        is_finished = finish is _unchanged

        def call_with_few(passed: tuple[Any, ...]) -> object:
            try:
                a = first(passed[0]) if first else passed[0]
                if count == 1:
                    result = function(self, a)
                else:
                    result = function(self, a, second(passed[1]) if second else passed[1])
            except (CError, Shortage, Syscall) as stop:
                return guarded(_raise, stop)
            return result if is_finished else finish(result)

        has_few = 1 <= count == len(signature.parameters) <= 2 and not is_variadic
        entry = call_with_few if has_few else call

        def ordered(passed: tuple[Any, ...]) -> object:
            self.services.toast.drain()  # the library takes locks, and a lock is a fence
            return call(passed)

        is_ordered = self.services.toast.buffers.entries and not name.startswith("__toast")
        return ordered if is_ordered else entry

    def _argument(self, have: Type, wanted: str) -> Callable[[Any], Any] | None:
        want, observe = _TYPES[wanted], self.system.provenance.observe
        if (
            want is PTR
            or isinstance(want, FloatType)
            or not (have is PTR or isinstance(have, IntType))
        ):
            return None if have is want else lambda value: convert(self.system, value, have, want)
        bits = min(32 if want is I32 else 64, have.stored * 8)
        if wanted in ("UInt", "Size"):
            mask = (1 << bits) - 1
            return lambda value: (value if value <= WORD else observe(value)) & mask
        return lambda value: signed(
            (value if value <= WORD else observe(value)) % (1 << bits), bits
        )

    def _result(self, exported: Export, wanted: Type) -> Callable[[Any], object]:
        have = _TYPES[exported.result]
        if isinstance(have, IntType) and isinstance(wanted, IntType):
            mask = (1 << wanted.bits) - 1
            return lambda value: value & mask
        if have is wanted:
            return _unchanged
        return lambda value: convert(self.system, value, have, wanted)


def _unchanged(value: object) -> object:
    return value


def _raise(stop: Exception) -> None:
    raise stop


def _missing(name: str, passed: tuple[Any, ...]) -> None:
    raise unsupported(
        f"the function '{demangle(name)}', which neither the program nor the C library defines,"
    )
