"""The memory checker. Each program in `errors/` says in its first line what must be found."""

import re

import pytest

import carat_sim
from carat_sim import Config, Simulator
from carat_sim.debugger import Session, open_recording, record
from carat_sim.schemes.registry import BACKENDS
from tests.support import PROGRAMS, corpus, load_file, load_text, run

ERRORS = sorted((PROGRAMS / "errors").iterdir())
CORRECT = sorted((PROGRAMS / "correct").glob("*.c*"))
OVERRUN = (
    "int main(void) { int *p = malloc(8);\n for (int i = 0; i < 5; i++) p[i] = 1;\n free(p); }"
)


def expected(path):
    kind, line = re.match(r"// expect: (\S+) at line (\d+)", path.read_text()).groups()
    return kind, int(line)


def found(simulator):
    return [(each.kind, each.line) for each in simulator.findings]


def some(paths, every):
    """The rest run in the sweep."""
    return [
        pytest.param(number, path, id=path.name, marks=[pytest.mark.sweep] * (number % every > 0))
        for number, path in enumerate(paths)
    ]


@pytest.mark.parametrize("number, path", some(ERRORS, 1))
@pytest.mark.one_in(3)
def test_a_bug_is_found_at_its_line_and_its_twin_is_clean(number, path):
    backend, level = list(BACKENDS)[number % len(BACKENDS)], "gg0"[number % 3]
    options = {"backend": backend, "move_every": 37, "max_steps": 200_000}
    assert found(run(load_file(path, level), **options))[0] == expected(path)
    if "FIXED" in path.read_text():
        twin = run(carat_sim.load(path, optimize=level, define=["FIXED"]), **options)
        assert twin.reports() == []


@pytest.mark.parametrize("number, path", some([e for e in ERRORS if e.suffix == ".c"], 6))
def test_both_tiers_find_the_same_and_change_nothing_else(number, path):
    program, limit = load_file(path), {"max_steps": 200_000, "move_every": 53}
    plain = run(program, {"check.memory": "off"}, **limit)
    first, second = (
        run(program, {"machine.engine": e}, **limit) for e in ("interpreter", "native")
    )
    assert first.reports() == second.reports() and first.findings
    assert first.stats() | {"findings": []} == plain.stats() and first.output == plain.output


@pytest.mark.sweep
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("level", "g0")
def test_every_bug_under_every_back_end(backend, level):
    for path in ERRORS:
        simulator = run(load_file(path, level), backend=backend, move_every=29, max_steps=200_000)
        assert found(simulator)[0] == expected(path), path.name


@pytest.mark.parametrize("level", ["g", pytest.param("0", marks=pytest.mark.sweep)])
@pytest.mark.parametrize(
    "path",
    [pytest.param(e, marks=[pytest.mark.sweep] * (e.suffix == ".cpp"), id=e.name) for e in CORRECT],
)
def test_a_correct_program_is_clean(path, level):
    simulator = run(load_file(path, level), move_every=997 if level == "g" else None)
    assert simulator.reports() == []
    assert simulator.output == path.with_suffix(".expected").read_bytes()


@pytest.mark.parametrize("path", corpus("exposed", "numbers", "movable"), ids=lambda e: e.name)
def test_games_with_addresses_raise_no_alarm(path):
    assert {each.kind for each in run(load_file(path), move_every=101).findings} <= {"leak"}


def test_only_the_examples_that_show_a_bug_have_one():
    examples = carat_sim.programs.examples()
    buggy = {
        name
        for name in examples.keys() - {"mountain", "reach"}  # which run for long
        if run(carat_sim.load(f"example:{name}"), max_steps=400_000).findings
    }
    assert buggy == {"overflow", "watchpoint"}


def test_a_line_is_reported_once_with_a_count():
    simulator = run(OVERRUN)
    (entry,) = simulator.stats()["findings"]
    assert entry == simulator.findings[0] and list(entry) == [
        "kind",
        "file",
        "line",
        "message",
        "count",
    ]
    assert (entry["kind"], entry["line"], entry["count"]) == ("out-of-bounds", 2, 3)
    (report,) = simulator.reports()
    assert "(3 times" in report and "it was allocated here" in report


@pytest.mark.parametrize(
    "backend, settings, words",
    [
        (
            "carat",
            {},
            "`carat` allowed this, since both addresses are in one region. `bounds` would",
        ),
        ("carat", {"carat.regions": "allocation"}, "`carat` stopped it."),
        ("paging", {}, "in one page"),
        ("none", {}, "`none` allowed this. `bounds` would stop it."),
        ("bounds", {}, "`bounds` stopped it."),
    ],
)
def test_the_report_says_what_the_scheme_did(backend, settings, words):
    (report,) = run(OVERRUN.replace("malloc(8)", "malloc(16)"), settings, backend=backend).reports()
    assert words in report


def test_even_bounds_allows_an_overrun_within_a_struct():
    program = load_file(PROGRAMS / "errors" / "member_array_index.c")
    assert "So would `bounds`" in run(program).reports()[0]
    assert run(program, backend="bounds").faults == []


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_a_report_shows_a_finished_pointer_that_was_set_after_a_move(engine, tmp_path):
    (path := tmp_path / "t.c").write_text("""#include <carat_sim.h>
        #include <stdlib.h>
        int f(int *a, int *b) { return *a + b[3]; }
        int main(void) { int *p = calloc(3, 4); sim_move(p); return f(p + 1, p); }""")
    report = run(load_file(path), {"machine.engine": engine}).reports()[0]
    assert "int#3 + 4\n" in report


def test_it_is_on_only_for_sources_as_written_unless_asked():
    source = "int main(void) { volatile char *p = malloc(1); return p[1] * 0; }"
    assert [bool(run(load_text(source, level)).findings) for level in "g02"] == [True, True, False]
    assert run(load_text(source, "2"), {"check.memory": "warn"}).findings


def test_stop_ends_the_run_there(cli):
    path = PROGRAMS / "errors" / "freed_node_next.c"
    status, output, errors = cli("run", path)
    assert "= n = 0x" in errors and "it was freed here" in errors
    assert (status, output) == (0, "released\n") and "warning: use-after-free" in errors
    status, output, errors = cli("run", path, "--set", "check.memory=stop")
    assert (status, output) == (134, "") and "check.memory=stop ended the run" in errors


def test_a_wild_pointer_in_a_system_call_is_reported():
    simulator = run("#include <unistd.h>\nint main(void) { return write(1, (char *)16, 4) != -1; }")
    assert simulator.status == 0 and found(simulator) == [("out-of-bounds", 2)]


def test_a_pointer_that_the_papers_tracking_left_stale_is_not_the_programs_bug():
    assert run(carat_sim.load("example:stale"), {"carat.tracking": "paper"}).findings == []


def test_a_snapshot_takes_the_findings_back():
    simulator = Simulator(load_text(OVERRUN), Config())
    before = simulator.snapshot()
    simulator.run()
    reports = simulator.reports()
    simulator.restore(before)
    assert simulator.findings == []
    simulator.run()
    assert simulator.reports() == reports


@pytest.mark.parametrize(
    "name, cause",
    [
        ("freed_by_shallow_copy.c", "free(original.bytes)"),
        ("realloc_old_pointer.c", "realloc("),
        ("unique_pointer_reset.cpp", "owned.reset()"),
        ("returned_local_buffer.c", "return result"),
        ("heap_sizeof_pointer.c", "malloc("),
        ("uninit_heap_branch.c", "malloc("),
        ("new_then_free.cpp", "new long"),
        ("leak_by_overwriting.c", "malloc(80)"),
        ("leak_list_nodes.c", "free(list)"),
        ("unset_result.c", "number > 0"),
    ],
)
@pytest.mark.parametrize("level", "g0")
def test_the_debugger_stops_at_a_finding_and_goes_to_its_cause(name, cause, level):
    path = PROGRAMS / "errors" / name
    session = Session(load_file(path, level), Config(move_every=41))
    session.step("breakpoint")
    kind, line = expected(path)
    assert (session.stopped_by, found(session)) == ("finding", [(kind, line)])
    assert kind == "leak" or session.code.location.line == line
    session.go_to_cause()
    at = session.code.location.line
    assert cause in path.read_text().splitlines()[at - 1]


def test_a_recording_keeps_the_checker_on():
    session = open_recording(record(Session(load_text(OVERRUN))))
    session.step("breakpoint")
    assert session.finding.line == 2
    session.step("breakpoint")
    assert session.status == 0 and session.findings[0].count == 3


def test_compare_leads_with_the_bug(cli):
    source = '#include <stdlib.h>\nint main(void) { char **p = calloc(2, 8), **q; free(p); q = calloc(2, 8); q[0] = "";\n'
    with open("bug.c", "w") as file:
        file.write(source + " p[0] = 0;\n return *q[0]; }")
    _, output, _ = cli("compare", "bug.c", "--backend", "paging,bounds", "--set", "paging.page=4K")
    first, *rest = output.replace("\n", " ").split(". ")
    assert first.startswith("The program has a bug at bug.c:3, use-after-free")
    assert rest[:2] == [
        "Stopped it there, with a protection fault at bug.c:3: bounds",
        "Let it crash later, with a protection fault at bug.c:4: paging",
    ]
    cli("compare", "example:overflow", "--backend", "none,paging,bounds", "-o", "page.html")
    with open("page.html", encoding="utf-8") as file:
        page = file.read()
    assert "Noticed nothing: none, paging" in page and "Stopped it there: " in page
    assert "cheapest protection" not in page and "Did not finish" not in page
