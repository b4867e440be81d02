"""The meaning of each instruction, as Python source. Running and stepping both use this."""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.ir.model import Instruction
from carat_sim.ir.parse_instructions import BINARY
from carat_sim.ir.parse_values import CASTS
from carat_sim.machine.lower import accesses, calls, casts, composites, operators
from carat_sim.machine.lower.emitter import Emitter, Expr
from carat_sim.machine.traps import Fatal, unsupported


def _unsupported(out: Emitter, instruction: Instruction) -> None:
    raise unsupported(instruction.predicate)


def _unreachable(out: Emitter, instruction: Instruction) -> None:
    raise Fatal("trap", "the program reached code that the compiler took to be unreachable")


_LOWERINGS: dict[str, Callable[[Emitter, Instruction], Expr | None]] = {
    **dict.fromkeys(BINARY, operators.binary),
    **dict.fromkeys(CASTS, casts.cast),
    **dict.fromkeys(("icmp", "fcmp"), operators.compare),
    **dict.fromkeys(("phi", "fence"), lambda out, instruction: None),
    "fneg": operators.negate,
    "select": operators.select,
    "freeze": lambda out, instruction: out.operand(instruction.operands[0]),
    "getelementptr": accesses.element_address,
    "alloca": accesses.alloca,
    "load": accesses.load,
    "store": accesses.store,
    "atomicrmw": accesses.read_modify_write,
    "cmpxchg": accesses.compare_exchange,
    "extractvalue": composites.extract_value,
    "insertvalue": composites.insert_value,
    "extractelement": composites.extract_element,
    "insertelement": composites.insert_element,
    "shufflevector": composites.shuffle,
    "call": calls.call,
    "landingpad": lambda out, instruction: out.hold(Expr("landed()", instruction.type)),
    "resume": calls.resume,
    "va_arg": accesses.next_argument,
    "unreachable": _unreachable,
    "unsupported": _unsupported,
}


def lower(out: Emitter, instruction: Instruction) -> Expr | None:
    """Emit the statements of an instruction that is not a jump, and return its value."""
    return _LOWERINGS[instruction.opcode](out, instruction)
