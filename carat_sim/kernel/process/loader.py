"""Loading a program (CARAT section 2.2): code, globals, a stack, and the pointers among them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from carat_sim.errors import LoadError
from carat_sim.ir.demangle import demangle
from carat_sim.ir.model import Aggregate, Bytes, Constant, Global, GlobalVariable, Signature, Value
from carat_sim.ir.types import I32, I64, PTR, VOID, Type, align_up, members
from carat_sim.kernel.bindings import cpu_for
from carat_sim.kernel.memory import allocator
from carat_sim.kernel.memory.pools import KINDS, Pool
from carat_sim.kernel.moves import swap
from carat_sim.kernel.process.process import (
    ENTRY_SIZE,
    Call,
    Image,
    Library,
    Process,
    Segment,
    Thread,
)
from carat_sim.kernel.system import System
from carat_sim.machine.code import Code
from carat_sim.machine.pointers import PAGE, Access
from carat_sim.machine.traps import Shortage, Unsettled
from carat_sim.runtime.allocations import Allocation

PROCEDURE = Signature(VOID, ())
_MAIN = Signature(I32, (I32, PTR, PTR))

_ARGUMENTS = "<arguments>"

LibraryMaker = Callable[[Process], Library]


def start_program(
    system: System, code: Code, make_library: LibraryMaker, arguments: Sequence[bytes]
) -> Thread:
    table_size = 8 * (len(arguments) + 2)  # argv and an empty environment, each ending in null
    thread = start_process(
        system, code, make_library, table_size + sum(len(each) + 1 for each in arguments)
    )
    process, offset = thread.process, table_size
    block = process.globals[_ARGUMENTS]
    for index, argument in enumerate(arguments):
        system.put_pointer(block, 8 * index, block.pointer + offset)
        system.poke(process.number, block.address + offset, argument + b"\0")
        offset += len(argument) + 1
    argv = system.table.handle(block.pointer)
    main = process.image.addresses["main"]
    thread.agenda.append(Call(main, _MAIN, (len(arguments), argv, argv + table_size - 8)))
    return thread


def new_process(system: System, image: Image, make_library: LibraryMaker) -> Process:
    number, per_object = len(system.processes) + 1, system.bus.backend.per_object
    pools = {
        kind: Pool(kind, number, Access.NONE if per_object and kind == "heap" else each.permission)
        for kind, each in KINDS.items()
    }
    process = system.processes[number] = Process(number, image, pools)
    process.library = make_library(process)
    return process


def start_process(
    system: System, code: Code, make_library: LibraryMaker, arguments_size: int = 0
) -> Thread:
    """A process with fresh globals, and a thread that will run its constructors."""
    variables = [
        each for each in code.program.module.variables.values() if not each.name.startswith("llvm.")
    ]
    for variable in variables:
        if variable.initializer is None and not variable.weak and variable.name != "__dso_handle":
            raise LoadError(
                f"the variable '{demangle(variable.name)}' is declared but never defined"
            )
    process = new_process(system, _image(system, code), make_library)
    shared = _allocate(
        system,
        process,
        [each for each in variables if each.initializer is not None and not each.thread_local],
    )
    process.globals = dict(shared)
    if arguments_size:
        process.globals[_ARGUMENTS] = swap.allocate_now(system, process, "global", arguments_size)
        process.globals[_ARGUMENTS].symbol = _ARGUMENTS
    stack = _new_stack(system, process)
    # The code goes last, so that what lies just below the heap's first block cannot be written.
    _place_code(system, process)
    thread = start_thread(system, process, _structors(process, "llvm.global_ctors"), stack)
    thread.starts_process = True
    _initialise(system, thread, shared)
    process.at_exit = _structors(process, "llvm.global_dtors")
    return thread


def _new_stack(system: System, process: Process) -> Allocation:
    size = min(map(system.settings.number, ("kernel.stack_size", "kernel.stack_limit")))
    if system.pager:  # addresses cost nothing, and demand paging does the growing
        size = system.settings.number("kernel.stack_limit")
    if system.splits_stacks:
        size = system.settings.number("kernel.block_size")
    stack = swap.allocate_now(system, process, "stack", align_up(size, PAGE))
    stack.may_grow = not system.pager and not system.splits_stacks
    return stack


def start_thread(
    system: System, process: Process, agenda: list[Call], stack: Allocation | None = None
) -> Thread:
    stack = stack or _new_stack(system, process)
    variables = process.image.code.program.module.variables.values()
    private = _allocate(system, process, [each for each in variables if each.thread_local])
    system.tally["threads"] += 1
    thread = Thread(system.tally["threads"], process, [Segment(stack)], agenda, locals=private)
    system.threads[thread.number] = thread
    _initialise(system, thread, private)
    system.events.emit("thread", thread=thread.number, process=process.number, state="started")
    return thread


def _image(system: System, code: Code) -> Image:
    """Processes that run the same program share its code."""
    for process in system.processes.values():
        if process.image.code is code:
            return process.image
    module = code.program.module
    functions = [
        name for name in (*module.bodies, *module.declared) if not name.startswith("llvm.")
    ]
    entries: list[str | tuple[str, str]] = [*functions, *module.labels_taken]
    return Image(code, entries)


def _place_code(system: System, process: Process) -> None:
    image = process.image
    if image.start:
        return
    size = align_up(ENTRY_SIZE * len(image.entries), PAGE)
    start = allocator.reserve(system, size, PAGE, "code")
    if start is None and swap.make_room(system, size, PAGE):
        start = allocator.reserve(system, size, PAGE, "code")
    if start is None:
        raise Shortage(size, PAGE)
    image.start = start
    image.addresses = {each: start + ENTRY_SIZE * at for at, each in enumerate(image.entries)}
    for name, weak in image.code.program.module.declared.items():
        if weak and not process.library.provides(name):
            image.addresses.pop(name, None)


def _structors(process: Process, table: str) -> list[Call]:
    """Constructors or destructors, from the lowest priority number to the highest."""
    variable = process.image.code.program.module.variables.get(table)
    if variable is None or not isinstance(variable.initializer, Aggregate):
        return []
    found = []
    for entry in variable.initializer.elements:
        match entry:
            case Aggregate((Constant(priority), Global(name), *_)):
                found.append((priority, Call(process.image.addresses[name], PROCEDURE)))
    return [call for _, call in sorted(found, key=lambda pair: pair[0])]


def _allocate(
    system: System, process: Process, variables: list[GlobalVariable]
) -> dict[str, Allocation]:
    made = {}
    for variable in variables:
        kind = "constant" if variable.constant else "global"
        made[variable.name] = swap.allocate_now(
            system, process, kind, variable.type.size, variable.align
        )
        made[variable.name].symbol = variable.name
    return made


def _initialise(system: System, thread: Thread, allocations: dict[str, Allocation]) -> None:
    cpu = cpu_for(system, thread)

    def write(allocation: Allocation, offset: int, value: Value, type_: Type) -> None:
        if isinstance(value, Aggregate):
            for (inner_offset, inner), element in zip(members(type_), value.elements, strict=True):
                write(allocation, offset + inner_offset, element, inner)
        elif isinstance(value, Bytes):
            system.poke(allocation.process, allocation.address + offset, value.data)
        elif type_ in (PTR, I64) and not isinstance(value, Constant):
            system.put_pointer(allocation, offset, cpu.evaluate(value))
        elif bits := value.bits if isinstance(value, Constant) else cpu.evaluate(value):
            system.poke(
                allocation.process,
                allocation.address + offset,
                bits.to_bytes(type_.stored, "little"),
            )

    for name, allocation in allocations.items():
        variable = thread.process.image.code.program.module.variables[name]
        try:
            write(allocation, 0, variable.initializer or Constant(0, variable.type), variable.type)
        except Unsettled:
            raise Shortage(variable.type.size, PAGE) from None
