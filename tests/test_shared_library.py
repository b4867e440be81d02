"""The shared library is accounted apart, is patched like any code, and does as glibc does."""

import io

import pytest

from carat_sim import Simulator
from carat_sim.machine import processor
from tests.support import PROGRAMS, assert_native_output, load_file, load_text, run, state

BACKENDS = ("carat", "paging", "mmp", "bounds")
COUNTER = """
int main(void) {
    char *block = malloc(24);
    for (int i = 0; i < 30; i++) PRINT;
    free(block);
}"""


def test_what_a_program_prints_shifts_nothing_of_its_own():
    cheap, dear = (
        run(COUNTER.replace("PRINT", f'printf("{text}", 1e300)'), move_every=20)
        for text in ("%.0e......", "%300.200f.")
    )
    apart = [each.stats().pop("library_instructions") for each in (cheap, dear)]
    assert apart[1] > apart[0] > 0
    assert cheap.allocations() == dear.allocations()
    for key in (
        "instructions",
        "guards",
        "allocations",
        "moves",
        "tracking",
        "protection",
        "cycles",
    ):
        assert cheap.stats()[key] == dear.stats()[key]


@pytest.mark.parametrize("backend", BACKENDS)
def test_streams_do_as_they_do_natively(backend):
    path = PROGRAMS / "shared_library" / "streams.c"
    simulator = assert_native_output(path, "g", backend=backend, move_every=7)
    assert simulator.stats()["allocations"]["pinned"] == 0


@pytest.mark.parametrize("backend", ["carat", "paging"])
def test_calls_that_are_interrupted_or_must_wait(backend):
    path = PROGRAMS / "shared_library" / "waiting.c"
    assert_native_output(path, "g", {"kernel.quantum": 10}, backend=backend, move_every=13)


def test_both_tiers_run_it_alike(monkeypatch):
    program = load_text(
        'int main(void) { int n; char s[9]; sscanf("7 up", "%d %s", &n, s); printf("%s %d %.1f", s, n, 2.5); }'
    )
    native = run(program)
    monkeypatch.setattr(processor, "INTERPRETS_LIBRARY", True)
    assert state(run(program, {"machine.engine": "interpreter"})) == state(native)
    assert native.output == b"up 7 2.5"


def test_a_fault_inside_it_is_reported_at_the_call(tmp_path):
    text = (
        '#include <stdio.h>\nint main(void) { int *nowhere = 0;\n sscanf("1", "%d", nowhere + 1); }'
    )
    (tmp_path / "a.c").write_text(text)
    simulator = run(load_file(tmp_path / "a.c"))
    (fault,) = simulator.faults
    assert [(each.function, each.line) for each in fault.stack] == [("main", 3)]
    assert fault.variables == ("nowhere = 0x0",)


def test_a_program_cannot_reach_its_memory():
    for reach in ("*(volatile char *)place", "strlen(place)"):
        text = f'int main(void) {{ char *place = (char *)(7UL << 60); puts(""); return {reach}; }}'
        assert run(text).status == 139


def test_a_program_may_define_what_the_library_calls():
    text = """int write(void) { return 1; } void *memchr(const void *s, int c, size_t n) { abort(); }
    int main(void) { char line[9]; fgets(line, 9, stdin); fputs(line, stdout); fflush(stdout); }"""
    assert run(text, stdin=b"own\n").output == b"own\n"


def test_lines_of_the_console_are_the_same_calls_in_both_tiers():
    text = """#include <time.h>
    int main(void) { int n; while (scanf("%d", &n) == 1) printf("%d\\n", -n), fflush(stdout);
        printf("%ld", (long)clock()); }"""
    lines = b"".join(b"%d\n" % number for number in range(9000))
    listed = io.BytesIO()
    heard = Simulator(load_text(text), stdin=lines, syscalls=listed)
    heard.run()
    assert run(text, stdin=lines).output == heard.output and b"\n-8999\n" in heard.output
    assert listed.getvalue().count(b"write(1") == 9001
