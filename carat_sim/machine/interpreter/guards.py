"""The calls that the passes put before an instruction, as `machine/hooks.py` has lowered them."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from carat_sim.ir.model import Value
from carat_sim.ir.types import bits_of
from carat_sim.machine.hooks import Depth, Fetch, Operand, Use, Verdict
from carat_sim.machine.integers import limits, signed
from carat_sim.machine.interpreter.operands import Running
from carat_sim.machine.mechanisms import c
from carat_sim.machine.slots import BASE
from carat_sim.machine.traps import StackFull

Spans = dict[Value, Any]


def need_stack(run: Running, depth: int) -> None:
    if depth > run.context.raw.stack.room:
        raise StackFull(depth)


def run_hooks(run: Running, edge: str | None = None) -> None:
    """Those before the instruction, or those that belong to one edge of a jump."""
    frame = run.frame
    spans: Spans = defaultdict(lambda: c.ffi.new("Span *"))
    for operation in run.step.operations(edge):
        mechanism = getattr(c, operation.mechanism)
        operands = [fetch(run, each, spans) for each in operation.operands]
        if operation.is_arithmetic:
            mechanism(*operands)
            continue
        result = run.machine.call(mechanism, *operands)
        if operation.result:
            frame.words[frame.routine.verdicts[operation.result.number]] = result


def fetch(run: Running, operand: Operand, spans: Spans) -> object:
    frame = run.frame
    match operand:
        case Fetch(Use.ADDRESS, value):
            return run.pointer(value).address
        case Fetch(Use.SIGNED, value):
            least, greatest = limits(True, 64)
            exact = signed(run.pointer(value).address, bits_of(value.type))
            return min(max(exact, least), greatest)
        case Fetch(Use.NUMBER, value):
            return run.number(value)
        case Fetch(Use.IDENTITY, value):
            return run.pointer(value).identity
        case Fetch(Use.SPAN, value):
            return spans[value]
        case Verdict(number):
            return frame.words[frame.routine.verdicts[number]]
        case Depth.NOW:
            return run.sp
        case Depth.AT_ENTRY:
            layout = frame.routine.layout
            return frame.saved_depth(BASE) if layout.is_dynamic else run.sp - layout.size
    return operand
