"""An access through a typed pointer goes to the library's proxy, and not straight to memory.

The instruction itself works on a copy at address 0: `open` fills that, and `close` writes it back.
"""

from __future__ import annotations

from carat_sim.compiler import hooks
from carat_sim.ir.model import Instruction, Signature, Value
from carat_sim.ir.types import I32, I64, PTR, VOID, Type
from carat_sim.machine.interpreter.operands import Running
from carat_sim.machine.slots import Datum

_PURPOSES = {"load": 0, "store": 1}  # the others both read and write


def _call(run: Running, name: str, *arguments: tuple[Datum, Type]) -> None:
    signature = Signature(VOID, tuple(type_ for _, type_ in arguments))
    run.context.library.call(f"__proxy_{name}", signature, [value for value, _ in arguments])


def _afterwards(instruction: Instruction) -> tuple[int, Type]:
    """1 asks for a flush, and 2 for a fence."""
    is_fenced = instruction.attached(hooks.FENCE) or instruction.opcode in ("atomicrmw", "cmpxchg")
    return (1 if instruction.attached(hooks.FLUSH) else 0) | (2 if is_fenced else 0), I32


def open_copy(run: Running, instruction: Instruction, pointer: Value, size: int) -> int:
    place = (run.step.spaces[0], I32), (run.value(pointer), PTR), (size, I64)
    _call(run, "open", *place, (_PURPOSES.get(instruction.opcode, 2), I32))
    return 0


def close_copy(run: Running, instruction: Instruction, size: int) -> None:
    pointer = instruction.operands[1 if instruction.opcode == "store" else 0]
    place = (run.step.spaces[0], I32), (run.value(pointer), PTR), (size, I64)
    _call(run, "close", *place, _afterwards(instruction))


def block_operation(
    run: Running, instruction: Instruction, target: Datum, source: Datum, size: int
) -> None:
    *out_of, into = run.step.spaces
    middle = [(out_of[0], I32), (source, PTR)] if out_of else [(source, I32)]
    rest = (size, I64), _afterwards(instruction)
    _call(run, "copy" if out_of else "fill", (into, I32), (target, PTR), *middle, *rest)
