"""The passes' calls, as `machine/hooks.py` has lowered them, and the debugger's probes.

A draft just calls each mechanism. Optimised code first tries a *quick test*, which passes only if
the mechanism would find nothing wrong.
"""

from __future__ import annotations

from collections.abc import Iterator

from carat_sim.ir.model import Constant, Value
from carat_sim.ir.types import I64
from carat_sim.machine.hooks import Depth, Fetch, Operand, Operation, Use, Verdict
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native.arithmetic import require_host_type, resize
from carat_sim.machine.native.emitter import Emitter, SlowPath
from carat_sim.machine.native.words import TooRare
from carat_sim.machine.pointers import LIBRARY_START, NOWHERE, PAGE
from carat_sim.machine.slots import BASE, FIXED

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
    for operation in out.step.operations(edge):
        if operation.mechanism == "hook_guard_stack" and out.step.instruction.is_call:
            continue  # a call tests the stack anyway
        operands = [fetch(out, each, spans) for each in operation.operands]
        if out.is_draft or not _has_quick_test(out, operation):
            _perform(out, operation, operands)
            continue
        slow_path = SlowPath(out)
        _try_quickly(out, operation, operands, slow_path)
        slow_path.take()
        _perform(out, operation, operands)
        slow_path.rejoin()


def fetch(out: Emitter, operand: Operand, spans: Spans) -> object:
    match operand:
        case Fetch(Use.ADDRESS, value):
            return out.scalar(value).bits
        case Fetch(Use.SIGNED, value):
            require_host_type((word := out.scalar(value)).type)
            return resize(out, word, I64, is_signed=True).bits
        case Fetch(Use.NUMBER, value):
            return resize(out, out.number(value)[0], I64).bits
        case Fetch(Use.IDENTITY, value):
            return out.scalar(value).identity
        case Fetch(Use.SPAN, value):
            if value not in spans:
                spans[value] = out.scratch(c.ffi.sizeof("Span"))
            return spans[value]
        case Verdict(number):
            return out.load("i64", "%frame", 8 * out.routine.verdicts[number])
        case Depth.NOW:
            return out.sp()
        case Depth.AT_ENTRY:
            layout = out.routine.layout
            return out.saved_depth(BASE) if layout.is_dynamic else out.add(out.sp(), -layout.size)
    return operand


def _perform(out: Emitter, operation: Operation, operands: list[object]) -> None:
    mechanism = operation.mechanism
    if operation.is_arithmetic:
        result = out.call(mechanism, *operands)
    elif mechanism.endswith(("_shortcut", "stack_leave")):  # which cannot trap
        result = out.call(mechanism, "%cpu", *operands)
        out.charge()
    else:
        out.save()
        result = out.ask(mechanism, *operands)
    _keep_verdict(out, operation, result)


def _keep_verdict(out: Emitter, operation: Operation, verdict: str) -> None:
    if operation.result:
        out.store("i64", verdict, "%frame", 8 * out.routine.verdicts[operation.result.number])


# The quick tests


def _length(operation: Operation) -> int:
    """Of the range that a guard checks, if that is a constant; and otherwise 0."""
    fetched = (each for each in operation.operands if isinstance(each, Fetch))
    match [each.value for each in fetched if each.use in (Use.NUMBER, Use.SIGNED)]:
        case [Constant(size)]:
            return size
        case [Constant(low), Constant(high)]:
            return (high - low) % (1 << 64)
    return 0


def _has_quick_test(out: Emitter, operation: Operation) -> bool:
    wiring, is_small = out.code.wiring, 0 < _length(operation) < _LARGEST_QUICK
    match operation.mechanism:
        case "hook_recheck" | "hook_recheck_stack" | "hook_guard_stack" | "check_for_library":
            return True
        case "hook_once":
            return True
        case "bus_guard" | "hook_early" | "hook_early_span":
            return bool(wiring.shortcut) and is_small
        case "bus_check_object":
            return bool(wiring.object_shortcut) and is_small
    return False


def _goes_by_pages(out: Emitter, operation: Operation) -> bool:
    """Whether `Cpu.allowed` can answer. That counts nothing, and takes two pages at most."""
    is_short = operation.mechanism in ("bus_guard", "hook_early") and 0 < _length(operation) <= PAGE
    return is_short and out.code.wiring.shortcut.endswith("_paged_shortcut")


def _page_allows(out: Emitter, address: object, access: object) -> str:
    page = out.let(f"lshr i64 {address}, {PAGE.bit_length() - 1}")
    permission = out.load("i8", out.fact("%cpu", "Cpu.allowed"), page)
    return out.let(f"icmp uge i8 {permission}, {access:d}")


def _try_quickly(
    out: Emitter, operation: Operation, operands: list[object], slow_path: SlowPath
) -> None:
    for condition in _quick_test(out, operation, operands):
        slow_path.unless(condition)
    if operation.result and operation.mechanism != "hook_once":
        _keep_verdict(out, operation, out.get("%cpu", "Cpu.epoch"))


def _quick_test(out: Emitter, operation: Operation, operands: list[object]) -> Iterator[str]:
    """Each condition is written only after the one before it has been tested."""
    length = _length(operation)
    match operation.mechanism, operands:
        case "hook_recheck" | "hook_recheck_stack", [verdict, *_]:
            yield out.equal(verdict, out.get("%cpu", "Cpu.epoch"))
        case "hook_once", [verdict, address, *_]:
            yield out.equal(verdict, out.call("seal_shortcut", "%cpu", address))
        case "hook_guard_stack", [str(depth), size]:
            yield out.has_room(out.add(depth, size))
        case "check_for_library", [_, address, *_]:
            yield out.let(f"icmp uge i64 {address}, {LIBRARY_START}")
        case "bus_check_object", [identity, address, size, _]:
            yield out.call(out.code.wiring.object_shortcut, "%cpu", identity, address, size)
        case "bus_guard", [str(address), _, access, guard]:
            yield from _is_allowed(out, operation, address, length, access, guard)
        case "hook_early", [str(address), low, _, access, guard]:
            yield from _is_allowed(out, operation, out.add(address, low), length, access, guard)
        case "hook_early_span", [str(span), low, _, access, guard]:
            first = out.get(span, "Span.low")
            spread = out.let(f"sub i64 {out.get(span, 'Span.high')}, {first}")  # huge if unknown
            yield out.let(f"icmp ult i64 {spread}, {_LARGEST_QUICK}")
            size = out.add(spread, length)
            yield from _is_allowed(out, operation, out.add(first, low), size, access, guard)


def _is_allowed(
    out: Emitter, operation: Operation, start: str, size: object, access: object, guard: object
) -> Iterator[str]:
    if _goes_by_pages(out, operation):
        yield out.let(f"icmp ult i64 {start}, {out.get('%cpu', 'Cpu.memory.size')}")
        yield _page_allows(out, start, access)
        yield _page_allows(out, out.add(start, _length(operation) - 1), access)
    else:
        at = out.call(out.code.wiring.shortcut, "%cpu", start, size, access, guard)
        yield out.let(f"icmp ne i64 {at}, {NOWHERE}")


class GuardsOfAccess:
    """The hooks of a load or a store, in optimised code. If their quick tests count nothing, they
    share the slow path of the access, which does everything again from the start."""

    def __init__(self, out: Emitter, pointer: Value, size: int) -> None:
        self._out = out
        self._own = Fetch(Use.ADDRESS, pointer), Fetch(Use.NUMBER, Constant(size, I64))
        self._operations = out.step.operations(None)
        if out.step.spaces or not all(map(self._can_share, self._operations)):
            write_hooks(out)
            self._operations = []
        for operation in self._operations:  # so that they are still at hand afterwards
            for operand in operation.operands:
                if isinstance(operand, Fetch):
                    fetch(out, operand, {})

    def _can_share(self, operation: Operation) -> bool:
        return operation.mechanism in ("hook_recheck", "hook_once") or _goes_by_pages(
            self._out, operation
        )

    def try_quickly(self, slow_path: SlowPath) -> None:
        """The access is known to lie within one page of physical memory."""
        out = self._out
        just_given: list[object] = []  # verdicts
        for operation in self._operations:
            if operation.operands[0] in just_given and operation.mechanism == "hook_recheck":
                continue
            operands = [fetch(out, each, {}) for each in operation.operands]
            if operation.mechanism == "bus_guard" and operation.operands[:2] == self._own:
                address, _, access, _ = operands
                slow_path.unless(_page_allows(out, address, access))
            else:
                _try_quickly(out, operation, operands, slow_path)
            just_given.append(operation.result)

    def perform(self) -> None:
        out = self._out
        for operation in self._operations:
            _perform(out, operation, [fetch(out, each, {}) for each in operation.operands])
