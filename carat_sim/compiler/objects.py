"""Checks of each pointer against its own object, placed as SoftBound places them.

Every access gets one, unless it is plainly within a local variable. A variable that a pointer can
reach becomes an object, and each pointer that goes to memory or comes back moves its bounds too.
"""

from __future__ import annotations

from carat_sim.compiler import hooks
from carat_sim.compiler.guards import accesses
from carat_sim.ir.model import Constant, Function, Instruction, Local, Value
from carat_sim.ir.stack import FrameLayout
from carat_sim.ir.types import PTR, contains


def _is_proxied(instruction: Instruction) -> bool:
    return any(each.callee.startswith(hooks.PROXY) for each in instruction.before)


def _inject(function: Function, layout: FrameLayout, hook: str) -> None:
    for instruction in function.instructions:
        for pointer, size, kind in () if _is_proxied(instruction) else accesses(instruction):
            if not _is_within_variable(pointer, size, layout):
                instruction.before.append(hooks.call(hook + kind, pointer, size))


def inject_object_checks(function: Function, layout: FrameLayout) -> None:
    _inject(function, layout, hooks.CHECK_OBJECT)
    for instruction in filter(_moves_a_pointer, function.instructions):
        instruction.before.append(hooks.call(hooks.MOVE_BOUNDS))


def inject_library_checks(function: Function, layout: FrameLayout) -> None:
    """The shared library's own variables are no objects, and its pointers cost nothing."""
    _inject(function, layout, hooks.CHECK_FOR_LIBRARY)


def mark_objects(function: Function, layout: FrameLayout) -> None:
    reachable: set[Value] = set()
    for instruction in function.instructions:
        operands = [] if instruction.callee.startswith("llvm.lifetime") else [*instruction.operands]
        for pointer, size, _ in () if _is_proxied(instruction) else accesses(instruction):
            if _is_within_variable(pointer, size, layout):
                operands.remove(pointer)
        reachable.update(each for each in operands if isinstance(each, Local))
    for instruction in function.instructions:
        if instruction.opcode == "alloca" and instruction.result in reachable:
            instruction.after.append(hooks.call(hooks.NEW_OBJECT, instruction.result))


def _is_within_variable(pointer: Value, size: Value, layout: FrameLayout) -> bool:
    if not (isinstance(pointer, Local) and pointer.name in layout.slots):
        return False
    return isinstance(size, Constant) and size.bits <= layout.slots[pointer.name][1]


def _moves_a_pointer(instruction: Instruction) -> bool:
    if instruction.opcode == "store":
        return contains(instruction.operands[0].type, PTR)
    return instruction.opcode == "load" and contains(instruction.type, PTR)
