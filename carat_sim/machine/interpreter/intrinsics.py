"""LLVM's intrinsic functions, found by the longest prefix of their name."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial, reduce

from carat_sim.compiler.guards import accesses
from carat_sim.ir.model import Instruction
from carat_sim.ir.stack import LINK_SIZE
from carat_sim.ir.types import FloatType, Scalar, VectorType, bits_of
from carat_sim.machine import floats, integers, libm, spills
from carat_sim.machine.interpreter import arithmetic, casts, linkage, proxies
from carat_sim.machine.interpreter.operands import Running, lane_type, lanewise
from carat_sim.machine.mechanisms import c
from carat_sim.machine.slots import FIXED, VARARGS, Datum, Word, pointer_of, word_of
from carat_sim.machine.traps import Fatal, unsupported

Meaning = Callable[[Running, Instruction, str], Datum]

BIT_FUNCTIONS: dict[str, Callable[..., int]] = {
    "abs": integers.absolute,
    **{
        name: getattr(integers, name)
        for name in ("ctpop", "ctlz", "cttz", "bswap", "bitreverse", "fshl", "fshr")
    },
}
EXTREMES = {"smax": "sgt", "smin": "slt", "umax": "ugt", "umin": "ult"}
NO_EFFECT = (
    "lifetime", "dbg", "assume", "experimental.noalias", "prefetch", "donothing", "sideeffect",
    "var.annotation", "va_end", "invariant.end", "fake.use", "clear_cache", "x86.sse2.pause",
    "x86.sse2.mfence", "x86.sse2.lfence", "x86.sse.sfence",
)  # fmt: skip
FIRST_ARGUMENT = (
    "expect", "annotation", "ptr.annotation", "threadlocal.address", "launder.invariant.group",
    "strip.invariant.group", "ssa.copy", "arithmetic.fence",
)  # fmt: skip
CONSTANTS = {"is.constant": 0, "invariant.start": 0, "returnaddress": 0, "get.rounding": 1}
CONSTANTS |= {"flt.rounds": 1, "allow.runtime.check": 1, "allow.ubsan.check": 1}


@cache
def family_of(callee: str) -> str:
    """The name without its types, such as `umax` for `llvm.umax.i64`; empty if it is unknown."""
    name = callee.removeprefix("llvm.")
    while name and name not in _MEANINGS:
        name = name.rpartition(".")[0]
    return name


def intrinsic(run: Running, call: Instruction) -> Datum:
    if not (name := family_of(call.callee)):
        raise unsupported(f"the intrinsic {call.callee}")
    return _MEANINGS[name](run, call, name)


def _first_type(call: Instruction) -> Scalar:
    return lane_type(call.operands[0].type)


def _bit_function(run: Running, call: Instruction, name: str) -> Datum:
    used = map(run.number, call.arguments[: 3 if name.startswith("fsh") else 1])
    return lanewise(call.type, partial(BIT_FUNCTIONS[name], bits=_first_type(call).bits), *used)


def _pick(run: Running, name: str, type_: Scalar, a: Word, b: Word) -> Word:
    return a if arithmetic.holds(run, EXTREMES[name], type_, a, b) else b


def _extreme(run: Running, call: Instruction, name: str) -> Datum:
    pick = partial(_pick, run, name, _first_type(call))
    return lanewise(call.type, pick, *map(run.value, call.arguments))


def _three_way(run: Running, call: Instruction, name: str) -> Datum:
    def scalar(a: Word, b: Word) -> int:
        above = arithmetic.holds(run, f"{name[0]}gt", _first_type(call), a, b)
        below = arithmetic.holds(run, f"{name[0]}lt", _first_type(call), a, b)
        return (above - below) % (1 << lane_type(call.type).bits)

    return lanewise(call.type, scalar, *map(run.value, call.arguments))


def _saturating(run: Running, call: Instruction, name: str) -> Datum:
    scalar = partial(integers.saturating, name[:4], bits=_first_type(call).bits)
    return lanewise(call.type, scalar, *map(run.number, call.arguments))


def _with_overflow(run: Running, call: Instruction, name: str) -> Datum:
    a, b = map(run.number, call.arguments)
    scalar = partial(integers.with_overflow, name[:4], bits=_first_type(call).bits)
    if not isinstance(a, tuple):
        return scalar(a, b)
    results, overflows = zip(*map(scalar, a, b), strict=True)
    return results + overflows


def _apply(name: str, types: list[Scalar], *operands: int) -> int:
    """A function of libm, from bits to bits."""
    bits = types[0].bits
    values = [
        floats.from_bits(each, type_.bits)
        if isinstance(type_, FloatType)
        else integers.signed(each, type_.bits)
        for each, type_ in zip(operands, types, strict=True)
    ]
    if name == "powi":
        return floats.to_bits(libm.powi(values[0], int(values[1]), bits), bits)
    return floats.to_bits(libm.function(name, bits)(*values), bits)


def _mathematics(run: Running, call: Instruction, name: str) -> Datum:
    scalar = partial(_apply, name, [lane_type(each.type) for each in call.arguments])
    return lanewise(call.type, scalar, *map(run.number, call.arguments))


def _two_results(run: Running, call: Instruction, name: str) -> Datum:
    if isinstance(call.operands[0].type, VectorType):
        raise unsupported(f"the intrinsic {call.callee}")
    type_ = _first_type(call)
    value = run.value(call.operands[0])
    if name == "sincos":
        return _apply("sin", [type_], value), _apply("cos", [type_], value)
    real = floats.from_bits(value, type_.bits)
    bits = type_.bits
    if name == "frexp":
        fraction, exponent = libm.frexp(real, bits)
        return floats.to_bits(fraction, bits), exponent
    return tuple(floats.to_bits(each, bits) for each in libm.modf(real, bits))


def _multiply_add(run: Running, call: Instruction, name: str) -> Datum:
    bits = _first_type(call).bits

    def scalar(a: int, b: int, addend: int) -> int:
        return floats.calculate("fadd", floats.calculate("fmul", a, b, bits), addend, bits)

    return lanewise(call.type, scalar, *map(run.value, call.arguments))


def _to_integer(run: Running, call: Instruction, name: str) -> Datum:
    have = _first_type(call).bits
    want = lane_type(call.type).bits

    def scalar(bits: int) -> int:
        real = floats.from_bits(bits, have)
        if name.endswith(".sat"):
            return floats.to_integer_saturating(real, name == "fptosi.sat", want)
        return floats.to_integer(libm.function(name.lstrip("l"), have)(real), True, want)

    return lanewise(call.type, scalar, run.value(call.operands[0]))


def _is_class(run: Running, call: Instruction, name: str) -> Datum:
    width = _first_type(call).bits

    def scalar(bits: int, classes: int) -> int:
        return int(floats.classify(floats.from_bits(bits, width), width) & classes != 0)

    return lanewise(call.type, scalar, *map(run.value, call.arguments))


def _reduce(run: Running, call: Instruction, name: str) -> Datum:
    operation = name.rpartition(".")[2]
    type_ = lane_type(call.type)
    *start, lanes = map(run.value, call.arguments)
    combine: Callable[..., Word] = partial(arithmetic.calculate, run, operation, type_)
    if operation in EXTREMES:
        combine = partial(_pick, run, operation, type_)
    elif operation.startswith(("fmin", "fmax")):
        function = operation if operation in libm.NAMES else operation[1:]
        combine = partial(_apply, function, [type_, type_])
    return reduce(combine, [*start, *lanes])


def _block_operation(run: Running, call: Instruction, name: str) -> None:
    if not any(accesses(call)):
        raise unsupported(f"the intrinsic {call.callee}")
    target, source = run.value(call.operands[0]), run.value(call.operands[1])
    size = run.number(call.operands[2])
    if run.step.spaces:
        proxies.block_operation(run, call, target, source, size)
        return
    mechanism = c.user_fill if name == "memset" else c.user_copy
    is_guarded = run.code.pipeline.passes.guards
    addresses = pointer_of(target).address, pointer_of(source).address
    run.machine.call(mechanism, *addresses, size, is_guarded)


def _fill_pattern(run: Running, call: Instruction, name: str) -> None:
    target, value, count = call.arguments[:3]
    pattern = casts.pack(run, run.value(value), value.type).to_bytes(value.type.size, "little")
    data = pattern * min(run.number(count), run.machine.memory.size)
    run.context.library.memory.write(run.pointer(target), data)


def _va_start(run: Running, call: Instruction, name: str) -> None:
    depth = run.frame.saved_depth(VARARGS)
    area = run.in_stack(depth) if run.in_library else run.context.at_depth(depth)
    linkage.va_start(run, run.value(call.operands[0]), area)


def _va_copy(run: Running, call: Instruction, name: str) -> None:
    target, source = map(run.value, call.arguments)
    area = run.context.library.memory.read_pointer(linkage.va_cursor(run, source))
    linkage.va_start(run, target, area)


def _load_relative(run: Running, call: Instruction, name: str) -> Datum:
    """The loader observed both ends of each entry, so a plain address is safe."""
    table = run.pointer(call.operands[0])
    offset = run.number(call.operands[1])
    return (table + run.context.library.memory.read_int(table + offset, 4)).address


def _restore_stack(run: Running, call: Instruction, name: str) -> None:
    if run.frame.routine.layout.is_dynamic:
        saved = run.pointer(call.operands[0])
        run.machine.call(
            c.stack_restore, run.frame.saved_depth(FIXED), saved.address, saved.identity
        )


def _read_clock(run: Running, call: Instruction, name: str) -> Datum:
    return int(run.machine.call(c.clock_read))


def _frame_address(run: Running, call: Instruction, name: str) -> Datum:
    """Where a frame pointer would be saved: just above the fixed locals."""
    spills.spill_all(run.context)
    if not (frame := next(run.context.frames(run.number(call.operands[0])), None)):
        return 0
    return run.context.at_depth(frame.depth - frame.routine.layout.size + LINK_SIZE)


def _mask_pointer(run: Running, call: Instruction, name: str) -> Datum:
    def scalar(word: Word, mask: int) -> Word:
        pointer = pointer_of(word)
        run.machine.call(c.observe_masking, pointer.identity, mask)
        return word_of(pointer.address & mask, pointer.identity)

    return lanewise(call.type, scalar, run.value(call.operands[0]), run.number(call.operands[1]))


def _object_size(run: Running, call: Instruction, name: str) -> Datum:
    wants_minimum = run.value(call.operands[1])
    return 0 if wants_minimum else (1 << bits_of(call.type)) - 1


def _type_id(run: Running, call: Instruction, name: str) -> Datum:
    return run.code.type_id(call.operands[0])


def _trap(run: Running, call: Instruction, name: str) -> None:
    raise Fatal("trap", "the program executed a trap instruction")


_MEANINGS: dict[str, Meaning] = {
    **dict.fromkeys(NO_EFFECT, lambda run, call, name: None),
    **dict.fromkeys(FIRST_ARGUMENT, lambda run, call, name: run.value(call.operands[0])),
    **dict.fromkeys(CONSTANTS, lambda run, call, name: CONSTANTS[name]),
    **dict.fromkeys(BIT_FUNCTIONS, _bit_function),
    **dict.fromkeys(EXTREMES, _extreme),
    **dict.fromkeys(("scmp", "ucmp"), _three_way),
    **{f"{s}{op}.sat": _saturating for s in "su" for op in ("add", "sub", "shl")},
    **{f"{s}{op}.with.overflow": _with_overflow for s in "su" for op in ("add", "sub", "mul")},
    **dict.fromkeys((*libm.NAMES, "powi"), _mathematics),
    **dict.fromkeys(("frexp", "modf", "sincos"), _two_results),
    **dict.fromkeys(
        ("lround", "llround", "lrint", "llrint", "fptosi.sat", "fptoui.sat"), _to_integer
    ),
    **{
        f"vector.reduce.{operation}": _reduce
        for operation in (
            *EXTREMES, "add", "mul", "and", "or", "xor",
            "fadd", "fmul", "fmin", "fmax", "fminimum", "fmaximum",
        )
    },
    **dict.fromkeys(("memcpy", "memmove", "memset"), _block_operation),
    **dict.fromkeys(("trap", "debugtrap", "ubsantrap"), _trap),
    "stacksave": lambda run, call, name: run.context.in_newest_block(run.frame.sp),
    "frameaddress": _frame_address,
    **dict.fromkeys(("readcyclecounter", "x86.rdtsc"), _read_clock),
    "va_start": _va_start,
    "va_copy": _va_copy,
    "load.relative": _load_relative,
    "ptrmask": _mask_pointer,
    "fmuladd": _multiply_add,
    "is.fpclass": _is_class,
    "eh.typeid.for": _type_id,
    "experimental.memset.pattern": _fill_pattern,
    "vector.reverse": lambda run, call, name: run.value(call.operands[0])[::-1],
    "stackrestore": _restore_stack,
    "objectsize": _object_size,
}  # fmt: skip
