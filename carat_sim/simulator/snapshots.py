"""Snapshots. Memory and the mechanisms' state are flat, so a snapshot keeps the chunks that have
changed. The rest of a stopped machine is a little plain data, which is pickled."""

from __future__ import annotations

import io
import pickle
from dataclasses import dataclass, field
from typing import Any

from carat_sim.errors import UsageError
from carat_sim.ir.model import Signature
from carat_sim.kernel.files.host_calls import Handle
from carat_sim.kernel.files.image import MountImage
from carat_sim.kernel.files.terminal import Host
from carat_sim.kernel.memory.replacer import Future
from carat_sim.machine import memory, state
from carat_sim.machine.code import Code
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.simulator.guest_programs import GuestPrograms

# What a snapshot only refers to. So it does for a C pointer, since the flat state never moves,
# and for a file that a plug-in has open.
_SHARED = (
    Machine,
    memory.Memory,
    state.State,
    Host,
    Code,
    Signature,
    MountImage,
    Handle,
    GuestPrograms,
    Future,
)


@dataclass(frozen=True)
class Snapshot:
    """A moment of one simulator's run. It lives in this process only, and is not a file format."""

    instruction: int
    _pickled: bytes = field(repr=False)
    _shared: list[object] = field(repr=False)
    _machine: Machine = field(repr=False)
    _memory: memory.Image = field(repr=False)
    _state: state.Image = field(repr=False)

    def parts(self) -> list[bytes]:
        """What it keeps alive. Other snapshots may share some of it."""
        chunks = (part for pair in self._memory.values() for part in pair)
        return [self._pickled, *self._state, *chunks]

    def belongs_to(self, machine: Machine) -> bool:
        return self._machine is machine

    def restore(self) -> Any:
        """Put the machine back, and return a fresh copy of the objects."""
        machine = self._machine
        machine.memory.restore(self._memory)
        machine.state.restore(self._state)
        machine.note_listeners()
        objects, machine.handlers = _Unpickler(self._pickled, self._shared).load()
        return objects


def take(objects: object, machine: Machine) -> Snapshot:
    pickler = _Pickler(buffer := io.BytesIO())
    try:
        pickler.dump((objects, machine.handlers))
    except (TypeError, AttributeError, pickle.PicklingError) as error:
        raise UsageError(f"a plug-in holds what a snapshot cannot copy: {error}") from None
    images = machine.memory.save(), machine.state.save()
    return Snapshot(machine.instructions(), buffer.getvalue(), pickler.shared, machine, *images)


class _Pickler(pickle.Pickler):
    def __init__(self, buffer: io.BytesIO) -> None:
        super().__init__(buffer, pickle.HIGHEST_PROTOCOL)
        self.shared: list[object] = []

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, (*_SHARED, c.ffi.CData, io.IOBase)):
            return NotImplemented
        self.shared.append(value)
        return _shared_object, (len(self.shared) - 1,)


def _shared_object(index: int) -> object:
    raise AssertionError("the unpickler replaces this function")


class _Unpickler(pickle.Unpickler):
    def __init__(self, state: bytes, shared: list[object]) -> None:
        super().__init__(io.BytesIO(state))
        self._shared = shared

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _shared_object.__name__):
            return self._shared.__getitem__
        return super().find_class(module, name)
