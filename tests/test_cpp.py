"""C++ prints what it prints natively, while it moves."""

import pytest

import carat_sim
from carat_sim.ir.demangle import demangle
from carat_sim.schemes.registry import BACKENDS
from tests.support import PROGRAMS, assert_native_output, load_file, load_text, run

CPP = PROGRAMS / "cpp"


@pytest.mark.parametrize(
    "name, level",
    [
        pytest.param("containers", "g", marks=pytest.mark.sweep),
        ("exceptions", "g"),
        pytest.param("exceptions", "2", marks=pytest.mark.sweep),
        pytest.param("services", "g", marks=pytest.mark.sweep),
    ],
)
def test_programs_print_the_same_and_pin_nothing(name, level):
    simulator = assert_native_output(CPP / f"{name}.cpp", level, move_every=499)
    assert simulator.stats()["allocations"]["pinned"] == 0


@pytest.mark.sweep
@pytest.mark.parametrize("path", sorted(CPP.glob("*.cpp")), ids=lambda path: path.stem)
@pytest.mark.parametrize("level", "g023")
def test_every_back_end(path, level):
    for backend in BACKENDS:
        assert_native_output(path, level, backend=backend, move_every=97)


def test_an_exception_comes_from_the_programs_own_malloc():
    source = """#include <cstdio>
        alignas(16) static char arena[4096]; static int used, frees;
        extern "C" void *malloc(size_t size) { used += 512; return arena + used - 512; }
        extern "C" void free(void *block) { frees += block >= arena && block < arena + used; }
        int main() { try { throw 5; } catch (int i) { printf("%d ", i); } printf("%d", frees); }"""
    assert run(load_text(source, "g", ".cpp")).output == b"5 1"


def test_dynamic_exception_specifications():
    source = CPP / "specifications" / "dynamic.cpp"
    simulator = run(carat_sim.load(source, cflags=["-std=c++14"]), move_every=101)
    assert simulator.output == source.with_suffix(".expected").read_bytes()


def test_unwinding_through_a_split_stack_and_from_printed_ir():
    assert_native_output(
        CPP / "exceptions.cpp",
        "g",
        {"kernel.stack": "split", "kernel.block_size": "4K"},
        backend="paging",
    )
    text = carat_sim.instrumented_ir(load_file(CPP / "exceptions.cpp", "2"))
    assert run(load_text(text, suffix=".ll")).output == (CPP / "exceptions.expected").read_bytes()


def test_pointer_keys_pin_and_an_uncaught_exception_is_reported_in_the_users_terms():
    source = """#include <unordered_map>
    namespace shop { struct Till { int price(int *key) {
        std::unordered_map<int *, int> prices{{key, 1}};
        return prices.at(nullptr); } }; }
    int main() { return shop::Till().price(new int); }"""
    simulator = run(load_text(source, suffix=".cpp"))
    report = simulator.report(simulator.faults[0])
    assert (
        simulator.status == 134
        and "uncaught exception of type std::out_of_range: unordered_map::at" in report
    )
    assert (
        "shop::Till::price at" in report and "more in the library)" in report and "_Z" not in report
    )
    assert [each.size for each in simulator.allocations() if each.pin and each.kind == "heap"] == [
        4
    ]


@pytest.mark.parametrize(
    "symbol, name",
    [
        ("_ZNSt3__14coutE", "std::cout"),
        ("_ZTVN4shop4TillE", "vtable for shop::Till"),
        ("_Z3addii", "add"),
        ("_Zoo", "_Zoo"),
    ],
)
def test_demangling(symbol, name):
    assert demangle(symbol) == name
