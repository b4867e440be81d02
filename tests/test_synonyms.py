"""Shared mappings that overlap. Linux is the oracle."""

import random
import shutil
import subprocess
import sys

import pytest

from carat_sim.debugger import Session
from carat_sim.testing import check_invariants
from tests.support import PROGRAMS, assert_native_output, load_file, load_text, run, start

BACKENDS = ("carat", "paging", "mmp", "dvm", "segments", "bounds", "toast")
RANDOM = PROGRAMS / "system" / "sigsegv_random_mappings.c"


def with_object(size, body):
    """The body starts on line 1."""
    return load_text(f"""#include <sys/mman.h>
        #include <unistd.h>
        int memfd_create(const char *, unsigned);
        #define MAP(protection) mmap(0, {size}, protection, MAP_SHARED, object, 0)
        int main(void) {{ int object = memfd_create("x", 0); ftruncate(object, {size});\n#line 1
        {body} }}""")


@pytest.mark.parametrize("backend", ["carat", "paging"])
@pytest.mark.parametrize("name", ["mapped_twice", "sigsegv_each_mapping"])
def test_both_tiers_print_what_linux_does(name, backend):
    path = PROGRAMS / "system" / f"{name}.c"
    first, second = (
        assert_native_output(path, "2", {"machine.engine": engine}, backend=backend, move_every=53)
        for engine in ("interpreter", "native")
    )
    assert first.stats() == second.stats()


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("gcc"), reason="gcc is the oracle")
@pytest.mark.parametrize(
    "seeds", [range(14), pytest.param(range(14, 700), marks=pytest.mark.sweep)]
)
def test_random_calls_with_moves_and_swap(seeds, tmp_path):
    subprocess.run(["gcc", RANDOM, "-o", tmp_path / "native"], check=True)
    program = load_file(RANDOM)
    for seed in seeds:
        expected = subprocess.check_output([tmp_path / "native", str(seed)])
        backend, choose = BACKENDS[seed % len(BACKENDS)], random.Random(seed)
        simulator = start(program, args=[str(seed)], backend=backend, move_every=311)
        while simulator.run(500) is None:
            if mappings := [each for each in simulator.allocations() if each.kind == "mapping"]:
                simulator.swap_out(choose.choice(mappings).address)
            check_invariants(simulator)
        assert simulator.output == expected, seed


def test_a_write_through_a_read_only_one_is_reported_with_both_addresses():
    simulator = run(with_object(4096, "char *a = MAP(3), *b = MAP(1); a[5] = 1;\nb[5] = 2;"))
    (fault,) = simulator.faults
    assert (simulator.status, fault.location.line) == (139, 2)
    assert "second mapping of the bytes at" in fault.notes[0].text
    assert "is 5 bytes into" in fault.notes[1].text


def test_pages_come_in_from_swap_for_one_that_is_larger_than_memory():
    body = """char *a = MAP(3), *b = MAP(3); long sum = 0; memset(b, 3, 3 << 19);
        for (int i = 0; i < 3 << 19; i += 4096) sum += a[i] + b[i + 1];
        printf("%ld", sum);"""
    simulator = run(with_object(3 << 19, body), backend="paging", memory=1 << 20)
    assert simulator.output == b"2304" and simulator.stats()["swap"]["ins"] > 384


def test_the_block_is_freed_with_the_last_of_its_mappings():
    body = """for (int i = 0; i < 40; i++) { char *a = MAP(3), *b = MAP(3); a[0]++;
        munmap(i % 2 ? a : b, 4096); munmap(i % 2 ? b : a, 4096); } abort();"""
    simulator, freed = start(with_object(4096, body)), []
    simulator.subscribe(lambda event: freed.append(simulator.instructions), "free")
    simulator.run()
    assert len([each for each in freed if each < simulator.instructions]) == 40


def test_cutting_a_file_short_wipes_what_was_stored_past_its_end():
    body = """char *a = MAP(3); ftruncate(object, 1); a[9] = 7; ftruncate(object, 0);
        ftruncate(object, 4096); printf("%d", a[9]);"""
    assert run(with_object(4096, body)).output == b"0"


def test_the_debugger_reads_and_watches_through_one_and_steps_back():
    body = "int *a = MAP(3), *b = MAP(3);\na[1] = 6;\nb[1] = 7;\na[1] = 8;\nmunmap(b, 4096);"
    session = Session(with_object(4096, body))
    while session.code.location.line != 3:
        session.step("line")
    session.watch("b[1]")
    for expected in ("7", "8"):
        session.step("breakpoint")
        assert session.change.new.text == session.evaluate("b[1]").text == expected
    session.step("breakpoint")
    session.step("breakpoint", backwards=True)
    assert session.evaluate("b[1]").text == session.evaluate("a[1]").text
