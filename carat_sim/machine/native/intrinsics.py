"""The intrinsics that hot code uses, and the library's mathematics."""

from __future__ import annotations

from functools import partial

from carat_sim.ir.model import InlineAssembly, Instruction
from carat_sim.ir.types import DOUBLE, FLOAT, FP80, I1, I32, I64, VOID, Scalar
from carat_sim.machine.interpreter import intrinsics
from carat_sim.machine.interpreter.operands import lane_type
from carat_sim.machine.libm import IN_NATIVE_CODE, LLVM_NAMES, TO_INTEGER
from carat_sim.machine.native import accesses, arithmetic, extended, varargs
from carat_sim.machine.native.arithmetic import lanewise, require_host_type, resize
from carat_sim.machine.native.emitter import Emitter
from carat_sim.machine.native.words import TooRare, Word, Words
from carat_sim.machine.slots import FIXED


def mathematics(out: Emitter, name: str, *operands: Word) -> Word:
    type_ = operands[0].type
    if name == "fabs" and type_ is FP80:
        return extended.absolute(out, *operands)
    require_host_type(type_)
    if name in TO_INTEGER:
        return arithmetic.convert(out, "fptosi", mathematics(out, TO_INTEGER[name], *operands), I64)
    if name in LLVM_NAMES:
        result = _llvm(out, f"{LLVM_NAMES[name]}.f{type_.bits}", *operands)
    else:
        wide = [
            arithmetic.convert(out, "fpext", w, DOUBLE) if w.type is FLOAT else w for w in operands
        ]
        result = Word(DOUBLE, out.call_external(name, "double", [(w.llvm, w.bits) for w in wide]))
        out.lines[-1] += " nobuiltin"
        if type_ is FLOAT:
            result = arithmetic.convert(out, "fptrunc", result, FLOAT)
    return arithmetic.require_number(out, result)


def _llvm(out: Emitter, name: str, *operands: Word) -> Word:
    typed: list[tuple[str, object]] = [(each.llvm, each.bits) for each in operands]
    return Word(operands[0].type, out.call_external(f"llvm.{name}", operands[0].llvm, typed))


def _integer(out: Emitter, name: str, *operands: Word) -> Word:
    """The flag of those that have one asks for no poison."""
    require_host_type(operands[0].type)
    flag = [Word(I1, "0")] if name in ("abs", "ctlz", "cttz") else []
    return _llvm(out, f"{name}.{operands[0].llvm}", *operands, *flag)


def _with_overflow(out: Emitter, name: str, a: Word, b: Word) -> Words:
    require_host_type(a.type)
    pair = f"{{{a.llvm}, i1}}"
    both = out.let(f"call {pair} @llvm.{name}.{a.llvm}({a}, {b})")
    parts = (a.type, 0), (I1, 1)
    return [Word(type_, out.let(f"extractvalue {pair} {both}, {at}")) for type_, at in parts]


def _extreme(out: Emitter, name: str, a: Word, b: Word) -> Word:
    return arithmetic.choose(out, arithmetic.holds(out, intrinsics.EXTREMES[name], a, b), a, b)


def _three_way(out: Emitter, name: str, type_: Scalar, a: Word, b: Word) -> Word:
    above = resize(out, arithmetic.holds(out, f"{name[0]}gt", a, b), type_)
    below = resize(out, arithmetic.holds(out, f"{name[0]}lt", a, b), type_)
    return Word(type_, out.let(f"sub {above}, {below.bits}"))


def _multiply_add(out: Emitter, a: Word, b: Word, addend: Word) -> Word:
    return arithmetic.calculate(out, "fadd", arithmetic.calculate(out, "fmul", a, b), addend)


def _block_operation(out: Emitter, call: Instruction, name: str) -> Words:
    target, source = out.scalar(call.operands[0]), out.scalar(call.operands[1])
    size = resize(out, out.number(call.operands[2])[0], I64)
    out.save()
    mechanism = "user_fill" if name == "memset" else "user_copy"
    out.ask(mechanism, target.bits, source.bits, size.bits, out.code.pipeline.passes.guards)
    return []


def _restore_stack(out: Emitter, call: Instruction) -> Words:
    if out.routine.layout.is_dynamic:
        saved = out.scalar(call.operands[0])
        out.save()
        out.ask("stack_restore", out.saved_depth(FIXED), saved.bits, saved.identity)
    return []


def intrinsic(out: Emitter, call: Instruction) -> Words:
    """Each means what it does in `interpreter/intrinsics.py`, which also runs the others."""
    if isinstance(assembly := call.operands[-1], InlineAssembly):
        if assembly.text.strip() or call.type is not VOID:
            raise TooRare
        return []
    name = intrinsics.family_of(call.callee)
    arguments = call.arguments
    if name in intrinsics.NO_EFFECT:
        return []
    if name in intrinsics.FIRST_ARGUMENT:
        return out.value(arguments[0])
    if name in intrinsics.CONSTANTS:
        return [out.constant(lane_type(call.type), intrinsics.CONSTANTS[name])]
    if name in intrinsics.EXTREMES:
        return lanewise(partial(_extreme, out, name), *map(out.value, arguments))
    if name in ("scmp", "ucmp"):
        scalar = partial(_three_way, out, name, lane_type(call.type))
        return lanewise(scalar, *map(out.value, arguments))
    if name in intrinsics.BIT_FUNCTIONS:
        used = arguments[: 3 if name.startswith("fsh") else 1]
        return lanewise(partial(_integer, out, name), *map(out.number, used))
    if name[1:] in ("add.sat", "sub.sat"):
        return lanewise(partial(_integer, out, name), *map(out.number, arguments))
    if name.endswith(".with.overflow") and isinstance(arguments[0].type, Scalar):
        return _with_overflow(out, name, *(out.number(each)[0] for each in arguments))
    if (name in TO_INTEGER and call.type is not I64) or (
        name == "ldexp" and arguments[1].type is not I32
    ):
        raise TooRare
    if name in IN_NATIVE_CODE:
        return lanewise(partial(mathematics, out, name), *map(out.value, arguments))
    if name == "fmuladd":
        return lanewise(partial(_multiply_add, out), *map(out.value, arguments))
    if name in ("memcpy", "memmove", "memset") and call.callee.startswith(f"llvm.{name}.p"):
        return _block_operation(out, call, name)
    if name == "va_start":
        return varargs.va_start(out, call)
    if name == "va_copy":
        return varargs.va_copy(out, call)
    if name == "stacksave":
        return [accesses.in_stack(out, out.sp())]
    if name == "stackrestore":
        return _restore_stack(out, call)
    raise TooRare
