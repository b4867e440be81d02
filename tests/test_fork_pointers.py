"""An inherited block's address cannot pass between relatives unnoticed, if fork has copied it."""

import pytest

from carat_sim.schemes.registry import BACKENDS
from tests.support import load_text, run

HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ("fcntl", "signal", "sys/mman", "sys/wait", "unistd")
)
PROGRAM = """int main(void) {
    int *job = malloc(4), *got = 0, ends[2], status;
    struct { int *job; long number; } own = {job}, *shared = 0;
    char text[40] = "";
    sigset_t all; sigfillset(&all); sigprocmask(SIG_BLOCK, &all, 0);
    siginfo_t info;
    pipe(ends);
    %s
    pid_t parent = getpid(), child = fork();
    if (%s) { %s; if (child) wait(0); exit(0); }
    %s;
    puts(got == job ? "same" : "other");
}"""
SHARE = "shared = mmap(0, 16, 3, MAP_SHARED | MAP_ANON, -1, 0);"
MAP_FILE = 'status = open("/tmp/f", O_RDWR | O_CREAT, 0600); ftruncate(status, 16); shared = mmap(0, 16, 3, MAP_SHARED, status, 0)'
TELL, HEAR = "kill(child ? child : parent, SIGUSR1)", "sigwaitinfo(&all, &info)"
WRITE, READ = "write(ends[1], &job, 8)", "read(ends[0], &got, 8)"
# What is set up, what one process does, and what the other does.
WAYS = {
    "pipe": ("", WRITE, READ),
    "freed first": ("", f"free(job); {WRITE}", READ),
    "on the stack": ("job = &status;", WRITE, READ),
    "stdio": ("", 'fwrite(&job, 8, 1, fdopen(ends[1], "w")); fflush(0)', 'fread(&got, 8, 1, fdopen(ends[0], "r"))'),
    "text": ("", 'dup2(ends[1], 1); printf("%p\\n", job); fflush(0)', 'read(ends[0], text, 39); got = (int *)strtoul(text, 0, 16)'),
    "encoded": ("", "own.number = (long)job ^ 77; write(ends[1], &own.number, 8)", "read(ends[0], &own.number, 8); got = (int *)(own.number ^ 77)"),
    "file": ("", f'pwrite(creat("/tmp/f", 0600), &job, 8, 0); {TELL}', f'{HEAR}; read(open("/tmp/f", O_RDONLY), &got, 8)'),
    "mounted file": ("", f'status = creat("f", 0600); write(status, &job, 8); close(status); {TELL}', f'{HEAR}; read(open("f", O_RDONLY), &got, 8)'),
    "sigqueue": ("", "sigqueue(child ? child : parent, SIGUSR1, (union sigval){.sival_ptr = job})", f"{HEAR}; got = info.si_value.sival_ptr"),
    "shared": (SHARE, f"shared->job = job; {TELL}", f"{HEAR}; got = shared->job"),
    "shared, copied": (SHARE, f"*shared = own; {TELL}", f"{HEAR}; got = shared->job"),
    "shared, encoded": (SHARE, f"shared->number = (long)job ^ 77; {TELL}", f"{HEAR}; got = (int *)(shared->number ^ 77)"),
    "mapped later": ("", f"own.number = (long)job ^ 77; {MAP_FILE}; shared->number = own.number; {TELL}", f"{HEAR}; {MAP_FILE}; got = (int *)(shared->number ^ 77)"),
    "from a grandchild": ("", f"if (!fork()) {WRITE}; else wait(0)", READ),
}  # fmt: skip


def program(setup, one, other, sender="!child"):
    return load_text(f"{HEADERS}#line 1\n{PROGRAM % (setup, sender, one, other)}")


def assert_stopped(simulator):
    assert simulator.status == 125 and b"other" not in simulator.output
    (fault,) = simulator.faults
    assert "fork gave a block two addresses" in fault.message and "paging" in fault.message


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "sender", ["!child", pytest.param("child", marks=pytest.mark.sweep)], ids=["up", "down"]
)
def test_it_is_right_or_it_stops(way, sender, tmp_path):
    built = program(*WAYS[way], sender)
    assert run(built, backend="paging", mount=tmp_path).output == b"same\n"
    assert_stopped(run(built, mount=tmp_path))


@pytest.mark.parametrize("way", ["pipe", "shared"])
@pytest.mark.parametrize("backend", [each for each in BACKENDS if each != "paging"])
def test_under_each_back_end_in_native_code(way, backend):
    simulator = run(program(*WAYS[way]), {"machine.engine": "native"}, backend=backend)
    if backend in ("dvm", "segments"):
        assert simulator.output == b"same\n"
    else:
        assert_stopped(simulator)


def test_a_hash_in_an_exit_status():
    compare = "wait(&status); got = WEXITSTATUS(status) == (long)job % 97 + 1 ? job : 0"
    built = program("", "exit((long)job % 97 + 1)", compare)
    assert run(built, backend="paging").output == b"same\n"
    assert_stopped(run(built))


@pytest.mark.parametrize(
    ("setup", "one", "other"),
    [
        ("", "own.number = (long)job % 97", "own.number = (long)job % 97; wait(&status)"),
        ("", f'write(creat("/tmp/log", 0600), &job, 8); {TELL}', HEAR),
        ("", f"job = malloc(4); {WRITE}", READ),
        (SHARE, f"shared->job = (int *)shared; shared->number = *job = 5; {TELL}", HEAR),
    ],
    ids=["each hashes it", "a file that nobody reads", "a new block", "no private address"],
)
def test_an_address_that_stays_at_home_stops_nothing(setup, one, other):
    simulator = run(program(setup, one, f"{other}; got = job"))
    assert (simulator.status, simulator.output, simulator.faults) == (0, b"same\n", [])
