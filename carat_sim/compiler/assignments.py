"""What -Og notes of each variable, just before LLVM takes it out of memory.

LLVM would take a variable that has no value yet to have any that suits it, and so hide the bug. So
each starts as the address of a symbol that nothing defines, which `ir/module.py` knows. LLVM also
forgets which line made each assignment. So every store gets a debug record that says.
"""

from __future__ import annotations

import re
from collections import Counter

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
_BITS = {"float": "i32", "double": "i64", "x86_fp80": "i80"}


def with_assignments(module: str) -> str:
    symbols: set[str] = set()
    text = "\ndefine ".join(_noted(each, symbols) for each in module.split("\ndefine "))
    return "\n".join([text, *(f"{each} = extern_weak global i8" for each in sorted(symbols))])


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

    return _STORE.sub(with_record, _ALLOCA.sub(with_first_value, function))
