"""The escape map of `escapes.c`, and the pointers that a move must patch. A slot is named by its
offset in Memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from struct import Struct
from typing import Any

from carat_sim.machine.frames import Context, Frame
from carat_sim.machine.integers import signed
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c, c_field
from carat_sim.machine.pointers import WORD, Pointer
from carat_sim.runtime.allocations import Allocation

_WHOLE = 0xFF
_PATCH = Struct("QQQq")  # an EscapePatch of patches.c


@dataclass(slots=True)
class EscapePatch:
    slot: int
    old: Pointer
    delta: int


@dataclass(slots=True)
class RegisterPatch:
    context: Context
    frame: int  # its offset among the context's frames
    offset: int  # in the frame
    old: Pointer
    delta: int


@dataclass(frozen=True)
class EscapePatches:
    """A page can have hundreds, so they stay as C made them until someone looks."""

    records: bytes = b""

    @staticmethod
    def of(patches: Iterable[EscapePatch]) -> EscapePatches:
        rows = (
            (e.slot, e.old.identity, e.old.address, signed(e.delta & WORD, 64)) for e in patches
        )
        return EscapePatches(b"".join(_PATCH.pack(*row) for row in rows))

    def __len__(self) -> int:
        return len(self.records) // _PATCH.size

    def __iter__(self) -> Iterator[EscapePatch]:
        for slot, identity, address, delta in _PATCH.iter_unpack(self.records):
            yield EscapePatch(slot, Pointer(address, identity), delta)

    def between(self, first: int, end: int) -> EscapePatches:
        return EscapePatches(self.records[first * _PATCH.size : end * _PATCH.size])


@dataclass
class Found:
    """The slots that point to some allocations."""

    tracked: EscapePatches
    missed: EscapePatches  # by the paper's tracking
    partial: EscapePatches  # what is left of pointers that have been partly overwritten


def _in_fours(words: list[int]) -> Iterator[tuple[int, int, int, int]]:
    return zip(words[0::4], words[1::4], words[2::4], words[3::4], strict=True)


class EscapeMap:
    peak: int = c_field("peak")

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.raw = machine.cpu.escapes = machine.state.take("EscapeMap")

    def _escape_at(self, slot: int) -> Any:
        return c.escape_at(self._machine.cpu, slot)

    def at(self, slot: int) -> Pointer | None:
        """The whole pointer that starts at a slot."""
        escape = self._escape_at(slot)
        is_there = escape.bytes == _WHOLE
        return Pointer(escape.pointer.bits, escape.pointer.identity) if is_there else None

    def is_tracked(self, slot: int) -> bool:
        return bool(self._escape_at(slot).is_tracked)

    def overlapping(self, start: int, size: int, most: int = WORD) -> list[int]:
        return self._machine.collect_words(c.escapes_list, start, size, most)

    def held_in(self, start: int, size: int) -> dict[int, Pointer]:
        """The pointers that a copy of these bytes carries, by offset. A cut one is observed."""
        self._machine.call(c.escapes_observe_cut, start, size)
        whole = (
            slot for slot in self.overlapping(start, size) if start <= slot <= start + size - 8
        )
        return {slot - start: self.at(slot) or Pointer(0) for slot in whole}

    def store(self, slot: int, pointer: Pointer) -> None:
        self._machine.call(c.write_word, slot, pointer.address, pointer.identity, True)

    def clobber(self, start: int, size: int) -> None:
        """These bytes are being overwritten, or have died."""
        self._machine.call(c.escapes_clobber, start, size)

    def expose(self, start: int, size: int) -> None:
        """These bytes are being read as something other than a pointer."""
        self._machine.call(c.escapes_expose, start, size)

    def copy(self, target: int, source: int, size: int) -> None:
        self._machine.call(c.escapes_copy, target, source, size)

    def relocate(self, target: int, source: int, size: int) -> None:
        """Move bytes, along with the escapes that lie in them."""
        self._machine.call(c.escapes_relocate, target, source, size)

    # Patching. A move takes the allocations that start in [start, end).

    def find(self, start: int, end: int, delta: int, most: int = WORD) -> Found:
        def of_kind(kind: int) -> EscapePatches:
            wanted = start, end, delta & WORD, most, kind
            return EscapePatches(self._machine.collect(c.find_escapes, *wanted))

        return Found(of_kind(c.TRACKED), of_kind(c.UNTRACKED), of_kind(c.PARTIAL))

    def slots_to(self, target: Allocation, most: int = WORD) -> list[int]:
        found = self.find(target.address, target.address + 1, 0, most)
        return sorted(each.slot for each in (*found.tracked, *found.missed))

    def patch(self, patches: EscapePatches) -> None:
        records = c.ffi.from_buffer("EscapePatch[]", patches.records)
        c.patch_escapes(self._machine.cpu, records, len(patches))

    def find_registers(
        self, context: Context, start: int, end: int, delta: int
    ) -> list[RegisterPatch]:
        """From the outermost frame inwards. Types decide what is a pointer, never what it holds."""
        frame = c.ffi.new("Frame **", context.raw.top)
        words = []
        while frame[0]:
            words += self._machine.collect_words(c.find_registers, context.raw, frame, start, end)
            if unmapped := frame[0]:
                view = Frame(context.code, unmapped, unmapped == context.raw.top)
                context.code.map_stack(view.routine, view.pc, view.is_calling)
        patches = [
            RegisterPatch(context, at, offset, Pointer(address, identity), delta)
            for at, offset, identity, address in _in_fours(words)
        ]
        return sorted(patches, key=lambda patch: patch.frame)


def patch_register(patch: RegisterPatch) -> None:
    words = patch.context.frame_at(patch.frame).words
    words[patch.offset // 8] = patch.old.moved(patch.delta).address
