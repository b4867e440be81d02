"""Whose a mark is, what lateness costs, and where in the gradebook it goes."""

import csv
import html
import io
import json
import os
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exercises import gradescope
from exercises.checking import outcomes_of
from exercises.course import read_course
from exercises.lateness import LateRules, Timing
from exercises.marking import grading
from tests.test_marking import GOOD, GUARD, HALF, STARTER, save, table, totals

PATCH = '[[lab]]\nname = "patch"\n'
_OUTCOMES = {}


def checked(lab, source, seed=""):
    """The real check, but once for each file, since these tests are about what follows it."""
    key = lab.name, source, seed
    if key not in _OUTCOMES:
        _OUTCOMES[key] = outcomes_of(lab, source, seed)
    return _OUTCOMES[key]


@pytest.fixture
def grade(cli, monkeypatch):
    monkeypatch.setattr(grading, "outcomes_of", checked)
    monkeypatch.setattr(grading, "run_jobs", lambda function, jobs, *_: list(map(function, jobs)))

    def call(files, *options, roster=None, course=PATCH, status=0):
        save(files)
        save({"c.toml": course, "r.csv": roster or ""}, ".")
        options += ("--roster", "r.csv") if roster else ()
        ended, out, error = cli("lab", "grade", "class", "--course", "c.toml", *options)
        assert ended == status, error
        return out + error

    return call


def uploaded(column):
    text = Path("grades/upload.csv").read_text("utf-8")
    return [row[column] for row in csv.DictReader(io.StringIO(text))]


def worksheet(*rows, more=""):
    lines = (f"Participant {each},,100.00,\n" for each in rows)
    return f"Identifier,Full name,{more}Grade,Maximum Grade,Feedback comments\n" + "".join(lines)


def moodle(name, source=GOOD):
    return {f"{name}_assignsubmission_file/patch.py": source}


def test_a_groups_mark_goes_to_its_members_and_not_to_whoever_has_its_number(grade):
    rows = "7,Idle Ian,", "8,Ada Lovelace,Team 1-11", "9,Alan Turing,Team 1-11", "10,Al B,Team 11-1"
    files = moodle("Team 1-11_7") | moodle("Team 11-1_8", HALF) | moodle("Default group", HALF)
    grade(files, roster=worksheet(*rows, "11,Lone Lee,Default group", more="Group,"))
    assert uploaded("Grade") == ["", "100", "100", "40", "40"]
    groups = {row["student"]: row["group"] for row in table("grades.csv")}
    assert groups["Alan Turing"] == "Team 1-11" and groups["Idle Ian"] == ""


def test_an_id_counts_only_if_the_name_agrees(grade):
    files = moodle("Team A_7") | moodle("Participant_8") | moodle("Lovelace Ada_9")
    files |= moodle("Zo├½ Ng_10") | moodle("Jo Li_20") | moodle("Jo Li_21", HALF)
    rows = "7,Idle Ian", "8,", "9,Ada K. Lovelace", "10,Zoë Ng"
    out = grade(files, roster=worksheet(*rows) + ",Jo Li,,100,\n")
    assert uploaded("Grade") == ["", "100", "100", "100", ""]
    assert "7 is the id of Idle Ian" in out and "another sender has this name" in out


def test_a_group_is_never_taken_for_the_participant_with_its_number(grade):
    files = moodle("Team A_1") | moodle("Eve Fox_1", HALF) | moodle("Brilliant_2")
    files |= {"dijkstraedsger_3_900_patch.py": GOOD}
    grade(files, roster=worksheet("1,Eve Fox", "2,Li An", "3,Edsger W Dijkstra"))
    assert uploaded("Grade") == ["40", "", "100"] and totals()["Team A"] == "10"


def test_canvas_anonymous_names(grade):
    files = {
        "LATE_anon_aB3xY_9001_patch.py": GOOD,
        "LATE_anon_aB3xY_9002_notes.txt": b"",
        "anon_ab3xy_9003_patch.py": HALF,
        "anon_12345_9004_patch.py": GOOD,
        "LATE_anon_Zz9Qq_text.html": b"",
    }
    roster = 'Student,ID\n"Lovelace, Ada",12345\n'
    grade(files, course=f"late_penalty = 10\n{PATCH}", roster=roster)
    marks = {row["id"]: row["total"] for row in table("grades.csv") if "anon" in row["student"]}
    assert marks == {"aB3xY": "9", "ab3xy": "4", "12345": "10", "Zz9Qq": ""}
    assert uploaded("carat-sim labs") == [""]


UNIT = f'title = "Memory"\n{PATCH}[[lab]]\nname = "guard"\npoints = 10\n[[lab]]\nname = "walk"\npoints = 20\n'
BOOK = (
    "Student,ID,patch (1),guard (2),Lab 3 (3),Memory (4),Final Score\n"
    '    Points Possible,,5.00,10.00,"1,000.00",60.00,(read only)\n"Lovelace, Ada",101,,,,,\n'
)
ADA = {"lovelaceada_101_9001_patch.py": HALF, "lovelaceada_101_9002_guard.py": GUARD}


@pytest.mark.parametrize(
    "options, cells",
    [
        ([], ",,,21,"),
        (["--labs", "patch"], "2,,,,"),
        (["--labs", "patch,guard"], "2,10,,,"),
        (["--labs", "patch,guard,walk"], "2,10,,,,"),
        (["--labs", "patch", "--column", "lab 3"], ",,400,,"),
        (["--labs", "patch,guard", "--column", "Lab 4"], ",,,,,14"),
    ],
)
def test_each_mark_goes_to_its_own_column(options, cells, grade):
    grade(ADA, *options, course=UNIT, roster=BOOK)
    assert Path("grades/upload.csv").read_text().splitlines()[-1] == f'"Lovelace, Ada",101,{cells}'


@pytest.mark.parametrize(
    "roster, column, told",
    [
        (BOOK, "Memroy", "did you mean: memory"),
        (BOOK, "ID", "not for marks"),
        (BOOK, "Final Score", "not a number"),
        (BOOK.replace("guard (2)", "patch (2)"), "patch", "'patch (1)' and 'patch (2)'"),
        (None, "patch", "needs --roster"),
    ],
)
def test_a_column_that_cannot_be_meant_is_refused(roster, column, told, grade):
    assert told in grade(ADA, "--column", column, roster=roster, status=2)
    assert not Path("grades").exists()


def test_blackboards_and_moodles_gradebooks(grade):
    heading = "patch [Total Pts: 50 Score] |77"
    grade({"ada/patch.py": HALF}, roster=f"Username,{heading}\nada,\n")
    assert uploaded(heading) == ["20"]
    kinds = [f"Assignment: patch ({kind})" for kind in ("Feedback", "Letter", "Real")]
    grade({}, roster=f"Username,{','.join(kinds)}\nada,,,\n")
    (feedback,), letter, real = map(uploaded, kinds)
    assert "patch: 4/10" in feedback and (letter, real) == ([""], ["4"])


def test_feedback_holds_the_report_as_text_and_keeps_what_was_written(grade):
    files = moodle("Ada L_1", "def patch(*a): raise ValueError('<b>é&')".encode())
    grade(files, roster=worksheet("1,Ada L", "2,Al B").replace("100.00,\n", "100.00,Good try\n", 1))
    first, absent = uploaded("Feedback comments")
    assert first.startswith("Good try") and "<b>" not in first and absent == ""
    assert "<b>é&" in html.unescape(first) and "patch: 0/10" in first
    grade(moodle("Ada L_1"), roster=Path("grades/upload.csv").read_bytes())
    second, _ = uploaded("Feedback comments")
    assert second.startswith("Good try") and "patch: 10/10" in second and "patch: 0/" not in second


def test_work_that_was_passed_over_is_always_told(grade):
    files = {f"s{number}/essay{number}.txt": b"" for number in range(30)}
    files |= {"zed/patch.py": HALF, "zed/patch_v2.py": GOOD}
    files |= {"ann/patch.py": GOOD, "ann/old/patch.py": GOOD, "ann/a/patch.py": STARTER}
    out = grade(files)
    notes = {row["student"]: row["notes"] for row in table("grades.csv")}
    assert "passed over zed/patch_v2.py" in notes["zed"] and notes["zed"] in out
    assert notes["ann"] == ""


@pytest.mark.parametrize("name", ["patchFinal.py", "mypatch.py", "patch_v2.py.txt", "answer.py"])
def test_so_is_work_under_any_other_name(name, grade):
    files = {"ada/patch.py": HALF, f"ada/{name}": GOOD, f"bob/{name}": GOOD}
    out = grade(files | {"cy/patch.py": GOOD, f"cy/{name}": GOOD, "cy/guard.py": GUARD})
    assert f"passed over ada/{name}" in out and f"passed over bob/{name}" in out
    assert "cy" not in out


def test_a_roster_in_another_character_set_comes_back_unchanged(grade):
    roster = "Name,Username,patch\nFrançois Renée,fr,".encode("mac_roman")
    grade({"fr/patch.py": GOOD}, roster=roster)
    assert Path("grades/upload.csv").read_bytes() == roster + b"10\n"


CLEAN = 'Student,ID,Phone,patch\n"Müller, Zoë",101,+44 20,\n"O’Hara, Sé",102,-,\n'  # noqa: RUF001


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        f"Names, autumn 2027\n,,,\n{CLEAN}".encode(),
        ("sep=;\r\n" + CLEAN.replace(",", ";").replace("; ", ", ").replace('"', "")).encode(
            "cp1252"
        ),
        CLEAN.replace("101", "101.0").encode(),
    ],
    ids=["excel", "utf-16", "cr", "title", "sep", "float"],
)
def test_a_roster_as_people_save_it_comes_back_unchanged(saved, grade):
    grade({"mullerzoe_101_9001_patch.py": GOOD}, roster=saved)
    assert totals() == {"mullerzoe": "10", "O’Hara, Sé": ""}  # noqa: RUF001
    if saved.startswith(b"\xff\xfe"):
        saved = CLEAN.encode()
    header, first, second = saved.splitlines()[-3:]
    assert Path("grades/upload.csv").read_bytes().splitlines() == [header, first + b"10", second]


@pytest.mark.skipif(sys.platform != "linux", reason="names are Unicode elsewhere")
def test_accents_in_an_ascii_locale(cli):
    save({"Zoë Ng/essay.txt": b""})
    save({"r.csv": "Name\nZoë Ng\nRené Absent\n"}, ".")
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = "-m frontends.cli lab grade class --labs patch --roster r.csv"
    subprocess.run([sys.executable, *command.split()], env=plain, check=True)
    assert {each.stem for each in Path("grades/reports").iterdir()} == {"Zoë Ng", "René Absent"}
    assert list(totals()) == ["Zoë Ng", "René Absent"]


DATED = f"""late_penalty = 5
due = 2027-02-01
{PATCH}due = 2027-03-01T17:00:00
[late]
grace_minutes = 15
percent_a_day = 10
[extensions]
u101 = 2027-03-04T17:00:00
a.b = 2027-01-01
"Ada Lovelace" = 2027-03-03
"""


def test_lateness_by_the_time_of_an_attempt(grade):
    sent = {
        "early": "03-01-16-00-00", "grace": "03-01-17-15-00", "just": "03-01-17-15-01",
        "day": "03-02-17-00-00", "two": "03-02-18-00-00", "never": "05-01-00-00-00",
        "u101": "03-04-18-00-00", "a.b": "03-01-16-00-00",
    }  # fmt: skip
    files = {f"Lab_{who}_attempt_2027-{time}_patch.py": GOOD for who, time in sent.items()}
    out = grade(files, course=DATED)
    assert [totals()[who] for who in sent] == ["10", "10", "8.5", "8.5", "7.5", "0", "8.5", "10"]
    assert "two: patch: late by 1 d 1 h" in out and "Ada Lovelace fits no student" in out


def test_lateness_by_moodles_worksheet(grade):
    rows = [
        '1,Al A,Submitted for grading - 2 days 3 hours late,"Wednesday, 3 March 2027, 8:00 PM"',
        '2,Bo B,Submitted for grading - 10 mins late,"Monday, March 1, 2027, 17:10"',
        '3,Ada Lovelace,Submitted for grading - 2 days late,"Wednesday, 3 March 2027, 5:00 PM"',
        '4,Di D,"Submitted - Extension granted until: Friday, 5 March 2027, 5:00 PM",2027-03-05 9:00',
        "5,Ed E,Submitted for grading - 1 day 2 hours late - Graded,-",
    ]
    files = {k: GOOD for row in rows for k in moodle("{1}_{0}".format(*row.split(",")))}
    roster = worksheet(*rows, more="Status,Last modified (submission),")
    grade(files, course=DATED, roster=roster)
    assert uploaded("Grade") == ["65", "100", "100", "100", "75"]
    grade(files, course=f"{PATCH}[late]\npercent_a_day = 10\ngrace_minutes = 15", roster=roster)
    assert uploaded("Grade") == ["70", "100", "80", "100", "80"]
    unclear = roster.replace("2027-03-05", "05/03/2027")
    assert "two meanings" in grade(files, course=DATED, roster=unclear, status=2)


def test_lateness_where_the_download_has_no_times(grade):
    files = {"lovelaceada_LATE_101_9001_patch.py": GOOD, "bobb_LATE_102_9002_patch.py": GOOD}
    out = grade(files, course=DATED)
    assert totals() == {"lovelaceada": "10", "bobb": "8.5"} and "not known" in out
    roster = "Student,ID,Submitted at\nAda Lovelace,101,2027-03-04 10:00\nBob B,102,2027-03-04 16:00 UTC\n"
    grade(files, course=DATED.replace("01T17:00:00", "01T17:00:00+02:00"), roster=roster)
    assert totals() == {"lovelaceada": "8.5", "bobb": "5.5"}


def test_a_zone_is_read_rightly_or_refused(grade):
    course = f"late_penalty = 50\ndue = 2027-03-01T17:00:00Z\n{PATCH}"
    roster = "Name,Submitted at\nada,2027/03/01 5:30 PM GMT+2\nbob,2027/03/01 4:30 PM UTC-5\n"
    grade({"ada/patch.py": GOOD, "bob/patch.py": GOOD}, course=course, roster=roster)
    assert totals() == {"ada": "10", "bob": "5"}
    assert "CST" in grade({}, course=course, roster=roster.replace("UTC-5", "CST"), status=2)


MOMENTS = st.datetimes(datetime(2027, 3, 1), datetime(2027, 3, 9))
SPANS = st.timedeltas(timedelta(minutes=1), timedelta(days=5))


@settings(max_examples=300)
@given(*[st.none() | MOMENTS] * 4, st.booleans(), st.none() | SPANS, MOMENTS)
def test_an_extension_never_costs_a_mark(time, granted, due, lab_due, is_late, late_by, extension):
    rules = LateRules(5, 10, 15)
    timing = Timing(time, is_late, late_by if is_late else None, granted)
    usual, extended = (rules.verdict(timing, due, lab_due, each) for each in ([], [extension]))
    assert extended.percent <= usual.percent


def test_an_extension_must_be_one_students(grade):
    files = moodle("Ada Lovelace_1") | moodle("Ada Lovelace_2")
    assert "fits several students" in grade(files, course=DATED, status=2)


@pytest.mark.parametrize("email, score", [("x@example.org", 3), ("u101@example.org", 4)])
def test_gradescope_follows_the_same_rules(email, score, cli, monkeypatch):
    monkeypatch.setattr("exercises.checking.outcomes_of", checked)
    save({"c.toml": DATED.replace(":00:00", ":00:00Z")}, ".")
    save(read_course(Path("c.toml")).packed(), "source/course")
    facts = {
        "created_at": "2027-03-02T10:00:00-08:00",
        "assignment": {"due_date": "2027-04-01T00:00:00-07:00"},
        "users": [{"name": "X", "email": email}],
    }
    files = {
        "submission/patch.py": HALF,
        "submission/patch_v2.py": GOOD,
        "results/results.json": "",
    }
    save(files | {"submission_metadata.json": json.dumps(facts)}, ".")
    gradescope.run_autograder(Path())
    results = json.loads(Path("results/results.json").read_bytes())
    assert results["score"] == score and "passed over patch_v2.py" in results["output"]


def test_students_see_the_rules_but_not_each_others_extensions(cli):
    save({"c.toml": DATED}, ".")
    assert cli("lab", "init", "work", "--course", "c.toml")[0] == 0
    handout = Path("work/03-patch/README.md").read_text("utf-8")
    assert "2027-03-01 at 17:00" in handout and "15 minutes" in handout
    kept = read_course(Path("work/.carat-course/course.toml"))
    assert not kept.extensions and kept.lab_dues["patch"] == datetime(2027, 3, 1, 17).astimezone()


def test_stored_grades_open_whole(grade):
    stored = Path(__file__).with_name("stored") / "grades-format-1.json"
    save({".carat-grades.json": stored.read_bytes()}, "grades")
    course = f'title = "Memory"\nlate_penalty = 10\ndue = 2027-03-01T17:00:00+01:00\n{PATCH}points = 12.5'
    grade({"ada/patch.py": HALF}, "--only", "ada", course=course)
    assert totals() == {"ada": "5", "alan": "5"}
