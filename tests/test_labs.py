"""Each lab's reference gets full marks, and no wrong answer gets more than it should."""

import doctest
import re
from pathlib import Path

import pytest

from carat_sim.debugger import Session
from exercises import kit
from exercises.catalogue import all_labs
from exercises.checking import as_text, check, submission_of
from tests.wrong_answers import WRONG

SOLUTIONS = Path(__file__).parent.parent / "solutions"
LABS = {lab.name: lab for lab in all_labs()}
IN_PYTHON = [name for name, lab in LABS.items() if lab.starter.suffix == ".py"]
CONSTANTS = (
    "None",
    "True",
    "False",
    "0",
    "2",
    "0xAAAA",
    "[]",
    "{}",
    "({}, [])",
    "(0, 8, 2)",
    "[0] * 32",
)


def reference(name):
    return (SOLUTIONS / LABS[name].starter.name).read_text(encoding="utf-8")


def handout(name):
    return (LABS[name].folder / "README.md").read_text(encoding="utf-8")


def changed(name, *changes):
    if len(changes) == 1:
        return changes[0]
    source = reference(name)
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source


@pytest.fixture
def no_shrinking(monkeypatch):
    monkeypatch.setattr(kit, "_MOST_TRIES", 1)  # it has a test of its own


@pytest.mark.parametrize("name", LABS)
def test_the_reference_gets_full_marks_and_the_starter_none(name):
    lab = LABS[name]
    result = check(lab, reference(name).encode(), seed="secret")
    assert result["score"] == lab.points, as_text(result)
    starter = check(lab, lab.starter.read_bytes())
    assert starter["score"] == 0 and all(test["message"] for test in starter["tests"])
    assert len(WRONG[name]) >= 4 and len(lab.hints) >= 3


@pytest.mark.parametrize("name", LABS)
def test_a_handout_has_the_tests_points_and_a_true_example(name):
    text = handout(name)
    assert f"**Points:** {LABS[name].points}." in text and "## Example" in text
    rows = re.findall(r"\| (\d+) \|$", text.partition("| Task | Points |")[2], re.MULTILINE)
    assert list(map(int, rows)) == LABS[name].test_points
    if "```pycon" in text:
        exec(reference(name), names := {})
        examples = doctest.DocTestParser().get_doctest(text, names, name, name, 0)
        assert doctest.DocTestRunner().run(examples) == (0, len(examples.examples))


ANSWERS = [
    (name, most, told, changes) for name, each in WRONG.items() for most, told, *changes in each
]


@pytest.mark.parametrize("name, most, told, changes", ANSWERS, ids=lambda each: str(each)[:12])
@pytest.mark.one_in(3)
def test_a_wrong_answer_loses_points_for_its_own_reason(name, most, told, changes, no_shrinking):
    result = check(LABS[name], changed(name, *changes).encode())
    assert result["score"] <= most and told in as_text(result), as_text(result)


@pytest.mark.sweep
@pytest.mark.parametrize("name, most, told, changes", ANSWERS, ids=lambda each: str(each)[:12])
def test_no_mark_hangs_on_the_seed(name, most, told, changes, no_shrinking):
    source = changed(name, *changes).encode()
    assert len({check(LABS[name], source, str(seed))["score"] for seed in range(5)}) == 1


@pytest.mark.parametrize("name", [each for each in IN_PYTHON if each != "properties"])
@pytest.mark.one_in(2)
def test_a_constant_earns_nothing(name, no_shrinking):
    starter = LABS[name].starter.read_text(encoding="utf-8")
    for constant in CONSTANTS:
        source = starter.replace("raise NotImplementedError", f"return {constant}")
        source = re.sub(r"(__init__.*\n +)return .*", r"\1pass", source)
        result = check(LABS[name], source.encode())
        assert result["score"] == 0, f"{constant}: {as_text(result)}"


def test_a_failure_is_shown_on_a_small_case_with_a_way_to_open_it():
    text = as_text(check(LABS["patch"], changed("patch", "slot + shift(slot)", "slot").encode()))
    assert re.search(r"escapes = \[\(\d+, \d+, \d+\)\]\n +registers = \[\]", text), text
    by_value = "value + shift(owner) for slot", "value + shift(owner) * (value < 999) for slot"
    text = as_text(check(LABS["patch"], changed("patch", *by_value).encode()))
    assert "See it: carat-sim lab open patch ring" in text


@pytest.mark.parametrize("name", LABS)
@pytest.mark.one_in(2)
def test_each_lab_opens_and_steps_in_the_debugger(name):
    lab = LABS[name]
    with kit.plugged_in(submission_of(lab, reference(name).encode())):
        for run in lab.runs[:2]:
            session = Session(run.program(), run.config, args=run.args, stdin=run.stdin)
            for _ in range(3):
                session.step("line")
            session.step("breakpoint")
            assert session.status in (0, 139)
