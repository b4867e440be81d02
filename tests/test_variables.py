"""The debugger's variables and expressions. `variables.gdb` is what gdb printed for the same ones."""

import pytest

from carat_sim import Config, UsageError
from carat_sim.debugger import Session
from tests.support import PROGRAMS, load_file, load_text

SOURCE = PROGRAMS / "variables.c"
FROM_GDB = dict(each.split(" => ") for each in SOURCE.with_suffix(".gdb").read_text().splitlines())


def line_of(text):
    return next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


def stopped(level="g", text="/* marked */", condition="i == 3", **options):
    session = Session(load_file(SOURCE, level), Config(**options))
    session.break_at("variables.c", line_of(text), condition)
    session.step("breakpoint")
    assert session.stopped_by == "breakpoint"
    return session


@pytest.mark.parametrize("level", "g0")
@pytest.mark.parametrize("options", [{"move_every": 7}, {"backend": "paging", "move_every": 11}, {"settings": {"machine.engine": "native"}}])  # fmt: skip
def test_expressions_have_gdbs_values_and_change_nothing(level, options):
    session = stopped(level, **options)
    before = session.stats()
    assert {each: session.evaluate(each).text for each in FROM_GDB} == FROM_GDB
    assert session.stats() == before


def test_each_frames_variables_and_their_types():
    session = stopped()
    found = {each.name: each for each in session.variables()}
    assert {name: each.type for name, each in found.items()} == {
        "first": "struct book *", "count": "int", "name": "char [8]", "is_odd": "_Bool",
        "squares": "long [5]", "total": "int", "i": "int", "surveys": "int",
    }  # fmt: skip
    fields = {each.name: each for each in found["first"].children}
    assert (fields["rate"].type, fields["title"].type) == ("int (*)(int)", "const char *")
    assert fields["rate"].text.endswith(" <twice>") and fields["title"].text.endswith(' "odd"')
    assert found["name"].text == '"tab\\t"' and fields["next"].points_to.startswith("book#")
    assert [each.name for each in session.variables(1)] == ["shelf", "result"]
    assert [(each.name, each.type) for each in session.globals()] == [
        ("grid", "int [2][3]"),
        ("third", "double"),
    ]


@pytest.mark.parametrize("level", "g2")
def test_a_value_is_optimised_out_or_else_what_it_is_unoptimised(level):
    source = """volatile int seen[9]; int main(int count, char **v) { int last = 0, sum = 0;
        for (int i = 0; i < 8 + count; i++) { int before = last; last = i * 3; sum += before;
            seen[i] = sum;
        } }"""
    stops = []
    for each in ("0", level):
        session = Session(load_text(source, each))
        session.break_at(next(iter(session.code.sources)), 3)
        stops.append([])
        for _ in range(9):
            session.step("breakpoint")
            stops[-1].append({e.name: e.text for e in session.variables() if e.name != "v"})
    shown = [
        (exact[name], text)
        for exact, found in zip(*stops, strict=True)
        for name, text in found.items()
        if text != "<optimized out>"
    ]
    assert len(shown) > 9 and all(exact == text for exact, text in shown)


def test_values_stay_right_through_every_step_of_a_move():
    session = stopped()
    session.begin_move(session.evaluate("*first").address)
    while not session.move.finished:
        session.step()
        assert session.evaluate("first->next->next->year").text == "1900"


def test_a_pointer_says_when_its_target_is_freed_or_swapped_out():
    session = stopped("g", "return (int)", None)
    assert session.evaluate("shelf->next").points_to.endswith("(freed)")
    with pytest.raises(UsageError, match="freed"):
        session.evaluate("shelf->next->year")
    session.swap_out(session.evaluate("*shelf").address)
    while not session.move.finished:
        session.step()
    assert "swapped out" in session.evaluate("shelf").points_to
    assert session.evaluate("shelf->year").text == "1903"


@pytest.mark.parametrize("options", [{"move_every": 5}, {"backend": "paging", "move_every": 13}])
def test_a_watch_follows_its_object_both_ways(options):
    session = stopped(**options)
    session.clear("variables.c", line_of("/* marked */"))
    session.watch("first->year")
    session.watch("*first->next")  # whose pointers are patched, and which is then freed
    for backwards in (False, True):
        session.step("breakpoint", backwards)
        change = session.change
        assert (change.new.name, change.old.text, change.new.text) == (
            "first->year",
            "1902",
            "1903",
        )
        assert change.location.line == line_of("shelf->year++")
        if not backwards:
            session.step("breakpoint")
            assert (session.status, session.change) == (0, None)


def test_a_class_has_its_bases_and_references():
    source = """struct Base { int id = 4; }; struct Shape : Base { double side = 1.5;
        double area(const int &times) {
            return side * side * times * id; } };
        int main() { Shape shape; return shape.area(2) != 18; }"""
    session = Session(load_text(source, "g", ".cpp"))
    session.break_at(next(iter(session.code.sources)), 3)
    session.step("breakpoint")
    assert session.evaluate("side * times + id").text == "7"
    assert session.evaluate("shape", frame=1).text == "{<Base> = {id = 4}, side = 1.5}"


@pytest.mark.parametrize(
    "expression, words",
    [
        ("cuont", "did you mean 'count'"), ("first->yaer", "no member 'yaer'; did you mean 'year'"),
        ("first.year", "use '->year'"), ("(*first)->year", "use '.year'"), ("i = 3", "did you mean '=='"),
        ("twice(2)", "a call"), ("i +", "expected a value, but found the end"), ("(i", "expected ')'"),
        ("i i", "expected an operator"), ("1 / (i - 3)", "divides by zero"), ("*i", "type int"),
        ("first->next->next->next->year", "null pointer"), ("*(int *)0x9999999", "cannot read memory"),
        ("&i", "no address"), ("(struct nothing *)0", "no type 'struct nothing'"), ("third % 2", "type double"),
        ("09", "not a number"), ("1 << 99", "shifted"), ("", "expected a value"), ("(" * 999, "at most 200"),
        ("(" * 199, "expected a value"), ("9" * 30, "too large"), ("9" * 5000, "not a number"), ("i $ 2", "'$'"),
    ],
    ids=lambda each: each[:20],
)  # fmt: skip
def test_a_bad_expression_is_named(expression, words):
    with pytest.raises(UsageError) as caught:
        stopped().evaluate(expression)
    assert words in str(caught.value)
