"""The picture of the heap, moves in the middle of an instruction, and two runs side by side."""

from itertools import combinations
from xml.etree import ElementTree

import pytest

from carat_sim import Config, UsageError
from carat_sim.debugger import Moment, Pair, Session, open_recording, record
from tests.support import load_file, load_text, run
from visualize import move_page
from visualize.picture import dot, svg
from visualize.picture.layout import Layout, Rect
from visualize.picture.scene import Scene


def at_line(program, line, config=None, args=()):
    session = Session(program, config, args=args)
    session.break_at(next(iter(session.code.sources)), line)
    session.step("breakpoint")
    return session


def assert_true_to_the_diagram(scene):
    """Each pointer has an arrow, from its own row to its target's edge, that crosses no box."""
    assert not any(a.is_near(b) for a, b in combinations(scene.places.values(), 2))

    def box_at(cell):
        return next(
            (k for k, each in scene.places.items() if each.is_near(Rect(*cell, 1, 1))), None
        )

    drawn = {(box_at(e.path[0]), e.path[0][1], box_at(e.path[-1])) for e in scene.arrows}
    assert drawn == {
        (key, scene.places[key].y + row, field.target)
        for key, box in scene.boxes.items()
        for row, field in enumerate(box.fields, 1)
        if field.target in scene.boxes
    }
    assert not any(box_at(cell) for each in scene.arrows for cell in each.path[1:-1])


def test_a_ring_has_its_back_edge_and_boxes_stay_put():
    session, layout, seen = Session(load_file("example:ring")), Layout(78), {}
    while not session.transcript:
        session.step("line")
        scene = Scene(session.diagram(), layout)
        assert_true_to_the_diagram(scene)
        assert all(
            seen.setdefault(k, e[:2]) == e[:2] for k, e in scene.places.items() if k.isdigit()
        )
    items = [each for each in scene.boxes.values() if each.kind == "block"]
    assert {e.key: (e.fields[0].target, e.fields[1].text) for e in items} == {
        "6": ("7", "10"), "7": ("8", "20"), "8": ("6", "30"),
    }  # fmt: skip


@pytest.mark.parametrize("line", [39, 40])
def test_a_tree_grows_downwards_whether_watched_or_drawn_at_once(line):
    session, layout = at_line(load_file("example:tree"), line, args=["9"]), Layout(140)
    while session.code.location.line != 40:
        Scene(session.diagram(), layout)
        session.step("line into")
    scene = Scene(session.diagram(), layout)
    assert_true_to_the_diagram(scene)
    edges = [(k, e) for k, box in scene.boxes.items() for e in box.fields if e.is_link and e.target]
    assert len(edges) == 8
    for key, edge in edges:
        parent, child = scene.places[key], scene.places[edge.target]
        assert child.y > parent.bottom
        assert line == 39 or (child.x < parent.x) == (edge.name == "left")


def test_a_large_heap_and_a_large_block_say_what_is_hidden():
    source = """struct node { struct node *next; } **table; int main(void) {
        table = calloc(5000, 8);
        for (int i = 1; i < 5000; i++) (table[i] = malloc(8))->next = table[i - 1];
        return 0; }"""
    session = at_line(load_text(source), 4)
    scene = Scene(session.diagram(session.memory.newest().id), Layout(78))
    assert_true_to_the_diagram(scene)
    table = scene.boxes[scene.boxes["globals"].fields[0].target]
    assert len(table.fields) + table.hidden == 5000 and table.fields[-1].name == "[4999]"
    assert scene.diagram.hidden_blocks == pytest.approx(5000 - 24, abs=2)
    assert session.diagram(table.allocation, 8 * 700).boxes[table.key].fields[0].name == "[700]"


def test_stale_and_dangling_pointers_lead_to_junk():
    session = Session(load_file("example:stale"), Config(settings={"carat.tracking": "paper"}))
    session.step("move")
    while session.move:
        session.step()
    boxes = session.diagram().boxes
    (stale,) = (e for box in boxes.values() for e in box.fields if e.state == "stale")
    assert stale.name == "copy.balance" and boxes[stale.target].kind == "junk"
    source = "int *volatile p; int main(void) { p = malloc(4);\nfree(p);\nreturn 0; }"
    boxes = at_line(load_text(source), 3).diagram().boxes
    assert boxes[boxes["globals"].fields[0].target].title == "freed"


def test_the_svg_is_well_formed_and_the_move_page_has_one_for_each_step():
    source = 'int main(void) { char *s = strdup("<a>&\\1");\nsim_move(s); return *s; }'
    session = at_line(load_text(source), 2)
    picture = ElementTree.fromstring(svg.as_svg(Scene(session.diagram(), Layout(svg.WIDTH))))
    assert '"<a>&\\001"' in "".join(picture.itertext())
    session.step("move")
    page = move_page.as_html(session)
    assert page.count("<svg") == page.count("<section") and 'class="patching"' in page


INNER = {
    "swap-in": "int main(void) { int *p = malloc(4); *p = 7; sim_swap_out(p); return *p; }",
    "compaction": "int main(void) { int *a = malloc(99), *b = malloc(4); *b = 7; free(a); sim_compact(); return *b; }",
    "stack growth": "int f(int n) { volatile char a[999] = {1}; return n ? f(n - 1) * a[0] : 7; } int main(void) { return f(30); }",
}


@pytest.mark.parametrize("cause", INNER)
def test_a_move_within_an_instruction_is_stepped_both_ways_and_recorded(cause):
    session = Session(load_text(INNER[cause]))
    while not session.move or session.move.cause != cause:
        session.step("move")
        assert session.status is None
    phases = [session.move.phase]
    while not session.move.finished:
        session.step("phase")
        phases.append(session.move.phase)
    assert phases == list(session.move.phases)
    with pytest.raises(UsageError, match="under way"):
        session.compact()
    session.step(backwards=True)
    assert session.move.phase == open_recording(record(session)).move.phase == "copy"
    session.step("breakpoint")
    assert session.status == 7 and session.stats() == run(INNER[cause]).stats()


def test_compaction_step_by_step_ends_as_it_does_at_once():
    source = "int main(void) { int *a = malloc(99), *b = calloc(4, 1); free(a);\nreturn *b; }"
    whole, stepped = at_line(load_text(source), 2), at_line(load_text(source), 2)
    result, causes = whole.compact(), set()
    stepped.begin_compaction()
    while stepped.move:
        causes.add((stepped.move.number, stepped.move.cause))
        stepped.step()
    assert stepped.compaction == result and len(causes) == result.moves > 0
    assert stepped.stats() == whole.stats()


def pair_of(program, left="carat", right="paging", **options):
    return Pair(*(Session(program, Config(backend=each, **options)) for each in (left, right)))


def test_a_pair_stays_level_whichever_way_it_goes():
    pair, trail = pair_of(load_text(INNER["swap-in"]), move_every=3), []
    while pair.left.status is None:
        trail.append([each.moment for each in pair.sides])
        pair.step()
        assert pair.left.moment.instruction == pair.right.moment.instruction
    assert pair.right.status == 7
    for moments in reversed(trail[-30:]):
        pair.step(backwards=True)
        assert [each.moment for each in pair.sides] == moments


def test_a_pair_stops_where_either_side_faults():
    program = load_file("example:overflow")
    pair = pair_of(
        program, "none", "carat", settings={"carat.regions": "allocation", "check.memory": "off"}
    )
    pair.step("breakpoint")
    assert (pair.left.status, pair.right.status) == (None, 139)
    assert pair.left.moment == Moment(pair.right.moment.instruction)
    pair.step("breakpoint")
    assert pair.left.status == 0


def test_a_fault_report_gives_the_variables_on_its_line(tmp_path):
    source = """struct node { struct node *next; int n; }; int main(int count, char **v) {
        struct node *list = calloc(1, sizeof *list); int unseen = 5; for (int i = 0; i < 2; i++)
        list->next->n += count; /* unseen */
        return unseen; }"""
    (tmp_path / "a.c").write_text(f"#include <stdlib.h>\n{source}")
    simulator = run(load_file(tmp_path / "a.c"))
    (fault,) = simulator.faults
    assert fault.variables[0].endswith("which points to node#3")
    assert fault.variables[1:] == ("list->next = 0x0", "count = 1")
    assert "= count = 1" in simulator.report(fault)


def test_a_graph_that_leaves_allocations_out_says_so(monkeypatch):
    memory = Session(load_file("example:ring")).memory
    assert "Only" not in dot.as_dot(memory, None)
    monkeypatch.setattr(dot, "MOST_IN_DOT", 1)
    assert f"of {memory.count} allocations" in dot.as_dot(memory, None)


def test_both_sides_read_the_same_clock():
    program = load_text(
        '#include <time.h>\nint main(void) { struct timespec t; clock_gettime(1, &t); printf("%ld", t.tv_nsec); }'
    )
    pair = Pair(
        *(Session(program, Pair.in_step(Config(backend=each))) for each in ("carat", "paging"))
    )
    pair.step("breakpoint")
    assert pair.left.transcript == pair.right.transcript != b""
