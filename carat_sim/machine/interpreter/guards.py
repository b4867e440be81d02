"""The calls that the compiler's passes put before an instruction. `docs/compiler.md` lists them."""

from __future__ import annotations

from typing import Any

from carat_sim.compiler import hooks
from carat_sim.ir.model import Local, Value
from carat_sim.ir.types import bits_of
from carat_sim.machine.integers import signed
from carat_sim.machine.interpreter.operands import Running
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import WORD
from carat_sim.machine.slots import BASE
from carat_sim.machine.steps import Hook
from carat_sim.machine.traps import StackFull

Spans = dict[Value, Any]  # each lasts only until its early guard


def need_stack(run: Running, depth: int) -> None:
    if depth > run.context.raw.stack.room:
        raise StackFull(depth)


def run_hooks(run: Running, edge: str | None = None) -> None:
    """Those before the instruction, or those that belong to one edge of a jump."""
    spans: Spans = {}
    for hook in run.step.hooks.get(edge, ()):
        match hook.name:
            case hooks.GUARD:
                _guard(run, hook)
            case hooks.RECHECK:
                _recheck(run, hook)
            case hooks.EARLY:
                _early_guard(run, hook, spans)
            case hooks.SPAN:
                spans[hook.call.result] = _span(run, hook, spans)
            case hooks.CHECK_OBJECT:
                _check_object(run, hook)
            case hooks.MOVE_BOUNDS:
                run.machine.cpu.pointers_moved += 1
            case hooks.LEAVE:
                _leave(run)


def _guard(run: Running, hook: Hook) -> None:
    if hook.is_for_call:
        need_stack(run, run.frame.sp + run.number(hook.arguments[0]))
        return
    size = run.number(hook.arguments[1])
    address = run.pointer(hook.arguments[0]).address
    run.machine.call(c.bus_guard, address, size, hook.access, hook.number)


def _check_object(run: Running, hook: Hook) -> None:
    pointer = run.pointer(hook.arguments[0])
    size = run.number(hook.arguments[1])
    run.machine.call(c.bus_check_object, pointer.identity, pointer.address, size, hook.access)


def _count_late_guard(cpu: Any) -> None:
    cpu.counts.guards += 1
    cpu.late_guards += 1


def _recheck(run: Running, hook: Hook) -> None:
    """A guard that is needed only if its early guard failed, or permissions have since changed."""
    frame, cpu = run.frame, run.machine.cpu
    if frame.words[frame.routine.verdicts[hook.verdict]] != cpu.epoch:
        _count_late_guard(cpu)
        _guard(run, hook)


def _early_guard(run: Running, hook: Hook, spans: Spans) -> None:
    """Check a range ahead of time. The verdict is the epoch if all is well, and otherwise 0."""
    frame, machine = run.frame, run.machine
    if hook.call.labels:  # on an edge, so the jump's own cost cannot include it
        _count_late_guard(machine.cpu)
    if hook.is_for_call:
        has_room = frame.sp + run.value(hook.arguments[0]) <= run.context.raw.stack.room
        verdict = machine.cpu.epoch if has_room else 0
    else:
        base = hook.arguments[0]
        low, high = (signed(run.value(each), 64) for each in hook.arguments[1:3])
        if "span" in hook.details:
            extent = spans[base].low, spans[base].high, low, high
            verdict = machine.call(c.bus_early_guard_span, *extent, hook.access, hook.number)
        else:
            start = (run.pointer(base) + low).address
            size = high - low & WORD
            verdict = machine.call(c.bus_early_guard, start, size, hook.access, hook.number)
    frame.words[frame.routine.verdicts[hook.verdict]] = verdict


def span_operation(details: list[str]) -> tuple[str, list[int]]:
    """The function of `spans.c` for details such as `trips, ult, i32`, and its constants."""
    name = details[0]
    bits = int(details[-1].removeprefix("i"))
    if name not in ("trips", "passes"):
        return f"span_{name}", [bits]
    predicate = details[1]
    parts = {
        c.TEST_LESS: predicate == "ne" or predicate[1] == "l",
        c.TEST_GREATER: predicate == "ne" or predicate[1] == "g",
        c.TEST_EQUAL: predicate[1:] in ("le", "ge"),
        c.TEST_UNSIGNED: predicate[0] == "u",
        c.TESTED_FIRST: name == "passes",
    }
    return "span_trips", [bits, sum(part for part, is_there in parts.items() if is_there)]


def _span(run: Running, hook: Hook, spans: Spans) -> Any:
    result = c.ffi.new("Span *")
    if hook.details[0] == "of":
        # Looking at an address here pins nothing, since the program never sees the span.
        (operand,) = hook.arguments
        value = signed(run.pointer(operand).address, bits_of(operand.type))
        fits = value == signed(value & WORD, 64)
        result.low, result.high = (value, value) if fits else (1, 0)
    else:
        name, constants = span_operation(hook.details)
        operands = [spans[each] for each in hook.arguments if isinstance(each, Local)]
        getattr(c, name)(result, *constants, *operands)
    return result


def _leave(run: Running) -> None:
    """The function is returning, so the pointers in its local variables are no longer escapes."""
    frame, layout = run.frame, run.frame.routine.layout
    start = frame.saved_depth(BASE) if layout.is_dynamic else frame.sp - layout.size
    run.machine.call(c.stack_forget, start, frame.sp)
