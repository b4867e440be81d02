"""Names for allocations, slots and registers, taken from the program's debug information."""

from __future__ import annotations

from collections.abc import Callable
from heapq import nsmallest

from carat_sim.compiler.program import is_users_file
from carat_sim.ir.debug import DebugInfo, Location, Node
from carat_sim.ir.demangle import demangle
from carat_sim.ir.types import PTR
from carat_sim.kernel.process.process import Thread
from carat_sim.kernel.system import System
from carat_sim.machine.pointers import SWAPPED, WORD
from carat_sim.runtime.allocations import Allocation, Trace

_MAX_TYPE_SEARCH = 64  # allocations to look through for a heap block's type


def _debug(system: System, allocation: Allocation) -> DebugInfo:
    return system.processes[allocation.process].image.code.program.module.debug


def _variable(system: System, allocation: Allocation) -> int | None:
    module = system.processes[allocation.process].image.code.program.module
    variable = module.variables.get(allocation.symbol)
    return variable.debug if variable else None


def declared_at(system: System, allocation: Allocation) -> Location | None:
    variable = _variable(system, allocation)
    return None if variable is None else _debug(system, allocation).declared_at(variable)


def users_place(places: list[Location]) -> Location | None:
    """The innermost place in the user's own source."""
    own = [each for each in places if is_users_file(each.file)]
    return next((each for each in own if each.line), next(iter(own or places), None))


def place(system: System, process: int, trace: Trace) -> Location | None:
    return users_place(system.locations(process, trace))


def allocation(system: System, named: Allocation) -> str:
    if named.kind == "stack":
        owner = next((each for each in system.threads.values() if each.owns(named)), None)
        return f"the stack of thread {owner.number}" if owner else "a finished thread's stack"
    if named.kind not in ("global", "constant"):
        return f"{named.kind}{' block' * (named.kind not in ('mapping', 'block'))} {named.identity}"
    if named.symbol.startswith(".str"):
        return "a string literal"
    declared = declared_at(system, named)
    return f"{named.kind} '{(declared and declared.function) or demangle(named.symbol)}'"


def brief(system: System, named: Allocation) -> str:
    """A name short enough for a box in a picture, such as `node#7` or `head`."""
    if named.kind not in ("global", "constant", "stack"):
        type_ = _debug(system, named).type_name(_heap_type(system, named, set()))
        return f"{type_.replace(' ', '') or named.kind.split()[0]}#{named.identity}"
    if named.kind == "stack":
        return allocation(system, named).replace("the stack of thread ", "stack ")
    if named.symbol.startswith(".str"):
        return f"literal#{named.identity}"
    declared = declared_at(system, named)
    return (declared and declared.function) or demangle(named.symbol)


Namer = Callable[[System, Allocation], str]


def pin(system: System, pinned: Allocation) -> str:
    assert pinned.pin
    where = place(system, pinned.pin.process, pinned.pin.trace)
    return f"{allocation(system, pinned)} is pinned: {pinned.pin.reason} at {where or 'load time'}"


def local_variable(system: System, stack: Allocation, address: int) -> tuple[str, int, Node] | None:
    """The local variable at an address of a stack: its name, the offset into it, and its type."""
    thread = next((each for each in system.threads.values() if each.owns(stack)), None)
    for frame in reversed(thread.frames if thread else []):
        assert thread
        plan = thread.process.image.code.plan(frame.function)
        block, base, _ = thread.segment_at(depth := frame.registers[plan.depth])
        bottom = block.end + base - depth
        for name, (offset, size) in plan.layout.slots.items():
            if 0 <= (inside := address - bottom - offset) < size:
                debug, variable = _debug(system, stack), plan.function.variables.get(name)
                function = thread.process.image.code.program.shown(frame.function)
                if variable is None:
                    return f"{function}: %{name}", inside, {}
                return f"{function}: {debug.name(variable)}", inside, debug.type_of(variable)
    return None


def part(
    system: System, holder: Allocation, address: int, seen: set[int], namer: Namer = allocation
) -> tuple[str, Node]:
    """The name and the type of the part of an allocation that is at an address."""
    debug = _debug(system, holder)
    name, offset = namer(system, holder), address - holder.address
    type_: Node = {}
    if holder.kind == "stack" and (local := local_variable(system, holder, address)):
        name, offset, type_ = local
    elif (variable := _variable(system, holder)) is not None and debug.name(variable):
        name, type_ = debug.name(variable), debug.type_of(variable)
    elif holder.kind == "heap" and (size := debug.size(type_ := _heap_type(system, holder, seen))):
        index, offset = divmod(offset, size)
        name += f"[{index}]" * (holder.size >= 2 * size)
    path, leaf = debug.path(type_, offset)
    return name + (path or f" + {offset}" * bool(offset)), leaf


def _heap_type(system: System, block: Allocation, seen: set[int]) -> Node:
    """A heap block has no declared type, so take it from a typed pointer to its start."""
    if found := _type_where_made(system, block):
        return found
    seen.add(block.identity)
    patched = block.address + (system.mover.delta if system.mover else 0)
    for at in nsmallest(8, block.escapes):
        holder = holder_of(system, at)
        usable = holder and holder.process == block.process and holder.identity not in seen
        if (
            holder
            and usable
            and len(seen) < _MAX_TYPE_SEARCH
            and system.escapes.slots[at] & WORD in (block.address, patched)
        ):
            _, pointer = part(system, holder, address_of(system, at), seen)
            if found := _debug(system, block).pointee(pointer):
                return found
    return {}


def _type_where_made(system: System, block: Allocation) -> Node:
    """From the variable that was given the result of malloc, or of a function that returned it."""
    code, debug = system.processes[block.process].image.code, _debug(system, block)
    for function, pc in block.made:
        plan = code.plan(function)
        call, variables = plan.steps[pc].instruction, plan.function.variables
        if call.type is not PTR:
            break
        if call.name in variables and (found := debug.pointee(debug.type_of(variables[call.name]))):
            return found
    return {}


def address_of(system: System, at: int) -> int:
    if system.pager:
        return system.pager.address_of(at)
    return at + SWAPPED * (at >= system.memory.size)


def holder_of(system: System, at: int) -> Allocation | None:
    return system.table.containing(address_of(system, at))


def slot(system: System, at: int, namer: Namer = allocation) -> str:
    """A slot of memory as the source would name it, such as `ring.next`."""
    holder = holder_of(system, at)
    return part(system, holder, address_of(system, at), set(), namer)[0] if holder else f"{at:#x}"


def pointer(system: System, target: Allocation, address: int, namer: Namer = allocation) -> str:
    """What a pointer points to."""
    if target.kind == "stack" and (local := local_variable(system, target, address)):
        name, offset, _ = local
    else:
        name, offset = namer(system, target), address - target.address
    return f"{name} {'-' if offset < 0 else '+'} {abs(offset)}" if offset else name


def register(thread: Thread, depth: int, name: str) -> str:
    frame, code = thread.frames[depth], thread.process.image.code
    plan = code.plan(frame.function)
    ssa = plan.values[name].name
    variables, debug = plan.function.variables, code.program.module.debug
    called = debug.name(variables[ssa]) if ssa in variables else f"%{ssa}"
    # Passes copy a variable into registers such as `last.0.lcssa`, and do not say so.
    if ssa not in variables and (stem := ssa.partition(".")[0]) in map(
        debug.name, variables.values()
    ):
        called = stem
    return f"{code.program.shown(frame.function)}: {called}"
