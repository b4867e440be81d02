"""The inline assembly that courses use, turned into ordinary IR.

CARAT forbids assembly because no guard can go inside it (section 2.2). Locks and timers need only a
few x86 instructions, and IR can say what each of those does. So they are translated here, before
the guards go in, with the moves and shifts that collect their results. Any other assembly is left
alone, to be refused.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from carat_sim.ir.tokens import unescape

_CALL = re.compile(
    r"^  (?:(?P<name>%\S+) = )?(?:tail )?call (?P<type>[^@\n]+?) asm (?:sideeffect )?"
    r'"(?P<text>[^"]+)", "(?P<constraints>[^"]*)"\((?P<arguments>.*)\)(?P<rest>[^()\n]*)$',
    re.MULTILINE,
)
_ARGUMENT = re.compile(r"(i\d+|ptr) (?:(?:elementtype\(.*?\)|nonnull|noundef|align \d+) )*(.+)")
_REGISTER = re.compile(r"%[re]?([a-d])[xl]")
_OPERAND = re.compile(r"\$\{?(\d+)(?::\w)?\}?")
_WIDTHS = {"b": 8, "w": 16, "l": 32, "q": 64}
_WANTED = re.compile(r"xchg|xadd|pause|fence|rdtsc|lock .*sp\)")
_CLOCK = "declare i64 @llvm.readcyclecounter()"


class _Unknown(Exception):
    pass


@dataclass(frozen=True)
class _Value:
    type: str
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def lower_assembly(module: str) -> str:
    numbers = count()

    def lower(call: re.Match[str]) -> str:
        try:
            return _Block(call, f"%asm.{next(numbers)}").translate()
        except (_Unknown, LookupError):
            return call[0]

    lowered = _CALL.sub(lower, module) if " asm " in module else module
    needs_clock = "@llvm.readcyclecounter" in lowered and _CLOCK not in lowered
    return f"{lowered}\n{_CLOCK}\n" if needs_clock else lowered


def _split(text: str) -> list[str]:
    """At the commas that are outside any brackets."""
    parts, depth = [""], 0
    for character in text:
        if character in "([{":
            depth += 1
        elif character in ")]}":
            depth -= 1
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [each.strip() for each in parts if each.strip()]


class _Block:
    """One `asm` statement. Each operand is in memory, or else in a register that has a name."""

    def __init__(self, call: re.Match[str], prefix: str) -> None:
        self._call = call
        self._prefix = prefix
        self._debug = "".join(re.findall(r", !dbg !\d+", call["rest"]))
        self._lines: list[str] = []
        self._registers: dict[str, _Value] = {}
        self._operands: list[str | _Value] = []  # a register's name, or a pointer
        self._outputs: list[str] = []

    def translate(self) -> str:
        self._bind()
        text = unescape(f'"{self._call["text"]}"').decode(errors="replace").lower()
        text = re.sub(r"rep[\s;]+nop", "pause", re.sub(r"\block\b[\s;]*", "lock ", text))
        statements = [each.strip() for each in re.split(r"[;\n]", text) if each.strip()]
        if not _WANTED.search(text):
            raise _Unknown
        for statement in statements:
            self._statement(statement)
        self._give_result()
        return "\n".join(f"  {line}{self._debug}" for line in self._lines)

    def _bind(self) -> None:
        arguments = iter(_split(self._call["arguments"]))

        def argument() -> _Value:
            if not (found := _ARGUMENT.fullmatch(next(arguments, ""))):
                raise _Unknown
            return _Value(found[1], found[2])

        for constraint in self._call["constraints"].split(","):
            if not constraint or constraint.startswith("~"):
                continue
            named = re.search(r"\{(?:[re]?([a-d])x|@cc([ez]|n[ez]))\}", constraint)
            register = (named[1] or named[2]) if named else f"r{len(self._operands)}"
            if "*" in constraint:
                self._operands.append(argument())
            elif constraint.startswith("="):
                self._operands.append(register)
                self._outputs.append("a" if constraint.endswith("A") else register)
            else:
                tied = self._operands[int(constraint)] if constraint.isdigit() else register
                self._operands.append(tied)
                self._registers[str(tied)] = argument()

    def _give_result(self) -> None:
        name, type_ = self._call["name"], self._call["type"]
        if not name:
            return
        types = _split(type_.strip("{}"))
        values = [
            self._as(self._registers[r], t) for r, t in zip(self._outputs, types, strict=True)
        ]
        result = _Value(type_, "poison") if type_.startswith("{") else values[0]
        for index, value in enumerate(values if type_.startswith("{") else ()):
            result = self._let(type_, f"insertvalue {result}, {value}, {index}")
        self._lines.append(f"{name} = freeze {result}")

    # Values

    def _let(self, type_: str, instruction: str) -> _Value:
        name = f"{self._prefix}.{len(self._lines)}"
        self._lines.append(f"{name} = {instruction}")
        return _Value(type_, name)

    def _as(self, value: _Value, type_: str) -> _Value:
        if value.type == type_:
            return value
        if "ptr" in (value.type, type_):
            cast = "inttoptr" if type_ == "ptr" else "ptrtoint"
        else:
            cast = "zext" if int(type_[1:]) > int(value.type[1:]) else "trunc"
        return self._let(type_, f"{cast} {value} to {type_}")

    def _place(self, operand: str) -> str | _Value:
        if inner := re.fullmatch(r"0?\((.*)\)", operand):
            return self._as(self._read(inner[1]), "ptr")
        if register := _REGISTER.fullmatch(operand):
            return register[1]
        if numbered := _OPERAND.fullmatch(operand):
            return self._operands[int(numbered[1])]
        raise _Unknown

    def _read(self, operand: str, type_: str = "") -> _Value:
        if constant := re.fullmatch(r"\$\$(-?(?:0x[\da-f]+|[1-9]\d*|0))", operand):
            return self._as(_Value("i64", str(int(constant[1], 0))), type_ or "i64")
        place = self._place(operand)
        if isinstance(place, str):
            return self._as(self._registers[place], type_ or self._registers[place].type)
        if not type_:
            raise _Unknown
        return self._let(type_, f"load volatile {type_}, {place}")

    def _write(self, operand: str, value: _Value) -> None:
        if isinstance(place := self._place(operand), str):
            self._registers[place] = value
        else:
            self._lines.append(f"store volatile {value}, {place}")

    def _set_flags(self, is_zero: _Value) -> None:
        not_zero = self._let("i1", f"xor {is_zero}, true")
        self._registers |= {"z": is_zero, "e": is_zero, "nz": not_zero, "ne": not_zero}

    # Instructions. AT&T's order puts the source first.

    def _statement(self, statement: str) -> None:
        is_locked = statement.startswith("lock ")
        mnemonic, _, rest = re.sub(r"\s+", " ", statement.removeprefix("lock ")).partition(" ")
        operands = _split(rest)
        if mnemonic == "pause":
            self._let("i8", "freeze i8 0")
        elif mnemonic in ("mfence", "lfence", "sfence") or (is_locked and "sp)" in rest):
            self._lines.append("fence seq_cst")
        elif mnemonic in ("rdtsc", "rdtscp"):
            self._read_clock()
        elif flag := re.fullmatch(r"set(n?[ez])", mnemonic):
            self._write(operands[0], self._as(self._registers[flag[1]], "i8"))
        elif found := re.fullmatch(r"(cmpxchg|xchg|xadd|mov|shl|or)([bwlq]?)", mnemonic):
            if len(operands) != 2:
                raise _Unknown
            type_ = f"i{_WIDTHS[found[2]]}" if found[2] else ""
            self._meaning(found[1])(found[1], operands[0], operands[1], type_)
        else:
            raise _Unknown

    def _meaning(self, name: str) -> Callable[[str, str, str, str], None]:
        meanings = {"xchg": self._exchange, "xadd": self._exchange, "mov": self._move}
        return self._compare_exchange if name == "cmpxchg" else meanings.get(name, self._combine)

    def _read_clock(self) -> None:
        time = self._let("i64", "call i64 @llvm.readcyclecounter()")
        high = self._let("i64", f"lshr {time}, 32")
        self._registers |= {"a": self._as(time, "i32"), "d": high, "c": _Value("i32", "0")}

    def _memory(self, operand: str) -> _Value:
        if isinstance(place := self._place(operand), str):
            raise _Unknown
        return place

    def _word(self, operand: str, type_: str) -> _Value:
        """A pointer stays one, so that it keeps its identity."""
        value = self._read(operand)
        return (
            value
            if value.type == "ptr" and type_ in ("", "i64")
            else self._as(value, type_ or value.type)
        )

    def _move(self, name: str, source: str, target: str, type_: str) -> None:
        self._write(target, self._read(source, type_))

    def _exchange(self, name: str, source: str, target: str, type_: str) -> None:
        if name == "xchg" and isinstance(self._place(target), str):
            source, target = target, source
        value = self._word(source, type_)
        operation = name.removeprefix("x").replace("chg", "xchg")
        old = self._let(
            value.type, f"atomicrmw {operation} {self._memory(target)}, {value} seq_cst"
        )
        self._write(source, old)

    def _compare_exchange(self, name: str, source: str, target: str, type_: str) -> None:
        new = self._word(source, type_)
        expected = self._as(self._registers["a"], new.type)
        exchange = f"cmpxchg {self._memory(target)}, {expected}, {new} seq_cst seq_cst"
        pair = self._let(f"{{ {new.type}, i1 }}", exchange)
        self._registers["a"] = self._let(new.type, f"extractvalue {pair}, 0")
        self._set_flags(self._let("i1", f"extractvalue {pair}, 1"))

    def _combine(self, name: str, source: str, target: str, type_: str) -> None:
        if not isinstance(self._place(target), str):
            raise _Unknown
        old = self._read(target, type_ or ("i64" if target.startswith("%r") else ""))
        amount = self._read(source, old.type)
        self._write(target, self._let(old.type, f"{name} {old}, {amount.text}"))
