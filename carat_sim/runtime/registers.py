"""Pointers in the registers of stopped frames."""

from __future__ import annotations

from collections.abc import Iterator, Set
from typing import Any

from carat_sim.ir.types import I64, PTR, Type, is_composite, members
from carat_sim.machine.code import Code
from carat_sim.machine.frames import Frame
from carat_sim.machine.pointers import identity_of
from carat_sim.runtime.provenance import NEGATED

Path = tuple[int, ...]  # to a pointer inside a struct or a vector


def pointers_in(code: Code, frame: Frame) -> Iterator[tuple[str, Path, int]]:
    """Each pointer in a frame. Types decide what is one, never what a value looks like."""
    types = code.plan(frame.function).pointer_types
    for register, value in frame.registers.items():
        if register in types:
            for path, pointer in _leaves(value, types[register], ()):
                yield register, path, pointer


def _leaves(value: Any, type_: Type, path: Path) -> Iterator[tuple[Path, int]]:
    if type_ is PTR or type_ is I64:
        if identity_of(value):
            yield path, value
    elif is_composite(type_):
        for index, (_, inner) in enumerate(members(type_)):
            yield from _leaves(value[index], inner, (*path, index))


def target_of(pointer: int) -> int:
    return identity_of(pointer) & ~NEGATED


def moved(pointer: int, delta: int) -> int:
    return pointer - delta if identity_of(pointer) & NEGATED else pointer + delta


def patch_register(frame: Frame, register: str, path: Path, delta: int) -> None:
    def patched(value: Any, rest: Path) -> Any:
        if not rest:
            return moved(value, delta)
        return (*value[: rest[0]], patched(value[rest[0]], rest[1:]), *value[rest[0] + 1 :])

    frame.registers[register] = patched(frame.registers[register], path)


class RegisterIndex:
    """Which frames of one thread point to which allocations.

    Only the top of a stack changes, so a move deep in a recursion need not look at every frame.
    """

    def __init__(self) -> None:
        self._indexed: list[tuple[Frame, set[int]]] = []
        self._depths: dict[int, list[int]] = {}

    def holders(self, code: Code, frames: list[Frame], identities: Set[int]) -> list[int]:
        """The depths of the frames that point to any of these allocations."""
        while self._indexed and not self._is_current(frames):
            for identity in self._indexed.pop()[1]:
                self._depths[identity].pop()
                if not self._depths[identity]:
                    del self._depths[identity]
        for depth in range(len(self._indexed), len(frames)):
            frame = frames[depth]
            targets = {target_of(pointer) for _, _, pointer in pointers_in(code, frame)}
            for identity in targets:
                self._depths.setdefault(identity, []).append(depth)
            self._indexed.append((frame, targets))
            frame.changed = False
        return sorted({depth for each in identities for depth in self._depths.get(each, ())})

    def _is_current(self, frames: list[Frame]) -> bool:
        depth, frame = len(self._indexed) - 1, self._indexed[-1][0]
        return depth < len(frames) and frames[depth] is frame and not frame.changed
