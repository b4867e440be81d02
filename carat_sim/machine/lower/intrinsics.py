"""LLVM's intrinsic functions, found by the longest prefix of their name."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from carat_sim.compiler.guards import accesses
from carat_sim.ir.model import Instruction
from carat_sim.ir.types import I64, PTR, IntType, Type, VectorType, bits_of, member
from carat_sim.machine import floats, integers, libm
from carat_sim.machine.lower import casts, operators, proxies
from carat_sim.machine.lower.emitter import Emitter, Expr, number, wrap
from carat_sim.machine.traps import Fatal, unsupported

Lowering = Callable[[Emitter, Instruction, str], Expr | None]
Scalar = Callable[..., Expr]  # (out, name, result type, *operands)

_BIT_FUNCTIONS: dict[str, Callable[..., int]] = {
    "abs": integers.absolute,
    **{
        name: getattr(integers, name)
        for name in ("ctpop", "ctlz", "cttz", "bswap", "bitreverse", "fshl", "fshr")
    },
}
_EXTREMES = {"smax": "sgt", "smin": "slt", "umax": "ugt", "umin": "ult"}
_NO_EFFECT = (
    "lifetime", "dbg", "assume", "experimental.noalias", "prefetch", "donothing", "sideeffect",
    "var.annotation", "va_end", "invariant.end", "fake.use", "clear_cache", "x86.sse2.pause",
)  # fmt: skip
_FIRST_ARGUMENT = (
    "expect", "annotation", "ptr.annotation", "threadlocal.address", "launder.invariant.group",
    "strip.invariant.group", "canonicalize", "ssa.copy", "arithmetic.fence",
)  # fmt: skip
_CONSTANTS = {"is.constant": 0, "invariant.start": 0, "returnaddress": 0, "get.rounding": 1}
_CONSTANTS |= {"flt.rounds": 1, "allow.runtime.check": 1, "allow.ubsan.check": 1}


def intrinsic(out: Emitter, instruction: Instruction) -> Expr | None:
    name = instruction.callee.removeprefix("llvm.")
    while name and name not in _LOWERINGS:
        name = name.rpartition(".")[0]
    if not name:
        raise unsupported(f"the intrinsic {instruction.callee}")
    return _LOWERINGS[name](out, instruction, name)


def _lanewise(scalar: Scalar) -> Lowering:
    def lowering(out: Emitter, instruction: Instruction, name: str) -> Expr:
        return out.lanewise(
            instruction.type, partial(scalar, out, name), *out.operands(instruction)
        )

    return lowering


def _bit_function(out: Emitter, name: str, type_: IntType, *operands: Expr) -> Expr:
    used = [out.plain(each) for each in operands[: 3 if name.startswith("fsh") else 1]]
    return Expr(out.apply(_BIT_FUNCTIONS[name], *used, type_.bits), type_)


def _extreme(out: Emitter, name: str, type_: Type, a: Expr, b: Expr) -> Expr:
    a, b = out.simple(a), out.simple(b)
    return operators.choose(type_, operators.compare_integers(out, _EXTREMES[name], a, b), a, b)


def _three_way(out: Emitter, name: str, type_: IntType, a: Expr, b: Expr) -> Expr:
    a, b = out.simple(a), out.simple(b)
    above, below = (operators.compare_integers(out, name[0] + p, a, b) for p in ("gt", "lt"))
    return wrap(f"({above.text} - {below.text})", type_)


def _saturating(out: Emitter, name: str, type_: IntType, a: Expr, b: Expr) -> Expr:
    return Expr(out.apply(integers.saturating, name[:4], out.plain(a), out.plain(b), a.bits), type_)


def _with_overflow(out: Emitter, instruction: Instruction, name: str) -> Expr:
    a, b = out.operands(instruction)

    def pair(type_: Type, x: Expr, y: Expr) -> Expr:
        return Expr(
            out.apply(integers.with_overflow, name[:4], out.plain(x), out.plain(y), x.bits), type_
        )

    pairs = out.lanewise(a.type, pair, a, b).text
    return Expr(
        f"tuple(zip(*{pairs}))" if isinstance(a.type, VectorType) else pairs, instruction.type
    )


def _mathematics(out: Emitter, name: str, type_: Type, *operands: Expr) -> Expr:
    given = [
        Expr(each.signed, I64) if isinstance(each.type, IntType) else each for each in operands
    ]
    if name == "powi":
        return Expr(out.apply(libm.powi, *given, bits_of(type_)), type_)
    return Expr(out.apply(libm.function(name, bits_of(type_)), *given), type_)


def _two_results(out: Emitter, instruction: Instruction, name: str) -> Expr:
    (value,) = out.operands(instruction)
    if isinstance(value.type, VectorType):
        raise unsupported(f"the intrinsic {instruction.callee}")
    bits = bits_of(value.type)
    if name == "sincos":
        value = out.simple(value)
        sine, cosine = (out.apply(libm.function(each, bits), value) for each in ("sin", "cos"))
        return Expr(f"({sine}, {cosine})", instruction.type)
    return Expr(
        out.apply(libm.frexp if name == "frexp" else libm.modf, value, bits), instruction.type
    )


def _multiply_add(out: Emitter, name: str, type_: Type, a: Expr, b: Expr, c: Expr) -> Expr:
    return operators.arithmetic(
        out, "fadd", type_, operators.arithmetic(out, "fmul", type_, a, b), c
    )


def _to_integer(out: Emitter, name: str, type_: IntType, value: Expr) -> Expr:
    if name.endswith(".sat"):
        return Expr(
            out.apply(floats.to_integer_saturating, value, name[4] == "s", type_.bits), type_
        )
    whole = _mathematics(out, name.lstrip("l"), value.type, value)
    return Expr(out.apply(floats.to_integer, whole, True, type_.bits), type_)


def _is_class(out: Emitter, name: str, type_: Type, value: Expr, classes: Expr) -> Expr:
    found = out.apply(floats.classify, value, bits_of(value.type))
    return Expr(f"({found} & {classes.text} != 0)", type_)


def _reduce(out: Emitter, instruction: Instruction, name: str) -> Expr:
    operation = name.rpartition(".")[2]
    *start, vector = out.operands(instruction)
    type_ = member(vector.type, 0)

    def combine(a: Expr, b: Expr) -> Expr:
        if operation in _EXTREMES:
            return out.hold(_extreme(out, operation, type_, a, b))
        if operation.startswith(("fmin", "fmax")):
            return out.hold(_mathematics(out, operation[len(operation) > 4 :], type_, a, b))
        return out.hold(operators.arithmetic(out, operation, type_, a, b))

    return reduce(combine, [*start, *out.parts(vector)])


def _block_operation(out: Emitter, instruction: Instruction, name: str) -> None:
    target, source, size = out.operands(instruction)[:3]
    if not any(accesses(instruction)):
        raise unsupported(f"the intrinsic {instruction.callee}")
    texts = target.text, source.text, out.plain(size).text
    if proxies.spaces_of(out, instruction):
        proxies.block_operation(out, instruction, *texts)
    else:
        out.emit(f"{'fill' if name == 'memset' else 'copy'}({', '.join(texts)})")


def _runtime_call(out: Emitter, instruction: Instruction, name: str) -> Expr:
    operands = [out.plain(each).text for each in out.operands(instruction)]
    hidden = ["at_depth(varargs)"] * (name == "va_start")
    if name.startswith("va_"):
        hidden.append(str(out.pipeline.program.module.has_pointer_va_list(out.plan.name)))
    text = f"{name.replace('.', '_')}({', '.join([*operands, *hidden])})"
    return out.hold(Expr(text, instruction.type))


def _restore_stack(out: Emitter, instruction: Instruction, name: str) -> None:
    if out.plan.layout.elastic:
        out.emit(f"sp = unwind_stack(top, sp, fixed, {out.operands(instruction)[0].text})")


def _object_size(out: Emitter, instruction: Instruction, name: str) -> Expr:
    wants_minimum = out.operands(instruction)[1].literal
    return number(0 if wants_minimum else (1 << bits_of(instruction.type)) - 1, instruction.type)


def _type_id(out: Emitter, instruction: Instruction, name: str) -> Expr:
    type_info = getattr(instruction.operands[0], "name", "")
    return number(out.pipeline.program.module.type_id(type_info), instruction.type)


def _fill_pattern(out: Emitter, instruction: Instruction, name: str) -> None:
    target, value, count = out.operands(instruction)[:3]
    pattern = f"int.to_bytes({casts.to_bits(out, value).text}, {value.type.size}, 'little')"
    out.emit(f"fill_pattern({target.text}, {pattern}, {out.plain(count).text})")


def _trap(out: Emitter, instruction: Instruction, name: str) -> None:
    raise Fatal("trap", "the program executed a trap instruction")


_LOWERINGS: dict[str, Lowering] = {
    **dict.fromkeys(_NO_EFFECT, lambda out, call, name: None),
    **dict.fromkeys(_FIRST_ARGUMENT, lambda out, call, name: out.operand(call.operands[0])),
    **dict.fromkeys(_CONSTANTS, lambda out, call, name: number(_CONSTANTS[name], call.type)),
    **dict.fromkeys(_BIT_FUNCTIONS, _lanewise(_bit_function)),
    **dict.fromkeys(_EXTREMES, _lanewise(_extreme)),
    **dict.fromkeys(("scmp", "ucmp"), _lanewise(_three_way)),
    **{f"{s}{op}.sat": _lanewise(_saturating) for s in "su" for op in ("add", "sub", "shl")},
    **{f"{s}{op}.with.overflow": _with_overflow for s in "su" for op in ("add", "sub", "mul")},
    **dict.fromkeys((*libm.NAMES, "powi"), _lanewise(_mathematics)),
    **dict.fromkeys(("frexp", "modf", "sincos"), _two_results),
    **dict.fromkeys(
        ("lround", "llround", "lrint", "llrint", "fptosi.sat", "fptoui.sat"), _lanewise(_to_integer)
    ),
    **{
        f"vector.reduce.{operation}": _reduce
        for operation in (
            *_EXTREMES, "add", "mul", "and", "or", "xor",
            "fadd", "fmul", "fmin", "fmax", "fminimum", "fmaximum",
        )
    },
    **dict.fromkeys(("memcpy", "memmove", "memset"), _block_operation),
    **dict.fromkeys(("va_start", "va_copy", "load.relative"), _runtime_call),
    **dict.fromkeys(("trap", "debugtrap", "ubsantrap"), _trap),
    **dict.fromkeys(
        ("stacksave", "frameaddress"), lambda out, call, name: out.hold(Expr("top - sp", PTR))
    ),
    "ptrmask": _lanewise(
        lambda out, name, type_, pointer, mask: out.hold(
            Expr(f"mask_pointer({pointer.text}, {out.plain(mask).text})", PTR)
        )
    ),
    "fmuladd": _lanewise(_multiply_add),
    "is.fpclass": _lanewise(_is_class),
    "eh.typeid.for": _type_id,
    "experimental.memset.pattern": _fill_pattern,
    "vector.reverse": lambda out, call, name: out.hold(
        Expr(f"{(value := out.operands(call)[0]).text}[::-1]", call.type, value.tagged)
    ),
    "stackrestore": _restore_stack,
    "objectsize": _object_size,
}  # fmt: skip
