"""Print IR with the calls that passes have added. The result is valid LLVM IR."""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.ir.model import (
    BlockAddress,
    Constant,
    ConstantExpression,
    Function,
    Global,
    Instruction,
    Local,
    Value,
)
from carat_sim.ir.module import RESERVED, Module
from carat_sim.ir.tokens import spell
from carat_sim.ir.types import IntType


def print_operand(value: Value) -> str:
    match value:
        case Local(name):
            text = f"%{spell(name)}"
        case Global(name):
            text = f"@{spell(name)}"
        case Constant(bits, IntType(bits=1)):
            text = "true" if bits else "false"
        case Constant(_, IntType()):
            text = str(value.signed)
        case Constant():
            text = "null"
        case BlockAddress(function, label):
            text = f"blockaddress(@{spell(function)}, %{spell(label)})"
        case ConstantExpression(expression):
            inner = ", ".join(map(print_operand, expression.operands))
            if expression.opcode == "getelementptr":
                inner = f"{expression.element}, {inner}"
            elif len(expression.operands) == 1:
                inner = f"{inner} to {expression.type}"
            text = f"{expression.opcode} ({inner})"
        case _:
            raise ValueError(f"passes do not pass {value}")
    return f"{value.type} {text}"


def print_instruction(instruction: Instruction) -> str:
    if instruction.text:
        return instruction.text
    result = f"%{instruction.name} = " if instruction.name else ""
    arguments = ", ".join(map(print_operand, instruction.arguments))
    edge = "".join(f"  ; on the way to %{spell(label)}" for label in instruction.labels)
    return f"{result}call {instruction.type} @{instruction.callee}({arguments}){edge}"


def print_module(module: Module, instrumented: Callable[[str], Function]) -> str:
    lines: list[str] = []
    declarations = set()
    copied = 0
    for name, span in module.bodies.items():
        lines += module.text[copied : module.text.index("\n", span.start)].split("\n")
        copied = span.stop - len("}")
        for block in instrumented(name).blocks.values():
            lines.append(f"{spell(block.label)}:")
            parts = [part for instruction in block.instructions for part in instruction.group]
            if block.terminator.opcode == "invoked":  # nothing may come between it and its call
                call = block.instructions[-2]
                parts = [*(p for p in parts if p not in (call, *call.after)), call]
            lines += (f"  {print_instruction(each)}" for each in parts)
            for instruction in block.instructions:
                for call in (*instruction.before, *instruction.after):
                    parameters = ", ".join(argument.type.text for argument in call.arguments)
                    declarations.add(f"declare {call.type} @{call.callee}({parameters})")
    lines += module.text[copied:].split("\n")
    kept = (line for line in lines if not (line.startswith("declare") and f" @{RESERVED}" in line))
    return "\n".join([*kept, *sorted(declarations), ""])
