"""Variadic arguments, in the layout that `interpreter/linkage.py` gives them."""

from __future__ import annotations

from carat_sim.ir.model import Instruction
from carat_sim.ir.types import I64, PTR
from carat_sim.machine.interpreter.linkage import REGISTERS_USED_UP
from carat_sim.machine.native.accesses import check_object, in_stack, widen
from carat_sim.machine.native.arithmetic import as_integer
from carat_sim.machine.native.emitter import Emitter
from carat_sim.machine.native.words import TooRare, Word, Words
from carat_sim.machine.pointers import Access
from carat_sim.machine.slots import VARARGS


def spill(out: Emitter, target: Word, value: Words) -> None:
    if len(value) != 1 or value[0].type.bits > 64:
        raise TooRare
    (word,) = value
    out.save()
    if word.type is PTR or word.type is I64:
        is_tracked = word.type is PTR or out.code.pipeline.passes.exact_tracking
        check_object(out, target, 8, Access.WRITE)
        out.ask("user_write_pointer", target.bits, word.bits, word.identity, is_tracked)
    else:
        number = widen(out, out.observe(word))
        check_object(out, target, word.type.stored, Access.WRITE)
        out.ask("user_write_int", target.bits, number, word.type.stored)


def spill_for_library(out: Emitter, depth: str, value: Words) -> None:
    if len(value) != 1:
        raise TooRare
    whole = as_integer(out, value[0])
    out.save()
    for done in range(0, whole.type.stored, 8):
        part = Word(whole.type, out.let(f"lshr {whole}, {8 * done}"))
        out.ask("library_stack_put", out.add(depth, -done), widen(out, part), value[0].identity)


def va_start(out: Emitter, call: Instruction) -> Words:
    if out.step.hooks or not out.routine.layout.is_dynamic:
        raise TooRare
    depth = out.saved_depth(VARARGS)
    if not out.in_library:
        out.require(out.let(f"icmp sgt i64 {depth}, {out.of_context('stack.floor')}"))
    _begin(out, out.scalar(call.operands[0]), in_stack(out, depth))
    return []


def va_copy(out: Emitter, call: Instruction) -> Words:
    if out.step.hooks:
        raise TooRare
    target, source = map(out.scalar, call.arguments)
    cursor = _cursor(out, source)
    out.require(out.equal(out.let(f"and i64 {cursor.bits}, 7"), 0))
    out.save()
    check_object(out, cursor, 8, Access.READ)
    at = out.ask("user_place_of_word", cursor.bits)
    identity = out.ask("read_identity", at)
    _begin(out, target, Word(PTR, out.call("peek_bits", "%cpu", at, 8), identity))
    return []


def _cursor(out: Emitter, va_list: Word) -> Word:
    is_pointer = out.code.program.module.has_pointer_va_list(out.routine.name)
    return va_list if is_pointer else va_list._replace(bits=out.add(va_list.bits, 8))


def _begin(out: Emitter, va_list: Word, area: Word) -> None:
    out.save()
    cursor = _cursor(out, va_list)
    if cursor != va_list:
        size = len(REGISTERS_USED_UP)
        contents = out.scratch(size)
        out.store(f"i{8 * size}", int.from_bytes(REGISTERS_USED_UP, "little"), contents)
        check_object(out, va_list, size, Access.WRITE)
        out.ask("user_write", va_list.bits, contents, size)
    spill(out, cursor, [area])
