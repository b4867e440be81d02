"""Native code does just what the interpreter does, and cannot hurt the host."""

import inspect
import random
import signal
import subprocess
import sys
from collections import Counter

import pytest

import carat_sim
from carat_sim import files
from carat_sim.machine.interpreter import interpreter, linkage
from carat_sim.machine.native import objects, tiering
from carat_sim.machine.native.tiering import Tiering
from tests.released import TINY, VARIANTS
from tests.support import PROGRAMS, corpus, kernel_of, load_file, load_text, run, start, state

NATIVE = {"machine.engine": "native"}
ALL_PROGRAMS = corpus("movable", "exposed", "numbers", "faults", "language", "libc", "threads")
EXTRA_VARIANTS = [("carat", {"carat.guard": "mpx"}), ("carat", {"carat.guard": "if-tree"})]
MOST_STEPS = 20_000


def assert_tiers_agree(program, choose, stdin=b"", variant=None):
    """All stop at the same random counts, and must be in the same state each time."""
    backend, settings = variant or choose.choice(VARIANTS + EXTRA_VARIANTS)
    settings = settings | choose.choice([{}, TINY]) | {"kernel.quantum": choose.choice([30, 1000])}
    settings["cache.model"] = choose.choice(["off", "off", "on"])
    options = {"backend": backend, "move_every": choose.choice([None, 97, 601])}
    options |= {"move_unit": choose.choice(["page", "allocation"]), "max_steps": MOST_STEPS}
    runs, logs = [], ([], [], [])
    for engine, log in zip(("interpreter", "auto", "native"), logs, strict=True):  # auto drafts
        runs.append(start(program, settings | {"machine.engine": engine}, stdin, **options))
        runs[-1].subscribe(log.append)
    for stretch in (choose.randrange(50), choose.randrange(500), choose.randrange(5000), None):
        for simulator in runs:
            simulator.run(stretch)
        assert state(runs[0]) == state(runs[1]) == state(runs[2]), (options, settings)
    assert logs[0] == logs[1] == logs[2]
    reports = [[each.report(fault) for fault in each.faults] for each in runs]
    assert reports[0] == reports[1] == reports[2]


def agree_on(path, level, seed):
    stdin = path.with_suffix(".stdin")
    given = stdin.read_bytes() if stdin.exists() else b""
    assert_tiers_agree(load_file(path, level), random.Random(f"{path.stem} {seed}"), given)


@pytest.mark.parametrize("path", ALL_PROGRAMS, ids=lambda path: path.stem)
@pytest.mark.one_in(2)
def test_the_tiers_agree(path):
    agree_on(path, random.Random(path.stem).choice("g2"), 0)


@pytest.mark.sweep
@pytest.mark.parametrize("level", "g012")
@pytest.mark.parametrize("path", ALL_PROGRAMS, ids=lambda path: path.stem)
def test_the_tiers_agree_under_many_settings(path, level, monkeypatch):
    monkeypatch.setattr(tiering, "COMPILING_COST", 20)
    monkeypatch.setattr(tiering, "COST_PER_INSTRUCTION", 0)
    for seed in range(3):
        agree_on(path, level, seed)


@pytest.mark.parametrize("seed", range(4))
def test_stepwise_code_switches_threads_as_the_interpreter_does(seed, monkeypatch):
    monkeypatch.setattr(tiering, "COMPILING_COST", 20)
    monkeypatch.setattr(tiering, "COST_PER_INSTRUCTION", 0)
    assert_tiers_agree(load_file("example:threads", "g2"[seed % 2]), random.Random(seed))


@pytest.mark.parametrize("engine", ["interpreter", "native", "auto"])
def test_waiting_for_locks_gives_the_first_releases_schedule(engine, monkeypatch):
    monkeypatch.setattr(tiering, "COMPILING_COST", 20)
    monkeypatch.setattr(tiering, "COST_PER_INSTRUCTION", 0)
    program = load_file(PROGRAMS / "threads" / "contention.c", "g")
    settings = {"machine.engine": engine, "kernel.quantum": 7}
    simulator = start(program, settings, move_every=301, seed=7)
    assert simulator.run() == 0
    assert (simulator.instructions, simulator.stats()["threads"]["switches"]) == (11495, 1336)


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_a_full_semaphore_cannot_be_posted(engine):
    source = """#include <errno.h>
    #include <semaphore.h>
    int main(void) { sem_t s; sem_init(&s, 0, 0x7FFFFFFF); return sem_post(&s) + (errno == EOVERFLOW); }"""
    assert run(source, {"machine.engine": engine}).status == 0


VARIADIC = """#include <stdarg.h>
#include <stdlib.h>
__attribute__((noinline)) long sum(int depth, ...) {
    volatile char room[3000];
    va_list rest;
    va_start(rest, depth);
    int *block = va_arg(rest, int *);
    room[0] = va_arg(rest, double);
    int *again = (int *)va_arg(rest, long);
    long total = *block + room[0] + *again + va_arg(rest, int);
    va_end(rest);
    return depth ? sum(depth - 1, block, 2.0, (long)block, -1) + total : total;
}
int main(void) { int *p = malloc(4); *p = 5; return sum(40, p, 2.0, (long)p, -1) != 41 * 11; }"""


@pytest.mark.parametrize(
    "variant",
    [(name, {}) for name in ("none", "carat", "paging", "mmp", "dvm", "toast", "bounds")]
    + [("carat", {"kernel.stack": "split", "kernel.block_size": "4K"})],
    ids=str,
)
def test_the_tiers_pass_variadic_arguments_alike(variant):
    program = load_text(VARIADIC)
    assert_tiers_agree(program, random.Random(str(variant)), variant=variant)
    assert start(program, variant[1] | NATIVE, backend=variant[0], move_every=31).run() == 0


def test_an_empty_struct_can_be_a_variadic_argument(tmp_path):
    (tmp_path / "empty.ll").write_text("""define i32 @first(i32 %n, ...) { ret i32 %n }
    define i32 @main() {
      %n = call i32 (i32, ...) @first(i32 7, {} zeroinitializer)
      ret i32 %n
    }""")
    assert start(carat_sim.load(tmp_path / "empty.ll"), NATIVE).run() == 7


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_an_alignment_must_be_a_power_of_two(engine):
    source = """#include <errno.h>
    #include <stdlib.h>
    int main(void) { volatile int odd = 24; return aligned_alloc(odd, 48) || errno != EINVAL; }"""
    assert run(source, {"machine.engine": engine}).status == 0


OLD_C = """char *malloc(unsigned); int free(char *);
int main() { char *volatile p; for (int i = 0; i < 99; i++) { p = malloc(i); free(p); } }"""


@pytest.mark.parametrize("level", "g2")
@pytest.mark.parametrize("name", ["libc/hot_calls", "libc/hot_jumps", "old"])
def test_common_calls_do_not_leave_native_code(name, level, monkeypatch, tmp_path):
    (tmp_path / "old.c").write_text(OLD_C)
    (tmp_path / "old.expected").touch()
    path = (tmp_path if name == "old" else PROGRAMS) / f"{name}.c"
    program = load_file(path, level)
    left_for, step = Counter(), interpreter.step

    def counted(machine, context):
        left_for[context.top.instruction.callee or context.top.instruction.opcode] += 1
        step(machine, context)

    monkeypatch.setattr(interpreter, "step", counted)
    simulator = start(program, NATIVE)
    assert simulator.run() == 0
    assert simulator.output == path.with_suffix(".expected").read_bytes()
    assert max(left_for.values(), default=0) < 10, left_for


def test_each_new_function_takes_no_more_of_pythons_stack(monkeypatch):
    depths, warm = set(), Tiering.warm

    def watched(*arguments):
        depths.add(len(inspect.stack(0)))
        return warm(*arguments)

    monkeypatch.setattr(Tiering, "warm", watched)
    run("void f(void) {} void g(void) {} void h(void) {} int main(void) { f(); g(); h(); }")
    assert len(depths) == 1


def test_only_functions_that_run_are_compiled():
    source = """__attribute__((noinline)) int unused(int n) { return n + 4321; }
    __attribute__((noinline)) int hot(int n) { return n * 3; }
    int main(int n, char **v) { for (int i = 0; i < 99; i++) n += n ? hot(1) : unused(i); return !n; }"""
    code = kernel_of(run(source)).names.codes[1]
    entries = {name: code.table[code.numbers[name]].fast for name in ("unused", "hot", "main")}
    uncompiled = objects.c.dispatch_uncompiled
    assert [name for name, entry in entries.items() if entry == uncompiled] == ["unused"]


@pytest.mark.parametrize("settings", [{}, {"carat.optimiser": "WRONG"}], ids=["none", "unguarded"])
@pytest.mark.parametrize(
    "address", ["256L << 20", "(256L << 20) - 3", "1L << 40", "-8", "1L << 62"]
)
@pytest.mark.parametrize("use", ["*p = 1", "n = *p", "memset((void *)p, 1, n)"])
def test_a_wild_address_is_refused(settings, address, use, tmp_path):
    wrong = tmp_path / "wrong.py"
    wrong.write_text(
        "def remove_all(blocks, loops):\n"
        "    steps = [step for steps, _ in blocks.values() for step in steps]\n"
        "    return {step[1]: None for step in steps if step[0] == 'guard'}\n"
    )
    options = {"backend": "carat" if settings else "none"}
    settings = dict.fromkeys(settings, f"{wrong}:remove_all")
    source = f"""long n = 8; volatile long *volatile p;
    int main(int count, char **v) {{ p = (long *)atol(v[1]); {use}; }}"""
    argument = str(eval(address.replace("L", "")))
    faults = [
        run(source, settings | {"machine.engine": engine}, args=[argument], **options).stats()[
            "fault"
        ]
        for engine in ("native", "interpreter")
    ]
    assert faults[0] == faults[1] and (faults[0]["kind"], faults[0]["line"]) == ("protection", 2)


@pytest.mark.parametrize("backend", ["none", "carat", "paging"])
def test_endless_recursion_overflows_the_guests_stack(backend):
    source = "int down(int n) { return down(n + 1) + 1; }\nint main(void) { return down(0); }"
    simulator = run(source, backend=backend)
    assert simulator.status == 139 and "stack overflow" in simulator.faults[0].message
    assert simulator.faults[0].frames_omitted > 500_000


@pytest.mark.parametrize("operands", [(7, "/", 0), (7, "%", 0), ("-2147483647 - 1", "/", -1)])
def test_a_bad_division_is_reported(operands):
    source = "volatile int a = {0}, b = {2}; int main(void) {{ return a {1} b; }}".format(*operands)
    assert run(source, NATIVE).status == 136


def test_an_endless_loop_stops_at_exactly_the_limit():
    simulator = run(load_text("int main(void) { for (;;) {} }"), max_steps=123_456_789)
    assert (simulator.status, simulator.instructions) == (124, 123_456_789)


def command(path, *options):
    return [sys.executable, "-m", "frontends.cli", "run", str(path), *options]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_ctrl_c_stops_native_code(tmp_path):
    (source := tmp_path / "spin.c").write_text(
        "#include <stdio.h>\nvolatile long n;\n"
        'int main(void) { for (;;) if (++n == 9999999) fputs("hot\\n", stderr); }'
    )
    child = subprocess.Popen(command(source), stderr=subprocess.PIPE, text=True)
    assert child.stderr.readline() == "hot\n"
    child.send_signal(signal.SIGINT)
    report = child.communicate(timeout=60)[1]
    assert child.returncode == 130 and "interrupted after" in report and "spin.c:3" in report


@pytest.mark.sweep
def test_two_runs_share_a_cache_and_rebuild_what_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("CARAT_SIM_CACHE", str(tmp_path))
    path = PROGRAMS / "speed" / "fib.c"
    expected = path.with_suffix(".expected").read_bytes()
    both = [subprocess.Popen(command(path), stdout=subprocess.PIPE) for _ in range(2)]
    assert [each.communicate()[0] for each in both] == [expected] * 2
    (machine_code,) = files.cache_folder().glob("fast_*")
    whole = machine_code.read_bytes()
    for entry in files.cache_folder().iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert subprocess.run(command(path), capture_output=True, check=True).stdout == expected
    assert machine_code.read_bytes() == whole


def test_a_listeners_error_comes_out_of_native_code():
    simulator = start("int main(void) { free(malloc(1)); }", NATIVE)
    simulator.subscribe(lambda event: 1 / 0, "free")
    with pytest.raises(ZeroDivisionError):
        simulator.run()


def test_the_engine_must_be_one_of_three():
    with pytest.raises(carat_sim.UsageError, match="interpreter"):
        start(load_file("example:hello"), {"machine.engine": "interpeter"})


def test_old_c_may_pass_a_sizeof_for_an_int_without_leaving_native_code(tmp_path, monkeypatch):
    (tmp_path / "a.c").write_text(
        "int add(); int main() { int s = 0; for (int i = 0; i < 50; i++) s = add(s, 1L << 32 | 2); return s; }"
    )
    (tmp_path / "b.c").write_text("int add(a, b) int a, b; { return a + b; }")
    calls, enter = [], linkage.enter
    monkeypatch.setattr(linkage, "enter", lambda *each: calls.append(each) or enter(*each))
    simulator = start(carat_sim.load(tmp_path / "a.c", tmp_path / "b.c"), NATIVE)
    assert simulator.run() == 100 and len(calls) < 5
