"""One program's code. It holds no guest state, so processes, snapshots and runs all share it.

The shared library is a `Code` too. Its functions are numbered after the program's, in one table.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha256
from typing import Any

from carat_sim.compiler.pipeline import Pipeline
from carat_sim.ir.model import Global, Signature, Value
from carat_sim.ir.types import PTR
from carat_sim.machine import library_variables
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import ENTRY_SIZE, LIBRARY_CODE
from carat_sim.machine.routine import Routine

Entry = str | tuple[str, str]  # a function, or a label whose address is taken
FIRST_TYPE_ID = 2


@dataclass(frozen=True)
class Wiring:
    """What native code must know of the machine that it will run on."""

    # The library functions that need no Python: a name, its type, and its C function if it has one.
    library: tuple[tuple[str, Signature, str], ...]
    imports: tuple[tuple[str, str], ...] = ()  # what the shared library defines, and by what name
    absent: tuple[str, ...] = ()  # the weak functions that nothing defines
    shortcut: str = ""  # the C function that answers for the usual access
    object_shortcut: str = ""  # and the one that allows it, if the back end checks objects
    has_data_caches: bool = False
    has_probes: bool = False  # for a debugger
    meters: int = 0  # how many a profile has, or 0 if there is none
    has_traffic: bool = False  # someone wants to see every access


@cache
def signature_hash(signature: Signature) -> int:
    text = (
        f"{signature.result} {signature.parameters} {bool(signature.by_value)} {signature.variadic}"
    )
    return int.from_bytes(sha256(text.encode()).digest()[:7]) + 1


class Code:
    def __init__(self, pipeline: Pipeline, wiring: Wiring, libc: Code | None = None) -> None:
        self.pipeline = pipeline
        self.wiring = wiring
        self.program = pipeline.program
        self.libc = libc
        self.is_library = pipeline.passes.is_library
        self.first = 0  # the number of its first function
        module = self.program.module

        functions = [f for f in (*module.bodies, *module.declared) if not f.startswith("llvm.")]
        self.entries: list[Entry] = [*functions, *module.labels_taken]
        self.numbers = {
            entry: number for number, entry in enumerate(self.entries) if entry not in wiring.absent
        }
        # Each variable's place in its process's table of symbols, or in its thread's.
        variables = [
            each
            for each in module.variables.values()
            if each.initializer is not None and not each.name.startswith("llvm.")
        ]
        shared = [each.name for each in variables if not each.thread_local]
        private = [each.name for each in variables if each.thread_local]
        self.globals = {name: place for place, name in enumerate(shared)}
        self.thread_locals = {name: place for place, name in enumerate(private)}

        self.imports = frozenset(name for name, _ in wiring.imports)
        self.library = {name: (signature, symbol) for name, signature, symbol in wiring.library}

        self.table = c.ffi.new("Routine[]", len(self.entries) + len(libc.entries if libc else ()))
        for number, each in enumerate(self.table):
            each.number, each.fast = number, c.dispatch_uncompiled
        self.routines: dict[int, Routine] = {}  # those that have been decoded
        self.compiled: set[int] = set()  # those that have native code
        self.links: dict[int, Any] = {}  # of those whose native code has been looked for
        self.tiering: object = None  # what decides which of them to compile
        self.armed_for: object = None  # the wish that the probes in the table are set for
        self._arrays: list[Any] = []  # what the table points to
        self._definitions: dict[str, int] = {}  # the number of each import
        if libc:
            self._link(libc)
        if pipeline.passes.checks_memory and module.is_cpp:
            self._note_families()

    def _link(self, libc: Code) -> None:
        libc.first = len(self.entries)
        libc.numbers = {name: libc.first + number for name, number in libc.numbers.items()}
        libc.table, libc.routines, libc.compiled = self.table, self.routines, self.compiled
        for name, there in self.wiring.imports:
            meant = libc.program.module.symbol(there)  # it may be an alias
            assert isinstance(meant, Global)
            libc.outline(meant.name)
            self._definitions[name] = number = libc.numbers[meant.name]
            self.table[self.numbers[name]].definition = self.table + number

    def _note_families(self) -> None:
        """A program that has its own `new` or `delete` may pair them as it likes."""
        families = {
            "_Znw": c.BY_NEW,
            "_Zdl": c.BY_NEW,
            "_Zna": c.BY_NEW_ARRAY,
            "_Zda": c.BY_NEW_ARRAY,
        }
        operators = [each for each in self.program.module.bodies if each[:4] in families]
        for name in () if any(map(self.program.is_own, operators)) else operators:
            self.table[self.numbers[name]].family = families[name[:4]]

    def part(self, number: int) -> Code:
        """The program or the shared library: whichever a function is in."""
        return self.libc if self.libc and number >= self.libc.first else self

    def name_of(self, number: int) -> str:
        name = self.entries[number - self.first]
        assert isinstance(name, str)
        return name

    def routine(self, number: int) -> Routine:
        if number not in self.routines:
            part = self.part(number)
            made = part.pipeline.function(part.name_of(number))
            routine = Routine(number, made, part.pipeline, part.wiring.has_probes)
            self.routines[number] = routine
            part._describe(routine, self.table[number])
        return self.routines[number]

    def definition(self, function: str) -> Routine | None:
        """What a call runs, unless the function is written in Python or is a mechanism."""
        if function in self.program.module.bodies:
            return self.named(function)
        return self.routine(self._definitions[function]) if function in self._definitions else None

    @cached_property
    def _library_addresses(self) -> dict[str, int]:
        return library_variables.addresses_of(self.program.module)

    def library_address(self, symbol: str) -> int:
        """Of one of the shared library's own variables or functions."""
        return self._library_addresses.get(symbol) or (
            LIBRARY_CODE + ENTRY_SIZE * self.numbers[symbol]
        )

    @cached_property
    def library_variables(self) -> bytes:
        libc = self.libc or self
        module = libc.program.module if self.libc else None
        return library_variables.first_values(module, libc.library_address)

    def named(self, function: str) -> Routine:
        return self.routine(self.numbers[function])

    def array(self, type_: str, contents: int | list[Any]) -> Any:
        self._arrays.append(c.ffi.new(f"{type_}[]", contents))
        return self._arrays[-1]

    def outline(self, function: str) -> None:
        """Let native code call a function through a pointer."""
        signature, layout = self.pipeline.outline(function)
        described = self.table[self.numbers[function]]
        if not layout.is_dynamic or signature.variadic:
            described.signature = signature_hash(signature)
        described.stack_size = layout.size

    def _describe(self, routine: Routine, described: Any) -> None:
        self.outline(routine.name)
        described.reach = routine.reach
        described.stack_maps = self.array("u32 *", 2 * len(routine.steps))
        if routine.layout.calls_setjmp:
            verdicts = self.array("u32", [*routine.verdicts.values(), 0])
            comebacks = [(pc, word, verdicts) for pc, word in routine.comebacks]
            described.comebacks = self.array("Comeback", [*comebacks, (0, 0, verdicts)])
        if routine.landing_pads:
            described.pads = self.array("LandingPad *", len(routine.steps))
        for pc, pad in routine.landing_pads.items():
            clauses = self.array("Clause", list(map(self._clause, pad.operands)))
            fields = bool(pad.predicate), len(pad.operands), clauses
            described.pads[pc] = self.array("LandingPad", [fields])
        if self.wiring.has_probes:
            described.probes = self.array("u64", len(routine.steps))
            self.armed_for = self  # which is no listener's wish, so they will be set again

    def type_id(self, type_info: Value) -> int:
        """The selector that a landing pad gets for a caught type. Catching anything is 1."""
        return FIRST_TYPE_ID + self.globals.get(getattr(type_info, "name", ""), -1)

    def _clause(self, operand: Value) -> tuple[int, int]:
        selector = self.type_id(operand)
        return (selector, selector - FIRST_TYPE_ID) if operand.type is PTR else (-1, -1)

    def map_stack(self, routine: Routine, pc: int, is_calling: bool) -> None:
        """Tell the runtime where the live pointers of a frame that stops here are."""
        slots = (routine.slots[name] for name in routine.live(pc, is_calling))
        offsets = [8 * place.word for slot in slots for place in slot.places if place.has_identity]
        stack_map = self.array("u32", [len(offsets), *offsets])
        index = 2 * pc + 1 if is_calling else 2 * pc
        self.table[routine.number].stack_maps[index] = stack_map
