"""Addresses, loads and stores.

The usual access is aligned, is allowed by the back end's shortcut, and leaves the shadow as it
was. Any other is made by `protection/accesses.c`. Either way, its physical address has been tested
against the end of memory, so no program can reach the host's.
"""

from __future__ import annotations

from carat_sim.compiler import hooks
from carat_sim.ir.model import Instruction, Value, address_terms
from carat_sim.ir.stack import STACK_ALIGNMENT
from carat_sim.ir.types import I64, PTR, Scalar, Type, int_type, scalars_in
from carat_sim.machine.chunks import CHANGED, CHUNK
from carat_sim.machine.interpreter.accesses import KEEPS_OLD_IF
from carat_sim.machine.interpreter.operands import lane_type
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native import arithmetic
from carat_sim.machine.native.arithmetic import as_integer, from_integer, resize
from carat_sim.machine.native.emitter import (
    NONE,
    Emitter,
    SlowPath,
    TooRare,
    Word,
    Words,
    llvm_type,
    require_small,
)
from carat_sim.machine.pointers import NOWHERE, Access

_IRREGULAR = (1 << 32) - 1  # as in escapes.h


def element_address(out: Emitter, instruction: Instruction) -> Words:
    offset, terms = address_terms(instruction)
    base = out.scalar(instruction.operands[0])
    if instruction.type is not PTR:
        raise TooRare
    address = base.bits
    for index, scale in terms:
        (word,) = out.number(index)
        address = out.add(address, out.let(f"mul {resize(out, word, I64, True)}, {scale}"))
    return [
        Word(PTR, out.add(address, (offset + (1 << 63)) % (1 << 64) - (1 << 63)), base.identity)
    ]


def in_stack(out: Emitter, depth: str) -> Word:
    facts = out.path.facts
    if "top" not in facts:
        lowest = out.load("i64", out.of_context("stack.block.address"))
        facts["top"] = out.add(lowest, out.of_context("stack.origin"))
    address = out.let(f"sub i64 {facts['top']}, {depth}")
    return Word(PTR, address, out.of_context("stack.block.identity"))


def has_room(out: Emitter, depth: str) -> str:
    return out.let(f"icmp ule i64 {depth}, {out.of_context('stack.room')}")


def check_object(out: Emitter, pointer: Word, size: int, kind: Access) -> None:
    """For an access that has no guard of its own."""
    if out.code.pipeline.passes.checks_objects:
        out.ask("bus_check_object", pointer.identity, pointer.bits, size, kind)


def align_depth(out: Emitter, depth: str, align: int) -> str:
    align = max(align, STACK_ALIGNMENT)
    return out.let(f"and i64 {out.add(depth, align - 1)}, {-align}")


def alloca(out: Emitter, instruction: Instruction) -> Words:
    if fixed := out.routine.layout.slots.get(instruction.result.name):
        return _variable(out, instruction, out.add(out.sp(), -fixed[0]), fixed[1])
    arithmetic.require_host_type(lane_type(instruction.operands[0].type))
    count = resize(out, out.number(instruction.operands[0])[0], I64)
    size = instruction.element.size
    out.require(out.let(f"icmp ult {count}, {(1 << 48) // max(size, 1)}"))
    length = out.let(f"mul {count}, {size}")
    depth = align_depth(out, out.add(out.sp(), length), instruction.align)
    out.require(has_room(out, depth))
    out.set("%frame", "Frame.sp", depth)
    return _variable(out, instruction, depth, length)


def _variable(out: Emitter, alloca: Instruction, depth: str, size: object) -> Words:
    pointer = in_stack(out, depth)
    if alloca.attached(hooks.NEW_OBJECT):
        number = out.get("%frame", "Frame.routine")
        identity = out.call("local_begin", "%cpu", pointer.bits, size, number, out.pc)
        pointer = pointer._replace(identity=identity)
    return [pointer]


class _Unanswered:
    """An access that the back end has not been asked about. A draft has no fast path."""

    def __init__(self, out: Emitter, pointer: Value) -> None:
        self.address = out.scalar(pointer).bits
        self.at = str(NOWHERE)
        self.register = out.base_register(pointer)


class _Access(_Unanswered):
    """The fast path of an aligned access of at most a word, as far as its shadow."""

    def __init__(self, out: Emitter, pointer: Value, size: int, kind: Access) -> None:
        super().__init__(out, pointer)
        self._out, self._size, self._kind = out, size, kind
        self.at = self.address
        if (shortcut := out.code.wiring.shortcut) and not out.code.pipeline.passes.guards:
            self.at = out.call(shortcut, "%cpu", self.address, size, kind, self.register)
        self._data = out.fact("%cpu", "Cpu.memory.data")
        shadow, end = out.fact("%cpu", "Cpu.memory.shadow"), out.fact("%cpu", "Cpu.memory.size")
        is_answered = "true" if self.at == self.address else out.let(f"icmp ne i64 {self.at}, -1")
        self.slow_path = SlowPath(out, is_answered)
        # Rotating the low bits to the top lets one comparison test the alignment too.
        low_bits = size.bit_length() - 1
        operands: list[tuple[str, object]] = [("i64", self.at), ("i64", self.at), ("i64", low_bits)]
        index = out.call_external("llvm.fshr.i64", "i64", operands)
        limit = out.let(f"lshr i64 {end}, {low_bits}")
        self.slow_path.unless(out.let(f"icmp ult i64 {index}, {limit}"))
        word = out.let(f"lshr i64 {index}, {3 - low_bits}")
        mark = out.let(f"load i32, ptr {out.let(f'getelementptr i32, ptr {shadow}, i64 {word}')}")
        self.mark = out.let(f"zext i32 {mark} to i64")

    def host_address(self) -> str:
        out = self._out
        if out.code.wiring.has_data_caches:
            caches = out.get(out.get("%cpu", "Cpu.bus"), "Bus.caches")
            out.call("caches_touch", caches, self.at, self._size)
            if out.code.wiring.meters:
                out.call("profile_charge_miss", "%cpu", out.row())
        if out.code.wiring.has_traffic:
            out.call("traffic_note", "%cpu", self.at, self.address, self._size, self._kind)
        return out.offset(self._data, self.at)


def _is_simple(type_: Type) -> bool:
    return isinstance(type_, Scalar) and type_.bits in (8, 16, 32, 64)


def load(out: Emitter, instruction: Instruction) -> Words:
    (pointer,), type_ = instruction.operands, instruction.type
    if not _is_simple(type_):
        return _read(out, _reach(out, pointer, type_, Access.READ), type_)
    assert isinstance(type_, Scalar)
    if out.is_draft:
        return [_load_slowly(out, _Unanswered(out, pointer), type_)]
    may_be_pointer = type_ is PTR or type_ is I64
    access = _Access(out, pointer, type_.stored, Access.READ)
    slow_path = access.slow_path
    test = f"ne i64 {access.mark}, {_IRREGULAR}" if may_be_pointer else f"eq i64 {access.mark}, 0"
    slow_path.unless(out.let(f"icmp {test}"))
    bits = out.load(llvm_type(type_), access.host_address())
    slow_path.take()
    slow = _load_slowly(out, access, type_)
    slow_path.rejoin()
    bits = slow_path.merge(llvm_type(type_), bits, slow.bits)
    identity = slow_path.merge("i64", access.mark, slow.identity) if may_be_pointer else NONE
    return [Word(type_, bits, identity)]


def _load_slowly(out: Emitter, access: _Unanswered, type_: Scalar) -> Word:
    out.save()
    if type_ is PTR or type_ is I64:
        bits = out.ask("access_load_word", access.at, access.address, access.register)
        return Word(type_, bits, out.get(out.offset("%cpu", argument_offset(0)), "Value.identity"))
    bits = out.ask("access_load", access.at, access.address, type_.stored, access.register)
    return narrow(out, bits, type_)


def store(out: Emitter, instruction: Instruction) -> Words:
    """A host store will do if the shadow stays as it is, and no event is wanted."""
    operand, pointer = instruction.operands
    value = out.value(operand)
    type_ = operand.type
    if not _is_simple(type_):
        _write(out, instruction, _reach(out, pointer, type_, Access.WRITE), value, type_)
        return []
    (word,) = value
    is_tracked = instruction.attached(hooks.ESCAPE) is not None
    if out.is_draft:
        _store_slowly(out, _Unanswered(out, pointer), word, is_tracked)
        return []
    chunks = out.fact("%cpu", "Cpu.memory.chunks")
    access = _Access(out, pointer, type_.stored, Access.WRITE)
    slow_path = access.slow_path
    slow_path.unless(out.equal(access.mark, word.identity))  # it points where the old word did
    if word.identity != NONE:
        is_quiet = out.equal(word.identity, 0)
        if is_tracked:
            wanted = out.let(f"and i32 {out.get('%cpu', 'Cpu.wanted')}, {c.EVENT_ESCAPE}")
            is_quiet = out.let(f"or i1 {is_quiet}, {out.let(f'icmp eq i32 {wanted}, 0')}")
            slow_path.unless(out.let(f"icmp ne i64 {access.mark}, {_IRREGULAR}"))
        slow_path.unless(is_quiet)
    out.store(word.llvm, word.bits, access.host_address())
    out.store("i8", CHANGED, chunks, out.let(f"udiv i64 {access.at}, {CHUNK}"))
    slow_path.take()
    _store_slowly(out, access, word, is_tracked)
    slow_path.rejoin()
    return []


def _store_slowly(out: Emitter, access: _Unanswered, word: Word, is_tracked: bool) -> None:
    out.save()
    place = access.at, access.address
    if word.identity == NONE:
        out.ask("access_store", *place, word.type.stored, access.register, widen(out, word))
    else:
        out.ask("access_store_word", *place, access.register, word.bits, word.identity, is_tracked)


def argument_offset(position: int) -> int:
    return int(c.ffi.offsetof("Cpu", "arguments", position))


def widen(out: Emitter, word: Word) -> str:
    return resize(out, as_integer(out, word), I64).bits


def narrow(out: Emitter, bits: str, type_: Scalar) -> Word:
    return from_integer(out, resize(out, Word(I64, bits), int_type(type_.bits)), type_)


# Every other access takes the interpreter's steps, one by one.


def _reach(out: Emitter, pointer: Value, type_: Type, kind: Access) -> str:
    require_small(type_)
    scalars = [scalar for _, scalar in scalars_in(type_)]
    if any(each.bits % 8 and len(scalars) > 1 for each in scalars):
        raise TooRare
    address = out.scalar(pointer).bits
    out.save()
    return out.ask("access_reach", address, type_.stored, kind, out.base_register(pointer))


def _read(out: Emitter, at: str, type_: Type) -> Words:
    value = []
    for offset, scalar in scalars_in(type_):
        place = out.add(at, offset)
        identity = NONE
        if scalar is PTR or scalar is I64:
            identity = out.ask("read_identity", place)
        else:
            out.ask("escapes_expose", place, scalar.stored)
        stored = int_type(8 * scalar.stored)
        bits = Word(stored, out.load(stored.text, out.fact("%cpu", "Cpu.memory.data"), place))
        word = from_integer(out, resize(out, bits, int_type(scalar.bits)), scalar)
        value.append(word._replace(identity=identity))
    return value


def _write(out: Emitter, instruction: Instruction, at: str, value: Words, type_: Type) -> None:
    is_tracked = instruction.attached(hooks.ESCAPE) is not None
    for (offset, scalar), word in zip(scalars_in(type_), value, strict=True):
        if scalar is PTR or scalar is I64:
            out.ask("write_word", out.add(at, offset), word.bits, word.identity, is_tracked)
            continue
        whole = as_integer(out, word)
        for done in range(0, scalar.stored, 8):
            part = widen(out, Word(whole.type, out.let(f"lshr {whole}, {8 * done}")))
            out.ask("write_bits", out.add(at, offset + done), min(8, scalar.stored - done), part)
    out.ask("access_finish")


def read_modify_write(out: Emitter, instruction: Instruction) -> Words:
    (pointer, operand), operation = instruction.operands, instruction.predicate
    if operation not in ("xchg", "add", "sub", "and", "or", "xor", *KEEPS_OLD_IF):
        raise TooRare
    given = out.scalar(operand)
    at = _reach(out, pointer, given.type, Access.WRITE)
    (old,) = _read(out, at, given.type)
    new = given
    if operation in KEEPS_OLD_IF:
        keeps = arithmetic.holds(out, KEEPS_OLD_IF[operation], old, given)
        new = arithmetic.choose(out, keeps, old, given)
    elif operation != "xchg":
        new = arithmetic.calculate(out, operation, old, given)
    _write(out, instruction, at, [new], given.type)
    return [old]


def compare_exchange(out: Emitter, instruction: Instruction) -> Words:
    pointer, expected, new = instruction.operands
    wanted, given = out.scalar(expected), out.scalar(new)
    at = _reach(out, pointer, given.type, Access.WRITE)
    (old,) = _read(out, at, given.type)
    is_same = arithmetic.holds(out, "eq", old, wanted)
    _write(out, instruction, at, [arithmetic.choose(out, is_same, given, old)], given.type)
    return [old, is_same]
