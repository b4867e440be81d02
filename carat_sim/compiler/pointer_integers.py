"""Which 64-bit integers may really be pointers.

LLVM copies pointers as `i64`, so such a value keeps its allocation's identity for as long as it is
only cast, loaded, passed, stored or offset. Every other integer is known to be just a number, and
costs nothing to use.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Set

from carat_sim.ir.model import Aggregate, ConstantExpression, Function, Instruction, Local, Value
from carat_sim.ir.types import I64, PTR, contains

_SOURCES = ("load", "ptrtoint", "ptrtoaddr", "atomicrmw", "cmpxchg")
_PASSES_ON = (
    "phi", "select", "freeze", "add", "sub", "xor", "bitcast", "extractvalue", "insertvalue",
    "extractelement", "insertelement", "shufflevector",
)  # fmt: skip
_INTRINSICS_THAT_PASS_ON = ("llvm.umin.", "llvm.umax.", "llvm.smin.", "llvm.smax.", "llvm.expect.")


def find_pointer_integers(function: Function) -> frozenset[str]:
    found = {each.name for each in function.parameters if contains(each.type, I64)}
    users: dict[str, list[str]] = defaultdict(list)
    for instruction in function.instructions:
        if instruction.name is None or not contains(instruction.type, I64):
            continue
        if _passes_on(instruction):
            for operand in instruction.operands:
                if isinstance(operand, Local):
                    users[operand.name].append(instruction.name)
                elif may_be_pointer(operand, found) and operand.type is not PTR:
                    found.add(instruction.name)
                if operand.type is not PTR and contains(operand.type, PTR):
                    found.add(instruction.name)
        elif instruction.opcode in _SOURCES or _calls_a_function(instruction):
            found.add(instruction.name)
    pending = list(found)
    while pending:
        fresh = [user for user in users.pop(pending.pop(), ()) if user not in found]
        found.update(fresh)
        pending += fresh
    return frozenset(found)


def _passes_on(instruction: Instruction) -> bool:
    return instruction.opcode in _PASSES_ON or instruction.callee.startswith(
        _INTRINSICS_THAT_PASS_ON
    )


def _calls_a_function(instruction: Instruction) -> bool:
    return instruction.is_call and not instruction.callee.startswith("llvm.")


def may_be_pointer(value: Value, pointer_integers: Set[str]) -> bool:
    """Whether a value, or any part of it, may have an allocation's identity."""
    if isinstance(value, Local):
        return value.name in pointer_integers or contains(value.type, PTR)
    if isinstance(value, Aggregate):
        return any(may_be_pointer(element, pointer_integers) for element in value.elements)
    return isinstance(value, ConstantExpression) or value.type is PTR
