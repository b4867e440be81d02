"""Throwing and catching. `libc/exceptions.c` finds the frame, and the dispatcher enters it."""

from __future__ import annotations

from carat_sim.ir.model import Global, Instruction
from carat_sim.ir.types import I32, PTR
from carat_sim.machine.code import FIRST_TYPE_ID
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native import calls, guards
from carat_sim.machine.native.emitter import Emitter
from carat_sim.machine.native.words import TooRare, Word, Words


def unwinds(out: Emitter, instruction: Instruction) -> bool:
    is_throw = instruction.callee == "__sim_unwind" and instruction.callee in out.code.library
    return is_throw or instruction.opcode == "resume"


def begin_unwinding(out: Emitter, instruction: Instruction) -> Word:
    """All that comes before it is counted. Returns the exception."""
    if out.code.wiring.meters:
        raise TooRare
    exception = out.value(instruction.operands[0])[0]
    if instruction.is_call:
        calls.call_library(out, instruction)
        return exception
    out.save()
    out.require(out.call("unwinding_can_land", "%cpu"))
    guards.write_hooks(out)
    return exception


def finish_unwinding(out: Emitter, exception: Word, left: str) -> None:
    out.set("%cpu", "Cpu.left", left)
    out.store("i64", 0, "%uncounted")
    out.call("unwinding_land", "%cpu", exception.bits, exception.identity)
    out.emit(f"ret i64 {c.EXIT_UNWOUND}")


def landing_pad(out: Emitter, instruction: Instruction) -> Words:
    context = out.fact("%cpu", "Cpu.context")
    identity = out.get(context, "Context.exception.identity")
    distance = out.call("distance_moved", "%cpu", identity)
    address = out.add(out.get(context, "Context.exception.bits"), distance)
    return [Word(PTR, address, identity), Word(I32, out.get(context, "Context.selector"))]


def type_id(out: Emitter, call: Instruction) -> Words:
    """As `Code.type_id`, from the type's link."""
    type_info = call.operands[0]
    if not isinstance(type_info, Global) or type_info.name not in out.code.globals:
        raise TooRare
    offset = out.link(out.links.places[type_info.name])
    place = out.let(f"udiv i64 {offset}, {c.ffi.sizeof('Symbol')}")
    return [Word(I32, out.let(f"trunc i64 {out.add(place, FIRST_TYPE_ID)} to i32"))]
