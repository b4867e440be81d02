"""A class's download, as each platform gives it, to marks that are ready to upload."""

import csv
import io
import json
import tarfile
import zipfile
from pathlib import Path

import pytest

from exercises.marking import archives
from tests.test_labs import LABS, reference

GOOD, GUARD = reference("patch").encode(), reference("guard").encode()
HALF = GOOD.replace(b"slot + shift(slot)", b"slot")
STARTER = LABS["patch"].starter.read_bytes()


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def save(files, folder="class"):
    for name, content in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def table(name):
    return list(csv.DictReader(Path("grades", name).read_text("utf-8").splitlines()))


def totals(name="grades.csv"):
    rows = table(name)
    assert len({row["student"] for row in rows}) == len(rows)
    return {row["student"]: row["total"] for row in rows}


CANVAS = {
    "lovelaceada_101_9001_patch.py": GOOD,
    "hopper_grace_LATE_102_9002_patch-1.py": GOOD,
    "turingalan_103_9003_labs.zip": zipped({"labs/03-patch/patch.py": GOOD}),
    "turingalan_103_9009_labs-1.tar.gz": tarred({"./03-patch/patch.py": HALF}),
    "lijing_104_9004_patch.py.txt": GOOD,
    "lijing_105_9005_essay.pdf": b"%PDF",
    "renamed_107_9007_work.tar-1.gz": tarred({"Copy of patch.py": GOOD, "test_patch.py": HALF}),
    "onlytext_106_text.html": b"<p>sorry",
}
CANVAS_TOTALS = {
    "lovelaceada": "10", "hopper_grace": "10", "turingalan": "4",
    "lijing (104)": "10", "lijing (105)": "", "onlytext": "", "renamed": "10",
}  # fmt: skip
MOODLE = {
    "Ada Lovelace_401_assignsubmission_file/labs.zip": zipped({"Patch.PY": GOOD}),
    "Zoë Ng_402_assignsubmission_file_/patch (1).py": b"\xef\xbb\xbf"
    + GOOD.replace(b"\n", b"\r\n"),
    "Zoë Ng_402_assignsubmission_onlinetext/onlinetext.html": b"hello",
    "Alan Turing_403_assignsubmission_file_patch.py": HALF,
}
BLACKBOARD = {
    "Lab_3_a_l_attempt_2026-10-01-09-00-00_patch.py": HALF,
    "Lab_3_a_l_attempt_2026-10-02-09-00-00_patch.py": GOOD,
    "Lab_3_a_l_attempt_2026-10-02-09-00-00.txt": b"Name: Ada",
    "Lab_3_gh_attempt_2026-10-01-10-00-00_work.zip": zipped({"patch.py": HALF}),
}
CLASSROOM = {
    "memory-submissions/memory-ada/03-patch/patch.py": GOOD,
    "memory-submissions/memory-ada/.git/patch.py": HALF,
    "memory-submissions/memory-alan/03-patch/patch.py": STARTER,
}
PLAIN = {
    "ada/03-patch/patch.py": HALF,
    "ada/old/patch.py": GOOD,
    "grace.zip": zipped({"guard.py": GUARD, "patch.py": STARTER}),
    "Grace (1).zip": zipped({"patch.py": GOOD}),
    "alan.tar.gz": tarred({"a/patch.py": GOOD, "b/patch.py": HALF}),
    "=1+1_patch.py": GOOD,
    "broken.zip": b"PK",
    "patch.py": GOOD,
}
PLAIN_TOTALS = {"ada": "4", "Grace": "10", "alan": "10", "'=1+1": "10", "broken": ""}


@pytest.mark.parametrize("wrapping", ["folder", "zip", "above"])
@pytest.mark.parametrize(
    "files, expected",
    [
        (CANVAS, CANVAS_TOTALS),
        (MOODLE, {"Ada Lovelace": "10", "Zoë Ng": "10", "Alan Turing": "4"}),
        (BLACKBOARD, {"a_l": "10", "gh": "4"}),
        (CLASSROOM, {"memory-ada": "10", "memory-alan": "0"}),
        (PLAIN, PLAIN_TOTALS),
    ],
    ids=["canvas", "moodle", "blackboard", "classroom", "plain"],
)
@pytest.mark.one_in(2)
def test_each_student_gets_one_row_and_each_file_a_fate(files, expected, wrapping, cli):
    if wrapping == "zip":
        Path("class.zip").write_bytes(zipped(files))
    else:
        save(files, "class/submissions" if wrapping == "above" else "class")
    assert (
        cli("lab", "grade", "class.zip" if wrapping == "zip" else "class", "--labs", "patch")[0]
        == 0
    )
    assert totals() == expected
    fates = [
        row["file"].removeprefix("'").removeprefix("submissions/") for row in table("files.csv")
    ]
    assert all(any(f.startswith(name) or name.startswith(f) for f in fates) for name in files)
    assert all(row["notes"] for row in table("grades.csv") if not row["total"])


@pytest.mark.parametrize(
    "beside, roster",
    [
        ({"all.zip": zipped({"ann/patch.py": GOOD, "bob/patch.py": HALF})}, []),
        ({"solutions/patch.py": GOOD}, []),
        ({"ann/patch.py": GOOD}, ["--roster", "r.csv"]),
    ],
)
def test_a_class_beside_something_else_is_not_one_student(beside, roster, cli):
    save({"all/ann/patch.py": GOOD, "all/bob/patch.py": HALF} | beside)
    save({"r.csv": "Username\nann\nbob\n"}, ".")
    assert cli("lab", "grade", "class", "--labs", "patch", *roster)[0] == 0
    assert totals() == {"ann": "10", "bob": "4"}


def test_no_mark_goes_to_someone_whose_login_ends_anothers(cli):
    save({"mem-ann-lee/patch.py": GOOD, "mem-sue/patch.py": HALF})
    save(
        {"r.csv": "Name,Username,Memory (Percentage)\nTom,lee,\nSue,sue,\n", "c.toml": COURSE}, "."
    )
    out = cli("lab", "grade", "class", "--course", "c.toml", "--roster", "r.csv")[1]
    assert [row["Memory (Percentage)"] for row in table("upload.csv")] == ["", "40"]
    assert "'Memory (Percentage)', out of 100" in out and "mem-ann-lee: no row" in out


def test_archives_have_limits_and_write_nothing(cli, monkeypatch):
    monkeypatch.setattr(archives, "MOST_UNPACKED", 1 << 20)
    deep = zipped({"patch.py": GOOD})
    for _ in range(3):
        deep = zipped({"more.zip": deep})
    save(
        {
            "deep.zip": deep,
            "bomb.zip": zipped({"zeros": bytes(2 << 20), "patch.py": GOOD}),
            "slip.tar.gz": tarred({"../../patch.py": HALF, "/tmp/x/patch.py": GOOD}),
            "wide/patch.py": GOOD.decode().encode("utf-16"),
        }
    )
    assert cli("lab", "grade", "class", "--labs", "patch")[0] == 0
    assert totals() == {"deep": "", "bomb": "", "slip": "10", "wide": ""}
    told = Path("grades/files.csv").read_text()
    assert all(each in told for each in ("3 other archives", "over 1 MB", "outside", "UTF-16"))
    assert sorted(each.name for each in Path().iterdir()) == ["class", "grades", "hello.c"]


def test_edits_are_kept_and_one_student_can_be_regraded(cli):
    save({"ada/patch.py": HALF, "alan/patch.py": HALF})
    grade = "lab", "grade", "class", "--labs", "patch"
    assert cli(*grade)[0] == 0
    summary = [(row["marked"], row["full_marks"], row["mean"]) for row in table("summary.csv")]
    assert summary[1:3] == [("2", "2", "2"), ("2", "0", "0")]
    edited = Path("grades/grades.csv").read_text().replace("alan,4,4", "alan,4,7")
    save({"grades.csv": edited}, "grades")
    save({"ada/patch.py": GOOD, "alan/patch.py": GOOD})
    assert "grades-2.csv" in cli(*grade, "--only", "Ada")[1]
    assert totals("grades-2.csv") == {"ada": "10", "alan": "4"}
    assert Path("grades/grades.csv").read_text() == edited
    assert "did you mean: alan" in cli(*grade, "--only", "allan")[2]
    assert "other labs" in cli(*grade, "--only", "ada", "--seed", "x")[2]


COURSE = 'title = "Memory"\nlate_penalty = 10\n[[lab]]\nname = "patch"\npoints = 12.5\n'
CANVAS_ROSTER = (
    "\ufeffStudent,ID,SIS Login ID,Section,Quiz (7),Memory (8)\r\n    Points Possible,,,,5.00,25.00\r\n"
    '"Lovelace, Ada",101,ada,A,-1.5,\r\n"Hopper, Grace",102,gh,A,4,\r\n"Li, Jing",105,jl,A,,\r\n"Absent, Al",199,aa,A,3,\r\n'
)
MOODLE_ROSTER = (
    "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade)\n"
    "Participant 401,Ada Lovelace,Submitted,,100.00,-\nParticipant 403,Alan Turing,2 days late,,100.00,-\n"
)
GRADEBOOK = "First name;Last name;Email address\nZoe;Ng;z@example.org\nAl;Absent;a@example.org\n"


def test_marks_go_back_into_the_gradebooks_own_export(cli):
    save(
        {"c.toml": COURSE, "canvas.csv": CANVAS_ROSTER, "m.csv": MOODLE_ROSTER, "g.csv": GRADEBOOK},
        ".",
    )
    save(CANVAS, "canvas")
    save(MOODLE, "moodle")

    def uploaded(download, roster):
        assert cli("lab", "grade", download, "--course", "c.toml", "--roster", roster)[0] == 0
        return Path("grades/upload.csv").read_text("utf-8").splitlines()

    assert uploaded("canvas", "canvas.csv")[2:] == [
        '"Lovelace, Ada",101,ada,A,-1.5,25',
        '"Hopper, Grace",102,gh,A,4,22.5',
        '"Li, Jing",105,jl,A,,',
        '"Absent, Al",199,aa,A,3,',
    ]
    notes = {row["student"]: row["notes"] for row in table("grades.csv")}
    assert notes["Absent, Al"] == "sent nothing" and "roster" in notes["turingalan"]
    assert uploaded("moodle", "m.csv")[2] == "Participant 403,Alan Turing,2 days late,36,100.00,-"
    assert [each.split(";")[-1] for each in uploaded("moodle", "g.csv")] == ["Memory", "12.5", ""]


DOUBLE = """from exercises.kit import Lab, Property, Wrong, student
def doubles(n):
    if student("double", n) != 2 * n: raise Wrong("no")
LAB = Lab(20, "Double", ["Add"], [Property("any", 2.5, lambda r: (r.randint(1, 9),), doubles, 4)], [])"""


def test_every_command_follows_the_course(cli, monkeypatch):
    own = {"lab.py": DOUBLE, "double.py": "", "README.md": "**Points:** 2.5."}
    save(own, "my labs/double")
    course = f'seed = "hush"\n{COURSE}[[lab]]\nfolder = "my labs/double"\n'
    save({"course.toml": b"\xef\xbb\xbf" + course.replace("\n", "\r\n").encode()}, ".")
    assert cli("lab", "init", "work", "--course", "course.toml")[0] == 0
    assert "15 points" in cli("lab", "export", "gradescope", "--course", "course.toml")[1]
    assert "course/double/lab.py" in zipfile.ZipFile("autograder.zip").namelist()
    monkeypatch.chdir("work")
    assert sorted(each.name for each in Path().glob("[0-9]*")) == ["03-patch", "20-double"]
    assert not any(b"hush" in each.read_bytes() for each in Path().rglob("*") if each.is_file())
    text = Path("03-patch/README.md").read_text("utf-8")
    assert "**Points:** 12.5." in text and text.count("| 2.5 |") == 5 and "10%" in text
    save(
        {
            "03-patch/patch.py": GOOD,
            "old/patch.py": HALF,
            "20-double/double.py": "double = lambda n: 2 * n",
        },
        ".",
    )
    status, out, _ = cli("lab", "check", "--format", "json")
    assert (status, [each["score"] for each in json.loads(out)]) == (0, [12.5, 2.5])
    assert cli("lab", "list")[1].startswith("Memory\n 3  patch")
    assert "unknown lab 'guard'" in cli("lab", "check", "guard")[2]


@pytest.mark.parametrize(
    "text, told",
    [
        ('[[lab]]\nname = "gaurd"', "did you mean: guard"),
        ('titel = "x"\n[[lab]]\nname = "guard"', "did you mean: title"),
        ('[[lab]]\nname = "guard"\npoint = 3', "did you mean: points"),
        ('[[lab]]\nname = "guard"\npoints = -1', "more than 0"),
        ('[[lab]]\nname = "guard"\npoints = "ten"', "must be a number"),
        ('[[lab]]\nfolder = "nowhere"', "is not there"),
        ('[[lab]]\nname = "guard"\n[[lab]]\nname = "1"', "twice"),
        ('title = "x"', "names no lab"),
        ("[lab]", "[[lab]] tables"),
        ('[[lab]]\nname = "guard"\ndue = "2027-03-01"', "without quotes"),
        ('[[lab]]\nname = "guard"\n[late]\ngrace = 5', "grace_minutes"),
        ('[[lab]]\nname = "guard"\n[late]\npercent_a_day = 101', "from 0 to 100"),
        ('[[lab]]\nname = "guard"\n[extensions]\nada = 3', "extension for ada must be a date"),
    ],
)
def test_a_bad_course_is_refused(text, told, cli):
    save({"c.toml": text}, ".")
    status, _, error = cli("lab", "list", "--course", "c.toml")
    assert status == 2 and told in error and "c.toml" in error


def test_a_mistyped_folder_of_labs_is_an_error(cli, monkeypatch):
    monkeypatch.setenv("CARAT_SIM_LABS", "my-lbas")
    assert "my-lbas, but it is not a folder" in cli("lab", "list")[2]
