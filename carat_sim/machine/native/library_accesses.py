"""Loads and stores in the shared library's optimised code.

Most are to its own memory, which needs only a test of the bounds. Any other takes the slow path.
"""

from __future__ import annotations

from carat_sim.ir.model import Instruction
from carat_sim.ir.types import I64, PTR, Scalar
from carat_sim.machine.chunks import CHANGED, CHUNK
from carat_sim.machine.native import accesses, guards
from carat_sim.machine.native.emitter import Emitter, SlowPath
from carat_sim.machine.native.fast_accesses import HIGH_MARK
from carat_sim.machine.native.words import NONE, Word, Words, llvm_type
from carat_sim.machine.pointers import LIBRARY_START


def rewrite(out: Emitter, instruction: Instruction) -> Words:
    """With its hooks."""
    guards.write_hooks(out)
    is_load = instruction.opcode == "load"
    word = None if is_load else out.scalar(instruction.operands[0])
    type_ = word.type if word else instruction.type
    assert isinstance(type_, Scalar)
    may_be_pointer = type_ is PTR or type_ is I64
    place = accesses.Place(out, instruction.operands[-1])

    slow_path = SlowPath(out)
    memory = out.of_context("library_memory")
    offset = out.let(f"sub i64 {place.address}, {LIBRARY_START}")
    slow_path.unless(out.let(f"icmp ult i64 {offset}, {out.fact(memory, 'LibraryMemory.size')}"))
    slow_path.unless(out.equal(out.let(f"and i64 {offset}, {type_.stored - 1}"), 0))
    at = out.add(offset, out.fact(memory, "LibraryMemory.at"))
    index = out.let(f"lshr i64 {at}, 3")
    shadow = out.let(f"getelementptr i32, ptr {out.get('%cpu', 'Cpu.memory.shadow')}, i64 {index}")
    mark = out.let(f"zext i32 {out.load('i32', shadow)} to i64")
    marks = out.let(f"or i64 {mark}, {word.identity}") if word else mark
    slow_path.unless(out.let(f"icmp ult i64 {marks}, {HIGH_MARK if may_be_pointer else 1}"))
    host = out.offset(out.get("%cpu", "Cpu.memory.data"), at)

    if word:
        out.store(word.llvm, word.bits, host)
        if may_be_pointer:
            out.store("i32", out.let(f"trunc i64 {word.identity} to i32"), shadow)
        chunk = out.let(f"lshr i64 {at}, {CHUNK.bit_length() - 1}")
        out.store("i8", CHANGED, out.get("%cpu", "Cpu.memory.chunks"), chunk)
        slow_path.take()
        accesses.store_to(out, place, word, is_tracked=True)
        slow_path.rejoin()
        return []
    bits = out.load(llvm_type(type_), host)
    slow_path.take()
    slow = accesses.load_from(out, place, type_)
    slow_path.rejoin()
    bits = slow_path.merge(llvm_type(type_), bits, slow.bits)
    identity = slow_path.merge("i64", mark, slow.identity) if may_be_pointer else NONE
    return [Word(type_, bits, identity)]
