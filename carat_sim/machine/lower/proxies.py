"""Accesses through ToAST's typed pointers, which go to the runtime and not straight to memory."""

from __future__ import annotations

from carat_sim.compiler import hooks
from carat_sim.ir.model import Instruction, Signature
from carat_sim.ir.types import I32, I64, PTR, VOID, Type
from carat_sim.machine.lower.emitter import Emitter

_PURPOSES = {"load": 0, "store": 1}  # the others both read and write


def spaces_of(out: Emitter, instruction: Instruction) -> list[str]:
    """The memory type of each of its accesses, if a pass has found any to be typed."""
    calls = (each for each in instruction.before if each.callee.startswith(hooks.PROXY))
    return [out.operand(each.operands[0]).text for each in calls]


def _call(out: Emitter, name: str, *arguments: tuple[object, Type]) -> None:
    signature = Signature(VOID, tuple(type_ for _, type_ in arguments))
    texts = "".join(f"{text}, " for text, _ in arguments)
    out.emit(f"{out.symbols.name('native', (f'__toast_{name}', signature))}(({texts}))")


def _afterwards(instruction: Instruction) -> tuple[int, Type]:
    is_fenced = instruction.attached(hooks.FENCE) or instruction.opcode in ("atomicrmw", "cmpxchg")
    return bool(instruction.attached(hooks.FLUSH)) + 2 * bool(is_fenced), I32


def _place(out: Emitter, instruction: Instruction, size: int) -> list[tuple[object, Type]]:
    pointer = out.operand(instruction.operands[instruction.opcode == "store"])
    return [(spaces_of(out, instruction)[0], I32), (pointer.text, PTR), (size, I64)]


def open_copy(out: Emitter, instruction: Instruction, size: int) -> str:
    _call(out, "open", *_place(out, instruction, size), (_PURPOSES.get(instruction.opcode, 2), I32))
    return "0"


def close_copy(out: Emitter, instruction: Instruction, size: int) -> None:
    _call(out, "close", *_place(out, instruction, size), _afterwards(instruction))


def block_operation(out: Emitter, instruction: Instruction, *operands: str) -> None:
    (target, source, size), (*out_of, into) = operands, spaces_of(out, instruction)
    middle = [(out_of[0], I32), (source, PTR)] if out_of else [(source, I32)]
    rest = (size, I64), _afterwards(instruction)
    _call(out, "copy" if out_of else "fill", (into, I32), (target, PTR), *middle, *rest)
