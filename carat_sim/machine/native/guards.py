"""The calls that the compiler's passes put before an instruction, and the debugger's probes."""

from __future__ import annotations

from carat_sim.compiler import hooks
from carat_sim.ir.model import Constant, Value
from carat_sim.ir.types import I64
from carat_sim.machine.interpreter.guards import span_operation
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native.accesses import has_room
from carat_sim.machine.native.arithmetic import require_host_type, resize
from carat_sim.machine.native.emitter import Emitter, SlowPath, TooRare
from carat_sim.machine.pointers import NOWHERE
from carat_sim.machine.slots import BASE, FIXED
from carat_sim.machine.steps import Hook

Spans = dict[Value, str]
_LARGEST_QUICK = 1 << 47  # a shortcut's arithmetic cannot wrap for sizes below this


def probe(out: Emitter) -> None:
    """The interpreter tells a debugger of each site that it wants to hear of."""
    site = out.routine.sites[out.pc]
    if not site.is_probed:
        return
    deepest = out.load("i64", out.fact("%self", "Routine.probes"), 8 * out.pc)
    depth = out.saved_depth(FIXED) if out.routine.layout.is_dynamic else out.sp()
    out.require(out.let(f"icmp ugt i64 {depth}, {deepest}"))
    if site.follows_write:
        out.require(out.let(f"xor i1 {out.call('watch_fired_shortcut', '%cpu')}, 1"))


def write_hooks(out: Emitter, edge: str | None = None) -> None:
    """Those before the instruction, or those that belong to one edge of a jump."""
    if out.step.spaces:
        raise TooRare
    spans: Spans = {}
    for hook in out.step.hooks.get(edge, ()):
        match hook.name:
            case hooks.GUARD:
                _guard(out, hook)
            case hooks.RECHECK:
                _recheck(out, hook)
            case hooks.EARLY:
                _early_guard(out, hook, spans)
            case hooks.SPAN:
                spans[hook.call.result] = _span(out, hook, spans)
            case hooks.CHECK_OBJECT:
                _check_object(out, hook)
            case hooks.MOVE_BOUNDS:
                out.increase("Cpu.pointers_moved", 1)
            case hooks.LEAVE:
                _leave(out)


def _size_of(out: Emitter, hook: Hook) -> str:
    return resize(out, out.number(hook.arguments[1])[0], I64).bits


def _is_small(hook: Hook) -> bool:
    size = hook.arguments[1]
    return isinstance(size, Constant) and 0 < size.bits < _LARGEST_QUICK


def _is_allowed(out: Emitter, hook: Hook, address: str, size: str) -> str:
    if not out.code.wiring.shortcut:
        return "false"
    at = out.call(out.code.wiring.shortcut, "%cpu", address, size, hook.access, hook.number)
    return out.let(f"icmp ne i64 {at}, {NOWHERE}")


def _has_room_for_call(out: Emitter, hook: Hook) -> str:
    return has_room(out, out.add(out.sp(), out.scalar(hook.arguments[0]).bits))


def _guard(out: Emitter, hook: Hook) -> None:
    if hook.is_for_call:
        if not out.step.instruction.is_call:  # a call tests the stack anyway
            out.require(_has_room_for_call(out, hook))
        return
    size = _size_of(out, hook)
    address = out.scalar(hook.arguments[0]).bits
    if out.is_draft or not _is_small(hook):
        out.save()
        out.ask("bus_guard", address, size, hook.access, hook.number)
        return
    slow_path = SlowPath(out, _is_allowed(out, hook, address, size))
    slow_path.take()
    out.ask("bus_guard", address, size, hook.access, hook.number)
    slow_path.rejoin()


def _check_object(out: Emitter, hook: Hook) -> None:
    pointer = out.scalar(hook.arguments[0])
    shortcut = out.code.wiring.object_shortcut
    access = pointer.identity, pointer.bits, _size_of(out, hook)
    is_allowed = out.call(shortcut, "%cpu", *access) if shortcut and _is_small(hook) else "false"
    slow_path = SlowPath(out, is_allowed)
    slow_path.take()
    out.ask("bus_check_object", *access, hook.access)
    slow_path.rejoin()


def _count_late_guard(out: Emitter) -> None:
    out.increase("Cpu.counts.guards", 1)
    out.count_in_row("late_guards")


def _recheck(out: Emitter, hook: Hook) -> None:
    verdict = out.load("i64", "%frame", 8 * out.routine.verdicts[hook.verdict])
    slow_path = SlowPath(out, out.equal(verdict, out.get("%cpu", "Cpu.epoch")))
    slow_path.take()
    _count_late_guard(out)
    if not hook.is_for_call:
        size = _size_of(out, hook)
        address = out.scalar(hook.arguments[0]).bits
        out.ask("bus_guard", address, size, hook.access, hook.number)
    slow_path.rejoin()


def _early_guard(out: Emitter, hook: Hook, spans: Spans) -> None:
    if hook.call.labels:
        _count_late_guard(out)
    epoch = out.get("%cpu", "Cpu.epoch")
    if hook.is_for_call:
        verdict = out.let(f"select i1 {_has_room_for_call(out, hook)}, i64 {epoch}, i64 0")
    else:
        verdict = _verdict_on_range(out, hook, spans, epoch)
    out.store("i64", verdict, "%frame", 8 * out.routine.verdicts[hook.verdict])


def _verdict_on_range(out: Emitter, hook: Hook, spans: Spans, epoch: str) -> str:
    base = hook.arguments[0]
    has_span = "span" in hook.details
    low, high = (out.scalar(each).bits for each in hook.arguments[1:3])
    if has_span:
        first, last = out.get(spans[base], "Span.low"), out.get(spans[base], "Span.high")
    else:
        first = last = out.scalar(base).bits
    start = out.add(first, low)
    size = out.let(f"sub i64 {out.add(last, high)}, {start}")
    length = out.let(f"sub i64 {last}, {first}")  # which is huge if the span is unknown
    extent = out.let(f"or i64 {length}, {out.add(size, -1)}")
    slow_path = SlowPath(out, out.let(f"icmp ult i64 {extent}, {_LARGEST_QUICK}"))
    slow_path.unless(_is_allowed(out, hook, start, size))
    slow_path.take()
    if has_span:
        slow = out.ask("bus_early_guard_span", first, last, low, high, hook.access, hook.number)
    else:
        slow = out.ask("bus_early_guard", start, size, hook.access, hook.number)
    slow_path.rejoin()
    return slow_path.merge("i64", epoch, slow)


def _span(out: Emitter, hook: Hook, spans: Spans) -> str:
    result = out.scratch(c.ffi.sizeof("Span"))
    if hook.details[0] == "of":
        word = out.scalar(hook.arguments[0])
        require_host_type(word.type)
        value = resize(out, word, I64, is_signed=True).bits
        out.set(result, "Span.low", value)
        out.set(result, "Span.high", value)
    else:
        name, constants = span_operation(hook.details)
        out.call(name, result, *constants, *(spans[each] for each in hook.arguments))
    return result


def _leave(out: Emitter) -> None:
    layout = out.routine.layout
    start = out.saved_depth(BASE) if layout.is_dynamic else out.add(out.sp(), -layout.size)
    out.call("stack_forget", "%cpu", start, out.sp())
