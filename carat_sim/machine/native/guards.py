"""The calls that the compiler's passes put before an instruction, and the debugger's probes."""

from __future__ import annotations

from carat_sim.compiler import hooks
from carat_sim.ir.model import Constant, Instruction, Value
from carat_sim.ir.types import I64
from carat_sim.machine.interpreter.guards import ACCESS, span_operation
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native.accesses import has_room
from carat_sim.machine.native.arithmetic import require_host_type, resize
from carat_sim.machine.native.emitter import Detour, Emitter, TooRare
from carat_sim.machine.pointers import NOWHERE
from carat_sim.machine.routine import verdict_of
from carat_sim.machine.slots import BASE, FIXED

Spans = dict[Value, str]
_LARGEST_QUICK = 1 << 47  # a shortcut's arithmetic cannot wrap for sizes below this


def probe(out: Emitter) -> None:
    """The interpreter tells a debugger of each site that it wants to hear of."""
    site = out.routine.sites[out.pc]
    if not site.is_probed:
        return
    routine = out.offset(out.of_image("routines"), c.ffi.sizeof("Routine") * out.routine.number)
    deepest = out.load("i64", out.fact(routine, "Routine.probes"), 8 * out.pc)
    depth = out.elastic(FIXED) if out.routine.layout.elastic else out.sp()
    out.require(out.let(f"icmp ugt i64 {depth}, {deepest}"))
    if site.follows_write:
        out.require(out.let(f"xor i1 {out.call('watch_fired_shortcut', '%cpu')}, 1"))


def before(out: Emitter, instruction: Instruction, edge: str | None = None) -> None:
    spans: Spans = {}
    for position, call in enumerate(instruction.before):
        name, number = call.callee, out.routine.guard_number(out.pc, position)
        if (call.labels[0] if call.labels else None) != edge:
            continue
        if name.startswith(hooks.GUARD):
            _guard(out, name, call.arguments, number)
        elif name.startswith(hooks.RECHECK):
            _recheck(out, call, number)
        elif name.startswith(hooks.EARLY):
            _early_guard(out, call, spans, number)
        elif name.startswith(hooks.SPAN):
            spans[call.result] = _span(out, call, spans)
        elif name.startswith(hooks.CHECK_OBJECT):
            _check_object(out, call)
        elif name == hooks.MOVE_BOUNDS:
            out.increase("Cpu.pointers_moved", 1)
        elif name.startswith(hooks.PROXY):
            raise TooRare
        elif name == hooks.LEAVE:
            layout = out.routine.layout
            start = out.elastic(BASE) if layout.elastic else out.add(out.sp(), -layout.size)
            out.call("stack_forget", "%cpu", start, out.sp())


def _is_allowed(out: Emitter, address: str, size: object, kind: str, number: int) -> str:
    if not out.code.wiring.shortcut:
        return "false"
    at = out.call(out.code.wiring.shortcut, "%cpu", address, size, ACCESS[kind], number)
    return out.let(f"icmp ne i64 {at}, {NOWHERE}")


def _guard(out: Emitter, name: str, arguments: list[Value], number: int) -> None:
    kind, size = name.rpartition(".")[2], arguments[-1]
    if kind == "call":
        if not out.routine.steps[out.pc].instruction.is_call:  # a call tests the stack anyway
            out.require(has_room(out, out.add(out.sp(), out.scalar(size).bits)))
        return
    length, address = resize(out, out.number(size)[0], I64).bits, out.scalar(arguments[0]).bits
    if isinstance(size, Constant) and 0 < size.bits < _LARGEST_QUICK:
        detour = Detour(out, _is_allowed(out, address, length, kind, number))
        detour.take()
        out.ask("bus_guard", address, length, ACCESS[kind], number)
        detour.rejoin()
    else:
        out.save()
        out.ask("bus_guard", address, length, ACCESS[kind], number)


def _check_object(out: Emitter, call: Instruction) -> None:
    pointer, size = out.scalar(call.arguments[0]), call.arguments[1]
    access = pointer.identity, pointer.bits, resize(out, out.number(size)[0], I64).bits
    shortcut = out.code.wiring.object_shortcut
    is_quick = shortcut and isinstance(size, Constant) and 0 < size.bits < _LARGEST_QUICK
    detour = Detour(out, out.call(shortcut, "%cpu", *access) if is_quick else "false")
    detour.take()
    out.ask("bus_check_object", *access, ACCESS[call.callee.rpartition(".")[2]])
    detour.rejoin()


def _recheck(out: Emitter, call: Instruction, number: int) -> None:
    kind = call.callee.rpartition(".")[2]
    verdict = out.load("i64", "%frame", 8 * out.routine.verdicts[verdict_of(call)])
    detour = Detour(out, out.equal(verdict, out.get("%cpu", "Cpu.epoch")))
    detour.take()
    out.increase("Cpu.counts.guards", 1)
    out.count_in_row("late_guards")
    if kind != "call":
        pointer, size, _ = call.arguments
        length = resize(out, out.number(size)[0], I64).bits
        out.ask("bus_guard", out.scalar(pointer).bits, length, ACCESS[kind], number)
    detour.rejoin()


def _early_guard(out: Emitter, call: Instruction, spans: Spans, number: int) -> None:
    kind, *shape = call.callee.removeprefix(hooks.EARLY).split(".")
    if call.labels:
        out.increase("Cpu.counts.guards", 1)
        out.count_in_row("late_guards")
    epoch = out.get("%cpu", "Cpu.epoch")
    if kind == "call":
        fits = has_room(out, out.add(out.sp(), out.scalar(call.arguments[0]).bits))
        verdict = out.let(f"select i1 {fits}, i64 {epoch}, i64 0")
    else:
        base, (low, high) = call.arguments[0], (out.scalar(e).bits for e in call.arguments[1:3])
        if shape:
            first, last = out.get(spans[base], "Span.low"), out.get(spans[base], "Span.high")
        else:
            first = last = out.scalar(base).bits
        start = out.add(first, low)
        size = out.let(f"sub i64 {out.add(last, high)}, {start}")
        # An unknown span has first > last, which makes this huge.
        extent = out.let(f"or i64 {out.let(f'sub i64 {last}, {first}')}, {out.add(size, -1)}")
        detour = Detour(out, out.let(f"icmp ult i64 {extent}, {_LARGEST_QUICK}"))
        detour.unless(_is_allowed(out, start, size, kind, number))
        detour.take()
        if shape:
            slow = out.ask("bus_vouch_span", first, last, low, high, ACCESS[kind], number)
        else:
            slow = out.ask("bus_vouch", start, size, ACCESS[kind], number)
        detour.rejoin()
        verdict = detour.merge("i64", epoch, slow)
    out.store("i64", verdict, "%frame", 8 * out.routine.verdicts[verdict_of(call)])


def _span(out: Emitter, call: Instruction, spans: Spans) -> str:
    result = out.scratch(c.ffi.sizeof("Span"))
    if call.callee.startswith(f"{hooks.SPAN}of."):
        word = out.scalar(call.arguments[0])
        require_host_type(word.type)
        value = resize(out, word, I64, is_signed=True).bits
        out.set(result, "Span.low", value)
        out.set(result, "Span.high", value)
    else:
        name, constants = span_operation(call)
        out.call(name, result, *constants, *(spans[each] for each in call.arguments))
    return result
