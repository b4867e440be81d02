"""The variables that a frame can name, and where each one is now."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, NamedTuple

from carat_sim.compiler.program import is_users_file
from carat_sim.errors import UsageError
from carat_sim.ir.bindings import Binding, Bindings, Known, Variable
from carat_sim.ir.c_types import CType, Types
from carat_sim.ir.debug import Location, Node, string
from carat_sim.ir.model import Constant, ConstantExpression, Global, Local, Unwritten, Value
from carat_sim.ir.types import PTR, IntType, bits_of
from carat_sim.kernel.kernel import Kernel
from carat_sim.machine.code import Code
from carat_sim.machine.frames import Frame
from carat_sim.machine.integers import signed
from carat_sim.machine.interpreter import interpreter
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.routine import Routine
from carat_sim.machine.slots import pointer_of
from carat_sim.machine.variables import Assigned
from carat_sim.variables.objects import Object, ObjectMemory

_ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_MOST_RECOMPUTED = 4  # instructions deep


class SourceFrame(NamedTuple):
    """A machine frame has one, and one more for each call that was inlined at that point."""

    frame: Frame
    pc: int
    node: Node  # of its location
    location: Location


def frames_of(kernel: Kernel) -> Iterator[SourceFrame]:
    if not (thread := kernel.scheduler.current):
        return
    debug = thread.context.code.program.module.debug
    for frame in thread.context.own_frames():
        steps, pc = frame.routine.steps, frame.pc
        while steps[pc].instruction.opcode == "phi":  # the jump has given these their values
            pc += 1
        numbers = (each.instruction.location for each in (*steps[pc : pc + 8], *steps[pc::-1]))
        number = next((n for n in numbers if n is not None and debug.locations(n)[0].line), None)
        node = debug.node(number) if number is not None else {}
        for location in debug.locations(number):
            if is_users_file(location.file):
                yield SourceFrame(frame, pc, node, location)
            node = debug.follow(node, "inlinedAt")


@lru_cache(maxsize=64)
def _bindings(code: Code, routine: Routine) -> Bindings:
    return Bindings(code.program.module, routine.flow)


def _in_register(type_: CType, value: Value, word: Pointer) -> Object:
    if isinstance(value, Unwritten):
        return Object(type_, data=bytes(type_.size), is_unwritten=True)
    bits = bits_of(value.type)
    data = (word.address % (1 << bits)).to_bytes(
        max(-(-bits // 8), type_.size * (bits == 80)), "little"
    )
    return Object(type_, data=data, identity=word.identity)


class Scope:
    def __init__(self, kernel: Kernel, number: int) -> None:
        """Before `main` and after it there is no frame 0, but there are globals."""
        thread = kernel.scheduler.current
        if not thread:
            raise UsageError("the program is not running; step back first")
        self._context = thread.context
        self._module = thread.context.code.program.module
        self._debug = self._module.debug
        self._at = next(islice(frames_of(kernel), max(number, 0), None), None)
        if number < 0 or (number and not self._at):
            raise UsageError(f"there is no frame {number}")
        self.memory = ObjectMemory(kernel, thread.process.number)
        self.types = Types(self._debug, self._length)

    def find(self, name: str) -> Object | None:
        if name in self._locals:
            return self._local(self._locals[name])
        symbol = self._statics(is_local=True).get(name) or self._statics(is_local=False).get(name)
        if symbol:
            return self._static(symbol)
        if name in self._module.bodies and (number := self._module.location_of(name)) is not None:
            type_ = self.types.of(self._debug.follow(self._debug.node(number), "type"))
            return Object(type_, self._context.symbol(name).address)
        return None

    def names(self) -> list[str]:
        return [*self._locals, *self._statics(is_local=True), *self._statics(is_local=False)]

    def locals(self) -> dict[str, Object]:
        statics = {name: self._static(each) for name, each in self._statics(is_local=True).items()}
        found = {name: self._local(each) for name, each in self._locals.items()}
        return found | {name: each for name, each in statics.items() if name not in found}

    def globals(self) -> dict[str, Object]:
        return {name: self._static(each) for name, each in self._statics(is_local=False).items()}

    # Names

    @property
    def _routine(self) -> Routine:
        assert self._at
        return self._at.frame.routine

    @cached_property
    def _blocks(self) -> list[Node]:
        """Those around the frame's place, from its function inwards."""
        blocks: list[Node] = []
        node = self._at.node if self._at else {}
        while node and "spFlags" not in node:
            blocks.insert(0, node := self._debug.follow(node, "scope"))
        return blocks

    def _depth(self, variable: Node) -> int | None:
        """Of its block, if it has been declared in one of those."""
        if not self._at or int(variable.get("line", 0)) > self._at.location.line:
            return None
        block = self._debug.follow(variable, "scope")
        return next((depth for depth, each in enumerate(self._blocks) if each is block), None)

    @cached_property
    def _locals(self) -> dict[str, Variable]:
        if not self._at:
            return {}
        found = []
        inlined_at = self._at.node.get("inlinedAt", "")
        for variable in _bindings(self._context.code, self._routine).variables:
            node = self._debug.node(variable.node)
            name = string(node, "name")
            depth = self._depth(node)
            is_written = name == "this" or (name and "Artificial" not in node.get("flags", ""))
            if is_written and depth is not None and variable.inlined_at == inlined_at:
                found.append((depth, int(node.get("line", 0)), variable, name))
        return {name: variable for *_, variable, name in sorted(found)}  # an inner one hides others

    def _statics(self, is_local: bool) -> dict[str, str]:
        """Each one's symbol. Where files share a name, that of the frame's own file wins."""
        found: dict[str, str] = {}
        for symbol, variable in self._module.variables.items():
            if variable.debug is None or not (name := self._debug.name(variable.debug)):
                continue
            node = self._debug.variable(variable.debug)
            file = self._debug.declared_at(variable.debug).file
            is_whole = "DIExpression()" in self._debug.text(variable.debug)  # not one piece of it
            in_function = "line" in self._debug.follow(node, "scope")
            is_visible = self._depth(node) is not None if is_local else not in_function
            is_hidden = name in found and not (self._at and self._at.location.file == file)
            if is_whole and is_visible and is_users_file(file) and not is_hidden:
                found[name] = symbol
        return found

    # Places

    def _type_of(self, variable: Node) -> CType:
        return self.types.of(self._debug.follow(variable, "type"))

    def _static(self, symbol: str) -> Object:
        type_ = self._type_of(self._debug.variable(self._module.variables[symbol].debug or 0))
        return Object(type_, self._context.symbol(symbol).address)

    @cached_property
    def _known(self) -> Known:
        assert self._at
        routine, pc = self._at.frame.routine, self._at.pc
        while not self._at.pc and routine.steps[pc].instruction.opcode == "alloca":
            pc += 1  # the parameters are named only after these
        block = routine.steps[pc].block
        return _bindings(self._context.code, routine).before(
            block, pc - routine.starts[block.label]
        )

    def _local(self, variable: Variable) -> Object:
        type_ = self._type_of(self._debug.node(variable.node))
        binding = self._known.get(variable)
        if self._is_remembered(variable, binding):
            return self._remembered(variable, type_)
        assert self._at
        if not (binding or self._at.pc) and variable.node in self._routine.variables.words:
            return Object(type_, data=bytes(type_.size), is_unwritten=True)
        if not binding or (word := self._value_of(binding.value)) is None:
            return Object(type_)
        if binding.is_address and (argument := self._not_yet_stored_in(binding.value)):
            word = self._value_of(argument)
            return Object(type_) if word is None else _in_register(type_, argument, word)
        if binding.is_address:
            is_slot = isinstance(binding.value, Local) and self._is_slot(binding.value)
            return Object(type_, word.address if is_slot else self.memory.behind(word))
        return _in_register(type_, binding.value, word)

    def _not_yet_stored_in(self, slot: Value) -> Value | None:
        """At -O0 a function starts by copying each argument to the slot of its parameter."""
        assert self._at
        for step in islice(self._routine.steps, self._at.pc, None):
            each = step.instruction
            if each.location is not None or step.block is not self._routine.steps[0].block:
                break
            if each.opcode == "store" and each.operands[1] == slot:
                return each.operands[0]
        return None

    def _is_remembered(self, variable: Variable, binding: Binding | None) -> bool:
        """A pointer that is still in use is shown as it is, for a move to be seen patching it."""
        assert self._at
        frame = self._at.frame
        if variable.node not in frame.routine.variables.words or not self._at.pc:
            return False
        value = binding and binding.value
        is_pointer = isinstance(value, Local) and value.type is PTR
        return not (is_pointer and self._live_copy(value))

    def _last_assigned(self, variable: Variable) -> Assigned:
        assert self._at
        frame = self._at.frame
        pending = frame.routine.steps[self._at.pc].instruction
        return frame.routine.variables.last_assigned(variable.node, frame.words, pending)

    def assigned_at(self, name: str) -> Location | None:
        """Where a variable that has no address was last given a value, if that is known."""
        variable = self._locals.get(name)
        if not variable or not self._is_remembered(variable, None):
            return None
        places = self._debug.locations(self._last_assigned(variable).location)
        return places[0] if places and places[0].line else None

    def _remembered(self, variable: Variable, type_: CType) -> Object:
        assert self._at
        frame, table = self._at.frame, self.memory.kernel.table
        value, words, _ = self._last_assigned(variable)
        if not isinstance(value, Local) or self._is_slot(value):
            word = self._value_of(value)
        elif value.name in frame.routine.variables.echoes:
            word = self._own_form(table.from_handle(Pointer(*words)))
        else:
            word = Pointer(sum(each << 64 * at for at, each in enumerate(words)))
        return Object(type_) if word is None else _in_register(type_, value, word)

    def _own_form(self, pointer: Pointer) -> Pointer | None:
        """None if it is from before a fork that gave this process a copy."""
        block = self.memory.kernel.table.get(pointer.target)
        is_parents = block and block.process != self._context.raw.process and not block.has_holders
        return None if is_parents else pointer

    def _live_copy(self, value: Any) -> str | None:
        assert self._at
        frame = self._at.frame
        live = frame.routine.live(self._at.pc, frame.is_calling)
        copies = _bindings(self._context.code, frame.routine).copies_of(value.name)
        return next((each for each in copies if each in live), None)

    def _is_slot(self, value: Local) -> bool:
        return bool(self._at and value.name in self._at.frame.routine.layout.slots)

    def _length(self, variable: Node) -> int | None:
        for each, binding in self._known.items() if self._at and variable else ():
            if self._debug.node(each.node) is variable:
                found = self._local(each)
                is_known = found.address is not None if binding.is_address else found.data
                return int(self.memory.number(found)) if is_known else None
        return None

    def _value_of(self, value: Value, depth: int = 0) -> Pointer | None:
        """Its bits, if they can be known."""
        assert self._at
        frame = self._at.frame
        if isinstance(value, Constant):
            return Pointer(value.bits)
        if isinstance(value, Global):
            return self._context.symbol(value.name)
        if isinstance(value, ConstantExpression):
            return pointer_of(
                interpreter.evaluate(self.memory.kernel.machine, self._context, value)
            )
        if not isinstance(value, Local):
            return None
        if slot := frame.routine.layout.slots.get(value.name):
            return self._context.at_depth(frame.depth) + slot[0]
        if name := self._live_copy(value):
            datum = frame.routine.slots[name].read(frame.words)
            return pointer_of(datum) if isinstance(datum, int | Pointer) else None
        if value.name in frame.routine.slots and value.name not in frame.routine.last_uses:
            datum = frame.routine.slots[value.name].read(frame.words)
            return self._followed(pointer_of(datum)) if isinstance(datum, int | Pointer) else None
        return self._recomputed(value, depth + 1) if depth < _MOST_RECOMPUTED else None

    def _followed(self, dead: Pointer) -> Pointer | None:
        """No move patches a register after its last use, so find its block by identity."""
        table = self.memory.kernel.table
        if not (block := table.get(dead.target)):
            return dead
        if self._own_form(dead) is None:
            return None
        if not block.moved:
            return dead
        starts = block.address, block.moved.source, table.handle(block.pointer).address
        return block.pointer if dead.identity == block.identity and dead.address in starts else None

    def _recomputed(self, value: Local, depth: int) -> Pointer | None:
        """In SSA form, its operands cannot have changed since it was worked out."""
        assert self._at
        maker = self._at.frame.routine.function.definitions().get(value.name)
        opcodes = (*_ARITHMETIC, "zext", "sext", "trunc")
        if not maker or maker.opcode not in opcodes or not isinstance(value.type, IntType):
            return None
        words = [self._value_of(each, depth) for each in maker.operands]
        numbers = [each.address for each in words if each is not None and not each.identity]
        if len(numbers) < len(words):
            return None
        result = _ARITHMETIC[maker.opcode](*numbers) if maker.opcode in _ARITHMETIC else numbers[0]
        if maker.opcode == "sext":
            result = signed(result, bits_of(maker.operands[0].type))
        return Pointer(result % (1 << value.type.bits))
