"""The checker's plan in native code. Only what may report something has to save the frame first."""

from __future__ import annotations

from carat_sim.machine.checks.plan import Check, Operand, Sum
from carat_sim.machine.checks.taints import Term, Word
from carat_sim.machine.mechanisms import has_mechanism
from carat_sim.machine.native import guards
from carat_sim.machine.native.emitter import Emitter, SlowPath
from carat_sim.machine.pointers import NOWHERE
from carat_sim.machine.routine import UNSET_ROUTINE_SHIFT


def write_checks(out: Emitter, edge: str | None = None) -> None:
    for check in out.step.checks.get(edge, ()):
        if check.mechanism == "check_decision":
            _decide(out, check)
            continue
        values = [_fetch(out, each) for each in check.operands]
        if not check.mechanism:
            _keep(out, check, *values)
        elif check.mechanism.endswith("_shortcut"):
            _keep(out, check, out.call(check.mechanism, "%cpu", *values))
        elif has_mechanism(quickly := f"{check.mechanism}_quickly"):
            result = out.call(quickly, "%cpu", *values)
            slow_path = SlowPath(out, out.let(f"icmp ne i64 {result}, {NOWHERE}"))
            _keep(out, check, result)
            slow_path.take()
            _keep(out, check, out.ask(check.mechanism, *values))
            slow_path.rejoin()
        else:
            out.save()
            out.ask(check.mechanism, *values)


def _decide(out: Emitter, check: Check) -> None:
    """Nearly always no source has any taint."""
    taint, purpose = check.operands
    assert isinstance(taint, Sum)
    either: object = 0
    for term in taint.taint:
        either = out.let(f"or i64 {either}, {_source(out, term)}")
    slow_path = SlowPath(out, out.equal(either, 0))
    slow_path.take()
    out.ask(check.mechanism, _fetch(out, taint), purpose)
    slow_path.rejoin()


def _offset(out: Emitter, word: Word) -> int:
    return 8 * (out.routine.first_check_word + word.number)


def _keep(out: Emitter, check: Check, *values: object) -> None:
    for word, value in zip(check.results, values, strict=False):
        out.store("i64", value, "%frame", _offset(out, word))


def _fetch(out: Emitter, operand: Operand) -> object:
    if isinstance(operand, Word):
        return out.load("i64", "%frame", _offset(out, operand))
    if not isinstance(operand, Sum):
        return guards.fetch(out, operand, {})
    taint: object = 0
    for term in operand.taint:
        taint = out.call("taint_term_shortcut", "%cpu", taint, _source(out, term), term.packed)
    return taint


def _source(out: Emitter, term: Term) -> object:
    if isinstance(term.source, Word):
        return _fetch(out, term.source)
    number = out.let(f"shl i64 {out.own_number()}, {UNSET_ROUTINE_SHIFT}")
    return out.let(f"or i64 {number}, {out.routine.unset_taint(term.source)}")
