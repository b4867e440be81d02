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
from carat_sim.kernel.process.exits import Exits
from carat_sim.kernel.process.process import Call, Process, Thread
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.kernel.process.thread_stacks import ThreadStacks, symbol_for
from carat_sim.machine.code import Code
from carat_sim.machine.frames import Context, Image, Library
from carat_sim.machine.interpreter import interpreter
from carat_sim.machine.traps import Shortage, Unpinnable
from carat_sim.runtime.allocations import Allocation

PROCEDURE = Signature(VOID, ())
_MAIN = Signature(I32, (I32, PTR, PTR))
_ARGUMENTS = "<arguments>"
_PROGRAM_NAMES = ("program_invocation_name", "program_invocation_short_name")
# Programs know an orphan by its parent's pid being 1. So where that can matter, pids start higher.
_FAMILY_CALLS, _FIRST_PID_IN_FAMILIES = ("__sim_fork", "getppid", "getpgrp"), 1000
LibraryMaker = Callable[[Process], Library]


class Loader:
    def __init__(
        self, moves: Moves, stacks: ThreadStacks, scheduler: Scheduler, exits: Exits, names: Names
    ) -> None:
        self._moves = moves
        self._stacks = stacks
        self._scheduler = scheduler
        self._exits = exits
        self._names = names
        self._space, self._table = moves.allocator.space, moves.allocator.table
        self._machine = self._space.machine
        self.images: dict[Code, Image] = {}

    def start_program(
        self,
        code: Code,
        make_library: LibraryMaker,
        arguments: Sequence[bytes],
        environment: Sequence[bytes] = (),
    ) -> Thread:
        strings = [*arguments, None, *environment, None]  # argv and envp each end in null
        offset = 8 * len(strings)
        size = offset + sum(len(each) + 1 for each in strings if each is not None)
        thread = self.start_process(code, make_library, size)
        process = thread.process
        block = process.globals[_ARGUMENTS]
        for index, string in enumerate(strings):
            if string is not None:
                self._space.put_pointer(block, 8 * index, block.pointer + offset)
                self._space.poke(process.number, block.address + offset, string + b"\0")
                offset += len(string) + 1
        envp = block.pointer + 8 * (len(arguments) + 1)
        if environment and "environ" in process.globals:
            self._space.put_pointer(process.globals["environ"], 0, envp)
        first = block.pointer + 8 * len(strings)
        for name in filter(process.globals.get, _PROGRAM_NAMES) if arguments else ():
            folder = arguments[0].rfind(b"/") + 1 if "short" in name else 0
            self._space.put_pointer(process.globals[name], 0, first + folder)
        handles = self._table.handle(block.pointer), self._table.handle(envp)
        main = process.image.address_of("main")
        thread.agenda.append(Call(main, _MAIN, (len(arguments), *handles)))
        return thread

    def new_process(self, image: Image, make_library: LibraryMaker) -> Process:
        number = len(self._names.codes) + 1
        scheduler = self._scheduler
        self._moves.allocator.add_process(number)
        self._names.codes[number] = image.code
        has_family = any(each in image.code.program.module.declared for each in _FAMILY_CALLS)
        pid = number + (_FIRST_PID_IN_FAMILIES if has_family else 0)
        while pid in scheduler.by_pid:
            pid += 1
        process = Process(number, image, pid, group=pid)
        scheduler.processes[number] = scheduler.living[number] = scheduler.by_pid[pid] = process
        process.library = make_library(process)
        return process

    def abandon(self, process: Process) -> None:
        self._exits.abandon(process)

    def start_process(
        self, code: Code, make_library: LibraryMaker, arguments_size: int = 0
    ) -> Thread:
        """A process with fresh globals, and a thread that will run its constructors."""
        for name, variable in code.program.module.variables.items():
            is_optional = variable.weak or name == "__dso_handle" or name.startswith("llvm.")
            if variable.initializer is None and not is_optional:
                raise LoadError(f"the variable '{demangle(name)}' is declared but never defined")
        process = self.new_process(self._image(code), make_library)
        try:
            return self._load(process, arguments_size)
        except Shortage:
            self.abandon(process)
            raise

    def _load(self, process: Process, arguments_size: int) -> Thread:
        shared = self._allocate(process, process.image.code.globals)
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
        number = self._scheduler.started + 1
        context = self.new_context(process, number)
        context.raw.thread, context.raw.thread_locals = number, self._symbol_table(private)
        self._stacks.attach(context, stack)
        thread = Thread(number, process, context, agenda, private)
        process.contexts[number] = context
        self._initialise(context, private)
        self.launch(thread)
        return thread

    def new_context(self, process: Process, key: int) -> Context:
        """It has no stack yet."""
        context = Context(self._machine, process.image, process.library, key)
        context.raw.process, context.raw.globals = process.number, process.symbols
        return context

    def launch(self, thread: Thread) -> None:
        self._scheduler.add(thread)
        self._scheduler.announce(thread, "started")

    def copy_thread(
        self, old: Thread, child: Process, twin: Callable[[Allocation], Allocation]
    ) -> Thread:
        """For a fork: a thread, with its globals and each context that it could go on with."""
        parent, number = old.process, self._scheduler.started + 1
        child.globals = {name: twin(each) for name, each in parent.globals.items()}
        child.symbols = self._symbol_table(child.globals)
        private = {name: twin(each) for name, each in old.locals.items()}
        thread_locals = self._symbol_table(private)
        others = [each for each in parent.threads.values() if each is not old]
        taken = {context for each in others for context in (each.home, each.context)}
        for key, context in parent.contexts.items():
            if context not in taken and not self._stacks.has_lost_stack(context):
                copy = child.contexts[key] = self.new_context(child, key)
                copy.raw.thread, copy.raw.thread_locals = number, thread_locals
                self._stacks.copy(context, copy, twin)
        thread = Thread(number, child, child.contexts[old.context.key], [], private)
        thread.home = child.contexts[old.home.key]
        return thread

    def _image(self, code: Code) -> Image:
        """Processes that run the same program share its code."""
        if code not in self.images:
            self.images[code] = Image(self._machine, code)
        return self.images[code]

    def _place_code(self, image: Image) -> None:
        if image.start:
            return
        size = align_up(image.size, self._space.page)
        start = self._space.reserve(size, self._space.page, commits=True)
        if start is None and self._moves.make_room(size, self._space.page):
            start = self._space.reserve(size, self._space.page, commits=True)
        if start is None:
            raise Shortage(size, self._space.page)
        image.raw.start = start

    def _allocate(self, process: Process, names: Iterable[str]) -> dict[str, Allocation]:
        made = {}
        for name in names:
            variable = process.image.code.program.module.variables[name]
            kind = "constant" if variable.constant else "global"
            size = variable.type.size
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
                self._space.put_pointer(block, offset, run.pointer(value))
            elif bits := value.bits if isinstance(value, Constant) else run.number(value):
                self._space.poke(block.process, address, bits.to_bytes(type_.stored, "little"))

        for name, allocation in allocations.items():
            variable = context.code.program.module.variables[name]
            value = variable.initializer or Constant(0, variable.type)
            try:
                write(allocation, 0, value, variable.type)
            except Unpinnable:
                raise Shortage(variable.type.size, self._space.page) from None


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
