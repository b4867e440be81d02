"""Calls that finish at once: to intrinsics, and to the part of the C library that is Python."""

from __future__ import annotations

from carat_sim.ir.model import InlineAssembly, Instruction, Signature
from carat_sim.ir.stack import LINK_SIZE
from carat_sim.ir.types import I64, PTR, VOID, contains
from carat_sim.machine.lower import checks
from carat_sim.machine.lower.emitter import Emitter, Expr, tuple_of
from carat_sim.machine.lower.intrinsics import intrinsic
from carat_sim.machine.traps import unsupported


def call(out: Emitter, instruction: Instruction) -> Expr | None:
    if isinstance(callee := instruction.operands[-1], InlineAssembly):
        return _barrier(out, instruction, callee)
    if instruction.callee.startswith("llvm."):
        return intrinsic(out, instruction)
    check_stack(out, LINK_SIZE)
    native = out.symbols.name("native", (instruction.callee, instruction.signature))
    text = f"{native}({arguments(out, instruction)})"
    if instruction.type is VOID:
        out.emit(text)
        return None
    return out.hold(Expr(text, instruction.type, contains(instruction.type, I64)))


def arguments(out: Emitter, instruction: Instruction) -> str:
    return tuple_of(out.operands(instruction), VOID).text


def check_stack(out: Emitter, frame_size: int) -> None:
    """Without call guards, the end of the stack is caught as if by a guard page."""
    if not out.pipeline.passes.guards:
        out.emit(checks.stack_check(frame_size))


def _barrier(out: Emitter, instruction: Instruction, assembly: InlineAssembly) -> Expr | None:
    """Empty assembly only hides a value from the optimiser, and hands it back unchanged."""
    handed_back = [each for each in out.operands(instruction) if each.type is instruction.type]
    if assembly.text.strip() or (instruction.type is not VOID and len(handed_back) != 1):
        raise unsupported("inline assembly")
    return handed_back[0] if handed_back else None


def resume(out: Emitter, instruction: Instruction) -> None:
    native = out.symbols.name("native", ("__sim_resume", Signature(VOID, (PTR,))))
    out.emit(f"{native}({out.operand(instruction.operands[0]).text}[:1])")
