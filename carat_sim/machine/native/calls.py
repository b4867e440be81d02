"""Calls. Everything that might leave one to the interpreter is tested before its guards run."""

from __future__ import annotations

from dataclasses import replace
from operator import is_

from carat_sim.ir.model import Instruction, Signature
from carat_sim.ir.stack import LINK_SIZE, SETJMPS
from carat_sim.ir.types import I32, I64, PTR, VOID, Scalar, Type
from carat_sim.machine.code import signature_hash
from carat_sim.machine.interpreter.linkage import variadic_offsets
from carat_sim.machine.interpreter.operands import lane_type
from carat_sim.machine.libm import IN_NATIVE_CODE
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native import guards, intrinsics, varargs
from carat_sim.machine.native.accesses import (
    align_depth,
    argument_offset,
    check_object,
    in_stack,
    narrow,
)
from carat_sim.machine.native.arithmetic import resize
from carat_sim.machine.native.builder import field
from carat_sim.machine.native.emitter import Emitter, TooRare, Word, Words, require_small
from carat_sim.machine.pointers import ENTRY_SIZE, Access
from carat_sim.machine.slots import convention


def _passes_as(given: Type, proper: Type) -> bool:
    """Old C declares `malloc(unsigned)`, and takes `free` to return an int."""
    return given is proper or {given, proper} == {I32, I64}


def call_library(out: Emitter, call: Instruction) -> Words:
    """Only what is written in C, or is mathematics, and is called with about the right types."""
    assert call.signature
    offered = out.code.library
    if call.callee not in offered or (call.callee in SETJMPS and out.code.pipeline.has_collector):
        raise TooRare
    (proper, symbol), given = offered[call.callee], call.signature.parameters
    agrees = is_ if symbol in IN_NATIVE_CODE else _passes_as
    has_no_result = call.type is VOID or (proper.result is VOID and call.type is I32)
    if len(given) != len(proper.parameters) or not all(map(agrees, given, proper.parameters)):
        raise TooRare
    if not has_no_result and not agrees(call.type, proper.result):
        raise TooRare
    out.require(out.has_room(out.add(out.sp(), LINK_SIZE)))
    arguments = [out.scalar(each) for each in call.arguments]
    if symbol in IN_NATIVE_CODE:
        result = intrinsics.mathematics(out, symbol, *arguments)
        guards.write_hooks(out)
        return [result]
    guards.write_hooks(out)
    arguments = [each if each.type is PTR else out.observe(each) for each in arguments]
    for position, (word, type_) in enumerate(zip(arguments, proper.parameters, strict=True)):
        place = out.offset("%cpu", argument_offset(position))
        passed = resize(out, word, lane_type(type_))
        out.set(place, "Value.bits", resize(out, passed, I64, is_signed=True).bits)
        out.set(place, "Value.identity", word.identity)
    out.save()
    out.ask(symbol)
    if not isinstance(call.type, Scalar):
        return []
    if proper.result is VOID:
        return [Word(call.type, "0")]
    place = out.offset("%cpu", argument_offset(0))
    result = narrow(out, out.get(place, "Value.bits"), call.type)
    return [
        result._replace(identity=out.get(place, "Value.identity")) if call.type is PTR else result
    ]


def begin_callee(out: Emitter, call: Instruction) -> tuple[str, str]:
    """Start the callee's frame, just after this one. Returns it, and the callee's Routine."""
    assert call.signature
    for type_ in (call.type, *call.signature.parameters):
        require_small(type_)
    arguments = [out.value(each) for each in call.arguments]
    frame = out.offset("%frame", out.routine.size)
    if call.callee in out.code.program.module.bodies:
        callee, sp = _direct(out, call, arguments, frame)
    else:
        callee, sp = _indirect(out, call, arguments, frame)
    out.set(frame, "Frame.routine", out.load("i32", callee, field("Routine.number")[0]))
    out.set(frame, "Frame.pc", 0)
    out.set(frame, "Frame.caller", out.routine.size)
    out.set(frame, "Frame.flags", 0)
    out.set(frame, "Frame.sp", sp)
    for slot, value in zip(convention(call.signature).parameters, arguments, strict=False):
        out.write_slot(slot, value, frame)
    return frame, callee


def _routine(out: Emitter, number: str) -> str:
    offset = out.let(f"mul i64 {number}, {c.ffi.sizeof('Routine')}")
    return out.offset(out.of_image("routines"), offset)


def _direct(out: Emitter, call: Instruction, arguments: list[Words], frame: str) -> tuple[str, str]:
    """Variadic and by-value arguments go to the stack, above the callee's locals."""
    given = call.signature
    declared, layout = out.code.pipeline.outline(call.callee)
    assert given
    named = len(declared.parameters) if declared.variadic else len(arguments)
    agrees = given.result is declared.result and given.parameters[:named] == declared.parameters
    if not agrees or (declared.variadic and given.by_value):
        raise TooRare
    extras, extra_size = variadic_offsets(given, named)
    area = depth = out.add(out.sp(), extra_size)
    copies = []
    for position, pointee, align in declared.by_value:
        depth = align_depth(out, out.add(depth, pointee.size), align)
        copies.append((position, pointee.size, depth))
    sp = out.add(depth, layout.size)
    out.require(out.has_room(sp))
    guards.write_hooks(out)
    _spill_extras(out, extras, area, arguments, named)
    for position, size, at in copies:
        copy = in_stack(out, at)
        out.save()
        source = arguments[position][0]
        check_object(out, source, size, Access.READ)
        check_object(out, copy, size, Access.WRITE)
        out.ask("user_copy", copy.bits, source.bits, size, False)
        arguments[position] = [copy]
    if layout.is_dynamic:
        _store_depths(out, frame, declared, area, sp)
    return out.routine_named(call.callee), sp


def _spill_extras(
    out: Emitter, extras: list[tuple[int, int]], area: str, arguments: list[Words], named: int
) -> None:
    for position, offset in extras:
        varargs.spill(out, in_stack(out, out.add(area, -offset)), arguments[position])
    del arguments[named:]


def _store_depths(out: Emitter, frame: str, declared: Signature, area: str, sp: str) -> None:
    for which, depth in enumerate((out.sp(), area, sp)):
        out.store("i64", depth, frame, 8 * (convention(declared).end + which))


def _indirect(
    out: Emitter, call: Instruction, arguments: list[Words], frame: str
) -> tuple[str, str]:
    """The pointer must be to a function that has been outlined, and has just this type."""
    assert call.signature
    if call.signature.by_value:
        raise TooRare
    given, named = call.signature, len(arguments) if call.named is None else call.named
    is_variadic = named < len(arguments)
    declared = Signature(given.result, given.parameters[:named], variadic=is_variadic)
    extras, extra_size = variadic_offsets(given, named)
    offset = out.let(f"sub i64 {out.scalar(call.operands[-1]).bits}, {out.of_image('start')}")
    low_bits = ENTRY_SIZE.bit_length() - 1
    operands: list[tuple[str, object]] = [("i64", offset), ("i64", offset), ("i64", low_bits)]
    number = out.call_external("llvm.fshr.i64", "i64", operands)  # huge, if it is misaligned
    out.require(out.let(f"icmp ult i64 {number}, {out.of_image('count')}"))
    routine = _routine(out, number)
    signature = out.get(routine, "Routine.signature")
    is_same = out.equal(signature, signature_hash(declared))
    if call.named is not None and not is_variadic:  # old C calls so where it has no prototype
        declared = replace(declared, variadic=True)
        is_same = out.let(f"or i1 {is_same}, {out.equal(signature, signature_hash(declared))}")
    area = out.add(out.sp(), extra_size)
    sp = out.add(area, out.get(routine, "Routine.stack_size"))
    out.require(out.let(f"and i1 {is_same}, {out.has_room(sp)}"))
    guards.write_hooks(out)
    _spill_extras(out, extras, area, arguments, named)
    if declared.variadic:
        _store_depths(out, frame, declared, area, sp)
    if out.code.wiring.meters:
        out.call("profile_call", "%cpu", out.row(), number)
    return routine, sp


def take_result(out: Emitter, call: Instruction) -> None:
    """The callee has left it in its own frame."""
    assert call.signature
    if call.name is not None and call.type is not VOID:
        frame = out.offset("%frame", out.routine.size)
        value = out.read_slot(convention(call.signature).result, frame)
        out.write_slot(out.routine.slots[call.name], value)
