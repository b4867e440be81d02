"""Loads and stores in optimised code.

The usual access is aligned, is allowed by the back end's shortcut, and involves no odd pointer. It
becomes a few tests and an access by the host. Any other takes the slow path, which is what a draft
always does. Either way it has been tested against the end of memory, so it cannot reach the host's.
"""

from __future__ import annotations

from carat_sim.compiler import hooks
from carat_sim.ir.model import ConstantExpression, Instruction, Value
from carat_sim.ir.types import I64, PTR, Scalar
from carat_sim.machine.chunks import CHANGED, CHUNK
from carat_sim.machine.mechanisms import c
from carat_sim.machine.native import accesses, builder
from carat_sim.machine.native.emitter import Emitter, SlowPath
from carat_sim.machine.native.guards import GuardsOfAccess
from carat_sim.machine.native.words import NONE, Word, Words, llvm_type
from carat_sim.machine.pointers import NOWHERE, PAGE, Access

HIGH_MARK = 1 << 31  # IRREGULAR is above this, and hardly any identity is. A sign is quick to test


def is_usual(instruction: Instruction) -> bool:
    """A constant expression may pin something, which must not happen before the guards."""
    if instruction.opcode == "store":
        value = instruction.operands[0]
        is_address = value.type is PTR and _is_offset(value)
        is_plain = is_address or not isinstance(value, ConstantExpression)
        return is_plain and accesses.is_simple(value.type)
    return instruction.opcode == "load" and accesses.is_simple(instruction.type)


def _is_offset(value: Value) -> bool:
    return isinstance(value, ConstantExpression) and value.instruction.opcode == "getelementptr"


def note_chain(out: Emitter, instruction: Instruction) -> None:
    """Before its hooks, since what they read must wait as well."""
    if out.code.wiring.has_data_caches and instruction in out.routine.chained:
        out.set(_caches(out), "DataCaches.is_chained", 1)


def _caches(out: Emitter) -> str:
    return out.get(out.get("%cpu", "Cpu.bus"), "Bus.caches")


def rewrite(out: Emitter, instruction: Instruction) -> Words:
    """With its hooks."""
    return _load(out, instruction) if instruction.opcode == "load" else _store(out, instruction)


class _FastPath:
    """Of an access, as far as the shadow's `mark` for it."""

    def __init__(self, out: Emitter, instruction: Instruction, type_: Scalar, kind: Access) -> None:
        pointer, size = instruction.operands[-1], type_.stored
        self._out, self._size, self._kind = out, size, kind
        self._guards = GuardsOfAccess(out, pointer, size)
        self._place = accesses.Place(out, pointer)
        # Or so the program says. A pointer can take the fast path only if it is.
        self.is_aligned = instruction.align >= size or type_ is PTR
        self.slow_path = SlowPath(out)
        self._index = "", 0  # `at` less some of its low bits, if that has been worked out
        self.at = self._translate()
        self._guards.try_quickly(self.slow_path)
        self.mark = self._mark_at(*self._index) if self._index[0] else self._mark_at(self.at)
        if not self.is_aligned:  # then it must touch no pointer
            both = out.let(f"or i64 {self.mark}, {self._mark_at(out.add(self.at, size - 1))}")
            self.slow_path.unless(out.equal(both, 0))

    def _translate(self) -> str:
        """Where in Memory it is: within one page, and aligned if it is meant to be."""
        out, slow_path, place = self._out, self.slow_path, self._place
        at, shortcut = place.address, out.code.wiring.shortcut
        unit = self._size if self.is_aligned else 1
        if shortcut == "logging_shortcut":
            self._stay_in_page(at)
            return self._answered(self._log(unit))
        if shortcut and not out.code.pipeline.passes.guards:
            at = self._answered(
                out.call(shortcut, "%cpu", at, self._size, self._kind, place.register)
            )
        self._stay_in_page(at)
        # Rotating the low bits to the top lets one comparison test the alignment too.
        low_bits = unit.bit_length() - 1
        operands: list[tuple[str, object]] = [("i64", at), ("i64", at), ("i64", low_bits)]
        index = out.call_external("llvm.fshr.i64", "i64", operands) if low_bits else at
        count = out.load("i64", "%cpu", builder.field("Cpu.units")[0] + 8 * low_bits)
        slow_path.unless(out.let(f"icmp ult i64 {index}, {count}"))
        self._index = index, low_bits
        return at

    def _log(self, unit: int) -> str:
        """The steps of `logging_shortcut`, with each test known to pass as a rule."""
        out, place, kind = self._out, self._place, self._kind
        pages = out.offset(out.get("%cpu", "Cpu.bus"), builder.field("Bus.open")[0])
        page = out.call("page_entry_shortcut", pages, place.address)
        self.slow_path.unless(out.call("page_allows_shortcut", page, place.address, unit, kind))
        logged = out.get(pages, "OpenPages.logged")
        self.slow_path.unless(out.let(f"icmp ne i64 {logged}, {c.LOG_LENGTH}"))
        at = out.add(place.address, out.get(page, "OpenPage.shift"))
        out.call("log_shortcut", pages, logged, place.address, self._size, kind, place.register)
        return at

    def _stay_in_page(self, address: str) -> None:
        if not self.is_aligned:
            offset = self._out.let(f"and i64 {address}, {PAGE - 1}")
            self.slow_path.unless(self._out.let(f"icmp ule i64 {offset}, {PAGE - self._size}"))

    def _answered(self, at: str) -> str:
        """The back end has counted the access, so the slow path must not ask it again."""
        self.slow_path.carry(at)
        return at

    def _mark_at(self, at: str, dropped_bits: int = 0) -> str:
        out = self._out
        shadow, word = (
            out.get("%cpu", "Cpu.memory.shadow"),
            out.let(f"lshr i64 {at}, {3 - dropped_bits}"),
        )
        mark = out.let(f"load i32, ptr {out.let(f'getelementptr i32, ptr {shadow}, i64 {word}')}")
        return out.let(f"zext i32 {mark} to i64")

    def host_address(self) -> str:
        out, address = self._out, self._place.address
        if out.code.wiring.has_data_caches:
            self._touch_caches()
            if out.code.wiring.meters:
                out.call("profile_charge_miss", "%cpu", out.row())
        if out.code.wiring.has_traffic:
            out.call("traffic_note", "%cpu", self.at, address, self._size, self._kind, 0)
        return out.offset(out.get("%cpu", "Cpu.memory.data"), self.at)

    def _touch_caches(self) -> None:
        out, caches = self._out, _caches(self._out)
        if not self.is_aligned or out.step.instruction in out.routine.chained:
            out.call("slow_caches_touch", caches, self.at, self._size, self._kind)
            return
        missed, done = out.fresh(), out.fresh()
        out.continue_if(out.call("caches_hit_shortcut", caches, self.at), missed)
        out.emit(f"br label %{done}")
        out.begin(missed)
        out.call("slow_caches_touch", caches, self.at, self._size, self._kind)
        out.emit(f"br label %{done}")
        out.begin(done)

    def take_slow_path(self) -> accesses.Place:
        self._place.at = self.slow_path.take(otherwise=str(NOWHERE))
        self._guards.perform()
        return self._place


def _load(out: Emitter, instruction: Instruction) -> Words:
    type_ = instruction.type
    assert isinstance(type_, Scalar)
    may_be_pointer = type_ is PTR or type_ is I64
    fast = _FastPath(out, instruction, type_, Access.READ)
    slow_path = fast.slow_path
    if fast.is_aligned:
        test = f"ult i64 {fast.mark}, {HIGH_MARK}" if may_be_pointer else f"eq i64 {fast.mark}, 0"
        slow_path.unless(out.let(f"icmp {test}"))
    bits = out.load(llvm_type(type_), fast.host_address())
    slow = accesses.load_from(out, fast.take_slow_path(), type_)
    slow_path.rejoin()
    bits = slow_path.merge(llvm_type(type_), bits, slow.bits)
    identity = slow_path.merge("i64", fast.mark, slow.identity) if may_be_pointer else NONE
    return [Word(type_, bits, identity)]


def _store(out: Emitter, instruction: Instruction) -> Words:
    word = out.scalar(instruction.operands[0])
    is_tracked = instruction.attached(hooks.ESCAPE) is not None
    fast = _FastPath(out, instruction, word.type, Access.WRITE)
    if fast.is_aligned and (word.type is PTR or word.type is I64):
        _update_shadow(out, fast, word.identity, is_tracked)
    elif fast.is_aligned or word.identity != NONE:
        fast.slow_path.unless(out.equal(out.let(f"or i64 {fast.mark}, {word.identity}"), 0))
    out.store(word.llvm, word.bits, fast.host_address())
    chunk = out.let(f"lshr i64 {fast.at}, {CHUNK.bit_length() - 1}")
    out.store("i8", CHANGED, out.get("%cpu", "Cpu.memory.chunks"), chunk)
    accesses.store_to(out, fast.take_slow_path(), word, is_tracked)
    fast.slow_path.rejoin()
    return []


def _update_shadow(out: Emitter, fast: _FastPath, identity: str, is_tracked: bool) -> None:
    """There is nothing to do if the word points where it did, and no one wants to hear of that."""
    if is_tracked and identity != NONE:
        wanted = out.let(f"and i32 {out.get('%cpu', 'Cpu.wanted')}, {c.EVERY_ESCAPE}")
        is_same = out.let(
            f"and i1 {out.equal(fast.mark, identity)}, {out.let(f'icmp eq i32 {wanted}, 0')}"
        )
    else:
        is_same = out.equal(out.let(f"or i64 {fast.mark}, {identity}"), 0)
    changed, done = out.fresh(), out.fresh()
    out.continue_if(is_same, changed)
    out.emit(f"br label %{done}")
    out.begin(changed)
    fast.slow_path.unless(out.call("quick_escape", "%cpu", fast.at, identity, is_tracked))
    out.emit(f"br label %{done}")
    out.begin(done)
