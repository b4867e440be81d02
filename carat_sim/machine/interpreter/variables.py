"""Remembering variables in the interpreter. `machine/variables.py` says how."""

from __future__ import annotations

from carat_sim.machine.interpreter.operands import Running


def remember(run: Running) -> None:
    frame, variables = run.frame, run.frame.routine.variables
    if frame.pc == 0:
        for word in variables.words.values():
            frame.words[word] = 0
        for parameter in frame.routine.function.parameters:
            run.echo(parameter.name, run.value(parameter))
    for number, word, source in variables.before.get(run.step.instruction, ()):
        frame.words[word] = number
        for target, origin in enumerate(source, word + 1):
            frame.words[target] = frame.words[origin]
