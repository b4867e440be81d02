"""One program's code. It holds no guest state, so processes, snapshots and runs all share it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import Any

from carat_sim.compiler.pipeline import Pipeline
from carat_sim.ir.model import Signature
from carat_sim.machine.mechanisms import c
from carat_sim.machine.routine import Routine

Entry = str | tuple[str, str]  # a function, or a label whose address is taken


@dataclass(frozen=True)
class Wiring:
    """What native code must know of the machine that it will run on."""

    shortcut: str  # the C function that answers for the usual access
    object_shortcut: str  # and the one that allows it, if the back end checks objects
    has_data_caches: bool
    has_probes: bool  # for a debugger
    meters: int  # how many a profile has, or 0 if there is none
    has_traffic: bool  # someone wants to see every access
    # The library functions that need no Python: a name, its type, and its C function if it has one.
    library: tuple[tuple[str, Signature, str], ...]
    absent: tuple[str, ...]  # the weak functions that nothing defines


@cache
def signature_hash(signature: Signature) -> int:
    text = (
        f"{signature.result} {signature.parameters} {bool(signature.by_value)} {signature.variadic}"
    )
    return int.from_bytes(sha256(text.encode()).digest()[:7]) + 1


class Code:
    def __init__(self, pipeline: Pipeline, wiring: Wiring) -> None:
        self.pipeline = pipeline
        self.wiring = wiring
        self.program = pipeline.program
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

        self.library = {name: (signature, symbol) for name, signature, symbol in wiring.library}

        self.table = c.ffi.new("Routine[]", len(self.entries))
        for number, each in enumerate(self.table):
            each.number, each.fast = number, c.dispatch_uncompiled
        self.routines: dict[int, Routine] = {}  # those that have been decoded
        self.compiled: set[int] = set()  # those that have native code
        self.links: dict[int, Any] = {}  # of those whose native code has been looked for
        self.tiering: object = None  # what decides which of them to compile
        self.armed_for: object = None  # the wish that the probes in the table are set for
        self._arrays: list[Any] = []  # what the table points to

    def routine(self, number: int) -> Routine:
        if number not in self.routines:
            name = self.entries[number]
            assert isinstance(name, str)
            made = self.pipeline.function(name)
            routine = Routine(number, made, self.program.module, self.wiring.has_probes)
            self.routines[number] = routine
            self._describe(routine, self.table[number])
        return self.routines[number]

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
        if self.wiring.has_probes:
            described.probes = self.array("u64", len(routine.steps))
            self.armed_for = self  # which is no listener's wish, so they will be set again

    def map_stack(self, routine: Routine, pc: int, is_calling: bool) -> None:
        """Tell the runtime where the live pointers of a frame that stops here are."""
        slots = (routine.slots[name] for name in routine.live(pc, is_calling))
        offsets = [8 * place.word for slot in slots for place in slot.places if place.has_identity]
        stack_map = self.array("u32", [len(offsets), *offsets])
        index = 2 * pc + 1 if is_calling else 2 * pc
        self.table[routine.number].stack_maps[index] = stack_map
