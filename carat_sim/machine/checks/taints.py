"""Which bytes of each register may come from bytes that were never written.

Only a *source*, such as a load or a parameter, has a word in the frame for its taint. Any other
register's taint is a few *terms*, worked out from those words when it is needed.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from carat_sim.ir.model import Constant, Function, Instruction, Local, Unwritten
from carat_sim.ir.parse_instructions import BINARY
from carat_sim.ir.parse_values import CASTS
from carat_sim.ir.types import I1, Scalar, Type, members

WIDEST = 16  # bytes. A wider register is taken to be written
_ALL = (1 << WIDEST) - 1
_COPIES = ("trunc", "zext", "sext", "bitcast", "ptrtoint", "inttoptr")
_MIXES = (*BINARY, *CASTS, "icmp", "fcmp", "fneg", "getelementptr")


class Word(NamedTuple):
    """One of the frame's words for the checker."""

    number: int


class Term(NamedTuple):
    """A source's bytes in `kept` are shifted; or if any is unwritten, all in `spread` are."""

    source: Word | str  # or the name of a variable that has not been given a value
    kept: int = _ALL
    shift: int = 0
    spread: int = 0

    @property
    def packed(self) -> int:
        """As `checker.c` reads it."""
        return self.kept | self.spread << 16 | self.shift + WIDEST << 32


Taint = tuple[Term, ...]


def bytes_of(type_: Type) -> int:
    return (1 << type_.stored) - 1 if type_.stored <= WIDEST else 0


def _shifted(mask: int, by: int) -> int:
    return (mask << by if by >= 0 else mask >> -by) & _ALL


def only(taint: Taint, mask: int) -> Taint:
    terms = []
    for each in taint:
        if each.spread & mask:
            terms.append(each._replace(spread=each.spread & mask))
        elif not each.spread and (kept := each.kept & _shifted(mask, -each.shift)):
            terms.append(each._replace(kept=kept))
    return tuple(terms)


def _moved(taint: Taint, by: int, mask: int) -> Taint:
    return tuple(
        each._replace(spread=_shifted(each.spread, by))
        if each.spread
        else each._replace(shift=each.shift + by)
        for each in only(taint, _shifted(mask, -by))
    )


def spread(taints: list[Taint], mask: int) -> Taint:
    """Arithmetic mixes all of its operands' bytes into all of its result's."""
    kept: dict[Word | str, int] = defaultdict(int)
    for term in (each for taint in taints for each in taint):
        kept[term.source] |= term.kept
    return tuple(Term(source, each, 0, mask) for source, each in kept.items() if mask)


def _bytes_other_than(constant: Constant, byte: int) -> int:
    data = constant.bits.to_bytes(constant.type.stored, "little")
    return sum(1 << at for at, each in enumerate(data) if each != byte)


def _offset_of(type_: Type, indices: tuple[int, ...]) -> int:
    offset = 0
    for index in indices:
        inner, type_ = list(members(type_))[index]
        offset += inner
    return offset


def result_of(instruction: Instruction, operands: list[Taint]) -> Taint:
    """Of an instruction that only computes. A bit-field's neighbours must raise no false alarm."""
    opcode, whole = instruction.opcode, bytes_of(instruction.type)
    if not whole or not any(operands):
        return ()
    last = instruction.operands[-1]
    if opcode in _COPIES:
        return only(operands[0], whole)
    if opcode == "extractvalue":
        return _moved(operands[0], -_offset_of(last.type, instruction.indices), whole)
    if opcode == "insertvalue":
        offset = _offset_of(instruction.type, instruction.indices)
        others = only(operands[0], ~(bytes_of(last.type) << offset))
        return others + _moved(operands[1], offset, whole)
    if not isinstance(instruction.type, Scalar):
        return ()
    if opcode in ("and", "or") and instruction.type is I1:  # one side may settle it
        return ()
    if opcode in ("and", "or") and isinstance(last, Constant):
        return only(operands[0], _bytes_other_than(last, 0 if opcode == "and" else 0xFF))
    if opcode in ("and", "or", "xor"):
        return tuple(dict.fromkeys(operands[0] + operands[1]))
    if opcode in ("shl", "lshr", "ashr") and isinstance(last, Constant) and last.bits < 8 * WIDEST:
        bits = last.bits if opcode == "shl" else -last.bits
        steps = dict.fromkeys((bits // 8, -(-bits // 8)))
        return tuple(term for by in steps for term in _moved(operands[0], by, whole))
    is_intrinsic = instruction.callee.startswith("llvm.")
    return spread(operands, whole) if opcode in _MIXES or is_intrinsic else ()


def may_be_tainted(function: Function, defined: dict[str, slice]) -> set[str]:
    """The registers that depend on any source. A loop's counter, for one, does not."""
    found = {each.name for each in function.parameters}
    users = defaultdict(list)
    for instruction in function.instructions:
        if instruction.name is None:
            continue
        is_unwritten = any(isinstance(each, Unwritten) for each in instruction.operands)
        if instruction.opcode == "load" or instruction.callee in defined or is_unwritten:
            found.add(instruction.name)
        for operand in instruction.operands:
            if isinstance(operand, Local):
                users[operand.name].append(instruction.name)
    pending = list(found)
    while pending:
        fresh = set(users.pop(pending.pop(), ())) - found
        found |= fresh
        pending += fresh
    return found
