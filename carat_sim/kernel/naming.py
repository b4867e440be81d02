"""Names for allocations, slots and registers, taken from the program's debug information."""

from __future__ import annotations

from carat_sim.compiler.program import is_users_file
from carat_sim.ir.bindings import Bindings
from carat_sim.ir.debug import DebugInfo, Location, Node
from carat_sim.ir.demangle import demangle
from carat_sim.ir.types import PTR
from carat_sim.kernel.memory.space import AddressSpace
from carat_sim.machine.code import Code
from carat_sim.machine.frames import Context, Contexts, Frame
from carat_sim.machine.mechanisms import text_of
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.routine import Routine
from carat_sim.runtime.allocations import Allocation, AllocationTable, Trace

_MAX_TYPE_SEARCH = 64  # allocations to look through for a heap block's type
_STATIC = ("global", "constant")


def users_place(places: list[Location]) -> Location | None:
    """The innermost place in the user's own source."""
    own = [each for each in places if is_users_file(each.file)]
    return next((each for each in own if each.line), next(iter(own or places), None))


def _astray(target: Allocation, address: int) -> tuple[int, int]:
    """How far outside an allocation; and then, since most pointers are to a start, how far in."""
    return max(target.address - address, address - target.end, 0), address - target.address


def locations_of(code: Code, routine: Routine, pc: int) -> list[Location]:
    """Of an instruction: one, and one more for each function that it was inlined into."""
    function = demangle(routine.name)
    return [
        Location(each.function or function, each.file, each.line, each.column)
        for each in code.program.module.debug.locations(routine.location(pc))
    ] or [Location(function)]


def register_name(code: Code, routine: Routine, ssa: str) -> str:
    variables, debug = routine.function.variables, code.program.module.debug
    if ssa in variables:
        return debug.name(variables[ssa])
    # Passes copy a variable into registers such as `last.0.lcssa`, and do not say so.
    stem = ssa.partition(".")[0]
    return stem if stem in map(debug.name, variables.values()) else f"%{ssa}"


def register_at(code: Code, frame: Frame, offset: int) -> str:
    """The live register that has a word at an offset in a frame, with its function's name."""
    routine = frame.routine
    slots = {name: routine.slots[name] for name in routine.live(frame.pc, frame.is_calling)}
    ssa = next(n for n, slot in slots.items() if any(8 * p.word == offset for p in slot.places))
    return f"{code.program.shown(routine.name)}: {register_name(code, routine, ssa)}"


class Names:
    """Each method that takes `is_brief` can give names short enough for a box in a picture."""

    def __init__(self, table: AllocationTable, space: AddressSpace, contexts: Contexts) -> None:
        self._table = table
        self._space = space
        self._contexts = contexts
        self.codes: dict[int, Code] = {}  # by process
        self.ahead = 0  # in the middle of a move, how far a patched pointer is ahead of its block
        self.moving = range(0)  # and where the blocks that move start

    def behind(self, target: Allocation, address: int) -> int:
        """Where the bytes that a pointer means are now, though it may have been patched."""
        if not self.ahead or target.address not in self.moving:
            return address
        return min(address, address - self.ahead, key=lambda each: _astray(target, each))

    def _debug(self, allocation: Allocation) -> DebugInfo:
        return self.codes[allocation.process].program.module.debug

    def _variable(self, allocation: Allocation) -> int | None:
        variable = self.codes[allocation.process].program.module.variables.get(allocation.symbol)
        return variable.debug if variable else None

    def declared_at(self, allocation: Allocation) -> Location | None:
        variable = self._variable(allocation)
        return None if variable is None else self._debug(allocation).declared_at(variable)

    def locations(self, trace: Trace) -> list[Location]:
        code = self.codes[trace.process]
        routines = ((code.routine(number), pc) for number, pc in trace.positions)
        return [each for routine, pc in routines for each in locations_of(code, routine, pc)]

    def place(self, trace: Trace) -> Location | None:
        return users_place(self.locations(trace))

    def allocation(self, named: Allocation, is_brief: bool = False) -> str:
        """Such as `heap block 7` or `global 'head'`; briefly, `node#7` or `head`."""
        kind = named.kind
        if kind == "stack":
            if not (owner := self._contexts.owner(named.identity, self._space.bus.domain)):
                return "a finished thread's stack"
            return f"stack {owner.number}" if is_brief else f"the stack of thread {owner.number}"
        if kind not in _STATIC and is_brief:
            type_ = self._debug(named).type_name(self.heap_type(named))
            return f"{type_.replace(' ', '') or kind.split()[0]}#{named.identity}"
        if kind not in _STATIC:
            noun = kind if kind in ("mapping", "block") else f"{kind} block"
            return f"{noun} {named.identity}"
        if named.symbol.startswith(".str"):
            return f"literal#{named.identity}" if is_brief else "a string literal"
        declared = self.declared_at(named)
        name = (declared and declared.function) or demangle(named.symbol)
        return name if is_brief else f"{kind} '{name}'"

    def pin(self, pinned: Allocation) -> str:
        pin = pinned.observed
        assert pin
        where = self.place(pin.trace) or "load time"
        return f"{self.allocation(pinned)} is pinned: {pin.reason} at {where}"

    def awaited_by(self, context: Context) -> str | None:
        """What a thread is waiting for, if it is."""
        if not (waiter := context.raw.waiter):
            return None
        what = text_of(waiter.what)
        if not (handle := Pointer(waiter.lock.bits, waiter.lock.identity)):
            return what
        lock = self._table.from_handle(handle)
        if origin := self._table.owner(lock):
            return f"the {what} in {self.pointer(origin, lock.address)}"
        return f"the {what} in {lock.address:#x}"

    def local_variable(self, stack: Allocation, address: int) -> tuple[str, int, Node] | None:
        """The local variable at an address: its name, the offset into it, and its type."""
        if not (context := self._contexts.owner(stack.identity, self._space.bus.domain)):
            return None
        blocks = list(context.stack_blocks())
        for frame in context.own_frames():
            routine, depth = frame.routine, frame.depth
            block = next(each for each in blocks if depth > each.floor)
            for name, (offset, size) in routine.layout.slots.items():
                if 0 <= (inside := address - (block.top.address - depth) - offset) < size:
                    debug = self._debug(stack)
                    variable = routine.function.variables.get(name)
                    function = context.code.program.shown(routine.name)
                    if variable is None:
                        return f"{function}: %{name}", inside, {}
                    return f"{function}: {debug.name(variable)}", inside, debug.type_of(variable)
        return None

    def made_by(self, stack: Allocation, number: int, pc: int) -> tuple[str, Location]:
        """The name of what an alloca makes, and where the source asks for it."""
        code = self.codes[stack.process]
        debug = self._debug(stack)
        routine = code.routine(number)
        bindings = Bindings(code.program.module, routine.flow)
        variable = bindings.variable_at(routine.steps[pc].instruction.result)
        function = code.program.shown(routine.name)
        place = locations_of(code, routine, pc)[0]
        if variable is None:
            return f"a block in the frame of {function}", place
        declared = debug.declared_at(variable.node) or place
        name = f"the local variable '{debug.name(variable.node)}' of {function}"
        return name, declared

    def part(
        self, holder: Allocation, address: int, is_brief: bool = False, seen: set[int] | None = None
    ) -> tuple[str, Node]:
        """The name and the type of the part of an allocation that is at an address."""
        debug = self._debug(holder)
        name = self.allocation(holder, is_brief)
        offset = address - holder.address
        type_: Node = {}
        if holder.kind == "stack" and (local := self.local_variable(holder, address)):
            name, offset, type_ = local
        elif (variable := self._variable(holder)) is not None and debug.name(variable):
            name = debug.name(variable)
            type_ = debug.type_of(variable)
        elif holder.kind == "heap":
            type_ = self.heap_type(holder, seen)
            if size := debug.size(type_):
                index, offset = divmod(offset, size)
                name += f"[{index}]" if holder.size >= 2 * size else ""
        path, leaf = debug.path(type_, offset)
        return name + (path or (f" + {offset}" if offset else "")), leaf

    def heap_type(self, block: Allocation, seen: set[int] | None = None) -> Node:
        """A heap block has no declared type, so take it from a typed pointer to its start."""
        if found := self._type_where_made(block):
            return found
        seen = seen or set()
        seen.add(block.identity)
        escapes, starts = self._space.escapes, (block.address, block.address + self.ahead)
        for at in [] if block.is_freed else escapes.slots_to(block, 8):
            holder = self.holder_of(at)
            pointer = escapes.at(at)
            if not holder or holder.process != block.process or holder.identity in seen:
                continue
            if len(seen) < _MAX_TYPE_SEARCH and pointer and pointer.address in starts:
                _, type_ = self.part(holder, self._space.address_of(at), seen=seen)
                if found := self._debug(block).pointee(type_):
                    return found
        return {}

    def _type_where_made(self, block: Allocation) -> Node:
        """From the variable that got the result of malloc, or of a function that returned it."""
        code = self.codes[block.process]
        debug = self._debug(block)
        for number, pc in block.made.positions:
            routine = code.routine(number)
            call, variables = routine.steps[pc].instruction, routine.function.variables
            if call.type is not PTR:
                break
            variable = variables.get(call.name or "")
            if variable is not None and (found := debug.pointee(debug.type_of(variable))):
                return found
            if not routine.returns(call.name or ""):
                break
        return {}

    def holder_of(self, at: int) -> Allocation | None:
        return self._table.containing(self._space.address_of(at))

    def slot(self, at: int, is_brief: bool = False) -> str:
        """A slot of memory as the source would name it, such as `ring.next`."""
        holder = self.holder_of(at)
        return self.part(holder, self._space.address_of(at), is_brief)[0] if holder else f"{at:#x}"

    def pointer(self, target: Allocation, address: int, is_brief: bool = False) -> str:
        """What a pointer points to."""
        if target.kind == "stack" and (local := self.local_variable(target, address)):
            name, offset, _ = local
        else:
            name = self.allocation(target, is_brief)
            offset = address - target.address
        return f"{name} {'-' if offset < 0 else '+'} {abs(offset)}" if offset else name
