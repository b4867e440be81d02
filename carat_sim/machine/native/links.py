"""What ties a function's native code to one program.

The code holds no number that belongs to the whole program, so any program with the same function
can use it, and it outlasts an edit elsewhere. It finds such numbers in a table of *links*, as a
shared library does in its GOT, and that table is filled in when the code is loaded:

    | the mechanisms | the function's first label | symbol 0 | symbol 1 | ...

A symbol has two words: its `Routine`, or its offset among the variables; and its address register.
The shared library's variables never move, so it has their addresses in place of offsets.
"""

from __future__ import annotations

from functools import lru_cache
from hashlib import sha256

from carat_sim.ir.shapes import shape_of, stem
from carat_sim.machine import jit, mechanisms, variables
from carat_sim.machine.code import Code
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import ENTRY_SIZE
from carat_sim.machine.routine import register_of_symbol

MECHANISMS, FIRST_LABEL, FIRST_SYMBOL = range(3)
WORDS_OF_A_SYMBOL = 2


class Links:
    def __init__(self, code: Code, function: str) -> None:
        self._code, self._function = code, function
        shape = shape_of(code.program.module, function)
        self.symbols = shape.symbols
        self.places = {
            name: FIRST_SYMBOL + WORDS_OF_A_SYMBOL * at for at, name in enumerate(shape.symbols)
        }
        taken = _labels_taken(code).get(function, {})
        self._first_label = min(taken.values(), default=0)
        # How far the address of each label is from the first one's.
        self.labels = {label: ENTRY_SIZE * (n - self._first_label) for label, n in taken.items()}
        facts = _settings(code), self._own_facts(), [*map(self._facts_about, shape.symbols)]
        # Two functions with the same key have the same native code.
        self.key = sha256(f"{facts} {shape.text}".encode(errors="replace")).hexdigest()

    def _own_facts(self) -> object:
        """What the code assumes about its function, and is not in that function's shape."""
        code, function = self._code, self._function
        facts: list[object] = [self.labels, code.pipeline.has_collector]
        facts.append(code.program.module.has_pointer_va_list(function))
        if code.wiring.has_probes or code.pipeline.passes.checks_memory:
            facts.append(variables.outline(code.program.module, function))
        if code.wiring.has_probes:
            routine = code.named(function)
            facts.append([(site.starts_line, site.follows_write) for site in routine.sites])
            facts.append(list(routine.function.variables))
        return facts

    def _facts_about(self, symbol: str) -> object:
        code = self._code
        if symbol in code.program.module.bodies:
            signature, layout = code.pipeline.outline(symbol)
            copies = [pointee.size for _, pointee, _ in signature.by_value]
            frame = layout.size, layout.spill_size, layout.is_dynamic, layout.calls_setjmp
            return stem(symbol), signature, copies, frame
        if symbol in code.program.module.declared:
            is_imported = symbol in code.imports
            return symbol, symbol in code.numbers, code.library.get(symbol), is_imported
        return stem(symbol), symbol in code.globals, symbol in code.thread_locals

    def fill_in(self) -> None:
        code = self._code
        words = [jit.address_of_data(mechanisms.TABLE), ENTRY_SIZE * self._first_label]
        for symbol in self.symbols:
            words += self._link(symbol), register_of_symbol(symbol)
            if symbol in code.program.module.bodies:
                code.outline(symbol)  # its address may be about to be taken
        code.table[code.numbers[self._function]].links = code.array("u64", words)

    def _link(self, symbol: str) -> int:
        code = self._code
        if symbol in code.numbers:
            return int(c.ffi.cast("u64", code.table + code.numbers[symbol]))
        if code.is_library and symbol in code.globals:
            return code.library_address(symbol)
        place = code.globals.get(symbol) or code.thread_locals.get(symbol) or 0
        return int(c.ffi.sizeof("Symbol")) * place


def links_of(code: Code, number: int) -> Links:
    if not code.links:
        for function in code.program.module.functions_in_variables:
            code.outline(function)
    if number not in code.links:
        code.links[number] = Links(code, code.name_of(number))
        code.links[number].fill_in()
    links: Links = code.links[number]
    return links


@lru_cache(maxsize=8)
def _labels_taken(code: Code) -> dict[str, dict[str, int]]:
    """By function: the number of each label whose address is taken."""
    found: dict[str, dict[str, int]] = {}
    for function, label in code.program.module.labels_taken:
        found.setdefault(function, {})[label] = code.numbers[function, label]
    return found


@lru_cache(maxsize=8)
def _settings(code: Code) -> str:
    """Everything else that shapes native code."""
    by_symbol = dict.fromkeys(("library", "imports", "absent"))
    wiring = vars(code.wiring) | by_symbol
    return f"{mechanisms.version()} {code.pipeline.key} {wiring}"
