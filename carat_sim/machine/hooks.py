"""The calls that the passes put before an instruction, lowered once for both tiers.

Each becomes a few *operations*: calls of the mechanisms, whose operands say what to fetch and how.
A tier only has to fetch those. `docs/compiler.md` lists the calls, and `hardware/hooks.c` has
most of what they become.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from carat_sim.compiler import hooks
from carat_sim.ir.model import Constant, Instruction, Value
from carat_sim.ir.types import bits_of
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import Access

# The passes' other calls are only marks, which change what their instruction does.
NAMES = (
    hooks.GUARD, hooks.RECHECK, hooks.EARLY, hooks.SPAN, hooks.ONCE, hooks.FORGET,
    hooks.CHECK_OBJECT, hooks.CHECK_FOR_LIBRARY, hooks.MOVE_BOUNDS,
    hooks.LEAVE, hooks.LEAVE_LIBRARY,
)  # fmt: skip


class Use(Enum):
    """What an operation wants of a value."""

    ADDRESS = auto()  # its bits. The program never sees the result, so this pins nothing
    SIGNED = auto()  # the same, as the nearest signed 64-bit number
    NUMBER = auto()  # its bits, as the program's own arithmetic would see them
    IDENTITY = auto()
    SPAN = auto()  # the place of the span that it names, which lasts until the hooks have run


class Fetch(NamedTuple):
    use: Use
    value: Value


class Verdict(NamedTuple):
    """The word of the frame that one early guard leaves its verdict in."""

    number: int


class Depth(Enum):
    """How much of the stack is in use."""

    AT_ENTRY = auto()
    NOW = auto()


Operand = int | Fetch | Verdict | Depth


class Operation(NamedTuple):
    mechanism: str
    operands: tuple[Operand, ...]
    result: Verdict | None = None

    @property
    def is_arithmetic(self) -> bool:
        """Any other takes the CPU before its operands."""
        return self.mechanism.startswith("span_")


@dataclass(frozen=True)
class Hook:
    """A call such as `carat.early.load.span`, whose name is EARLY and whose details follow that."""

    name: str
    call: Instruction
    number: int  # few other guards share it

    @property
    def details(self) -> list[str]:
        return self.call.callee.removeprefix(self.name).split(".")

    @property
    def verdict(self) -> int:
        """The number of the verdict that an early guard sets, or that a recheck tests."""
        number = self.call.arguments[-1]
        assert isinstance(number, Constant)
        return number.bits

    @cached_property
    def operations(self) -> list[Operation]:
        match self.name:
            case hooks.GUARD | hooks.RECHECK:
                return [_guard(self)]
            case hooks.EARLY if self.call.labels:
                return [Operation("count_guard_shortcut", ()), _early_guard(self)]
            case hooks.EARLY:
                return [_early_guard(self)]
            case hooks.ONCE:
                verdict = Verdict(self.verdict)
                return [Operation("hook_once", (verdict, *_access(self), self.number), verdict)]
            case hooks.FORGET:
                return [Operation("forget_shortcut", (), Verdict(self.verdict))]
            case hooks.SPAN:
                return [_span(self)]
            case hooks.CHECK_OBJECT:
                identity = Fetch(Use.IDENTITY, self.call.arguments[0])
                return [Operation("bus_check_object", (identity, *_access(self)))]
            case hooks.CHECK_FOR_LIBRARY:
                identity = Fetch(Use.IDENTITY, self.call.arguments[0])
                return [Operation("check_for_library", (identity, *_access(self), c.AS_OUTPUT))]
            case hooks.MOVE_BOUNDS:
                return [Operation("move_bounds_shortcut", ())]
        # The function is returning, so the pointers in its local variables are no longer escapes.
        leave = "stack_leave" if self.name == hooks.LEAVE else "library_stack_leave"
        return [Operation(leave, (Depth.AT_ENTRY, Depth.NOW))]


def _kind(hook: Hook) -> Access:
    return Access.WRITE if hook.details[0] == "store" else Access.READ


def _access(hook: Hook) -> tuple[Operand, ...]:
    pointer, size = hook.call.arguments[:2]
    return Fetch(Use.ADDRESS, pointer), Fetch(Use.NUMBER, size), _kind(hook)


def _stack(hook: Hook) -> tuple[Operand, ...]:
    return Depth.NOW, Fetch(Use.NUMBER, hook.call.arguments[0])


def _guard(hook: Hook) -> Operation:
    if hook.details[0] == "call":
        always, again, operands = "hook_guard_stack", "hook_recheck_stack", _stack(hook)
    else:
        always, again, operands = "bus_guard", "hook_recheck", (*_access(hook), hook.number)
    if hook.name == hooks.GUARD:
        return Operation(always, operands)
    return Operation(again, (Verdict(hook.verdict), *operands))


def _early_guard(hook: Hook) -> Operation:
    result = Verdict(hook.verdict)
    if hook.details[0] == "call":
        return Operation("early_stack_shortcut", _stack(hook), result)
    base, low, high = hook.call.arguments[:3]
    rest = Fetch(Use.SIGNED, low), Fetch(Use.SIGNED, high), _kind(hook), hook.number
    if "span" in hook.details:
        return Operation("hook_early_span", (Fetch(Use.SPAN, base), *rest), result)
    return Operation("hook_early", (Fetch(Use.ADDRESS, base), *rest), result)


def _span(hook: Hook) -> Operation:
    """A function of `spans.c`, for details such as `add, i32` or `trips, ult, i32`."""
    name, arguments = hook.details[0], hook.call.arguments
    result = Fetch(Use.SPAN, hook.call.result)
    if name == "of":
        (value,) = arguments
        return Operation("span_of_value", (result, bits_of(value.type), Fetch(Use.SIGNED, value)))
    bits = int(hook.details[-1].removeprefix("i"))
    spans = [Fetch(Use.SPAN, each) for each in arguments]
    if name not in ("trips", "passes"):
        return Operation(f"span_{name}", (result, bits, *spans))
    predicate = hook.details[1]
    parts = {
        c.TEST_LESS: predicate == "ne" or predicate[1] == "l",
        c.TEST_GREATER: predicate == "ne" or predicate[1] == "g",
        c.TEST_EQUAL: predicate[1:] in ("le", "ge"),
        c.TEST_UNSIGNED: predicate[0] == "u",
        c.TESTED_FIRST: name == "passes",
    }
    test = sum(part for part, is_there in parts.items() if is_there)
    return Operation("span_trips", (result, bits, test, *spans))
