"""The calls that the compiler's passes put before an instruction. `docs/compiler.md` lists them."""

from __future__ import annotations

from typing import Any

from carat_sim.compiler import hooks
from carat_sim.ir.model import Instruction, Local, Value
from carat_sim.ir.types import bits_of
from carat_sim.machine.integers import signed
from carat_sim.machine.interpreter.operands import Running
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import WORD, Access
from carat_sim.machine.routine import verdict_of
from carat_sim.machine.slots import BASE, pointer_of
from carat_sim.machine.traps import StackFull

ACCESS = {"load": Access.READ, "store": Access.WRITE}
Spans = dict[Value, Any]  # each lasts only until its early guard


def need_stack(run: Running, depth: int) -> None:
    if depth > run.context.raw.stack.room:
        raise StackFull(depth)


def run_before(run: Running, instruction: Instruction, edge: str | None = None) -> None:
    """Make the calls that precede an instruction, or those that belong to one edge of a jump."""
    spans: Spans = {}
    for position, call in enumerate(instruction.before):
        name = call.callee
        if (call.labels[0] if call.labels else None) != edge:
            continue
        number = run.frame.routine.guard_number(run.frame.pc, position)
        if name.startswith(hooks.GUARD):
            _guard(run, name, call.arguments, number)
        elif name.startswith(hooks.RECHECK):
            _recheck(run, call, number)
        elif name.startswith(hooks.EARLY):
            _early_guard(run, call, spans, number)
        elif name.startswith(hooks.SPAN):
            spans[call.result] = _span(run, call, spans)
        elif name.startswith(hooks.CHECK_OBJECT):
            _check_object(run, call)
        elif name == hooks.MOVE_BOUNDS:
            run.machine.cpu.pointers_moved += 1
        elif name == hooks.LEAVE:
            _leave(run)


def _guard(run: Running, name: str, arguments: list[Value], number: int) -> None:
    kind, size = name.rpartition(".")[2], run.number(arguments[-1])
    if kind == "call":
        need_stack(run, run.frame.sp + size)
    else:
        address = pointer_of(run.value(arguments[0])).address
        run.machine.call(c.bus_guard, address, size, ACCESS[kind], number)


def _check_object(run: Running, call: Instruction) -> None:
    pointer, size = pointer_of(run.value(call.arguments[0])), run.number(call.arguments[1])
    kind = ACCESS[call.callee.rpartition(".")[2]]
    run.machine.call(c.bus_check_object, pointer.identity, pointer.address, size, kind)


def _count_late_guard(cpu: Any) -> None:
    cpu.counts.guards += 1
    cpu.late_guards += 1


def _recheck(run: Running, call: Instruction, number: int) -> None:
    """A guard that is needed only if its early guard failed, or permissions have since changed."""
    frame, cpu = run.frame, run.machine.cpu
    if frame.words[frame.routine.verdicts[verdict_of(call)]] != cpu.epoch:
        _count_late_guard(cpu)
        _guard(run, call.callee, call.arguments[:-1], number)


def _early_guard(run: Running, call: Instruction, spans: Spans, number: int) -> None:
    """Check a range ahead of time. The verdict is the epoch if all is well, and otherwise 0."""
    frame, machine = run.frame, run.machine
    kind, *shape = call.callee.removeprefix(hooks.EARLY).split(".")
    if call.labels:  # on an edge, so the jump's own cost cannot include it
        _count_late_guard(machine.cpu)
    if kind == "call":
        has_room = frame.sp + run.value(call.arguments[0]) <= run.context.raw.stack.room
        verdict = machine.cpu.epoch if has_room else 0
    else:
        base = call.arguments[0]
        low, high = (signed(run.value(each), 64) for each in call.arguments[1:3])
        if shape:
            extent = spans[base].low, spans[base].high, low, high
            verdict = machine.call(c.bus_vouch_span, *extent, ACCESS[kind], number)
        else:
            start = (pointer_of(run.value(base)) + low).address
            verdict = machine.call(c.bus_vouch, start, high - low & WORD, ACCESS[kind], number)
    frame.words[frame.routine.verdicts[verdict_of(call)]] = verdict


def span_operation(call: Instruction) -> tuple[str, list[int]]:
    """The function of `spans.c` that a call stands for, and its constant arguments."""
    name, *details = call.callee.removeprefix(hooks.SPAN).split(".")
    bits = int(details[-1][1:])
    if name not in ("trips", "passes"):
        return f"span_{name}", [bits]
    predicate = details[0]
    parts = {
        c.TEST_LESS: predicate == "ne" or predicate[1] == "l",
        c.TEST_GREATER: predicate == "ne" or predicate[1] == "g",
        c.TEST_EQUAL: predicate[1:] in ("le", "ge"),
        c.TEST_UNSIGNED: predicate[0] == "u",
        c.TESTED_FIRST: name == "passes",
    }
    return "span_trips", [bits, sum(part for part, is_there in parts.items() if is_there)]


def _span(run: Running, call: Instruction, spans: Spans) -> Any:
    result = c.ffi.new("Span *")
    if call.callee.startswith(f"{hooks.SPAN}of."):
        # Looking at an address here pins nothing, since the program never sees the span.
        (operand,) = call.arguments
        value = signed(pointer_of(run.value(operand)).address, bits_of(operand.type))
        fits = value == signed(value & WORD, 64)
        result.low, result.high = (value, value) if fits else (1, 0)
    else:
        name, constants = span_operation(call)
        operands = [spans[each] for each in call.arguments if isinstance(each, Local)]
        getattr(c, name)(result, *constants, *operands)
    return result


def _leave(run: Running) -> None:
    """The function is returning, so the pointers in its local variables are no longer escapes."""
    frame, layout = run.frame, run.frame.routine.layout
    start = frame.elastic(BASE) if layout.elastic else frame.sp - layout.size
    run.machine.call(c.stack_forget, start, frame.sp)
