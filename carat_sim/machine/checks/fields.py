"""Pointers to an array that is a member of a struct, which must stay within that array.

The last member is let off, since programs allocate more room for it than they declare.
"""

from __future__ import annotations

from carat_sim.ir.model import (
    Constant,
    ConstantExpression,
    Global,
    Instruction,
    Value,
    address_terms,
)
from carat_sim.ir.module import Module
from carat_sim.ir.types import I8, ArrayType, StructType, Type


def _is_bounded(struct: StructType, index: int) -> bool:
    array, later = struct.fields[index], struct.fields[index + 1 :]
    if not isinstance(array, ArrayType) or not array.size or not later:
        return False
    is_bytes = len(later) == 1 and isinstance(later[0], ArrayType) and later[0].element is I8
    may_be_padding = array.count == 1 or struct.align == 1 < max(e.align for e in struct.fields)
    return not (is_bytes and may_be_padding)


def selected_by(gep: Instruction) -> int:
    """The size of the array that a getelementptr ends by selecting, or 0."""
    type_, size = gep.element, 0
    for index in gep.operands[2:]:
        if isinstance(type_, StructType) and isinstance(index, Constant):
            size = type_.fields[index.bits].size if _is_bounded(type_, index.bits) else 0
            type_ = type_.fields[index.bits]
        else:
            size, type_ = 0, getattr(type_, "element", type_)
    return size


def indexed_in_global(gep: Instruction, module: Module) -> int:
    """The same for `global.member[i]`, whose first step the compiler has made a constant."""
    base: Value = gep.operands[0]
    offset = 0
    if isinstance(base, ConstantExpression) and base.instruction.opcode == "getelementptr":
        offset, _ = address_terms(base.instruction)
        base = base.instruction.operands[0]
    variable = module.variables.get(base.name) if isinstance(base, Global) else None
    type_: Type | None = variable.type if variable else None
    while isinstance(type_, StructType | ArrayType) and 0 <= offset < type_.size:
        if isinstance(type_, ArrayType):
            offset %= type_.element.size
            type_ = type_.element
            continue
        index = max(at for at, start in enumerate(type_.offsets) if start <= offset)
        offset -= type_.offsets[index]
        if not offset and type_.fields[index] is gep.element:
            return gep.element.size if _is_bounded(type_, index) else 0
        type_ = type_.fields[index]
    return 0
