"""What CARAT refuses to compile (section 2.2).

Guards cannot check instruction fetches, so the compiler must know all the code that can run. What
cannot be seen here is stopped at run time: no region lets code be read or written, and a call
through a pointer reaches only a function's entry.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from carat_sim.compiler.guards import accesses
from carat_sim.compiler.program import Program
from carat_sim.errors import LoadError
from carat_sim.ir.debug import Location
from carat_sim.ir.model import (
    Aggregate,
    ConstantExpression,
    Global,
    InlineAssembly,
    Instruction,
    Local,
    Value,
)
from carat_sim.ir.module import Module
from carat_sim.ir.tokens import name_of

_MENTION = re.compile(r'(@(?:"[^"]*"|[-\w.$]+))(\()?')
# A call of something other than an intrinsic, with no constant expression among its arguments.
_PLAIN_CALL = re.compile(r"\n  (?:%\S+ = )?(?:tail )?call (?!.*(?:@llvm\.|getelementptr|ptrto))")
_CASTS = ("ptrtoint", "inttoptr", "bitcast", "freeze", "addrspacecast")
_ARITHMETIC = ("getelementptr", "add", "sub")


def enforce(program: Program) -> None:
    if program.violations:
        raise LoadError("\n".join(("CARAT cannot protect this program:", *program.violations)))


def violations(program: Program, is_foreign: bool) -> tuple[str, ...]:
    """All of IR from elsewhere is decoded, so that what cannot be read is refused at once."""
    module = program.module
    found = ["  file-scope inline assembly"] if "\nmodule asm " in module.text else []
    for name in module.bodies:
        if not (is_foreign or _is_suspect(module, name)) or not program.is_own(name):
            continue
        function = module.decode(name)
        checker = _Checker(module, function.definitions())
        for instruction in function.instructions:
            for problem in checker.problems(instruction):
                places = module.debug.locations(instruction.location) or [Location(name)]
                found.append(f"  {next(filter(program.is_users, places), places[0])}: {problem}")
    for variable in module.variables.values():
        if variable.initializer and not variable.name.startswith("llvm."):
            place = module.debug.declared_at(variable.debug) if variable.debug else variable.name
            for problem in _Checker(module, {}).problems_in(variable.initializer):
                found.append(f"  {place}: {problem}")
    return tuple(dict.fromkeys(found))


def _is_suspect(module: Module, function: str) -> bool:
    """Decoding is slow, and most functions only call other functions and use variables."""
    text = module.body(function)
    for found in _MENTION.finditer(text):
        name = name_of(found[1])
        is_function = name in module.bodies or name in module.declared
        if not (is_function if found[2] else name in module.variables):
            line = text[text.rfind("\n", 0, found.start()) : text.index("\n", found.end())]
            if not is_function or not _only_passes_it_on(line, found[1]):
                return True
    return " asm " in text


def _only_passes_it_on(line: str, function: str) -> bool:
    """Whether an instruction plainly stores a function's address, or gives it to another."""
    is_stored = line.startswith(f"\n  store ptr {function}, ") and line.count("@") == 1
    return is_stored or bool(_PLAIN_CALL.match(line))


class _Checker:
    def __init__(self, module: Module, definitions: dict[str, Instruction]) -> None:
        self._module = module
        self._definitions = definitions

    def _function(self, value: Value) -> str | None:
        """The function whose address this value is, however it has been cast."""
        for _ in range(len(self._definitions) + 8):  # unreachable code may define a cycle
            if isinstance(value, Global):
                is_code = value.name in self._module.bodies or value.name in self._module.declared
                return value.name if is_code else None
            maker = self._definitions.get(value.name) if isinstance(value, Local) else None
            maker = value.instruction if isinstance(value, ConstantExpression) else maker
            if maker is None or maker.opcode not in _CASTS:
                break
            value = maker.operands[0]
        return None

    def problems(self, instruction: Instruction) -> Iterator[str]:
        if instruction.opcode in _ARITHMETIC:
            operands = instruction.operands[: 1 if instruction.opcode == "getelementptr" else 2]
            named = [name for operand in operands if (name := self._function(operand))]
            if len(named) == 1:  # the distance between two functions is only a number
                yield f"arithmetic on a function pointer, the address of {named[0]}"
        for pointer, _, _ in accesses(instruction):
            if name := self._function(pointer):
                yield f"the code of function {name} is used as data"
        if instruction.callee in self._module.variables:
            yield f"the variable {instruction.callee} is called: data is used as code"
        for operand in instruction.operands:
            yield from self.problems_in(operand)

    def problems_in(self, value: Value) -> Iterator[str]:
        if isinstance(value, InlineAssembly) and value.text.strip():
            yield f"inline assembly: {value.brief}"
        elif isinstance(value, ConstantExpression):
            yield from self.problems(value.instruction)
        elif isinstance(value, Aggregate):
            for element in value.elements:
                yield from self.problems_in(element)
