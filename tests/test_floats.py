"""Floating point is x86-64's and glibc's on every host. gcc's builds gave the expected outputs."""

import uuid
from decimal import Decimal

import pytest

from carat_sim.machine import floats, mechanisms
from carat_sim.machine.native import arithmetic
from tests.support import PROGRAMS, assert_native_output, load_file, load_text, run

FLOATS = PROGRAMS / "floats"
TWO_NANS = """
__attribute__((noinline)) double sum(double a, double b) { return b + a; }
__attribute__((noinline)) float product(float a, float b) { return b * a; }
int main(void) {
    double nan = __builtin_nan(""), zero = 0;
    printf("%f %f %f ", sum(nan, -nan), sum(-nan, nan), zero / zero);
    printf("%f %f", product(nan, -nan), product(-nan, nan));
}"""


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_each_nan_has_the_bits_that_it_has_natively(engine):
    assert_native_output(FLOATS / "nans.c", "0", {"machine.engine": engine})


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_of_two_nans_the_first_is_passed_on(engine):
    assert run(TWO_NANS, {"machine.engine": engine}).output == b"-nan nan -nan -nan nan"


def test_native_code_for_another_host_leaves_each_nan_to_the_interpreter(monkeypatch):
    source = TWO_NANS + "// a program of its own, so that no code is shared with the last test"
    expected = run(TWO_NANS).output
    interpreted = []
    calculate = floats.calculate
    version = uuid.uuid4().hex
    monkeypatch.setattr(mechanisms, "version", lambda: version)  # so nothing is in the cache
    monkeypatch.setattr(arithmetic, "is_x86_64", lambda: False)
    monkeypatch.setattr(floats, "calculate", lambda *a: interpreted.append(a[0]) or calculate(*a))
    assert run(source, {"machine.engine": "native"}).output == expected
    assert sorted(interpreted) == ["fadd", "fadd", "fdiv", "fmul", "fmul"]


def test_long_double_functions_have_its_range_and_precision():
    found = run(load_file(FLOATS / "long_double.c")).output.decode().splitlines()
    expected = (FLOATS / "long_double.expected").read_text().splitlines()
    for ours, theirs in zip(found, expected, strict=True):
        for a, b in zip(ours.split(), theirs.split(), strict=True):
            assert a == b or 0 < abs(Decimal(a) / Decimal(b) - 1) < Decimal("3e-19"), theirs


def test_a_whole_power_is_rounded_only_once():
    source = """#include <math.h>
    int main(void) { volatile long double x = 3; printf("%.0Lf %.0Lf", powl(x, 40), powl(x, 41)); }"""
    assert run(source).output == f"{3**40} {3**41 + 1}".encode()  # the tie goes to even


@pytest.mark.parametrize(
    ("type_", "bits", "signalling", "quiet_bit"),
    [
        ("half", 16, 0x7C01, 9),
        ("float", 32, 0xFF800001, 22),
        ("double", 64, 0x7FF0000000000001, 51),
        ("x86_fp80", 80, 0x7FFF8000000000000001, 62),
        ("fp128", 128, 0x7FFF << 112 | 1, 111),
    ],
)
def test_a_signalling_nan_is_one_until_it_is_canonicalized(type_, bits, signalling, quiet_bit):
    text = f"""define i32 @main() {{
      %x = bitcast i{bits} {signalling} to {type_}
      %y = call {type_} @llvm.canonicalize({type_} %x)
      %bits = bitcast {type_} %y to i{bits}
      %a = icmp eq i{bits} %bits, {signalling | 1 << quiet_bit}
      %b = call i1 @llvm.is.fpclass({type_} %x, i32 1)
      %c = call i1 @llvm.is.fpclass({type_} %x, i32 2)
      %d = call i1 @llvm.is.fpclass({type_} %y, i32 2)
      %ab = and i1 %a, %b
      %abd = and i1 %ab, %d
      %all = select i1 %c, i1 false, i1 %abd
      %status = zext i1 %all to i32
      ret i32 %status
    }}"""
    assert run(load_text(text, suffix=".ll")).status == 1
