"""Each arithmetic instruction against LLVM's own JIT, at random widths and edge values."""

import ctypes
import platform
import struct

import llvmlite.binding as llvm
from hypothesis import given
from hypothesis import strategies as st

from carat_sim import Program
from tests.support import start

RESULT_BYTES = 16
PREDICATES = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]
FLOAT_PREDICATES = [p + r for p in "ou" for r in ("eq", "ne", "lt", "le", "gt", "ge")] + [
    "ord",
    "uno",
]
FLOATS = ["float", "double"] + ["x86_fp80"] * (platform.machine() == "x86_64")
BINARY_INTRINSICS = ["smax", "smin", "umax", "umin", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]


def edge_values(bits):
    half = 1 << bits - 1
    edges = st.sampled_from([0, 1, 2, 7, half - 1, half, half + 1, -1, -2, -9])
    return (edges | st.integers(0, 2 * half - 1)).map(lambda value: value % (2 * half))


@st.composite
def integer_chains(draw):
    """A few instructions in a row, so that folding one into the next is tested too."""
    bits = draw(st.sampled_from([8, 16, 32, 64, 64]) | st.integers(2, 64))
    t, lines = f"i{bits}", []

    def operand(value):
        if draw(st.booleans()):
            return str(value)
        lines.append(f"%o{len(lines)}_@ = freeze {t} {value}")
        return lines[-1].split()[0]

    x = operand(draw(edge_values(bits)))
    for _ in range(draw(st.integers(1, 4))):
        kind = draw(
            st.sampled_from(["plain", "plain", "shift", "divide", "compare", "cast", "call"])
        )
        y, step = operand(draw(edge_values(bits))), f"%s{len(lines)}_@"
        if kind == "plain":
            pair = draw(st.permutations([x, y]))
            text = f"{draw(st.sampled_from(['add', 'sub', 'mul', 'and', 'or', 'xor']))} {t} {pair[0]}, {pair[1]}"
        elif kind == "shift":
            text = f"{draw(st.sampled_from(['shl', 'lshr', 'ashr']))} {t} {x}, {operand(draw(st.integers(0, bits - 1)))}"
        elif kind == "divide":
            y = operand(draw(edge_values(bits).filter(lambda v: v not in (0, (1 << bits) - 1))))
            text = f"{draw(st.sampled_from(['udiv', 'sdiv', 'urem', 'srem']))} {t} {x}, {y}"
        elif kind == "compare":
            lines.append(f"{step} = icmp {draw(st.sampled_from(PREDICATES))} {t} {x}, {y}")
            text = f"{draw(st.sampled_from(['sext', 'zext']))} i1 {step} to {t}"
        elif kind == "cast":
            narrow = f"i{draw(st.integers(1, bits - 1))}"
            lines.append(f"{step} = trunc {t} {x} to {narrow}")
            text = f"{draw(st.sampled_from(['sext', 'zext']))} {narrow} {step} to {t}"
        else:
            shapes = dict.fromkeys(BINARY_INTRINSICS, f"{t} {x}, {t} {y}")
            shapes |= dict.fromkeys(("ctlz", "cttz", "abs"), f"{t} {x}, i1 false")
            shapes |= dict.fromkeys(("ctpop", "bitreverse"), f"{t} {x}")
            shapes |= dict.fromkeys(("fshl", "fshr"), f"{t} {x}, {t} {y}, {t} {x}")
            name = draw(st.sampled_from(sorted(shapes)))
            text = f"call {t} @llvm.{name}.{t}({shapes[name]})"
        x = f"%r{len(lines)}_@"
        lines.append(f"{x} = {text}")
    return [
        *lines,
        f"%wide_@ = {draw(st.sampled_from(['sext', 'zext']))} {t} {x} to i128",
        "store i128 %wide_@, ptr %slot_@",
    ]


@st.composite
def float_operations(draw):
    t, lines = draw(st.sampled_from(FLOATS)), []
    for name in "xy":
        value = draw(
            st.floats(width=32 if t == "float" else 64) | st.sampled_from([0.0, -0.0, 3.0])
        )
        literal = f"0x{struct.pack('>d', float('nan') if value != value else value).hex()}"
        lines.append(
            f"%{name}_@ = "
            + (f"fpext double {literal} to {t}" if t == "x86_fp80" else f"freeze {t} {literal}")
        )
    whole = draw(edge_values(64))
    text, result = draw(
        st.sampled_from(
            [
                *((f"{op} {t} %x_@, %y_@", t) for op in ("fadd", "fsub", "fmul", "fdiv") * 3),
                *((f"fcmp {p} {t} %x_@, %y_@", "i1") for p in FLOAT_PREDICATES),
                *((f"{op} i64 {whole} to {t}", t) for op in ("sitofp", "uitofp") * 2),
                *((f"call i32 @llvm.fpto{s}i.sat({t} %x_@)", "i32") for s in "su"),
                *((f"call {t} @llvm.{name}({t} %x_@)", t) for name in ("sqrt", "fabs")),
                *([(f"fptrunc {t} %x_@ to float", "float")] * 2 * (t != "float")),
            ]
        )
    )
    lines.append(f"%z_@ = {text}")
    if result in FLOATS:  # the bits of a NaN are not specified
        lines += [
            f"%nan_@ = fcmp uno {result} %z_@, %z_@",
            f"%w_@ = select i1 %nan_@, {result} zeroinitializer, {result} %z_@",
        ]
    else:
        lines.append(f"%w_@ = zext {result} %z_@ to i64")
    return [*lines, f"store {result if result in FLOATS else 'i64'} %w_@, ptr %slot_@"]


@st.composite
def vector_operations(draw):
    bits = draw(st.sampled_from([8, 16, 32, 64]))
    count = 128 // bits
    t = f"<{count} x i{bits}>"
    x, y = (
        "<" + ", ".join(f"i{bits} {draw(edge_values(bits))}" for _ in range(count)) + ">"
        for _ in "xy"
    )
    mask = ", ".join(f"i32 {draw(st.integers(0, 2 * count - 1))}" for _ in range(count))
    return [
        f"%a_@ = {draw(st.sampled_from(['add', 'sub', 'mul', 'xor']))} {t} {x}, {y}",
        f"%b_@ = shufflevector {t} %a_@, {t} {y}, <{count} x i32> <{mask}>",
        f"%c_@ = icmp {draw(st.sampled_from(PREDICATES))} {t} %b_@, {x}",
        f"%d_@ = select <{count} x i1> %c_@, {t} %a_@, {t} %b_@",
        f"%e_@ = call i{bits} @llvm.vector.reduce.{draw(st.sampled_from(['add', 'smax', 'umin', 'or']))}({t} %d_@)",
        f"%f_@ = insertelement {t} %d_@, i{bits} %e_@, i32 1",
        f"%g_@ = bitcast {t} %f_@ to i128",
        "store i128 %g_@, ptr %slot_@",
    ]


def on_the_host(module, size):
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine()
    with llvm.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        ctypes.CFUNCTYPE(ctypes.c_int)(engine.get_function_address("main"))()
        return ctypes.string_at(engine.get_global_value_address("out"), size)


@given(
    st.lists(integer_chains() | float_operations() | vector_operations(), min_size=25, max_size=25)
)
def test_instructions_agree_with_llvm(cases):
    size, body = RESULT_BYTES * len(cases), []
    for number, lines in enumerate(cases):
        slot = f"%slot_@ = getelementptr i8, ptr @out, i64 {RESULT_BYTES * number}"
        body += (line.replace("_@", f"_{number}") for line in (slot, *lines))
    text = f"@out = global [{size} x i8] zeroinitializer, align 16\ndefine i32 @main() {{\n"
    module = llvm.parse_assembly(text + "\n".join(body) + "\nret i32 0\n}")
    program = Program("operations", str(module), {})
    expected = on_the_host(module, size)
    for how in ("run", "step"):
        simulator = start(program)
        assert getattr(simulator, how)(10**6) == 0
        found = simulator.read(simulator.allocations()[0].address, size)
        for number, lines in enumerate(cases):
            part = slice(RESULT_BYTES * number, RESULT_BYTES * (number + 1))
            assert found[part] == expected[part], "\n".join(lines)
