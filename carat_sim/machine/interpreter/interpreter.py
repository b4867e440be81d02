"""Execute one instruction of a context's newest frame.

An instruction that traps has had no effect, so the kernel can put things right and run it again.
"""

from __future__ import annotations

from collections.abc import Callable

from carat_sim.ir.model import InlineAssembly, Instruction, Signature, Value
from carat_sim.ir.parse_instructions import BINARY
from carat_sim.ir.parse_values import CASTS
from carat_sim.ir.types import PTR, VOID
from carat_sim.machine import profile
from carat_sim.machine.counts import Counts
from carat_sim.machine.frames import Context, Frame
from carat_sim.machine.interpreter import (
    accesses,
    arithmetic,
    casts,
    checks,
    composites,
    guards,
    intrinsics,
    linkage,
    variables,
)
from carat_sim.machine.interpreter.operands import Running
from carat_sim.machine.machine import Machine
from carat_sim.machine.mechanisms import c
from carat_sim.machine.pointers import WORD, Pointer
from carat_sim.machine.routine import Routine
from carat_sim.machine.slots import Datum, word_of, zero
from carat_sim.machine.steps import Kind
from carat_sim.machine.traps import Fatal, unsupported


def running(machine: Machine, context: Context) -> Running:
    run = Running(machine, context, _evaluate)
    if top := context.raw.top:
        run.frame = Frame(context.code, top)
        run.step = run.frame.routine.steps[top.pc]
    return run


def step(machine: Machine, context: Context) -> None:
    if context.raw.top.pc == 0:  # a native caller has made room only for the arguments
        c.context_make_room(machine.cpu, context.raw, context.top.routine.size)
        for slot in context.top.routine.kept_for_longjmp:
            slot.write(context.top.words, zero(slot.type))
    run = running(machine, context)
    frame, instruction = run.frame, run.step.instruction
    listener = None if run.in_library else machine.probes.listener
    if listener and frame.routine.sites[frame.pc].is_probed:
        listener.arrive(frame.routine.sites[frame.pc], frame.depth)

    if frame.routine.variables.words:
        variables.remember(run)
    if run.step.checks:
        checks.run_checks(run)
    if (caches := machine.cpu.bus.caches) and instruction in frame.routine.chained:
        caches.is_chained = True
    if run.step.hooks:
        guards.run_hooks(run)
    match run.step.kind:
        case Kind.OTHER:
            _complete(run, _evaluate(run, instruction))
        case Kind.JUMP:
            _jump(run, instruction)
        case Kind.CALL:
            _call(run, instruction)
        case Kind.RETURN:
            _return(run, instruction)


def count(machine: Machine, routine: Routine, pc: int) -> None:
    if routine.in_library:
        machine.cpu.library_instructions += routine.steps[pc].library_cost
        return
    counts, cost = machine.cpu.counts, routine.steps[pc].cost
    counts.instructions += 1
    if cost != _JUST_AN_INSTRUCTION:
        counts.loads += cost.loads
        counts.stores += cost.stores
        counts.guards += cost.guards
        counts.tracking += cost.tracking
        counts.calls += cost.calls
    if machine.cpu.profile:
        profile.count(machine, routine, pc)


def _complete(run: Running, result: Datum) -> None:
    """The instruction has its result. Count it, and go on to the next."""
    frame, name = run.frame, run.step.instruction.name
    if name is not None and result is not None:
        run.assign(name, result)
    pc = frame.pc
    count(run.machine, frame.routine, pc)
    frame.raw.pc = pc + 1


def complete_call(machine: Machine, context: Context, result: Datum) -> None:
    """The kernel has carried out the library call that the newest frame was making."""
    _complete(running(machine, context), result)


def evaluate(machine: Machine, context: Context, operand: Value) -> Datum:
    return running(machine, context).value(operand)


# Jumps


def _jump(run: Running, jump: Instruction) -> None:
    target = _target(run, jump)
    if run.step.hooks:
        guards.run_hooks(run, edge=target)
    pc = run.frame.pc
    _take_edge(run, target)
    count(run.machine, run.frame.routine, pc)


def _target(run: Running, jump: Instruction) -> str:
    if jump.opcode == "invoked" or not jump.operands:
        return jump.labels[0]
    if jump.opcode == "br":
        return jump.labels[0 if run.value(jump.operands[0]) else 1]
    if jump.opcode == "switch":
        value = run.number(jump.operands[0])
        cases = zip(jump.operands[1:], jump.labels[1:], strict=True)
        return next((label for case, label in cases if run.value(case) == value), jump.labels[0])
    pointer = run.pointer(jump.operands[0])
    match run.context.image.entry_at(pointer.address):
        case (function, label) if function == run.frame.routine.name and label in jump.labels:
            return label
    message = f"goto {pointer.address:#x}, which is not a label of this function"
    raise Fatal("protection", message, pointer)


def land(machine: Machine, context: Context) -> None:
    """Take the other way out of the invoke that the newest frame is making."""
    context.raw.top.pc += 1
    run = running(machine, context)
    pad = run.step.instruction.labels[1]
    guards.run_hooks(run)
    guards.run_hooks(run, edge=pad)
    _take_edge(run, pad)


def _take_edge(run: Running, target: str) -> None:
    """All of a block's phis take their values at once, on the edge into it."""
    frame, routine = run.frame, run.frame.routine
    checks.run_checks(run, edge=target)
    edge = routine.on_edge(run.step.block, target)
    for phi, value in [(phi, run.value(operand)) for phi, operand in edge]:
        run.assign(phi, value)
    frame.raw.pc = routine.starts[target]


# Calls


def _call(run: Running, call: Instruction) -> None:
    assert call.signature
    code, name = linkage.callee_of(run, call)
    frame, pc = run.frame, run.frame.pc
    arguments = [run.value(each) for each in call.arguments]
    if not (callee := code.definition(name)):
        _complete(run, linkage.call_library(run, name, call.signature, frame.sp, arguments))
        return
    linkage.enter(run, callee, call.signature, frame.sp, arguments)
    if not callee.in_library:  # a call of the shared library is counted when it returns
        count(run.machine, frame.routine, pc)
        if run.machine.cpu.profile and name != call.callee and not run.in_library:
            profile.count_call(run.machine, frame.routine, pc, callee)


def _return(run: Running, instruction: Instruction) -> None:
    frame = run.frame
    if instruction.operands:
        frame.routine.convention.result.write(frame.words, run.value(instruction.operands[0]))
    count(run.machine, frame.routine, frame.pc)
    finish_return(run.machine, run.context)


def finish_return(machine: Machine, context: Context) -> None:
    """The newest frame holds its result. Pop it, and give that to its caller."""
    callee = context.top
    type_ = callee.routine.function.signature.result
    result = None if type_ is VOID else callee.routine.convention.result.read(callee.words)
    context.pop()
    if not context.has_frames:
        context.result = result
        return
    run = running(machine, context)
    call = run.step.instruction
    if call.name is not None:
        run.assign(call.name, casts.adapt(machine, result, type_, call.type))
    if callee.routine.in_library:
        count(machine, run.frame.routine, run.frame.pc)
    run.frame.raw.pc += 1


def _inline_call(run: Running, call: Instruction) -> Datum:
    """Empty assembly only hides a value from the optimiser, and hands it back unchanged."""
    assembly = call.operands[-1]
    if not isinstance(assembly, InlineAssembly):
        return intrinsics.intrinsic(run, call)
    handed_back = [each for each in call.arguments if each.type is call.type]
    if assembly.text.strip() or (call.type is not VOID and len(handed_back) != 1):
        raise unsupported(f"the inline assembly {assembly.brief}")
    return run.value(handed_back[0]) if handed_back else None


def _landing_pad(run: Running, instruction: Instruction) -> Datum:
    handle = run.context.raw.exception
    address = handle.bits + run.machine.call(c.distance_moved, handle.identity) & WORD
    return word_of(address, handle.identity), run.context.raw.selector


def _resume(run: Running, instruction: Instruction) -> None:
    exception: Pointer = run.value(instruction.operands[0])[0]
    run.context.library.call("__sim_resume", Signature(VOID, (PTR,)), [exception])


def _unreachable(run: Running, instruction: Instruction) -> None:
    raise Fatal("trap", "the program reached code that the compiler took to be unreachable")


def _unsupported(run: Running, instruction: Instruction) -> None:
    raise unsupported(instruction.predicate)


_JUST_AN_INSTRUCTION = Counts(instructions=1)
_MEANINGS: dict[str, Callable[[Running, Instruction], Datum]] = {
    **dict.fromkeys(BINARY, arithmetic.binary),
    **dict.fromkeys(CASTS, casts.cast),
    **dict.fromkeys(("phi", "fence"), lambda run, instruction: None),
    "icmp": arithmetic.compare_integers,
    "fcmp": arithmetic.compare_floats,
    "fneg": arithmetic.negate,
    "select": arithmetic.select,
    "freeze": lambda run, instruction: run.value(instruction.operands[0]),
    "getelementptr": accesses.element_address,
    "alloca": accesses.alloca,
    "load": accesses.load,
    "store": accesses.store,
    "atomicrmw": accesses.read_modify_write,
    "cmpxchg": accesses.compare_exchange,
    "extractvalue": composites.extract_value,
    "insertvalue": composites.insert_value,
    "extractelement": composites.extract_element,
    "insertelement": composites.insert_element,
    "shufflevector": composites.shuffle,
    "call": _inline_call,
    "va_arg": linkage.va_arg,
    "landingpad": _landing_pad,
    "resume": _resume,
    "unreachable": _unreachable,
    "unsupported": _unsupported,
}


def _evaluate(run: Running, instruction: Instruction) -> Datum:
    return _MEANINGS[instruction.opcode](run, instruction)
