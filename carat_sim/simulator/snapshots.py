"""Snapshots. A stopped machine is plain data, so it is pickled, apart from what it shares."""

from __future__ import annotations

import gc
import io
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from carat_sim.ir.model import Signature
from carat_sim.libc.mount import Mount, RememberingMount
from carat_sim.libc.terminal import Host
from carat_sim.machine.code import Code
from carat_sim.machine.events import Events
from carat_sim.machine.memory import Image, Memory

_SHARED = (Memory, Events, Host, Code, Signature, Mount, RememberingMount)


@dataclass(frozen=True)
class Snapshot:
    """A moment of one simulator's run. It lives in this process only, and is not a file format."""

    instruction: int
    _state: bytes = field(repr=False)
    _shared: list[object] = field(repr=False)
    _memory: Memory = field(repr=False)
    _image: Image = field(repr=False)
    _used: list[int] = field(repr=False)

    def parts(self) -> list[bytes]:
        """What it keeps alive. Other snapshots may share some of it."""
        return [self._state, *self._image.values()]

    def belongs_to(self, memory: Memory) -> bool:
        return self._memory is memory

    def restore(self) -> Any:
        """Put memory back, and return a fresh copy of the state."""
        self._memory.restore(self._image, self._used)
        with _without_collection():
            return _Unpickler(self._state, self._shared).load()


def take(state: object, instruction: int, memory: Memory, earlier: Snapshot | None) -> Snapshot:
    shared: list[object] = []

    def by_reference(value: object) -> tuple[Any, ...]:
        shared.append(value)
        return _shared_object, (len(shared) - 1,)

    pickler = pickle.Pickler(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = dict.fromkeys(_SHARED, by_reference)
    with _without_collection():
        pickler.dump(state)
    image, used = memory.save(earlier._image if earlier else {})
    return Snapshot(instruction, buffer.getvalue(), shared, memory, image, used)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Copying makes many objects and no garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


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
