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


def inject_object_checks(function: Function, layout: FrameLayout, is_library: bool) -> None:
    """The shared library's own variables are no objects, and its pointers cost nothing."""
    reachable: set[Value] = set()
    for instruction in function.instructions:
        operands = [] if instruction.callee.startswith("llvm.lifetime") else [*instruction.operands]
        is_proxied = any(each.callee.startswith(hooks.PROXY) for each in instruction.before)
        for pointer, size, kind in () if is_proxied else accesses(instruction):
            if _is_within_variable(pointer, size, layout):
                operands.remove(pointer)
            else:
                instruction.before.append(hooks.call(hooks.CHECK_OBJECT + kind, pointer, size))
        if _moves_a_pointer(instruction) and not is_library:
            instruction.before.append(hooks.call(hooks.MOVE_BOUNDS))
        reachable.update(each for each in operands if isinstance(each, Local))
    for instruction in function.instructions:
        if instruction.opcode == "alloca" and instruction.result in reachable and not is_library:
            instruction.after.append(hooks.call(hooks.NEW_OBJECT, instruction.result))


def _is_within_variable(pointer: Value, size: Value, layout: FrameLayout) -> bool:
    if not (isinstance(pointer, Local) and pointer.name in layout.slots):
        return False
    return isinstance(size, Constant) and size.bits <= layout.slots[pointer.name][1]


def _moves_a_pointer(instruction: Instruction) -> bool:
    if instruction.opcode == "store":
        return contains(instruction.operands[0].type, PTR)
    return instruction.opcode == "load" and contains(instruction.type, PTR)
