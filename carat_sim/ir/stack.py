"""The layout of a function's stack frame.

higher addresses   | byval copies and variadic arguments, put there by the call
                   | LINK_SIZE bytes: a return address and a frame pointer
                   | fixed allocas
                   | room to spill pointers in, if the program has a collector
                   |                         <- the stack pointer, on entry
lower addresses    | dynamic allocas
"""

from __future__ import annotations

from dataclasses import dataclass

from carat_sim.ir.model import Constant, Function
from carat_sim.ir.types import align_up

STACK_ALIGNMENT = 16
LINK_SIZE = 16
SETJMPS = ("setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp")
RETURN_TWICE = (*SETJMPS, "getcontext", "swapcontext")
# `lay_out` needs only the instructions that have one of these words.
LAYOUT_WORDS = (" = alloca ", "@llvm.stack", "setjmp", "context(")


@dataclass(frozen=True)
class FrameLayout:
    size: int
    slots: dict[str, tuple[int, int]]  # fixed alloca -> (offset from the stack pointer, size)
    is_dynamic: bool  # whether its size is known only at run time
    calls_setjmp: bool
    spill_size: int


def lay_out(function: Function, spill_size: int = 0) -> FrameLayout:
    slots, end = {}, spill_size
    for alloca in function.entry.instructions:
        if alloca.callee.startswith("llvm.stack"):
            break
        if alloca.opcode == "alloca":
            count = alloca.operands[0]
            if not isinstance(count, Constant) or alloca.align > STACK_ALIGNMENT:
                break
            start = align_up(end, alloca.align)
            size = alloca.element.size * count.bits
            slots[alloca.result.name] = (start, size)
            end = start + max(size, 1)
    grows = any(
        each.opcode == "alloca" and each.name not in slots for each in function.instructions
    )
    is_dynamic = grows or function.signature.variadic or bool(function.signature.by_value)
    calls_setjmp = any(each.callee in RETURN_TWICE for each in function.instructions)
    size = align_up(end, STACK_ALIGNMENT) + LINK_SIZE
    return FrameLayout(size, slots, is_dynamic, calls_setjmp, spill_size)
