"""The programs of an operating-systems course. Their expected output is from native runs."""

import itertools
import shutil

import pytest

import carat_sim
from carat_sim.debugger import Session, open_recording, record
from carat_sim.kernel.process.copying_fork import CopyingFork
from carat_sim.schemes.registry import BACKENDS
from carat_sim.testing import check_invariants
from tests.support import (
    PROGRAMS,
    assert_native_output,
    corpus,
    kernel_of,
    load_file,
    load_text,
    run,
    start,
)

SYSTEM = corpus("system")
SHELL = PROGRAMS / "shell"
UNIX = "".join(
    f"#include <{name}.h>\n"
    for name in ("dirent", "errno", "fcntl", "signal", "sys/stat", "sys/wait", "ucontext", "unistd")
)


def unix(source):
    """Its own first line is line 1."""
    return load_text(f"{UNIX}#line 1\n{source}")


def check(path, level, backend, settings=None, **options):
    if (backend, path.stem) == ("bounds", "conservative_stack_scan"):  # it walks off a local
        (fault,) = run(load_file(path, level), settings, backend=backend, **options).faults
        assert "outside its pointer's object" in fault.message
    elif backend != "none" or not path.stem.startswith("sigsegv"):
        assert assert_native_output(path, level, settings, backend=backend, **options).status == 0


@pytest.mark.parametrize("path", SYSTEM, ids=lambda path: path.stem)
@pytest.mark.one_in(2)
def test_programs_print_the_same(path):
    """Each meets a back end of each kind, and the back ends take turns."""
    turn = SYSTEM.index(path)
    check(path, "g", ("carat", "mmp", "toast", "none")[turn % 4], move_every=41, seed=turn)
    check(path, "2", ("paging", "dvm")[turn % 2], move_every=97, move_unit="allocation")


@pytest.mark.parametrize("backend", ["carat", "paging", "dvm", "segments"])
def test_a_mapping_grows_in_place_though_another_has_taken_its_frames(backend):
    source = """#include <sys/mman.h>
        void *mremap(void *, size_t, size_t, int, ...);
        int main(void) { char *a = mmap(0, 1 << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *p = a + 9;
        *p = 7; munmap(a + 4096, (1 << 20) - 4096); char *b = malloc(100000); *b = 1;
        char *grown = mremap(a, 4096, 1 << 20, 0); printf("%d ", grown == a);
        a[99999] = 2; printf("%d %d", *p, *b); }"""
    assert run(source, backend=backend).output == b"1 7 1"
    check(PROGRAMS / "system" / "mremap_in_place.c", "g", backend, move_every=7)


@pytest.mark.sweep
@pytest.mark.parametrize("path", SYSTEM, ids=lambda path: path.stem)
def test_programs_under_everything(path):
    for turn, (backend, level) in enumerate(itertools.product(BACKENDS, "g02")):
        engine = {"machine.engine": ("interpreter", "native")[turn % 2]}
        check(path, level, backend, engine, move_every=(5, 23, 211, None)[turn % 4], seed=turn)


@pytest.mark.parametrize("name", ["ucontext_preempted", "signal_interrupts_calls"])
def test_the_tiers_agree_on_when_signals_arrive(name):
    program = load_file(PROGRAMS / "system" / f"{name}.c")
    whole = run(program, {"machine.engine": "native"}, move_every=1009)
    in_pieces = start(program, {"machine.engine": "interpreter"}, move_every=1009)
    while in_pieces.run(77) is None:
        pass
    assert whole.stats() == in_pieces.stats()


# fork


def at_the_fork(backend):
    simulator = start(load_file("example:fork"), backend=backend)
    while len(simulator.threads()) < 2:
        simulator.step()
    heap = [each for each in simulator.allocations() if each.kind == "heap"]
    return simulator, *([each for each in heap if each.process == number] for number in (1, 2))


@pytest.mark.parametrize("backend", ["paging", "dvm"])
def test_a_child_has_its_parents_addresses_and_its_own_bytes(backend):
    simulator, parents, childs = at_the_fork(backend)
    assert [each.address for each in parents] == [each.address for each in childs] != []
    assert simulator.stats()["paging"]["copies_on_write"] == 0
    while not simulator.output:
        simulator.step()
    address = parents[0].address
    assert [simulator.read(address, 1, process=each)[0] for each in (1, 2)] == [3, 30]
    assert simulator.move(address, process=2).frames and simulator.swap_out(address, process=1)
    simulator.run()
    stats = simulator.stats()
    assert simulator.output.endswith(b"the parent has 1 2 3\n")
    assert stats["forks"]["bytes_copied"] == 4096  # the one page of the heap
    assert stats["paging"]["identity_pages_lost"] == (backend == "dvm")


def test_a_child_gets_a_patched_copy_elsewhere():
    simulator, parents, childs = at_the_fork("carat")
    assert len(childs) == 3 and not {e.address for e in parents} & {e.address for e in childs}
    links = [int.from_bytes(simulator.read(each.address + 8, 8), "little") for each in childs]
    assert links == [0, childs[0].address, childs[1].address]
    check_invariants(simulator)


@pytest.mark.parametrize("part", ["_patch_slots", "_patch_register"])
def test_a_fork_that_misses_pointers_is_caught(part, monkeypatch):
    monkeypatch.setattr(CopyingFork, part, lambda *arguments: None)
    assert run(load_file(PROGRAMS / "system" / "fork_private_copies.c")).faults


PINNED = """int main(void) { char *p = malloc(8);
    volatile int hash = (uintptr_t)p % 1001;
    if (fork()) wait(NULL); else puts(hash == (uintptr_t)p % 1001 ? "same" : "changed"); }"""


def test_a_pin_stops_a_fork_that_would_copy():
    stopped = run(unix(PINNED))
    assert stopped.status == 125 and stopped.output == b""
    assert "test.c:2" in stopped.faults[0].message and "paging" in stopped.faults[0].message
    assert run(unix(PINNED), backend="paging").output == b"same\n"


def test_a_shared_pointer_to_private_memory_stops_a_fork_that_would_copy():
    source = """int own; int main(void) { int **shared = mmap(0, 8, 3, MAP_SHARED | MAP_ANON, -1, 0);
        *shared = &own; if (fork()) wait(NULL); else **shared = 1; return own; }"""
    assert "points to global 'own'" in run(unix(source), backend="none").faults[0].message
    assert run(unix(source), backend="dvm").status == 0


@pytest.mark.parametrize("backend", ["carat", "paging"])
def test_a_fork_bomb_meets_the_limit(backend):
    source = """int main(void) { int made = 0, pid;
        while ((pid = fork()) > 0) made++;
        if (!pid) pause();
        return made + 100 * (errno == EAGAIN); }"""
    assert run(unix(source), {"kernel.processes": 9}, backend=backend).status == 108


@pytest.mark.parametrize("backend", ["carat", "paging", "dvm"])
def test_children_swap_and_give_all_their_memory_back(backend):
    source = """int main(void) { char *blocks[8]; int sum = 0, status;
        for (int i = 0; i < 8; i++) memset(blocks[i] = malloc(20000), i, 20000);
        for (int round = 0; round < 12; round++) {
            if (!fork()) { for (int i = 0; i < 8; i++) sum += blocks[i][19999], memset(blocks[i], 9, 20000); _exit(sum); }
            wait(&status); printf("%d ", WEXITSTATUS(status)); } }"""
    simulator = run(unix(source), backend=backend, memory="320K")
    assert simulator.output == b"28 " * 12 and simulator.stats()["swap"]["outs"] > 0
    assert list(kernel_of(simulator).space.processes) == [1]


def test_a_fork_with_no_room_fails():
    source = "int main(void) { return malloc(100000) && fork() == -1 && errno == ENOMEM; }"
    simulator = run(unix(source), {"kernel.swap": 0}, memory="256K")
    assert simulator.status == 1 and len(simulator.stats()["processes"]) == 1
    check_invariants(simulator)


def test_a_childs_fault_is_its_signal_and_a_missing_call_ends_the_run():
    source = "int main(void) { int s; if (!fork()) %s; wait(&s); return WTERMSIG(s); }"
    crashed = run(unix(source % "*(volatile int *)8 = 1"))
    assert crashed.status == 11 and crashed.faults[0].process == 2
    stopped = run(unix("int socket(int, int, int);\n" + source % "socket(1, 1, 0)"))
    assert stopped.status == 125 and "'socket'" in stopped.faults[0].message
    assert stopped.faults[0].location.line == 2


@pytest.mark.parametrize("backend", ["carat", "paging"])
def test_a_fork_can_be_stepped_both_ways(backend):
    session = Session(load_file("example:fork"), carat_sim.Config(backend=backend), stdin=b"")
    session.step("move")
    start_of_fork, phases = session.moment, [session.move.phase]
    while not session.move.finished:
        session.step("phase")
        phases.append(session.move.phase)
    assert session.move.cause == "fork" and tuple(phases) == session.move.phases
    assert {each.child == each.parent for each in session.move.copies(0, 99)} == {
        backend == "paging"
    }
    session.step("breakpoint")
    session.go_to(start_of_fork)
    assert len(session.code.threads()) == 1
    session.step("breakpoint")
    assert session.transcript == b"the child has 10 20 30\nthe parent has 1 2 3\n"


# exec


@pytest.fixture
def home(tmp_path):
    return shutil.copytree(SHELL, tmp_path / "a home")


@pytest.mark.parametrize("backend", ["carat", "paging"])
def test_a_shell_runs_pipes_and_redirection(backend, home):
    (home / "signed.carat").write_bytes(carat_sim.sign(load_file(SHELL / "count.c")))
    script = b"say one two > out\nsay three | count\nsigned < out | count\nnothing\n"
    simulator = run(
        load_file(SHELL / "sh.c"), stdin=script, backend=backend, mount=home, move_every=53
    )
    assert simulator.output == b"status 0\n6\nstatus 0\n2\nstatus 0\nstatus 127\n"
    assert (home / "out").read_text() == "one two\n"


def test_a_recording_holds_the_programs_that_were_run(home):
    session = Session(load_file(SHELL / "sh.c"), carat_sim.Config(mount=home), stdin=b"say hi\n")
    session.step("breakpoint")
    shutil.rmtree(home)
    assert open_recording(record(session)).transcript == b"hi\nstatus 0\n"


def test_exec_keeps_the_pid_and_passes_the_environment():
    source = """int main(int count, char **words) {
        if (count > 1) return printf("%d %s %d", atoi(words[1]) == getpid(), getenv("A"), fcntl(3, F_GETFD));
        char pid[20]; sprintf(pid, "%d", getpid()); open("/dev/null", O_CLOEXEC);
        setenv("A", "b", 0); execl(words[0], "again", pid, NULL); }"""
    simulator = run(unix(source), move_every=7)
    assert (simulator.output, simulator.status) == (b"1 b -1", 6)


def test_exec_refuses_what_run_would_and_reaches_no_host_file(home):
    signed = bytearray(carat_sim.sign(load_file(SHELL / "count.c")))
    signed[-1] ^= 1
    (home / "tampered.carat").write_bytes(signed)
    (secret := home.parent / "secret.h").write_text("int main(void) { return 0; }")
    (home / "nosy.c").write_text(f'#include "{secret}"\n')
    (home / "raw.c").write_text('int main(void) { __asm__("cpuid"); }')
    source = """int main(int count, char **words) {
        for (int i = 1; i < count; i++) execl(words[i], "x", NULL), printf("%d ", errno); }"""
    simulator = run(
        unix(source), args=["tampered", "nosy", "raw", "/bin/cc", "../secret.h"], mount=home
    )
    assert simulator.output == b"8 8 8 2 13 "
    for cause in (b"bad signature", b"file not found", b"inline assembly: 'cpuid'"):
        assert cause in simulator.error_output


# The rest


def test_folders_lead_nowhere_outside_the_mount(home):
    (home / "way out").symlink_to(home.parent)
    source = """int main(void) { struct stat s; int entries = 0;
        printf("%d %d %d ", chdir(".."), chdir("way out"), !opendir("way out"));
        for (DIR *d = opendir("."); readdir(d);) entries++;
        mkdir("new", 0700); rename("say.c", "new/said.c"); stat("new/said.c", &s);
        printf("%d %ld", entries, (long)s.st_size); }"""
    size, entries = (SHELL / "say.c").stat().st_size, len(list(home.iterdir())) + 2
    assert run(unix(source), mount=home).output.decode() == f"-1 -1 1 {entries} {size}"
    assert (home / "new" / "said.c").exists() and not (home / "say.c").exists()


@pytest.mark.parametrize(
    "ending, shown",
    [("*(volatile int *)0 = 1", b"kept"), ("_exit(0)", b""), ("raise(SIGTERM)", b"")],
)
def test_buffered_output_is_shown_after_a_fault_and_otherwise_as_natively(ending, shown):
    source = f'int main(void) {{ setvbuf(stdout, 0, _IOFBF, 0); printf("kept"); {ending}; }}'
    assert run(unix(source)).output == shown


def test_a_stack_overflow_can_be_handled_only_on_another_stack():
    source = """static char other[9000]; void leave(int n) { _exit(n); }
        int down(int n) { volatile char pad[4000]; pad[0] = n; return down(n + 1) + pad[0]; }
        int main(int count, char **words) { sigaltstack(&(stack_t){other, 0, sizeof other}, 0);
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = leave, .sa_flags = (count - 1) * SA_ONSTACK}, 0);
        return down(0); }"""
    small = {"kernel.stack_limit": "64K"}
    assert [run(unix(source), small, args=args).status for args in ([], ["x"])] == [139, 11]


@pytest.mark.parametrize(
    "misuse, report",
    [("", "gave this stack only 2048 bytes"), ("free(u.uc_stack.ss_sp);", "within one block")],
)
def test_a_contexts_stack_is_checked(misuse, report):
    source = f"""ucontext_t u; void big(void) {{ volatile char pad[3000]; pad[0] = 1; }}
        int main(void) {{ getcontext(&u); u.uc_stack = (stack_t){{malloc(2048), 0, 2048}};
        makecontext(&u, big, 0); {misuse} setcontext(&u); }}"""
    assert report in run(unix(source)).faults[0].message


def test_the_middle_of_a_mapping_is_given_back():
    source = """int main(void) { char *p = mmap(0, 1 << 19, 3, MAP_PRIVATE | MAP_ANON, -1, 0);
        p[(1 << 19) - 1] = 7; munmap(p + 4096, (1 << 19) - 8192);
        return malloc(500000) ? p[(1 << 19) - 1] : 0; }"""
    simulator = run(unix(source), {"kernel.swap": 0}, memory="1M")
    assert simulator.status == 7
    check_invariants(simulator)


def test_calling_one_function_again_and_again_is_not_a_spin():
    source = """volatile int n = 3; __attribute__((noinline)) int size(void) { return n + 1; }
        int main(void) { alarm(5); usleep(1); long sum = 0;
        for (int i = 0; i < 2000; i++) sum += size(); printf("%ld", sum); }"""
    assert run(unix(source)).output == b"8000"


def test_only_a_loop_that_changes_nothing_lets_the_clock_skip():
    source = """volatile int done; void *sleeper(void *p) { usleep(3000); done = 1; return p; }
        int main(void) { pthread_t t; long n = 0; pthread_create(&t, 0, sleeper, 0);
        while (!done) %s; return n > 100000; }"""
    idle, counting = (run(unix(source % body)) for body in ("", "n++"))
    assert idle.instructions < 20_000 and counting.instructions > 3_000_000 and counting.status == 1
    assert run(unix(source % ""), {"kernel.busy_waits": "run"}).instructions > 3_000_000


def test_times_as_text_go_into_the_callers_buffer():
    source = """#include <time.h>
    int main(void) { time_t day = 86400; char a[26], b[26];
      printf("%s%s", asctime_r(gmtime(&day), a), ctime_r(&day, b)); }"""
    assert run(source).output == b"Fri Jan  2 00:00:00 1970\n" * 2
