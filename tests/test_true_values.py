"""At -Og every variable in scope has its true value at every line: that of an -O0 build."""

import json
import re
import shutil
import subprocess
from collections import defaultdict

import pytest

from carat_sim import Config, programs
from carat_sim.debugger import Session
from tests.support import PROGRAMS, corpus, load_file, load_text

NAMES = "ring list tree guards rbtree overflow"
OWN = [PROGRAMS / "variables.c", PROGRAMS / "assigned_in_conditions.c"]
QUICK = [*(programs.examples()[name] for name in NAMES.split()), *OWN]
# In two of these a step takes minutes, and in two the numbers are addresses.
LEFT_OUT = "matmul", "sieve", "differences", "range_tests"
MANY = [
    e for e in (*corpus("language", "movable", "speed", "correct"), *OWN) if e.stem not in LEFT_OUT
]
# For these, the oracle is our own -O0 build.
NOT_FOR_GDB = {
    "longjmp_out_of_recursion": "gdb's step does not stop where a longjmp lands",
    "constructors_by_priority": "gdb starts at main",
    "vector_int_loops": "gcc evaluates arguments in the other order",
    "nan_comparisons": "gdb shows a NaN's bits",
    "still_reachable": "gdb's steps race with its threads",
}
STOPS = 250
# On such a line, -Og may make an assignment with no instruction, before the first that stops.
NOT_ONE_STATEMENT = re.compile(
    r"\b(for|while|case|else|switch)\b|;.*;|[{}]|^[^(]*,|^[^;]*$|\bint \w+ = .*,"
)
IN_GDB = f"""
import gdb, json
gdb.execute("break main"), gdb.execute("run < /dev/null > /dev/null")
stops = []
while len(stops) < 4 * {STOPS} and gdb.selected_thread():
    frame = gdb.selected_frame()
    place = frame.find_sal()
    if not place.symtab or not place.symtab.filename.endswith("program.c"):
        gdb.execute("finish" if frame.older() else "continue")
        continue
    values, block = dict(), frame.block()
    while not block.is_static:
        for each in block:
            kind = each.type.strip_typedefs().code
            if kind in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_FLT) and each.type.sizeof <= 8:
                values.setdefault(each.name, str(each.value(frame)))
        block = block.superblock
    if frame.pc() == place.pc:
        stops.append((place.line, values))
    gdb.execute("step")
json.dump(stops, open("stops.json", "w"))
"""


def stops_of(path, level, most, **options):
    """For each line, the variables at each visit. A pointer is known by what it points to."""
    session = Session(load_file(path, level), Config(**options), stdin=b"")
    visits = defaultdict(list)
    while most and session.status is None:
        depth = len(session.frames(99))
        session.step("line into")
        most -= 1
        if session.status is None and len(session.frames(99)) >= depth:  # not back from a call
            values = (e for e in session.variables() if e.address is None or level == "0")
            shown = {e.name: re.sub(r"\w*#\d+|^0x.*", "", e.points_to or e.text) for e in values}
            visits[session.code.location.line].append(shown)
    return visits


def assert_same(path, found, truth):
    lines, compared = path.read_text().splitlines(), 0
    for line, visits in found.items():
        is_end = lines[line - 1] == "}"  # where an array of variable length is given back
        assert is_end or not any("<optimized out>" in each.values() for each in visits), line
        is_plain = not NOT_ONE_STATEMENT.search(lines[line - 1])
        for ours, theirs in zip(visits, truth[line] * is_plain, strict=False):
            known = {k: v for k, v in ours.items() if v != "<never written>" and k in theirs}
            declared = re.match(r"\s*(?:\w+[\s*]+)+(\w+) =", lines[line - 1])
            known.pop(declared and declared[1], None)
            assert known == {name: theirs[name] for name in known}, line
            compared += len(known)
    return compared


@pytest.mark.parametrize(
    "path",
    [*QUICK, *(pytest.param(e, marks=pytest.mark.sweep) for e in MANY if e.stem in NOT_FOR_GDB)],
    ids=lambda path: path.name,
)
def test_values_are_those_that_o0_keeps_in_memory(path):
    found = stops_of(path, "g", 100, move_every=23)
    assert assert_same(path, found, stops_of(path, "0", 200))


@pytest.mark.sweep
@pytest.mark.skipif(not (shutil.which("gdb") and shutil.which("gcc")), reason="needs gcc and gdb")
@pytest.mark.parametrize(
    "path", [each for each in MANY if each.stem not in NOT_FOR_GDB], ids=lambda path: path.name
)
def test_values_are_gdbs(path, tmp_path):
    shutil.copy(path, tmp_path / "program.c")
    (tmp_path / "steps.py").write_text(IN_GDB)
    build = ["gcc", "-g", "-O0", "-w", "program.c", "-lm"]
    if subprocess.run(build, cwd=tmp_path, capture_output=True, check=False).returncode:
        pytest.skip("it needs clang, or the simulator's own calls")
    subprocess.run(
        ["gdb", "-batch", "-x", "steps.py", "a.out"],
        cwd=tmp_path,
        capture_output=True,
        check=True,
        timeout=120,
    )
    truth = defaultdict(list)
    for line, values in json.loads((tmp_path / "stops.json").read_text()):
        truth[line].append(values)
    print(assert_same(path, stops_of(path, "g", STOPS), truth), "values")


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_a_loops_results_outlast_it_and_follow_a_move(engine):
    source = """struct node { struct node *next; int value; };
        int main(void) { struct node *head = NULL; int total = 0, unset; long double half = 0.5L;
        for (int i = 1; i <= 4; i++) { struct node *n = malloc(16); n->next = head; n->value = i; head = n; }
        int *last = NULL; for (struct node *n = head; n; n = n->next) { total += n->value; last = &n->value; }
        printf("total %d\\n", total);
        puts("done"); }"""
    session = Session(load_text(source), Config(settings={"machine.engine": engine}))
    session.break_at("test.c", 6)
    session.step("breakpoint")
    before = session.evaluate("*last").address
    session.begin_move(before)
    session.step("tick")
    while not session.move.finished:
        session.step()
    shown = [session.evaluate(e).text for e in ("total", "*last", "head->value", "unset", "half")]
    assert shown == ["10", "1", "4", "<never written>", "0.5"]
    assert session.evaluate("*last").address != before
    frame = next(box for box in session.diagram().boxes.values() if box.title == "main()")
    assert [each.name for each in frame.fields if each.target] == ["head", "last"]
