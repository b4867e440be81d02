"""Loading a program (CARAT section 2.2): code, globals, a stack, and the pointers among them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from carat_sim.errors import LoadError
from carat_sim.ir.demangle import demangle
from carat_sim.ir.model import Aggregate, Bytes, Constant, Global, Signature, Value
from carat_sim.ir.types import I32, I64, PTR, VOID, Type, align_up, members
from carat_sim.kernel.moves.moves import Moves
from carat_sim.kernel.naming import Names
from carat_sim.kernel.process.process import Call, Process, Thread
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.kernel.process.thread_stacks import ThreadStacks, symbol_for
from carat_sim.machine.code import Code
from carat_sim.machine.frames import Context, Image, Library
from carat_sim.machine.interpreter import interpreter
from carat_sim.machine.pointers import PAGE
from carat_sim.machine.slots import pointer_of
from carat_sim.machine.traps import Shortage, Unpinnable
from carat_sim.runtime.allocations import Allocation

PROCEDURE = Signature(VOID, ())
_MAIN = Signature(I32, (I32, PTR, PTR))
_ARGUMENTS = "<arguments>"
LibraryMaker = Callable[[Process], Library]


class Loader:
    def __init__(
        self, moves: Moves, stacks: ThreadStacks, scheduler: Scheduler, names: Names
    ) -> None:
        self._moves = moves
        self._stacks = stacks
        self._scheduler = scheduler
        self._names = names
        self._space, self._table = moves.allocator.space, moves.allocator.table
        self._machine = self._space.machine

    def start_program(
        self, code: Code, make_library: LibraryMaker, arguments: Sequence[bytes]
    ) -> Thread:
        table_size = 8 * (len(arguments) + 2)  # argv and an empty environment, each ending in null
        size = table_size + sum(len(each) + 1 for each in arguments)
        thread = self.start_process(code, make_library, size)
        process, offset = thread.process, table_size
        block = process.globals[_ARGUMENTS]
        for index, argument in enumerate(arguments):
            self._space.put_pointer(block, 8 * index, block.pointer + offset)
            self._space.poke(process.number, block.address + offset, argument + b"\0")
            offset += len(argument) + 1
        argv, main = self._table.handle(block.pointer), process.image.address_of("main")
        thread.agenda.append(Call(main, _MAIN, (len(arguments), argv, argv + (table_size - 8))))
        return thread

    def new_process(self, image: Image, make_library: LibraryMaker) -> Process:
        number = len(self._scheduler.processes) + 1
        self._moves.allocator.add_process(number)
        self._names.codes[number] = image.code
        process = self._scheduler.processes[number] = Process(number, image)
        process.library = make_library(process)
        return process

    def start_process(
        self, code: Code, make_library: LibraryMaker, arguments_size: int = 0
    ) -> Thread:
        """A process with fresh globals, and a thread that will run its constructors."""
        for name, variable in code.program.module.variables.items():
            is_optional = variable.weak or name == "__dso_handle" or name.startswith("llvm.")
            if variable.initializer is None and not is_optional:
                raise LoadError(f"the variable '{demangle(name)}' is declared but never defined")
        process = self.new_process(self._image(code), make_library)
        shared = self._allocate(process, code.globals)
        process.globals, process.symbols = dict(shared), self._symbol_table(shared)
        if arguments_size:
            block = self._moves.allocate_now(process.number, "global", arguments_size)
            process.globals[_ARGUMENTS], self._table.symbols[block.identity] = block, _ARGUMENTS
        stack = self._stacks.allocate(process)
        # The code goes last, so that what lies just below the heap's first block cannot be written.
        self._place_code(process.image)
        thread = self.start_thread(process, _structors(process, "llvm.global_ctors"), stack)
        thread.starts_process = True
        self._initialise(thread.context, shared)
        process.at_exit = _structors(process, "llvm.global_dtors")
        return thread

    def start_thread(
        self, process: Process, agenda: list[Call], stack: Allocation | None = None
    ) -> Thread:
        stack = stack or self._stacks.allocate(process)
        private = self._allocate(process, process.image.code.thread_locals)
        context = Context(self._machine, process.image, process.library)
        context.raw.process, context.raw.thread = process.number, self._scheduler.started + 1
        context.raw.globals, context.raw.thread_locals = (
            process.symbols,
            self._symbol_table(private),
        )
        self._stacks.attach(context, stack)
        thread = Thread(context.number, process, context, agenda, private)
        self._scheduler.add(thread)
        self._initialise(context, private)
        self._scheduler.announce(thread, "started")
        return thread

    def _image(self, code: Code) -> Image:
        """Processes that run the same program share its code."""
        images = (process.image for process in self._scheduler.processes.values())
        return next((each for each in images if each.code is code), None) or Image(
            self._machine, code
        )

    def _place_code(self, image: Image) -> None:
        if image.start:
            return
        size = align_up(image.size, PAGE)
        start = self._space.reserve(size, PAGE, commits=True)
        if start is None and self._moves.make_room(size, PAGE):
            start = self._space.reserve(size, PAGE, commits=True)
        if start is None:
            raise Shortage(size, PAGE)
        image.raw.start = start

    def _allocate(self, process: Process, names: Iterable[str]) -> dict[str, Allocation]:
        made = {}
        for name in names:
            variable = process.image.code.program.module.variables[name]
            kind, size = "constant" if variable.constant else "global", variable.type.size
            made[name] = self._moves.allocate_now(process.number, kind, size, variable.align)
            self._table.symbols[made[name].identity] = name
        return made

    def _symbol_table(self, allocations: dict[str, Allocation]) -> Any:
        table = self._machine.state.take("Symbol", len(allocations))
        for place, allocation in enumerate(allocations.values()):
            table[place] = symbol_for(allocation)
        return table

    def _initialise(self, context: Context, allocations: dict[str, Allocation]) -> None:
        run = interpreter.running(self._machine, context)

        def write(block: Allocation, offset: int, value: Value, type_: Type) -> None:
            address = block.address + offset
            if isinstance(value, Aggregate):
                for (at, inner), element in zip(members(type_), value.elements, strict=True):
                    write(block, offset + at, element, inner)
            elif isinstance(value, Bytes):
                self._space.poke(block.process, address, value.data)
            elif type_ in (PTR, I64) and not isinstance(value, Constant):
                self._space.put_pointer(block, offset, pointer_of(run.value(value)))
            elif bits := value.bits if isinstance(value, Constant) else run.number(value):
                self._space.poke(block.process, address, bits.to_bytes(type_.stored, "little"))

        for name, allocation in allocations.items():
            variable = context.code.program.module.variables[name]
            try:
                write(
                    allocation, 0, variable.initializer or Constant(0, variable.type), variable.type
                )
            except Unpinnable:
                raise Shortage(variable.type.size, PAGE) from None


def _structors(process: Process, table: str) -> list[Call]:
    """Constructors or destructors, from the lowest priority number to the highest."""
    variable = process.image.code.program.module.variables.get(table)
    if variable is None or not isinstance(variable.initializer, Aggregate):
        return []
    found = []
    for entry in variable.initializer.elements:
        match entry:
            case Aggregate((Constant(priority), Global(name), *_)):
                found.append((priority, Call(process.image.address_of(name), PROCEDURE)))
    return [call for _, call in sorted(found, key=lambda pair: pair[0])]
