"""Stepping in either direction reaches the very state that running straight there does."""

import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from carat_sim import Config, LoadError, UsageError
from carat_sim.debugger import Moment, Session, open_recording, record
from carat_sim.schemes.registry import BACKENDS
from tests.support import load_file, load_text, run, state

BUSY = """
struct node { struct node *next; int value; } *head;
static int sum(struct node *n) { return n ? n->value + sum(n->next) : 0; }
static void *worker(void *unused) {
    for (int i = 0; i < 12; i++) free(malloc(40));
    return 0;
}
int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, worker, 0);
    for (int i = 0; i < 12; i++) {
        struct node *n = malloc(sizeof *n);
        n->next = head, n->value = i, head = n;
        if (i % 5 == 4) sim_move(n);
        printf("%d\\n", sum(head));
    }
    pthread_join(thread, 0);
    return *(volatile int *)head->next->value;
}
"""
CALLS = """int total;
static int twice(int x) {
    int y = x + x;
    return y;
}
int main(void) {
    for (int i = 0; i < 3000; i++)
        total += twice(i) > 5000;
    total = twice(total);
    printf("%d\\n", total);
    return 0;
}
"""
UNITS = ["tick", "tick", "tick", "phase", "line", "line into", "function", "event", "move"]


def state_of(session):
    return state(session._replay) | {"transcript": session.transcript, "moment": session.moment}


def line(session):
    return session.code.location.line


@pytest.mark.parametrize("backend", BACKENDS)
@settings(max_examples=6)
@given(
    steps=st.lists(st.tuples(st.sampled_from(UNITS), st.booleans()), min_size=8, max_size=20),
    first=st.integers(0, 900),
)
@pytest.mark.one_in(3)
def test_any_steps_end_where_ticking_straight_there_does(backend, steps, first):
    config = Config(backend=backend, memory="32M", move_every=97, settings={"kernel.quantum": 30})
    session, straight = (Session(load_text(BUSY), config) for _ in range(2))
    session.go_to(Moment(first))
    for unit, backwards in steps:
        before = session.moment
        session.step(unit, backwards)
        assert session.moment <= before if backwards else session.moment >= before
    while straight.moment < session.moment:
        straight.step()
    assert state_of(straight) == state_of(session)


@pytest.mark.parametrize("backend", ["carat", "paging"])
def test_ticks_undo_one_by_one_and_agree_with_a_plain_run(backend):
    program, config = load_file("example:stale"), Config(backend=backend, move_every=4)
    session, states = Session(program, config), []
    while session.status is None:
        states.append(state_of(session))
        session.step()
    plain = run(program, {"kernel.terminal": "all"}, backend=backend, move_every=4)
    assert (session.stats(), session.transcript) == (plain.stats(), plain.output)
    for expected in reversed(states):
        session.step(backwards=True)
        assert state_of(session) == expected


def test_lines_functions_breakpoints_and_watchpoints():
    session = Session(load_text(CALLS))
    (file,) = [each for each in session.code.sources if each.endswith(".c")]
    session.breakpoints.add((file, 9))
    session.step("breakpoint")
    assert (line(session), session.stopped_by) == (9, "breakpoint")
    at_nine = session.moment
    session.step("line into")
    assert line(session) == 3
    session.step("function")
    assert line(session) == 9
    session.step("line")
    assert line(session) == 10
    session.step("line", backwards=True)
    assert session.moment == at_nine

    total = next(each for each in session.memory.blocks(0, 99) if each.name == "total")
    session.breakpoints.clear()
    session.watchpoints.add((total.id, -4, 4))
    values = []
    for backwards in (True, True, False, False):
        session.step("breakpoint", backwards)
        values.append(int.from_bytes(session.memory.bytes_at(total.address, 4), "little"))
    assert values == [499, 498, 499, 998]


def test_acting_in_the_past_starts_a_new_future():
    session = Session(load_file("example:list"))
    session.step("breakpoint")
    session.go_to(Moment(70))
    block = session.memory.newest()
    with pytest.raises(UsageError, match="no allocation"):
        session.swap_out(8)
    assert session.furthest > 70
    session.protect(block.address, block.size, "none")
    assert session.furthest == 70
    session.step("breakpoint")
    assert session.status == 139 and "protection fault" in session.fault_report
    session.step(backwards=True)
    assert (session.status, session.fault_report) == (None, None)


def test_snapshots_keep_to_their_budget():
    session = Session(
        load_text(
            "char big[1 << 20]; int main(void) { for (int i = 0; ; i++) memset(big, i, sizeof big); }"
        )
    )
    replay = session._replay
    replay.checkpoints.budget = 5 << 20
    for stop in range(50, 1000, 50):
        session.go_to(Moment(stop))
        replay._checkpoint()
        assert session.snapshot_bytes <= 5 << 20
    session.go_to(Moment(3))
    assert session.moment == (3, 0)


READER = """int main(void) {
    int a, b = 0;
    scanf("%d", &a);
    fscanf(fopen("b.txt", "r"), "%d", &b);
    int *p = malloc(4);
    *p = a + b;
    printf("%d\\n", *p);
}"""


def test_a_recording_holds_input_files_and_requests(tmp_path):
    (tmp_path / "b.txt").write_text("40")
    session = Session(load_text(READER), Config(mount=tmp_path))
    session.step("breakpoint")
    assert session.awaits_input
    session.type("2\n")
    session.step("event")
    while session.memory.newest().kind != "heap":
        session.step("event")
    session.begin_move(session.memory.newest().address)
    session.step("phase")
    (tmp_path / "b.txt").unlink()
    opened = open_recording(record(session))
    assert state_of(opened) == state_of(session)
    opened.step("breakpoint")
    assert opened.transcript == b"2\n42\n"


def test_a_recording_runs_no_python_unless_trusted():
    fields = json.loads(gzip.decompress(record(Session(load_file("example:hello")))))
    fields["config"]["backend"] = "evil.py:Backend"
    with pytest.raises(LoadError, match=r"evil.py.*--trust"):
        open_recording(gzip.compress(json.dumps(fields).encode()))


def test_the_stored_recording_opens_in_the_middle_of_its_move():
    session = open_recording((Path(__file__).parent / "stored" / "format-1.caratrec").read_bytes())
    assert (session.move.phase, session.move.patched) == ("patch escapes", 2)
    session.step("breakpoint")
    assert session.transcript.endswith(b"all change\n")
