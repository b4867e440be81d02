"""Remembering variables in native code. `machine/variables.py` says how."""

from __future__ import annotations

from carat_sim.machine.native.emitter import Emitter


def begin(out: Emitter) -> None:
    variables = out.routine.variables
    for word in variables.words.values():
        out.store("i64", 0, "%frame", 8 * word)
    for parameter in out.routine.function.parameters:
        if parameter.name in variables.echoes:
            out.echo(parameter.name, out.value(parameter))


def assign(out: Emitter) -> None:
    for number, word, source in out.routine.variables.before.get(out.step.instruction, ()):
        out.store("i64", number, "%frame", 8 * word)
        for target, origin in enumerate(source, word + 1):
            out.store("i64", out.load("i64", "%frame", 8 * origin), "%frame", 8 * target)
