"""The debugger stops at each system call, in either direction, and the UI is a terminal."""

from io import BytesIO

import pytest

from carat_sim import Config, Simulator
from carat_sim.debugger import Pair, Session
from tests.support import load_text
from tests.test_tui import using

CALLS = """#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
    int ends[2];
    char word[4];
    pipe(ends);
    for (volatile int i = 0; i < 20000; i++) {}
    if (!fork()) { write(ends[1], "hi", 2); _exit(3); }
    read(ends[0], word, 4);
    wait(0);
    open("missing", O_RDONLY);
    printf("[b]%d\\n", isatty(1));
    printf("half");
    return *(volatile int *)0;
}"""


@pytest.mark.parametrize("backend", ["carat", "paging"])
def test_it_stops_at_each_call_that_strace_would_list_and_comes_back(backend):
    session = Session(load_text(CALLS), Config(backend=backend), stdin=b"")
    Simulator(session.program, session.config, syscalls=(listed := BytesIO())).run()
    stops = {}
    while session.step("syscall") or session.status is None:
        assert session.stopped_by == "syscall"
        stops[session.moment] = session.system_calls
    found = [line for each in (*stops.values(), session.system_calls) for line in each]
    assert [each.split() for each in found] == [
        each.split() for each in listed.getvalue().decode().splitlines()
    ]
    assert len(stops) >= 8
    for moment, calls in reversed(stops.items()):
        session.step("syscall", backwards=True)
        assert (session.moment, session.system_calls) == (moment, calls)


@pytest.mark.parametrize("is_pair", [False, True])
def test_y_shows_the_call(is_pair):
    sides = [Session(load_text(CALLS), Config(backend=each)) for each in ("carat", "paging")]

    @using(Pair(*sides) if is_pair else sides[0])
    async def _(user):
        assert "\n pipe([3, 4]) = 0\n" in await user.press("y")
        assert "fork() = 1002" in await user.press("y") + await user.press("y")
        assert "pipe(" not in await user.press("s")
        assert "pipe([3, 4]) = 0" in await user.press("Y Y Y Y Y y")


def test_the_ui_is_a_terminal_and_shows_what_is_in_a_buffer():
    session = Session(load_text(CALLS))
    session.break_at("test.c", 15)

    @using(session)
    async def _(user):
        screen = await user.press("c 9")
        assert "[b]1" in screen and "half" in screen and "still in a buffer" in screen
        assert session.buffered == b"half"
        assert "-1 ENOENT" in await user.press("Y Y") + await user.press("Y")
        assert "protection fault" in await user.press("c c")
        assert "half" in await user.press("9")
