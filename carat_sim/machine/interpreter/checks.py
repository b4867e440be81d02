"""Carrying out the checker's plan, as `machine/checks/plan.py` has made it."""

from __future__ import annotations

from carat_sim.machine.checks.plan import Operand, Sum
from carat_sim.machine.checks.taints import Term, Word
from carat_sim.machine.interpreter import guards
from carat_sim.machine.interpreter.operands import Running
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import WORD
from carat_sim.machine.routine import UNSET_ROUTINE_SHIFT


def run_checks(run: Running, edge: str | None = None) -> None:
    words, first = run.frame.words, run.frame.routine.first_check_word
    for mechanism, operands, results in run.step.checks.get(edge, ()):
        values = [_fetch(run, each) for each in operands]
        if mechanism:
            values = [run.machine.call(getattr(c, mechanism), *values)]
        for word, value in zip(results, values, strict=False):
            words[first + word.number] = value


def _fetch(run: Running, operand: Operand) -> int:
    if isinstance(operand, Word):
        return int(run.frame.words[run.frame.routine.first_check_word + operand.number])
    if isinstance(operand, Sum):
        taint = 0
        for term in operand.taint:
            if source := _source(run, term):
                taint = c.taint_term_shortcut(run.machine.cpu, taint, source, term.packed)
        return taint
    value = guards.fetch(run, operand, {})
    assert isinstance(value, int)
    return value & WORD


def _source(run: Running, term: Term) -> int:
    if isinstance(term.source, Word):
        return _fetch(run, term.source)
    routine = run.frame.routine
    return routine.unset_taint(term.source) | routine.number << UNSET_ROUTINE_SHIFT
