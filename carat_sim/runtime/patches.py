"""One pointer that a move has to change."""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.runtime import registers


@dataclass(slots=True)
class EscapePatch:
    slot: int
    identity: int
    old: int
    delta: int


@dataclass(slots=True)
class RegisterPatch:
    thread: int
    depth: int
    register: str
    path: registers.Path
    identity: int
    old: int
    delta: int
