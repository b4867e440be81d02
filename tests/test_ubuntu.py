"""Programs that were written on Ubuntu, and programs that measure their own machine."""

import io
import os
import re
import shutil
import subprocess
import sys

import pytest

from carat_sim import Config, Simulator
from carat_sim.compiler import archive, musl
from carat_sim.debugger import Session
from carat_sim.kernel import syscalls
from carat_sim.schemes.registry import BACKENDS
from tests.support import (
    HEADERS,
    PROGRAMS,
    assert_native_output,
    corpus,
    run,
    start,
)
from tests.test_system import UNIX, unix

UBUNTU = corpus("ubuntu")
CACHES = {"cache.model": "on"}


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def check(path, level, backend, settings=None, **options):
    if backend != "none" or not path.stem.startswith(("sigbus", "errors_of")):  # it refuses none
        assert assert_native_output(path, level, settings, backend=backend, **options).status == 0


@each(UBUNTU)
@pytest.mark.one_in(2)
def test_programs_print_the_same(path):
    turn = UBUNTU.index(path)
    backend = ("carat", "paging", "mmp", "dvm", "bounds")[turn % 5]
    check(path, "g", backend, move_every=5003 if "cpu_clocks" in path.stem else 211, seed=turn)


@pytest.mark.sweep
@each([*UBUNTU, *sorted((PROGRAMS / "ubuntu").glob("*.cpp"))])
def test_programs_under_everything(path):
    for turn, backend in enumerate(BACKENDS):
        engine = {"machine.engine": ("native", "interpreter")[turn % 2]}
        every = 5003 if "cpu_clocks" in path.stem else (53, 997)[turn % 2]
        check(path, "g2"[turn % 3 == 2], backend, engine, move_every=every, seed=turn)


@pytest.mark.sweep
def test_each_of_musls_files_defines_what_it_is_listed_for():
    for member, built in archive.build(musl.members()).items():
        assert set(member.pattern.strip("^()$").split("|")) <= built.defines


def test_a_program_may_define_a_name_that_musl_has():
    source = """#include <err.h>
    void warn(const char *text, ...) { puts(text); }
    int main(void) { warn("mine"); errx(3, "theirs"); }"""
    found = run(source)
    assert (found.output, found.error_output, found.status) == (b"mine\n", b"test: theirs\n", 3)


def test_the_old_habits_can_be_had():
    source = 'int main(void) { printf("%d %p %s", rand(), NULL, strerror(12)); write(1, "|", 1); }'
    settings = {"libc.habits": "musl", "libc.buffers": "off"}
    assert run(unix(source), settings).output == b"0 0 Out of memory|"


def test_run_shows_warnings(cli):
    status, output, error = cli("run", PROGRAMS / "ubuntu" / "missing_wait_header.c")
    assert (status, output) == (0, "the child gave 4\n") and "warning: " in error


def test_what_gpp_only_warns_of_compiles(cli, tmp_path):
    (source := tmp_path / "old.cpp").write_text("""#include <inttypes.h>
        #include <stdio.h>
        int main(int n, char **) { register long big = n; int small{big}; printf("%"PRId32, small); }""")
    status, output, error = cli("run", source)
    assert (status, output, error.count("warning: ")) == (0, "1", 3)


# Buffers and terminals

ASKS = """int main(void) { printf("%d%d? ", isatty(0), isatty(1)); getchar();
    puts("line"); printf("part"); write(1, "|", 1); }"""


@pytest.mark.parametrize(
    "terminal, output",
    [("none", b"|00? line\npart"), ("all", b"11? line\n|part"), ("stdin", b"10? |line\npart")],
)
def test_a_terminal_gets_whole_lines_and_prompts(terminal, output):
    assert run(unix(ASKS), {"kernel.terminal": terminal}).output == output


@pytest.mark.skipif(sys.platform == "win32", reason="it has no pseudo-terminals")
def test_run_looks_at_its_own_streams(tmp_path):
    (source := tmp_path / "t.c").write_text(
        "int isatty(int); int main(void) { return isatty(0) + 2 * isatty(1); }"
    )
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "frontends.cli", "run", source]
    status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=theirs)
    os.close(ours), os.close(theirs)
    assert status == 2


def test_the_debugger_is_a_terminal_and_shows_what_is_buffered():
    session = Session(
        unix('int main(void) { printf("%d\\nheld", isatty(1));\n pause(); }'), Config()
    )
    while not session.transcript:
        session.step("line")
    assert (session.transcript, session._replay.buffered) == (b"1\nheld", b"held")


def test_a_child_that_faults_shows_only_its_own_output():
    source = """int main(void) { printf("parent ");
        if (!fork()) printf("child "), *(volatile int *)0 = 1; wait(0); }"""
    assert run(unix(source)).output == b"child parent "


# System calls

CALLS = r"""int main(void) { char b[9]; int p[2], f = open("f", O_RDWR | O_CREAT | O_CLOEXEC, 0640);
    write(f, "a\tb\0" "1\377 and then a good deal more than fits", 42); lseek(f, 1, SEEK_SET); read(f, b, 3);
    close(f); open("none", O_RDONLY); rename("f", "g"); unlink("g"); pipe(p); dup2(p[0], 9); kill(-99999, SIGUSR1);
    _exit(3); }"""


def calls_of(program, **options):
    listing = io.BytesIO()
    Simulator(program, Config(**options), syscalls=listing).run()
    return listing.getvalue().decode().splitlines()


@pytest.mark.skipif(
    not shutil.which("strace") or not shutil.which("gcc"), reason="they are the oracle"
)
def test_calls_are_listed_as_strace_lists_them(tmp_path):
    (tmp_path / "t.c").write_text(HEADERS.replace("#include <carat_sim.h>\n", "") + UNIX + CALLS)
    subprocess.run(["gcc", "-w", "t.c"], cwd=tmp_path, check=True)
    if (
        subprocess.run(["strace", "-o", "calls", "./a.out"], cwd=tmp_path, check=False).returncode
        != 3
    ):
        pytest.skip("this host lets nothing be traced")
    theirs = (tmp_path / "calls").read_text().replace("openat(AT_FDCWD, ", "open(")
    theirs = re.sub(r"pipe2\((\[.*\]), 0\)", r"pipe(\1)", theirs).splitlines()[-13:-1]
    assert [each.split() for each in calls_of(unix(CALLS))] == [each.split() for each in theirs]


def test_a_stream_makes_one_call_for_a_buffer_and_listing_changes_nothing():
    program = unix(
        'int main(void) { char *p = malloc(9); printf("a%d", 1); puts("b"); read(0, p, 9); }'
    )
    assert calls_of(program) == [
        'read(0, "", 9)                          = 0',
        'write(1, "a1b\\n", 4)                    = 4',
    ]


def test_the_numbers_are_linuxs():
    checks = "".join(f'_Static_assert(SYS_{e.name} == {e.number}, "");' for e in syscalls.TABLE)
    assert run(f"#include <sys/syscall.h>\n{checks} int main(void) {{}}").status == 0
    assert [each.number for each in syscalls.TABLE] == sorted(syscalls.BY_NUMBER)


def test_a_bad_pointer_can_be_a_fault_instead():
    source = "int main(void) { char *p = malloc(4); return write(1, p + 100000000, 1) == -1 && errno == EFAULT; }"
    assert run(unix(source)).status == 1
    assert run(unix(source), {"kernel.bad_pointers": "fault"}).status == 139
    assert run(unix(source), backend="bounds").status == 139


def test_a_call_on_a_block_in_swap_brings_it_back():
    source = 'int main(void) { char *p = strdup("back"); sim_swap_out(p); write(1, p, 4); }'
    assert run(unix(source)).output == b"back"


def test_a_write_past_the_end_of_a_mapped_file_is_reported():
    source = "int main(void) { *(char *)mmap(0, 9, 3, MAP_SHARED, fileno(tmpfile()), 0) = 1; }"
    found = run(source)
    assert found.status == 135 and "past the end of the mapped file" in found.faults[0].message


def test_the_limit_on_processes_is_obeyed():
    source = """#include <sys/resource.h>
    int main(void) { int made = 0, pid; setrlimit(RLIMIT_NPROC, &(struct rlimit){3, 3});
        while ((pid = fork()) > 0) made++;
        return pid ? made : pause(); }"""
    assert run(unix(source)).status == 2


# Measuring


@each(corpus("measuring"))
def test_a_program_measures_its_machine(path):
    assert_native_output(path, "g", CACHES, backend="paging")


TIMED = """#include <time.h>
    long now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec * 1000000000 + t.tv_nsec; }
    int main(void) { volatile char *p = malloc(1 << 20); long start = now();
        for (int i = 0; i < 256; i++) p[i << 12] = 1;
        printf("%ld %ld", now() - start, (long)__builtin_ia32_rdtsc()); }"""


def test_the_clock_is_the_modelled_cycles():
    modelled = run(TIMED, backend="paging")
    taken, last = map(int, modelled.output.split())
    assert 256_000 < taken < last and 0 <= modelled.stats()["cycles"]["total"] - last < 3000
    counted = run(TIMED, {"kernel.clock": "instructions"}, backend="paging")
    assert int(counted.output.split()[1]) < counted.instructions


@pytest.mark.parametrize("backend", ["carat", "paging"])
def test_the_tiers_agree_on_the_time_however_a_run_is_cut(backend):
    source = """#include <sys/time.h>
    #include <time.h>
    volatile int ticks; void tick(int n) { ticks++; }
    int main(void) { volatile char *p = malloc(1 << 19); long sum = 0; signal(SIGALRM, tick); ualarm(30, 30);
        for (int i = 0; ticks < 6; i++) { p[i % 128 << 12]++; if (i % 50 == 0) sum += clock() * i; }
        printf("%ld %ld", sum, (long)clock()); }"""
    whole = run(unix(source), {"machine.engine": "native"}, backend=backend)
    in_pieces = start(unix(source), {"machine.engine": "interpreter"}, backend=backend)
    while in_pieces.run(77) is None:
        pass
    assert (whole.output, whole.stats()) == (in_pieces.output, in_pieces.stats())


def test_a_timer_stops_a_loop_that_makes_no_call_on_time():
    source = """void stop(int n) { _exit(0); }
        int main(void) { signal(SIGALRM, stop); ualarm(50, 0); for (volatile long i = 0;; i++); }"""
    assert 50_000 < run(unix(source), {"machine.engine": "native"}).instructions < 50_200


@pytest.mark.parametrize("backend", ["carat", "paging"])
def test_a_parent_learns_its_childs_peak_size(backend):
    source = """#include <sys/resource.h>
    int main(void) { struct rusage used;
        if (!fork()) { char *p = mmap(0, 1 << 20, 3, MAP_PRIVATE | MAP_ANON, -1, 0); memset(p, 1, 1 << 20); _exit(munmap(p, 1 << 20)); }
        wait4(-1, 0, 0, &used); printf("%ld %ld", used.ru_maxrss, used.ru_minflt); }"""
    peak, faults = map(int, run(unix(source), backend=backend).output.split())
    assert 1024 < peak < 1100 and (256 <= faults < 270 if backend == "paging" else faults == 0)


@pytest.mark.parametrize("backend", ["carat", "paging"])
def test_proc_shows_the_kernels_tables(backend):
    source = """void show(char *name) { char line[200]; for (FILE *f = fopen(name, "r"); fgets(line, 200, f);) fputs(line, stdout); }
    int main(void) { char *p = mmap(0, 8192, 3, MAP_PRIVATE | MAP_ANON, -1, 0); mprotect(p, 4096, 1);
        show("/proc/self/maps"); show("/proc/meminfo"); show("/proc/self/status"); printf("at %p", p); }"""
    text = run(unix(source), backend=backend, memory="64M", move_every=9).output.decode()
    start_ = int(text.rpartition("at ")[2], 16)
    assert f"{start_:08x}-{start_ + 4096:08x} r--p" in text and "[stack]" in text
    assert re.search(r"MemTotal: +65536 kB", text) and "Threads:\t1" in text


def test_system_calls_and_switches_take_time():
    source = """#include <time.h>
    void *other(void *p) { return p; }
    int main(void) { pthread_t t; for (int i = 0; i < 100; i++) getpid();
        pthread_create(&t, 0, other, 0); pthread_join(t, 0); printf("%ld", (long)__builtin_ia32_rdtsc()); }"""
    free = run(unix(source), {"cost.system_call": 0, "cost.thread_switch": 0})
    priced = run(unix(source))
    assert (
        int(priced.output) - int(free.output)
        == 100 * 200 + 1000 * priced.stats()["threads"]["switches"]
    )
