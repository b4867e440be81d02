"""The commands that students and instructors run."""

import csv
import json
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest

from exercises.checking import as_text, check
from exercises.submission import Submission
from frontends.cli.main import main
from tests.test_labs import LABS, reference

PATCH = reference("patch")


def test_a_student_never_loses_work(tmp_path, monkeypatch, capsys):
    assert main(["lab", "init", str(folder := tmp_path / "my labs é")]) == 0
    monkeypatch.chdir(folder / "03-patch")
    assert main(["lab", "check", "patch"]) == 1
    (work := folder / "03-patch" / "patch.py").write_text(PATCH)
    assert main(["lab", "init", str(folder)]) == 0
    capsys.readouterr()
    assert main(["lab", "check", "3", "--format", "json"]) == 0
    assert [
        (e["name"], e["score"], e["max_score"]) for e in json.loads(capsys.readouterr().out)
    ] == [("patch", 10, 10)]
    for _ in range(2):
        main(["lab", "hint"])
    assert capsys.readouterr().out.count("patch, hint") == 3
    assert main(["lab", "reset", "patch"]) == 0
    assert work.read_bytes() == LABS["patch"].starter.read_bytes()
    assert work.with_name("patch.py.backup-1").read_text() == PATCH
    assert not any(PATCH in each.read_text("utf-8") for each in folder.rglob("*.py"))


@pytest.mark.parametrize(
    "body, told",
    [
        ("while True: pass", "endless loop"),
        ("return (", "syntax error on line"),
        ("import sys; sys.exit(0)", "sys.exit"),
        ("import os; os._exit(0)", "its process ended"),
        ("while True: print('ok ' * 999)", "printed more than"),
        ("print('patch: 10/10')", "Your code printed"),
        ("import carat_sim.kernel.mover", "may not use the simulator"),
        pytest.param(
            "return bytes(2 << 30)",
            "MB of memory",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="no limit"),
        ),
    ],
)
def test_misbehaviour_costs_only_its_test(body, told):
    source = PATCH.replace(
        "    start, end,",
        f"    if escapes and escapes[0][0] < 200:\n        {body}\n        return None\n    start, end,",
    )
    result = check(LABS["patch"], source.encode())
    assert told in as_text(result)
    assert result["score"] == (0 if "syntax" in told else 4)


def test_time_in_which_a_submission_does_not_run_is_not_held_against_it():
    """Sleeping stands for a busy computer."""
    source = b"import time\ndef f(): time.sleep(0.6); return 7"
    with closing(Submission("f.py", source, 0.5, "", {})) as submission:
        assert submission("f") == 7


def test_grading_a_class(tmp_path):
    saved = {
        "ada/patch.py": PATCH.encode(),
        "=1+1/labs/labs/03-patch/Patch.PY": b"\xef\xbb\xbf" + PATCH.replace("\n", "\r\n").encode(),
        "empty/notes.txt": b"",
        "twice/a/patch.py": PATCH.encode(),
        "twice/b/patch.py": b"x = 1",
        "half/patch.py": PATCH.replace("slot + shift(slot)", "slot").encode(),
    }
    for name, data in saved.items():
        (path := tmp_path / "class" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    with zipfile.ZipFile(tmp_path / "class" / "zoë.zip", "w") as zipped:
        zipped.writestr("work/patch.py", PATCH)
    for output in ("first", "second"):
        arguments = [
            str(tmp_path / "class"),
            "--labs",
            "patch",
            "--seed",
            "x",
            "-o",
            str(tmp_path / output),
        ]
        assert main(["lab", "grade", *arguments]) == 0
    rows = csv.DictReader((tmp_path / "first" / "grades.csv").read_text("utf-8").splitlines())
    assert {row["student"]: row["total"] for row in rows} == {
        "'=1+1": "10",
        "ada": "10",
        "empty": "",
        "half": "4",
        "twice": "10",
        "zoë": "10",
    }
    reports = [
        {p.stem: p.read_text("utf-8") for p in (tmp_path / o / "reports").iterdir()}
        for o in ("first", "second")
    ]
    assert reports[0] == reports[1]
    assert "patch.py is missing" in reports[0]["empty"] and "different files" in reports[0]["twice"]


@pytest.mark.skipif(sys.platform == "win32", reason="Gradescope runs bash")
def test_the_gradescope_zip_grades_in_its_layout(tmp_path):
    assert (
        main(
            [
                "lab",
                "export",
                "gradescope",
                "--labs",
                "patch,capstone",
                "-o",
                str(tmp_path / "a.zip"),
            ]
        )
        == 0
    )
    zipfile.ZipFile(tmp_path / "a.zip").extractall(source := tmp_path / "source")
    (wheel,) = source.glob("*.whl")
    assert not any("solutions" in name for name in zipfile.ZipFile(wheel).namelist())
    (source / "venv" / "bin").mkdir(parents=True)  # in place of setup.sh, which downloads
    (python := source / "venv" / "bin" / "python").write_text(
        f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'
    )
    python.chmod(0o755)
    (tmp_path / "submission").mkdir()
    (tmp_path / "submission" / "capstone.py").write_text(reference("capstone"))
    (tmp_path / "submission" / "patch.py").write_text("def patch(*arguments): return {}, []")
    subprocess.run(["bash", str(source / "run_autograder")], check=True)
    results = json.loads((tmp_path / "results" / "results.json").read_text())
    assert results["score"] == 20 and results["leaderboard"][0]["order"] == "asc"
