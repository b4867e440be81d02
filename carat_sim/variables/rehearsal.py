"""Trying out an expression for a line that is yet to come. Every variable pretends to be 1."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from carat_sim.errors import UsageError
from carat_sim.ir.bindings import Variable
from carat_sim.ir.c_types import Types
from carat_sim.ir.debug import Location
from carat_sim.kernel.kernel import Kernel
from carat_sim.machine.code import Code
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.routine import Routine
from carat_sim.variables.evaluation import BadValueError, Evaluator
from carat_sim.variables.expressions import Expression, parse
from carat_sim.variables.objects import Object, ObjectMemory
from carat_sim.variables.scope import Scope, SourceFrame


class _Ones(ObjectMemory):
    def bytes_at(self, address: int, size: int) -> bytes:
        return b"\1".ljust(size, b"\0")

    def pointer(self, found: Object) -> Pointer:
        return Pointer(1)


class _ScopeOfLine(Scope):
    def __init__(self, kernel: Kernel, routine: Routine, pc: int, place: Location) -> None:
        super().__init__(kernel, 0)
        number = routine.location(pc)
        node = self._debug.node(number or 0)
        for each in self._debug.locations(number):
            if each == place:
                break
            node = self._debug.follow(node, "inlinedAt")
        no_frame: Any = None
        self._at, self._own_routine = SourceFrame(no_frame, pc, node, place), routine
        self.memory, self.types = _Ones(kernel, 0), Types(self._debug, lambda _: 1)

    @property
    def _routine(self) -> Routine:
        return self._own_routine

    def _local(self, variable: Variable) -> Object:
        return Object(self._type_of(self._debug.node(variable.node)), 1)


def _try_each_part(evaluator: Evaluator, expression: Expression) -> None:
    """Even one that `&&` or `?:` would skip."""
    for operand in expression[1:]:
        if type(operand) is tuple:
            _try_each_part(evaluator, operand)
    with suppress(BadValueError):
        evaluator.evaluate(expression)


def _rehearse(scope: Scope, condition: str) -> None:
    _try_each_part(Evaluator(scope), ("!", parse(condition, scope.types)))


def check_condition(kernel: Kernel, condition: str, file: str, line: int) -> None:
    """Raise `UsageError` if it can mean nothing anywhere on a line."""
    code = kernel.scheduler.thread.context.code if kernel.scheduler.current else None
    if not code:
        raise UsageError("the program is not running; step back first")
    refusal = None
    for routine in map(code.named, code.program.own_functions()):
        for pc, site in enumerate(routine.sites):
            place = site.place
            if site.starts_line and place and (place.file, place.line) == (file, line):
                pc = next(
                    (
                        at
                        for at in range(pc, len(routine.steps))
                        if _is_on(routine, at, code, place)
                    ),
                    pc,
                )
                try:
                    return _rehearse(_ScopeOfLine(kernel, routine, pc, place), condition)
                except UsageError as error:
                    refusal = refusal or error
    if refusal:
        raise refusal
    parse(condition, Scope(kernel, 0).types)  # the line is another program's
    return None


def _is_on(routine: Routine, pc: int, code: Code, place: Location) -> bool:
    """An instruction such as a phi has no line of its own, and so no scope."""
    return place in code.program.module.debug.locations(routine.steps[pc].instruction.location)
