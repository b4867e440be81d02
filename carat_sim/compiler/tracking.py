"""Allocation and escape tracking (CARAT section 4.1.2)."""

from __future__ import annotations

from carat_sim.compiler import hooks
from carat_sim.compiler.pointer_integers import may_be_pointer
from carat_sim.ir.model import Constant, Function, Instruction, Value
from carat_sim.ir.types import PTR, contains

_ALLOCATORS = ("malloc", "calloc", "realloc", "aligned_alloc", "strdup", "strndup")


def inject_tracking(
    function: Function, pointer_integers: frozenset[str], exact: bool, has_spills: bool, leave: str
) -> None:
    """The paper tracks stores of pointer type; `exact` adds integers that may be pointers."""
    has_locals = bool(
        has_spills or function.signature.variadic or function.signature.by_value
    ) or any(instruction.opcode == "alloca" for instruction in function.instructions)
    for instruction in function.instructions:
        if written := _written(instruction):
            slot, value = written
            is_tracked = (
                may_be_pointer(value, pointer_integers) if exact else contains(value.type, PTR)
            )
            if is_tracked and not isinstance(value, Constant):
                # The proxy tracks a typed slot, whose type the call could not name.
                instruction.after.append(
                    hooks.call(hooks.ESCAPE, Constant(0, PTR) if instruction.space else slot)
                )
        elif instruction.opcode == "ret" and has_locals:
            instruction.before.append(hooks.call(leave))
        elif instruction.callee in _ALLOCATORS and instruction.type is PTR:
            instruction.after.append(hooks.call(hooks.ALLOCATION, instruction.result))
        elif instruction.callee == "free" and instruction.operands[0].type is PTR:
            instruction.before.append(hooks.call(hooks.FREE, instruction.operands[0]))


def _written(instruction: Instruction) -> tuple[Value, Value] | None:
    """The slot that an instruction writes, and the value that goes there."""
    if instruction.opcode == "store":
        return instruction.operands[1], instruction.operands[0]
    if instruction.opcode in ("atomicrmw", "cmpxchg"):
        # An atomic add can leave a pointer in the slot, whatever its operand is.
        result = instruction.result if instruction.opcode == "atomicrmw" else None
        return instruction.operands[0], result or instruction.operands[2]
    return None
