"""The layout of a function's stack frame.

higher addresses   | byval copies and variadic arguments, put there by the call
                   | LINK_SIZE bytes: a return address and a frame pointer
                   | fixed allocas           <- the stack pointer, on entry
lower addresses    | dynamic allocas
"""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.ir.model import Constant, Function
from carat_sim.ir.types import align_up

STACK_ALIGNMENT = 16
LINK_SIZE = 16
RETURN_TWICE = ("setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp")


@dataclass(frozen=True)
class FrameLayout:
    size: int
    slots: dict[str, tuple[int, int]]  # fixed alloca -> (offset from the stack pointer, size)
    elastic: bool  # whether its size is known only at run time
    calls_setjmp: bool


def lay_out(function: Function) -> FrameLayout:
    slots, end = {}, 0
    for alloca in function.entry.instructions:
        if alloca.callee.startswith("llvm.stack"):
            break
        if alloca.opcode == "alloca":
            count = alloca.operands[0]
            if not isinstance(count, Constant) or alloca.align > STACK_ALIGNMENT:
                break
            start, size = align_up(end, alloca.align), alloca.element.size * count.bits
            slots[alloca.result.name] = (start, size)
            end = start + max(size, 1)
    dynamic = any(
        each.opcode == "alloca" and each.name not in slots for each in function.instructions
    )
    elastic = dynamic or function.signature.variadic or bool(function.signature.by_value)
    calls_setjmp = any(each.callee in RETURN_TWICE for each in function.instructions)
    return FrameLayout(align_up(end, STACK_ALIGNMENT) + LINK_SIZE, slots, elastic, calls_setjmp)
