"""A stopped thread is plain data: a list of frames, each a position and its live registers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

Position = tuple[str, int]  # a function, and the index of an instruction in it


@dataclass(slots=True)
class Frame:
    """Below the top of the stack, `pc` is a call that has been made and has not yet returned.

    Besides the SSA registers (`v0`, `v1`...) and early guards' slots (`t0`...), `registers` has
    `sp`: how many bytes of the thread's stack are in use. That is a depth, not an address, so it
    stays right when the stack moves.
    """

    function: str
    pc: int
    registers: dict[str, Any]
    changed: bool = field(default=True, compare=False)  # since the runtime last indexed it
