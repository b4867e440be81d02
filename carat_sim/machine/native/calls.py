"""Calls. Everything that might leave one to the interpreter is tested before its guards run."""

from __future__ import annotations

from dataclasses import replace
from operator import is_

from carat_sim.ir.model import Constant, Instruction, Signature
from carat_sim.ir.stack import LINK_SIZE, SETJMPS
from carat_sim.ir.types import I1, I32, I64, PTR, VOID, Scalar, Type
from carat_sim.machine.code import signature_hash
from carat_sim.machine.interpreter.linkage import variadic_offsets
from carat_sim.machine.interpreter.operands import lane_type
from carat_sim.machine.libm import IN_NATIVE_CODE
from carat_sim.machine.mechanisms import c, has_mechanism
from carat_sim.machine.native import guards, intrinsics, varargs
from carat_sim.machine.native.accesses import (
    align_depth,
    argument_offset,
    in_stack,
    narrow,
    widen,
)
from carat_sim.machine.native.arithmetic import resize
from carat_sim.machine.native.builder import field
from carat_sim.machine.native.emitter import Emitter
from carat_sim.machine.native.words import TooRare, Word, Words, require_small
from carat_sim.machine.pointers import ENTRY_SIZE
from carat_sim.machine.slots import convention


def _passes_as(given: Type, proper: Type) -> bool:
    """Old C declares `malloc(unsigned)`, and takes `free` to return an int."""
    return given is proper or (given in (I1, I32, I64) and proper in (I32, I64))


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
    if not out.in_library:
        out.require(out.has_room(out.add(out.sp(), LINK_SIZE)))
    arguments = [out.scalar(each) for each in call.arguments]
    if symbol in IN_NATIVE_CODE:
        result = intrinsics.mathematics(out, symbol, *arguments)
        guards.write_hooks(out)
        return [result]
    if has_mechanism(f"{symbol}_is_usual"):
        words = [widen(out, each) for each in arguments]
        out.save()
        out.require(out.call(f"{symbol}_is_usual", "%cpu", *words))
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


def is_import(out: Emitter, call: Instruction) -> bool:
    """Whether the program is calling the shared library."""
    return call.callee in out.code.imports


def _with_constants_cut(call: Instruction, declared: Signature) -> Instruction:
    """Old C that has no prototype often passes a `sizeof` to a function that takes an int."""
    assert call.signature
    operands, types = list(call.operands), list(call.signature.parameters)
    for at, (given, wanted) in enumerate(zip(call.arguments, declared.parameters, strict=False)):
        if isinstance(given, Constant) and (given.type, wanted) == (I64, I32):
            operands[at], types[at] = Constant(given.bits % 2**32, I32), I32
    signature = replace(call.signature, parameters=tuple(types))
    return replace(call, operands=operands, signature=signature)


def begin_callee(out: Emitter, call: Instruction) -> tuple[str, str]:
    """Start the callee's frame, just after this one. Returns it, and the callee's Routine."""
    if call.callee in out.code.program.module.bodies:
        call = _with_constants_cut(call, out.code.pipeline.outline(call.callee)[0])
    assert call.signature
    for type_ in (call.type, *call.signature.parameters):
        require_small(type_)
    arguments = [out.value(each) for each in call.arguments]
    frame = out.offset("%frame", out.routine.size)
    if call.callee in out.code.program.module.bodies:
        callee, sp = _direct(out, call, arguments, frame)
    elif is_import(out, call):
        callee, sp = _into_library(out, call, arguments, frame)
    else:
        callee, sp = _indirect(out, call, arguments, frame)
    out.set(frame, "Frame.routine", out.load("i32", callee, field("Routine.number")[0]))
    out.set(frame, "Frame.pc", 0)
    out.set(frame, "Frame.caller", out.routine.size)
    out.set(frame, "Frame.flags", 0)
    if out.in_library or is_import(out, call):
        out.set(frame, "Frame.library_sp", out.let(f"trunc i64 {sp} to i16"))
        sp = out.get("%frame", "Frame.sp")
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
    _spill_extras(out, extras, area, arguments, named, out.in_library)
    for position, size, at in copies:
        copy = in_stack(out, at)
        out.save()
        source = arguments[position][0]
        if out.code.pipeline.passes.knows_objects:
            ends = copy.identity, copy.bits, source.identity, source.bits
            out.ask("check_library_copy", *ends, size)
        out.ask("user_copy", copy.bits, source.bits, size, False)
        arguments[position] = [copy]
    if layout.is_dynamic:
        _store_depths(out, frame, declared, (out.sp(), area, sp))
    return out.routine_named(call.callee), sp


def _spill_extras(
    out: Emitter,
    extras: list[tuple[int, int]],
    area: str,
    arguments: list[Words],
    named: int,
    for_library: bool,
) -> None:
    for position, offset in extras:
        if for_library:
            varargs.spill_for_library(out, out.add(area, -offset), arguments[position])
        else:
            varargs.spill(out, in_stack(out, out.add(area, -offset)), arguments[position])
    del arguments[named:]


def _store_depths(out: Emitter, frame: str, declared: Signature, depths: tuple[str, ...]) -> None:
    for which, depth in enumerate(depths):
        out.store("i64", depth, frame, 8 * (convention(declared).end + which))


def _indirect(
    out: Emitter, call: Instruction, arguments: list[Words], frame: str
) -> tuple[str, str]:
    offset = out.let(f"sub i64 {out.scalar(call.operands[-1]).bits}, {out.code_start()}")
    low_bits = ENTRY_SIZE.bit_length() - 1
    operands: list[tuple[str, object]] = [("i64", offset), ("i64", offset), ("i64", low_bits)]
    number = out.call_external("llvm.fshr.i64", "i64", operands)  # huge, if it is misaligned
    count = out.of_image("total" if out.in_library else "count")
    out.require(out.let(f"icmp ult i64 {number}, {count}"))
    routine = _routine(out, number)
    sp = _as_described(out, call, arguments, frame, routine)
    if out.code.wiring.meters:
        out.call("profile_call", "%cpu", out.row(), number)
    return routine, sp


def _into_library(
    out: Emitter, call: Instruction, arguments: list[Words], frame: str
) -> tuple[str, str]:
    out.require(out.get(out.fact("%cpu", "Cpu.context"), "Context.may_call_library"))
    out.require(out.has_room(out.add(out.sp(), LINK_SIZE)))
    routine = out.get(out.routine_named(call.callee), "Routine.definition")
    return routine, _as_described(out, call, arguments, frame, routine)


def _as_described(
    out: Emitter, call: Instruction, arguments: list[Words], frame: str, routine: str
) -> str:
    """For a callee that is known only by its Routine. That must have just this call's type."""
    assert call.signature
    if call.signature.by_value:
        raise TooRare
    given, named = call.signature, len(arguments) if call.named is None else call.named
    is_variadic = named < len(arguments)
    declared = Signature(given.result, given.parameters[:named], variadic=is_variadic)
    extras, extra_size = variadic_offsets(given, named)
    signature = out.get(routine, "Routine.signature")
    is_same = out.equal(signature, signature_hash(declared))
    if call.named is not None and not is_variadic:  # old C calls so where it has no prototype
        declared = replace(declared, variadic=True)
        is_same = out.let(f"or i1 {is_same}, {out.equal(signature, signature_hash(declared))}")
    for_library = out.in_library or is_import(out, call)
    base = "0" if is_import(out, call) else out.sp()
    area = out.add(base, extra_size)
    sp = out.add(area, out.get(routine, "Routine.stack_size"))
    out.require(out.let(f"and i1 {is_same}, {out.has_room(sp, for_library)}"))
    guards.write_hooks(out)
    _spill_extras(out, extras, area, arguments, named, for_library)
    if declared.variadic:
        _store_depths(out, frame, declared, (base, area, sp))
    return sp


def take_result(out: Emitter, call: Instruction) -> None:
    """The callee has left it in its own frame."""
    assert call.signature
    if call.name is not None and call.type is not VOID:
        frame = out.offset("%frame", out.routine.size)
        value = out.read_slot(convention(call.signature).result, frame)
        out.write_slot(out.routine.slots[call.name], value)
        out.echo(call.name, value)
