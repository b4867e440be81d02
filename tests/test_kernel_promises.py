"""Page faults, swap, fork, signals and pipes. Each test aims at one way of going wrong.

`test_mutations.py` breaks the kernel in each of those ways, and sees the test fail.
"""

import pytest

from carat_sim.machine.pointers import PAGE, Access
from carat_sim.machine.traps import Denied
from tests.support import kernel_of, load_text, run, start

UNIX = "".join(
    f"#include <{name}.h>\n"
    for name in ("errno", "fcntl", "limits", "signal", "sys/mman", "sys/wait", "unistd")
)
paged = pytest.mark.parametrize("backend", ["paging", "dvm"])


def unix(source):
    return load_text(f"{UNIX}#line 1\n{source}")


def paused(source, **options):
    """Run to its first output."""
    simulator = start(unix(source), **options)
    while not simulator.output:
        assert simulator.step() is None
    return simulator


def newest(simulator, kind):
    return [each for each in simulator.allocations() if each.kind == kind][-1]


# The child looks only once its parent has written.
FORKS = """int main(void) {
    int ends[2], status;
    volatile int *word = malloc(4);
    *word = 1;
    pipe(ends);
    if (!fork()) { read(ends[0], &status, 1); _exit(*word); }
    %s
    *word = 2;
    write(ends[1], "", 1);
    wait(&status);
    return 10 * *word + WEXITSTATUS(status);
}"""
PAUSE = 'write(1, "!", 1);'


@paged
def test_a_parents_write_after_fork_is_not_seen_by_its_child(backend):
    assert run(unix(FORKS % ""), backend=backend).status == 21


@paged
def test_a_child_follows_a_shared_page_when_it_moves(backend):
    simulator = paused(FORKS % PAUSE, backend=backend)
    address = newest(simulator, "heap").address
    ((_, frame),) = simulator.move(address, process=1).frames
    space = kernel_of(simulator).space
    assert [space.place_of(address & -PAGE, process) for process in (1, 2)] == [frame, frame]
    assert simulator.run() == 21


@paged
def test_a_shared_page_is_still_copied_on_write_after_swap(backend):
    simulator = paused(FORKS % PAUSE, backend=backend)
    assert simulator.swap_out(newest(simulator, "heap").address, process=1)
    assert simulator.run() == 21


@pytest.mark.parametrize("unit", ["page", "allocation"])
@pytest.mark.parametrize("backend", ["carat", "mmp"])
def test_a_sharer_cannot_reach_the_old_page_after_a_move(backend, unit):
    source = f"""int main(void) {{
        int *shared = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
        if (!fork()) pause();
        {PAUSE}
    }}"""
    simulator = paused(source, backend=backend)
    move = simulator.move(newest(simulator, "mapping").address, unit)
    bus = kernel_of(simulator).bus
    for process in (1, 2):
        bus.switch(process)
        assert bus.consult(move.target.start, Access.WRITE) == move.target.start
        with pytest.raises(Denied):
            bus.consult(move.source.start, Access.READ)


def test_a_page_fault_gives_zeros_though_the_frame_was_used():
    source = """int main(void) {
        int seen = 0;
        for (int round = 0; round < 2; round++) {
            volatile char *fresh = mmap(0, 1 << 16, 3, MAP_PRIVATE | MAP_ANON, -1, 0);
            for (int at = 0; at < 1 << 16; at += 4096) seen |= fresh[at], fresh[at] = 7;
            munmap((void *)fresh, 1 << 16);
        }
        return seen;
    }"""
    assert run(unix(source), backend="paging").status == 0


def test_a_page_that_comes_back_from_swap_gives_up_its_place_there():
    source = """int main(void) {
        volatile char *big = malloc(300 << 10);
        for (int round = 1; round < 12; round++)
            for (int at = 0; at < 300 << 10; at += 4096) big[at]++;
        return big[0];
    }"""
    simulator = run(unix(source), backend="paging", memory="256K")
    swap = simulator.stats()["swap"]
    assert simulator.status == 11 and swap["outs"] * PAGE > 4 * swap["size"]


@pytest.mark.parametrize("backend", ["carat", "mmp", "paging"])
def test_a_read_only_page_is_still_so_after_swap(backend):
    source = f"""int main(void) {{
        volatile char *page = mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANON, -1, 0);
        *page = '1';
        mprotect((void *)page, 4096, PROT_READ);
        {PAUSE}
        write(1, (void *)page, 1);
        *page = '2';
    }}"""
    simulator = paused(source, backend=backend)
    assert simulator.swap_out(newest(simulator, "mapping").address)
    assert (simulator.run(), simulator.output) == (139, b"!1")


def test_a_handler_is_not_interrupted_by_its_own_signal():
    source = """int calls;
    void handle(int number) { putchar('('); if (++calls < 2) raise(number); putchar(')'); }
    int main(void) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, 0);
        raise(SIGUSR1);
    }"""
    assert run(unix(source)).output == b"()()"


def test_blocked_signals_merge_unless_they_are_real_time():
    source = """void handle(int number) { putchar(number == SIGUSR1 ? 'u' : 'r'); }
    int main(void) {
        sigset_t all;
        sigfillset(&all);
        struct sigaction action = {.sa_handler = handle, .sa_mask = all};
        sigaction(SIGUSR1, &action, 0);
        sigaction(SIGRTMIN, &action, 0);
        sigprocmask(SIG_BLOCK, &all, 0);
        for (int i = 0; i < 3; i++) kill(getpid(), SIGUSR1), kill(getpid(), SIGRTMIN);
        sigprocmask(SIG_UNBLOCK, &all, 0);
    }"""
    assert run(unix(source)).output == b"urrr"


def test_a_write_of_pipe_buf_bytes_is_never_split():
    source = """char bytes[1 << 16];
    int main(void) {
        int ends[2];
        pipe(ends);
        fcntl(ends[1], F_SETFL, O_NONBLOCK);
        write(ends[1], bytes, sizeof bytes - PIPE_BUF + 1);
        long whole = write(ends[1], bytes, PIPE_BUF);
        printf("%ld %d", whole, errno == EAGAIN);
    }"""
    assert run(unix(source)).output == b"-1 1"
