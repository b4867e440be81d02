"""A recording keeps all that the user set, and says so if its replay goes otherwise."""

import gzip
import json
from base64 import b64encode
from importlib import metadata

import pytest

from carat_sim import Config, LoadError, UsageError
from carat_sim.debugger import Moment, Session, open_recording, record, recording
from carat_sim.simulator.setup import settings_of
from tests import recorded
from tests.support import load_file, load_text

SUMS = """struct node { struct node *next; double weight; unsigned flag : 3; enum { A, B } kind; };
double total;
int main(void) {
    int step = 0;
    struct node *node = calloc(1, sizeof *node);
    node->next = node;
    for (int i = 0; i < 400; i++) {
        if (i == 200)
            scanf("%d", &step);
        node->weight += 0.5;
        node->flag = i;
        node->kind = i % 2;
        total += 2.75 + step;
    }
    printf("%g\\n", total);
}"""
END = Moment(10**9)


def edited(data, **changes):
    fields = json.loads(gzip.decompress(data))
    return gzip.compress(json.dumps(fields | changes).encode())


def stopped_at(condition, stdin=b"1\n"):
    session = Session(load_text(SUMS), stdin=stdin)
    session.break_at("test.c", 10, condition)
    session.step("breakpoint")
    return session


def next_changes(session):
    changes = []
    for _ in range(4):
        session.step("breakpoint")
        old, new = session.change.old, session.change.new
        members = [each.text for each in new.children]
        changes.append((session.moment, new.name, new.type, old.text, new.text, members))
    return changes


@pytest.mark.parametrize(
    ("expression", "first"),
    [
        ("total", "11"),
        ("i", "4"),
        ("node->flag", "3"),
        ("node->kind", "B"),
        ("((float *)&node->weight)[1]", "2"),
        ("*node", "weight = 2, flag = 2, kind = A}"),
    ],
)
def test_a_watch_comes_back_with_its_name_and_type(expression, first):
    session = stopped_at("i == 3")
    session.watch(expression)
    opened = open_recording(record(session))
    changes = next_changes(opened)
    assert changes == next_changes(session)
    assert changes[0][1] == expression and changes[0][4].endswith(first)


def test_conditions_expressions_and_the_selection_come_back():
    session = stopped_at("((struct node *)node)->weight == 2 || i == 9")
    session.expressions, session.selection = ["node->weight"], (session.memory.newest().id, 8)
    opened = open_recording(record(session))
    assert (opened.expressions, opened.selection) == (session.expressions, session.selection)
    opened.step("breakpoint")
    assert opened.evaluate("i").text == "9"


def test_it_holds_the_version_and_every_setting():
    config = Config(
        settings={"carat.opts": "none", "kernel.terminal": "none", "toast.type.mine.space": 9}
    )
    data = record(Session(load_file("example:hello"), config))
    fields = json.loads(gzip.decompress(data))
    assert fields["version"] == metadata.version("carat-sim")
    assert fields["config"]["settings"]["kernel.quantum"] == "1000"
    again = settings_of(open_recording(data).config).written()
    assert again == settings_of(config).written() | {
        "mount.writes": "memory",
        "check.memory": "warn",
    }

    fields["config"]["settings"]["kernel.novelty"] = "on"
    with pytest.raises(LoadError, match=r"carat-sim 9\.0.*kernel\.novelty"):
        open_recording(edited(data, version="9.0", config=fields["config"]))


def test_a_departure_is_placed_and_what_was_saved_is_kept():
    reading = stopped_at("i == 200").moment
    session = stopped_at("i == 390")
    assert not open_recording(record(session)).departure
    opened = open_recording(edited(record(session), stdin=b64encode(b"2\n").decode()))
    agreed, noticed = opened.departure.agreed, opened.departure.noticed
    assert agreed <= reading < noticed < Moment(reading.instruction * 5 // 4)
    assert f"between instructions {agreed[0]:,} and {noticed[0]:,}" in opened.notice
    assert "values" in opened.notice and "output" not in opened.notice
    assert opened.moment == opened.saved.moment == session.moment
    assert opened.saved.globals == [("total", "double", "1262.5")]
    assert opened.evaluate("total").text == "1452.5"
    assert ("step", "int", "1") in opened.saved.frames[0].variables
    assert opened.saved.diagram == session.diagram()


def test_a_departure_after_the_saved_moment_is_found_on_getting_there():
    session = stopped_at("i == 390")
    session.go_to(Moment(50))
    data = edited(record(session), stdin=b64encode(b"2\n").decode())
    opened = open_recording(data)
    assert not opened.departure
    opened.go_to(END)
    assert opened.departure

    opened = open_recording(data)
    opened.begin_move(opened.memory.newest().address)  # a new future, of which nothing was saved
    opened.go_to(END)
    assert not opened.departure


def test_a_replay_that_cannot_reach_its_moment_opens_and_says_why():
    session = stopped_at("i == 390")
    assert "waits for input" in open_recording(edited(record(session), stdin=None)).notice
    opened = open_recording(edited(record(session), requests=[[[60, 0], ["swap out", 8]]]))
    assert "'swap out' fails: no allocation is at 0x8" in opened.notice
    assert (opened.departure.noticed, opened.moment) == (Moment(60), session.moment)


@pytest.mark.parametrize(
    "damage", [{"selection": [-1, 0]}, {"digests": [[1]]}, {"view": {}}, {"named_watches": [[]]}]
)
def test_damage_is_a_message(damage):
    with pytest.raises(LoadError, match="damaged"):
        open_recording(edited(record(Session(load_file("example:hello"))), **damage))


def test_a_recording_that_could_not_be_opened_is_not_made(monkeypatch):
    monkeypatch.setattr(recording, "MAX_SIZE", 1 << 20)
    with pytest.raises(UsageError, match="limit of 1 MB"):
        record(Session(load_file("example:hello"), stdin=bytes(1 << 20)))


def test_starting_a_recording_again_keeps_its_files(tmp_path):
    (tmp_path / "n").write_text("42")
    program = load_text('int main(void) { int n; fscanf(fopen("n", "r"), "%d", &n); return n; }')
    session = Session(program, Config(mount=tmp_path))
    session.go_to(END)
    again = open_recording(record(session)).restarted(Config(backend="paging"))
    again.go_to(END)
    assert again.status == 42


@pytest.mark.parametrize(
    ("name", "backend", "level"),
    [
        pytest.param(name, backend, level, marks=[pytest.mark.sweep] * (number > 0))
        for name in ("clocks", "dialogue", "family", "workers")
        for number, (backend, level) in enumerate([("carat", "g"), ("paging", "2"), ("mmp", "0")])
    ],
)
def test_digests_do_not_depend_on_the_tier_or_on_stepping(name, backend, level):
    program = load_file(recorded.PROGRAMS / f"{name}.c", level)
    trails = []
    for engine in ("native", "interpreter"):
        config = Config(backend=backend, move_every=211, settings={"machine.engine": engine})
        session = Session(program, config, stdin="".join(recorded.TYPED).encode())
        while engine == "interpreter" and session.status is None:
            session.step()
        session.go_to(END)
        trails.append(json.loads(gzip.decompress(record(session)))["digests"])
    assert trails[0] == trails[1] and len(trails[0]) > 2
