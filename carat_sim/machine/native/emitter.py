"""What the rewriting of every instruction shares: registers, counts, and the ways to stop.

Native code is made of *trees*. Each starts at a root, where all of the frame's registers are in
their slots and the counts are up to date. Inside a tree, temporaries stay in the host's registers
and counts run up uncounted. Both are written back only on the way out.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from carat_sim.ir.model import (
    Aggregate,
    BlockAddress,
    Constant,
    ConstantExpression,
    Global,
    Instruction,
    Local,
    Value,
)
from carat_sim.ir.shapes import stem
from carat_sim.ir.types import DOUBLE, FLOAT, Scalar, scalars_in
from carat_sim.machine.code import Code
from carat_sim.machine.counts import Counts
from carat_sim.machine.mechanisms import c, has_mechanism
from carat_sim.machine.native import builder
from carat_sim.machine.native.builder import Builder
from carat_sim.machine.native.links import FIRST_LABEL, links_of
from carat_sim.machine.native.words import NONE, TooRare, Word, Words, llvm_type, require_small
from carat_sim.machine.pointers import ENTRY_SIZE, LIBRARY_CODE, LIBRARY_STACK
from carat_sim.machine.routine import Routine
from carat_sim.machine.slots import Place, Slot
from carat_sim.machine.steps import Step


@cache
def _packed(uncounted: Counts) -> int:
    """As the one word that an `Uncounted` is."""
    return int.from_bytes(c.ffi.buffer(c.ffi.new("Uncounted *", uncounted._asdict())), "little")


@dataclass
class Path:
    """What is known at one point of a tree."""

    left: str  # how many instructions could still run, at its root
    uncounted: Counts = field(default_factory=Counts)
    known: dict[str, Words] = field(default_factory=dict)
    unsaved: set[str] = field(default_factory=set)  # the temporaries that are not in their slots
    facts: dict[str, str] = field(default_factory=dict)  # what has been loaded, and cannot change

    def copy(self) -> Path:
        return Path(
            self.left, self.uncounted, dict(self.known), set(self.unsaved), dict(self.facts)
        )


class Emitter(Builder):
    def __init__(
        self,
        code: Code,
        routine: Routine,
        rewrite: Callable[[Emitter, Instruction], Words],
        is_draft: bool,
    ) -> None:
        super().__init__(is_draft)
        self.links = links_of(code, routine.number)
        self.code = code
        self.routine = routine
        self.in_library = routine.in_library
        self.rewrite = rewrite
        self.pc = 0
        self.is_in_slow_path = False
        self.path = Path("%left")

    @property
    def step(self) -> Step:
        return self.routine.steps[self.pc]

    # The machine

    def fact(self, struct: str, path: str) -> str:
        """A field that keeps its value for as long as native code runs."""
        if path not in self.path.facts:
            self.path.facts[path] = self.get(struct, path)
        return self.path.facts[path]

    def of_context(self, name: str) -> str:
        return self.fact(self.fact("%cpu", "Cpu.context"), f"Context.{name}")

    def of_image(self, name: str) -> str:
        return self.fact(self.of_context("image"), f"Image.{name}")

    def link(self, place: int, type_: str = "i64") -> str:
        if f"link {place}" not in self.path.facts:
            links = self.fact("%self", "Routine.links")
            self.path.facts[f"link {place}"] = self.load(type_, links, 8 * place)
        return self.path.facts[f"link {place}"]

    def routine_named(self, function: str) -> str:
        is_own = function == self.routine.name
        return "%self" if is_own else self.link(self.links.places[function], "ptr")

    def own_number(self) -> str:
        return self.fact("%self", "Routine.number")

    def base_register(self, pointer: Value) -> object:
        base = self.routine.base(pointer)
        if isinstance(base, Global) and stem(base.name) != base.name and not self.in_library:
            return self.link(self.links.places[base.name] + 1)
        return self.routine.base_register(base)

    def first_label(self) -> str:
        return self.add(self.of_image("start"), self.link(FIRST_LABEL))

    def sp(self) -> str:
        """How much is in use of the stack that its frame is on."""
        if self.in_library:
            return self.let(f"zext i16 {self.fact('%frame', 'Frame.library_sp')} to i64")
        read = self.get if self.routine.layout.is_dynamic else self.fact
        return read("%frame", "Frame.sp")

    def has_room(self, depth: str, in_library: bool = False) -> str:
        room = LIBRARY_STACK if in_library or self.in_library else self.of_context("stack.room")
        return self.let(f"icmp ule i64 {depth}, {room}")

    def code_start(self) -> str:
        return str(LIBRARY_CODE) if self.in_library else self.of_image("start")

    def saved_depth(self, which: int) -> str:
        return self.load("i64", "%frame", 8 * (self.routine.convention.end + which))

    # Registers

    def read_slot(self, slot: Slot, frame: str = "%frame") -> Words:
        require_small(slot.type)
        return [self._read_place(place, frame) for place in slot.places]

    def _read_place(self, place: Place, frame: str) -> Word:
        bits = self.load(llvm_type(place.type), frame, 8 * place.word)
        identity = self.load("i64", frame, 8 * place.word + 8) if place.has_identity else NONE
        return Word(place.type, bits, identity)

    def write_slot(self, slot: Slot, value: Words, frame: str = "%frame") -> None:
        for place, word in zip(slot.places, value, strict=True):
            self.store(word.llvm, word.bits, frame, 8 * place.word)
            if place.has_identity:
                self.store("i64", word.identity, frame, 8 * place.word + 8)

    def define(self, register: str, value: Words) -> None:
        slot = self.routine.slots[register]
        pairs = zip(slot.places, value, strict=True)
        value = [word if place.has_identity else self.observe(word) for place, word in pairs]
        self.path.known[register] = value
        if register in self.routine.last_uses:
            self.path.unsaved.add(register)
        else:
            self.write_slot(slot, value)
        self.echo(register, value)

    def echo(self, register: str, value: Words) -> None:
        if echo := self.routine.variables.echoes.get(register):
            (word,) = value
            self.write_slot(echo, [word])
            has_moved = self.get(self.get("%cpu", "Cpu.table"), "AllocationTable.has_moved_any")
            correct, done = self.fresh(), self.fresh()
            self.emit(f"br i1 {has_moved}, label %{correct}, label %{done}")
            self.begin(correct)
            moved = self.call("distance_moved", "%cpu", word.identity)
            self.write_slot(echo, [word._replace(bits=self.let(f"sub i64 {word.bits}, {moved}"))])
            self.emit(f"br label %{done}")
            self.begin(done)

    def spill(self, pc: int) -> None:
        """Write back the temporaries that instruction `pc`, or a later one, will need."""
        for register in sorted(self.path.unsaved):
            if self.routine.last_uses[register] >= pc:
                self.write_slot(self.routine.slots[register], self.path.known[register])
        self.path.unsaved.clear()

    # Operands

    def value(self, operand: Value) -> Words:
        require_small(operand.type)
        match operand:
            case Local(name):
                if name not in self.path.known:
                    self.path.known[name] = self.read_slot(self.routine.slots[name])
                return self.path.known[name]
            case Constant(bits, type_):
                return [self.constant(scalar, bits) for _, scalar in scalars_in(type_)]
            case Global(name, Scalar() as pointer):
                return [Word(pointer, *self._symbol(name))]
            case BlockAddress(function, label, Scalar() as pointer):
                if function == self.routine.name:
                    return [Word(pointer, self.add(self.first_label(), self.links.labels[label]))]
            case Aggregate(elements):
                return [word for each in elements for word in self.value(each)]
            case ConstantExpression(instruction):
                return self.rewrite(self, instruction)
        raise TooRare

    def scalar(self, operand: Value) -> Word:
        if not isinstance(operand.type, Scalar):
            raise TooRare
        return self.value(operand)[0]

    def constant(self, type_: Scalar, bits: int) -> Word:
        if type_ is FLOAT or type_ is DOUBLE:
            return Word(type_, f"bitcast (i{type_.bits} {bits} to {type_})")
        return Word(type_, str(bits))

    def _code_address(self, function: str) -> str:
        if function not in self.code.numbers:
            return "0"
        number = self.get(self.routine_named(function), "Routine.number")
        return self.add(self.code_start(), self.let(f"mul i64 {number}, {ENTRY_SIZE}"))

    def _symbol(self, name: str) -> tuple[str, str]:
        """Code reaches a variable through a table, as through a GOT."""
        table = "globals" if name in self.code.globals else "thread_locals"
        if name not in getattr(self.code, table):
            return self._code_address(name), NONE
        if self.in_library:
            return self.link(self.links.places[name]), NONE
        facts = self.path.facts
        if f"&{name}" not in facts:
            symbol = self.offset(self.of_context(table), self.link(self.links.places[name]))
            facts[f"&{name}"] = self.load("i64", self.get(symbol, "Symbol.address"))
            facts[f"#{name}"] = self.get(symbol, "Symbol.identity")
        return facts[f"&{name}"], facts[f"#{name}"]

    def observe(self, word: Word) -> Word:
        """A value as a mere number. If it was an address, that pins its allocation."""
        if word.identity != NONE:
            slow_path = SlowPath(self, self.equal(word.identity, 0))
            slow_path.take()
            self.ask("observe", word.identity)
            slow_path.rejoin()
        return Word(word.type, word.bits)

    def number(self, operand: Value, mask: object = None) -> Words:
        """An operand as a mere number. With a `mask`, only those bits of it will be used."""
        value = self.value(operand)
        if len(value) != 1 or value[0].identity == NONE:
            return [self.observe(word) for word in value]
        (word,) = value
        slow_path = SlowPath(self, self.equal(word.identity, 0))
        slow_path.take()
        identity = NONE
        if mask is None:
            self.ask("observe", word.identity)
        else:
            identity = self.ask("observe_bits", word.identity, mask)
        is_replaced = isinstance(operand, Local) and operand.type.text == "i64"
        if isinstance(operand, Local) and is_replaced:
            self.write_slot(self.routine.slots[operand.name], [word._replace(identity=identity)])
        slow_path.rejoin()
        if isinstance(operand, Local) and is_replaced:
            identity = NONE if mask is None else slow_path.merge("i64", NONE, identity)
            self.path.known[operand.name] = [word._replace(identity=identity)]
        return [Word(word.type, word.bits)]

    # A profile

    def row(self) -> str:
        """This instruction's, in its function's ledger."""
        size = c.ffi.sizeof("Row") + 8 * self.code.wiring.meters
        return self.offset("%ledger", size * self.pc)

    def count_in_row(self, name: str) -> None:
        if self.code.wiring.meters:
            row = self.row()
            self.set(row, f"Row.{name}", self.add(self.get(row, f"Row.{name}"), 1))

    def charge(self) -> None:
        """Whatever the meters have gained belongs to this instruction."""
        if self.code.wiring.meters:
            self.call("profile_charge", "%cpu", self.row())

    # Stopping

    def save(self) -> None:
        """Make the frame and the counts exact, as of just before this instruction."""
        self.spill(self.pc)
        if self.path.facts.get("saved") == (place := f"{self.pc} {self.path.uncounted}"):
            return
        self.path.facts["saved"] = place
        self.store("i32", self.pc, "%pc")
        self.store("i64", _packed(self.path.uncounted), "%uncounted")
        if not self.is_draft:  # which keeps these two up to date all the time
            self.become_top()
            self.set("%cpu", "Cpu.left", self.path.left)

    def become_top(self) -> None:
        self.set(self.get("%cpu", "Cpu.context"), "Context.top", "%frame")

    def ask(self, mechanism: str, *arguments: object) -> str:
        """Call a mechanism, and stop if it traps. Everything must have been saved."""
        if self.is_in_slow_path and not self.is_draft and has_mechanism(f"slow_{mechanism}"):
            mechanism = f"slow_{mechanism}"
        result = self.call(mechanism, "%cpu", *arguments)
        self.charge()
        self.continue_if(self.let(f"icmp eq i32 {self.load('i32', '%trap')}, 0"), "trapped")
        return result

    def leave_to_interpreter(self) -> None:
        self.save()
        self.emit(f"ret i64 {c.EXIT_INTERPRET}")

    def require(self, condition: str) -> None:
        """Unless this holds, the interpreter takes over. The instruction must have done nothing."""
        usual, rare = self.fresh(), self.fresh()
        self.emit(f"br i1 {condition}, label %{usual}, label %{rare}, {builder.UNLIKELY}")
        self.begin(rare)
        path = self.path.copy()
        self.leave_to_interpreter()
        self.path = path
        self.begin(usual)


class SlowPath:
    """A slow path. Write the fast one, then `take`, then the slow one, and then `rejoin`."""

    def __init__(self, out: Emitter, condition: str = "") -> None:
        self._out = out
        self._slow, self._join = out.fresh(), out.fresh()
        self._before = out.path.copy()
        self._ends: list[str] = []
        self._carried = ""
        self._ways_in: list[tuple[str, str]] = []  # each block that leads there, and its word
        if condition:
            self.unless(condition)

    def unless(self, condition: str) -> None:
        self._ways_in.append((self._out.block, self._carried))
        self._out.continue_if(condition, self._slow)

    def carry(self, word: str) -> None:
        """From now on, the slow path is to be given this."""
        self._carried = word

    def _end_path(self) -> None:
        """What one path has loaded is not there on the other."""
        self._ends.append(self._out.block)
        self._out.emit(f"br label %{self._join}")
        self._out.path = self._before.copy()

    def take(self, otherwise: str = "") -> str:
        """Returns what has been carried, or `otherwise` if it was taken before anything was."""
        out = self._out
        self._end_path()
        out.begin(self._slow)
        out.is_in_slow_path = True
        carried = otherwise
        if self._carried:
            ways = (f"[{word or otherwise}, %{block}]" for block, word in self._ways_in)
            carried = out.let(f"phi i64 {', '.join(ways)}")
        out.save()
        return carried

    def rejoin(self) -> None:
        self._end_path()
        self._out.begin(self._join)
        self._out.is_in_slow_path = False

    def merge(self, type_: str, fast: str, slow: str) -> str:
        if fast == slow:
            return fast
        return self._out.let(f"phi {type_} [{fast}, %{self._ends[0]}], [{slow}, %{self._ends[1]}]")
