"""What -Og notes of each variable, just before LLVM takes it out of memory.

LLVM would take a variable that has no value yet to have any that suits it, and so hide the bug. So
each starts as the address of a symbol that nothing defines, which `ir/module.py` knows. LLVM also
forgets which line made each assignment. So every store gets a debug record that says.

Rotation copies the top block of a loop for its first trip, but of the records there it copies only
those that follow an instruction that it hoists. So each gets a *peg*: one that does nothing.
"""

from __future__ import annotations

import re
from collections import Counter
from itertools import count

from carat_sim.ir.module import UNWRITTEN

_TYPE = r"(?P<type>i\d+|ptr|float|double|x86_fp80)"
_NAME = r"%(?P<name>[\w.]+)"
_ALLOCA = re.compile(rf"^  {_NAME} = alloca {_TYPE}, align \d+$", re.MULTILINE)
_LOAD = re.compile(rf" = load {_TYPE}, ptr {_NAME},")
_STORE = re.compile(
    rf"^  store {_TYPE} (?P<value>.*), ptr {_NAME}, align \d+(?:, !dbg (?P<at>!\d+))?.*",
    re.MULTILINE,
)
_DECLARE = re.compile(
    rf"#dbg_declare\(ptr {_NAME}, (?P<node>!\d+), !DIExpression\(\), (?P<at>!\d+)"
)
_LABEL = re.compile(r"^([\w.]+):", re.MULTILINE)
_PEG = re.compile(r"^  %carat\.peg\d+ = .*\n", re.MULTILINE)
_BITS = {"float": "i32", "double": "i64", "x86_fp80": "i80"}


def with_assignments(module: str) -> str:
    symbols: set[str] = set()
    text = "\ndefine ".join(_noted(each, symbols) for each in module.split("\ndefine "))
    return "\n".join([text, *(f"{each} = extern_weak global i8" for each in sorted(symbols))])


def without_pegs(module: str) -> str:
    return _PEG.sub("", module)


def _with_pegs(function: str) -> str:
    """A loop's top block is one that it, or a later block, jumps to."""
    parts = _LABEL.split(function)  # the heading, and then each label and its block
    pegs, targets = count(), set()
    for at in range(len(parts) - 1, 0, -2):
        label, block = parts[at - 1], parts[at]
        targets.update(re.findall(rf"label {_NAME}", block))
        if label in targets:
            block = re.sub(
                r"(?=    #dbg_value)",
                lambda _: f"  %carat.peg{next(pegs)} = trunc i64 0 to i32\n",
                block,
            )
        parts[at] = f":{block}"
    return "".join(parts)


def _plain_variables(function: str) -> set[str]:
    """Those that are only ever loaded and stored whole."""
    types = {each["name"]: each["type"] for each in _ALLOCA.finditer(function)}
    other_uses = Counter(re.findall(_NAME, function))
    other_uses.subtract(types.keys())
    other_uses.subtract(each["name"] for each in _DECLARE.finditer(function))
    for access in (*_LOAD.finditer(function), *_STORE.finditer(function)):
        other_uses[access["name"]] -= types.get(access["name"]) == access["type"]
    return {name for name in types if not other_uses[name]}


def _noted(function: str, symbols: set[str]) -> str:
    declared = {each["name"]: each for each in _DECLARE.finditer(function)}
    plain = _plain_variables(function) if declared or "%retval" in function else set()

    def with_first_value(alloca: re.Match[str]) -> str:
        name, type_ = alloca["name"], alloca["type"]
        is_variable = name == "retval" or (name in declared and not name.endswith(".addr"))
        if name not in plain or not is_variable:
            return alloca[0]
        symbols.add(value := f"@{UNWRITTEN}{name}")
        bits = _BITS.get(type_, type_)
        value = value if type_ == "ptr" else f"ptrtoint (ptr {value} to {bits})"
        value = value if bits == type_ else f"bitcast ({bits} {value} to {type_})"
        return f"{alloca[0]}\n  store {type_} {value}, ptr %{name}, align 1"

    def with_record(store: re.Match[str]) -> str:
        if store["name"] not in plain or not (variable := declared.get(store["name"])):
            return store[0]
        what = f"{store['type']} {store['value']}, {variable['node']}"
        return (
            f"{store[0]}\n    #dbg_value({what}, !DIExpression(), {store['at'] or variable['at']})"
        )

    return _with_pegs(_STORE.sub(with_record, _ALLOCA.sub(with_first_value, function)))
