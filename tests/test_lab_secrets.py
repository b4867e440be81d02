"""What students and their answers cannot see, and the traces that they can."""

import json
import re
from contextlib import chdir, closing
from pathlib import Path

import pytest

from exercises.submission import Submission, Wrong
from frontends.cli import tui
from tests.support import load_file, run
from tests.test_labs import changed
from tests.wrong_answers import NEVER_JOINS

OPEN = """from exercises.kit import Lab, Property, Wrong, student
def judge(number):
    if student("double", number) != 2 * number: raise Wrong("no")
LAB = Lab(20, "Double", [], [Property("small", 1, lambda r: (r.randint(0, 9),), judge)], [])
"""
PRIVATE = """from exercises.kit import Check, Wrong, student
def secret_oracle(random):
    if student("double", 31337) != 62674: raise Wrong("no")
TESTS = [Check('a "large" one', 3, secret_oracle)]
"""


@pytest.fixture
def course(cli):
    Path("double/private").mkdir(parents=True)
    files = {"README.md": "Double it.", "double.py": "def double(n): pass", "lab.py": OPEN}
    for name, text in (files | {"private/tests.py": PRIVATE, "private/key": "31337"}).items():
        Path("double", name).write_text(text)
    Path("course.toml").write_text('[[lab]]\nfolder = "double"\npoints = 8')


def test_students_get_only_the_names_of_private_tests(cli, course):
    assert cli("lab", "init", "labs", "--course", "course.toml")[0] == 0
    assert not any(b"31337" in e.read_bytes() for e in Path("labs").rglob("*") if e.is_file())
    Path("labs/20-double/double.py").write_text("def double(n): return 2 * n if n < 99 else 0")
    with chdir("labs"):
        status, out, _ = cli("lab", "check", "20")
        assert status == 0 and "double: 2/8" in out and '?     0/6  a "large" one' in out
        graded = cli("lab", "check", "--course", "../course.toml", "--format", "json")
        assert graded[0] == 1 and json.loads(graded[1])[0]["score"] == 2
        Path("20-double/double.py").write_text("def double(n): return 2 * n")
        assert "double: 8/8" in cli("lab", "check", "--course", "../course.toml")[1]


@pytest.mark.parametrize(
    "code",
    [
        "open(path).read()",
        "__import__('runpy').run_path(path)",
        "__import__('os').symlink(path, 'mine') or open('mine').read()",
        "__import__('os').link(path, 'mine')",
        "open(path + '.new', 'w')",
        "__import__('os').remove(path)",
    ],
)
def test_an_answer_uses_only_its_own_files(code, tmp_path):
    (oracle := tmp_path / "lab.py").write_text("answer = 42")
    source = (
        f"import fractions\ndef own(): return open('given.txt').read()\ndef f(path): return {code}"
    )
    with closing(Submission("f.py", source.encode(), 2, "", {"given.txt": b"yes"})) as submission:
        assert submission("own") == "yes"
        with pytest.raises(Wrong, match=r"only the files in its own folder|privilege"):
            submission("f", str(oracle))


def test_c_cannot_look_for_a_solution_before_it_includes_it(cli):
    cli("lab", "init", ".")
    solution = (Path(__file__).parent.parent / "solutions" / "malloc.c").as_posix()
    starter = Path("16-malloc/malloc.c")
    text = f'#if __has_include("{solution}")\n#include "{solution}"\n#else\n{starter.read_text()}#endif\n'
    starter.write_text(text)
    assert "malloc: 0/10" in cli("lab", "check", "malloc")[1]


@pytest.mark.parametrize(
    "file, answer",
    [
        ("16-malloc/malloc.c", NEVER_JOINS),
        ("20-demand/demand.c", changed("demand", "area->offset + (page", "(page")),
    ],
    ids=["malloc", "demand"],
)
def test_a_failure_s_commands_print_its_trace_and_replay_it(cli, monkeypatch, file, answer):
    cli("lab", "init", ".")
    Path(file).write_text(answer)
    out = cli("lab", "check", Path(file).stem)[1]
    tracing, opening = (each.split() for each in re.findall(r": carat-sim (.*)", out)[:2])
    step = int(opening[-1])
    assert cli(*tracing)[1].splitlines()[step - 1][7:] in out
    monkeypatch.setattr(tui, "show", (sessions := []).append)
    cli(*opening)
    assert sessions[0].evaluate("driver_done").text == str(step - 1)
    assert Path(sessions[0].frames()[0].file).name == Path(file).name


def test_replace_s_traces_follow_from_the_seed(cli):
    first, again, other = (cli("lab", "trace", "replace", "hot", "--seed", e)[1] for e in "112")
    assert first == again and set(first.split()) != set(other.split())


@pytest.mark.parametrize("backend", ["carat", "paging", "segments", "bounds"])
@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_the_collector_frees_the_garbage_and_nothing_else(backend, engine):
    forest = Path(__file__).parent.parent / "exercises" / "labs" / "collect" / "forest.c"
    simulator = run(load_file(forest), {"machine.engine": engine}, backend=backend, move_every=701)
    freed = [int(line.split()[0]) for line in simulator.output.splitlines()]
    assert (simulator.status, freed) == (0, [15] * 3 + [15 + 31] * 9)
    assert {each.kind for each in simulator.findings} <= {"leak"}


def test_the_collector_packs_the_survivors():
    lines = run(load_file("example:garbage")).output.decode().splitlines()
    first, second, third = (int(line.split()[-1], 16) for line in lines[-3:])
    assert second - first == third - second == 32
