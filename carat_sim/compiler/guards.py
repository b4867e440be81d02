"""Guard injection (CARAT section 4.1.1): a check before every load, store and call."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from carat_sim.compiler import hooks
from carat_sim.ir.model import Block, Constant, Function, InlineAssembly, Instruction, Value
from carat_sim.ir.types import I64


class Fate(StrEnum):
    UNTOUCHED = "untouched"
    HOISTED = "hoisted"
    MERGED = "merged"
    REMOVED = "removed"


@dataclass(eq=False)
class Guard:
    kind: str  # load, store or call
    pointer: Value | None  # a call guard checks the stack pointer
    size: Value  # of the access, or of the callee's frame
    instruction: Instruction
    block: Block
    check: Instruction  # the call that stands at the guard's original site
    fate: Fate = Fate.UNTOUCHED
    reason: str = "no optimisation is switched on"

    def fall_back_on(self, slot: int, hook: str = hooks.RECHECK) -> None:
        """Keep the check only for when the early guard behind `slot` has failed or gone stale."""
        self.check.operands = hooks.call(hook + self.kind, *self.check.arguments, slot).operands


def accesses(instruction: Instruction) -> Iterator[tuple[Value, Value, str]]:
    """The pointer, size and kind of each access that an instruction makes."""
    operands = instruction.operands
    if instruction.opcode == "load":
        yield operands[0], Constant(instruction.type.stored, I64), "load"
    elif instruction.opcode == "store":
        yield operands[1], Constant(operands[0].type.stored, I64), "store"
    elif instruction.opcode in ("atomicrmw", "cmpxchg"):
        yield operands[0], Constant(operands[1].type.stored, I64), "store"
    elif instruction.callee.startswith(("llvm.memcpy.", "llvm.memmove.", "llvm.memset.")):
        size = operands[2]
        size = Constant(size.bits, I64) if isinstance(size, Constant) else size
        if not instruction.callee.startswith("llvm.memset."):
            yield operands[1], size, "load"
        yield operands[0], size, "store"


def is_real_call(instruction: Instruction) -> bool:
    """Intrinsics and empty assembly barriers take no stack frame."""
    return (
        instruction.is_call
        and not instruction.callee.startswith("llvm.")
        and not isinstance(instruction.operands[-1], InlineAssembly)
    )


def inject_guards(function: Function, frame_size: Callable[[str], int]) -> list[Guard]:
    guards = []
    for block in function.blocks.values():
        for instruction in block.instructions:
            wanted: list[tuple[Value | None, Value, str]] = list(accesses(instruction))
            if any(each.callee.startswith(hooks.PROXY) for each in instruction.before):
                wanted = []
            if is_real_call(instruction):
                wanted.append((None, Constant(frame_size(instruction.callee), I64), "call"))
            for pointer, size, kind in wanted:
                check = hooks.call(hooks.GUARD + kind, *([pointer] if pointer else []), size)
                instruction.before.append(check)
                guards.append(Guard(kind, pointer, size, instruction, block, check))
    return guards
