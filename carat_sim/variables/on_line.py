"""The values that a line of source mentions, for a fault's report."""

from __future__ import annotations

import re
from collections.abc import Iterator

from carat_sim.errors import UsageError
from carat_sim.kernel.kernel import Kernel
from carat_sim.variables.evaluation import Evaluator
from carat_sim.variables.expressions import parse
from carat_sim.variables.scope import Scope
from carat_sim.variables.values import Value

_MOST, _LONGEST_TEXT, _LONGEST_LINE = 8, 60, 1000
_NOT_CODE = re.compile(r""""(\\.|[^"])*"|'(\\.|[^'])*'|//.*|/\*.*?(\*/|$)""")
_CHAIN = re.compile(r"(?<![\w.])(?<!->)[^\W\d]\w*((->|\.)\w+)*")
_LINK = re.compile(r"\w+")


def _mentioned(line: str) -> Iterator[str]:
    """`a->b->c` mentions `a`, `a->b` and itself."""
    for chain in _CHAIN.finditer(_NOT_CODE.sub(" ", line[:_LONGEST_LINE])):
        yield from (chain[0][: link.end()] for link in _LINK.finditer(chain[0]))


def values_on(kernel: Kernel, line: str) -> tuple[str, ...]:
    """Such as `node->next = 0x17040 (node#7)`."""
    scope = Scope(kernel, 0)
    found = []
    for expression in dict.fromkeys(_mentioned(line)):
        try:
            named = Evaluator(scope).evaluate(parse(expression, scope.types))
        except UsageError:
            continue  # a keyword or a macro, or what lies behind the bad pointer
        value = Value(scope.memory, expression, named)
        is_variable = _LINK.findall(expression)[0] in scope.names()
        if is_variable and not value.text.startswith("<"):
            text = value.text
            if len(text) > _LONGEST_TEXT:
                text = text[:_LONGEST_TEXT] + "..."
            target = f", which points to {value.points_to}" if value.points_to else ""
            found.append(f"{expression} = {text}{target}")
    return tuple(found[:_MOST])
