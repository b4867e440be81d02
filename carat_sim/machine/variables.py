"""At -Og, a frame can remember the last value of each variable that has no address.

Such a variable is spread over many registers, and each is forgotten after its last use. But a
debugger must show it for as long as it is in scope, and a block that it points to is no leak. So
each assignment is copied to a few words that the program never reads:

    | the number of the variable's last assignment, or 0 | the value, if that was in a register |

No move patches those words. So a pointer is kept as a handle, which is worked out at the moment
that its register is set, and waits in the register's *echo*.
"""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any, NamedTuple

from carat_sim.ir.model import Function, Instruction, Local, Unwritten, Value
from carat_sim.ir.module import Module
from carat_sim.ir.tokens import UnreadableError
from carat_sim.ir.types import PTR, Scalar
from carat_sim.machine.slots import Slot, slot_at

_ASSIGNMENT = re.compile(r"#dbg_value\(([^!].*?), !(\d+), !DIExpression\(\), !(\d+)")
_WORDS = 3  # for each variable: enough for a long double, or a pointer and its identity


class Assignment(NamedTuple):
    number: int
    word: int  # the first of its variable's
    source: range  # the words that have its value, unless that is a constant


class Assigned(NamedTuple):
    value: Value
    words: list[int]  # if that is a register
    location: int | None


def is_as_written(module: Module, function: str) -> bool:
    number = module.location_of(function)
    return number is not None and "DISPFlagOptimized" not in module.debug.text(number)


def outline(module: Module, function: str) -> list[tuple[int, str, int]]:
    """All that `Variables` depends on, with no number that an edit elsewhere would change."""
    lines = module.body(function).split("\n") if is_as_written(module, function) else []
    found = ((at, _ASSIGNMENT.search(line)) for at, line in enumerate(lines))
    order: dict[str, int] = {}
    return [(at, e[1], order.setdefault(e[2], len(order))) for at, e in found if e]


class Variables:
    def __init__(self, first_word: int) -> None:
        self.end = first_word
        self.words: dict[int, int] = {}  # by each variable's debug node
        self.values: list[Value] = []  # of the assignments, in order
        self.locations: list[int] = []  # and the debug node of each
        self.before: dict[Instruction, list[Assignment]] = defaultdict(list)
        self.echoes: dict[str, Slot] = {}

    def keep(
        self, module: Module, function: Function, slots: dict[str, Slot], only_pointers: bool
    ) -> None:
        for instruction in function.instructions:
            records = filter(None, map(_ASSIGNMENT.match, instruction.records))
            for variable, found in {
                int(each[2]): each for each in records
            }.items():  # the last counts
                try:
                    value = module.operand(found[1])
                except UnreadableError:
                    continue
                if found[1].endswith((" undef", " poison")):
                    value = Unwritten(0, value.type, "")
                is_small = isinstance(value.type, Scalar) and value.type.bits <= 128
                if value.type is PTR or (is_small and not only_pointers):
                    self._add(instruction, variable, value, slots)
                    self.locations.append(int(found[3]))

    def _add(self, at: Instruction, variable: int, value: Value, slots: dict[str, Slot]) -> None:
        if variable not in self.words:
            self.words[variable] = self.end
            self.end += _WORDS
        source = range(0)
        if isinstance(value, Local) and (slot := slots.get(value.name)):
            if slot.places[0].has_identity:
                slot = self._echo(value)
            source = range(slot.places[0].word, slot.end)
        self.values.append(value)
        self.before[at].append(Assignment(len(self.values), self.words[variable], source))

    def _echo(self, register: Local) -> Slot:
        if register.name not in self.echoes:
            self.echoes[register.name] = slot_at(self.end, register.type, may_be_pointer=True)
            self.end = self.echoes[register.name].end
        return self.echoes[register.name]

    def last_assigned(self, variable: int, words: Any, pending: Instruction) -> Assigned:
        """`pending` is the frame's next instruction, which may not have begun yet."""
        word = self.words[variable]
        number, source = words[word], range(word + 1, word + _WORDS)
        for each in self.before.get(pending, ()):
            if each.word == word:
                number, source = each.number, each.source
        if not number:
            return Assigned(Unwritten(0, PTR, ""), [], None)
        held = [words[at] for at in source]
        return Assigned(self.values[number - 1], held, self.locations[number - 1])
