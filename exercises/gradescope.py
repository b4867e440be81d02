"""Gradescope's autograder: the zip that an instructor uploads, and what runs inside it."""

from __future__ import annotations

import hashlib
import json
import sys
from base64 import urlsafe_b64encode
from dataclasses import replace
from datetime import datetime, timedelta
from importlib import metadata
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from carat_sim.files import write_atomically
from carat_sim.reports.text import printable
from exercises.checking import Result, added_up, check_folder, nothing_for, penalised
from exercises.course import Course, contents_of, read_course
from exercises.lateness import Timing
from exercises.marking.names import letters, spellings

_HERE = Path(__file__).parent
_PACKAGES = ("carat_sim", "exercises", "frontends", "visualize")


def _zipped(files: dict[str, bytes]) -> bytes:
    with ZipFile(archive := BytesIO(), "w") as zipped:
        for name, data in files.items():
            entry = ZipInfo(name)
            entry.create_system = 3  # Unix, whose permissions make the scripts executable
            entry.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            zipped.writestr(entry, data, ZIP_DEFLATED)
    return archive.getvalue()


def wheel() -> tuple[str, bytes]:
    """Of the very code that is running, which needs neither a checkout nor a build tool."""
    installed = metadata.distribution("carat-sim")
    stem = f"carat_sim-{installed.version}"
    files = {n: d for name in _PACKAGES for n, d in contents_of(_HERE.with_name(name)).items()}
    for name in ("METADATA", "entry_points.txt"):
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{stem}.dist-info/WHEEL"] = (
        b"Wheel-Version: 1.0\nGenerator: carat-sim\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    digests = {n: urlsafe_b64encode(hashlib.sha256(d).digest()).decode() for n, d in files.items()}
    rows = [f"{n},sha256={digests[n].rstrip('=')},{len(d)}\n" for n, d in files.items()]
    files[f"{stem}.dist-info/RECORD"] = "".join([*rows, f"{stem}.dist-info/RECORD,,\n"]).encode()
    return f"{stem}-py3-none-any.whl", _zipped(files)


def autograder(course: Course) -> bytes:
    files = {
        name: (_HERE / "gradescope_files" / name).read_bytes().replace(b"\r\n", b"\n")
        for name in ("setup.sh", "run_autograder")
    }
    files |= {f"course/{name}": data for name, data in course.packed().items()}
    return _zipped(files | dict([wheel()]))


def _results(results: list[Result]) -> dict[str, Any]:
    tests = [
        {
            "name": f"{result['name']}: {test['name']}",
            "score": test["score"],
            "max_score": test["max_score"],
            "status": "passed" if test["score"] == test["max_score"] else "failed",
            "output": printable(test["message"]),
            "output_format": "text",
        }
        | ({"visibility": "after_published"} if "private" in test else {})
        for result in results
        for test in result["tests"]
    ]
    leaderboard = [
        {"name": f"{each['name']}: modelled cost", "value": each["measure"], "order": "asc"}
        for each in results
        if each["measure"]
    ]
    score = added_up(each["score"] for each in results)
    lost = added_up(each.get("late_penalty", 0) for each in results)
    lines = [f"This was late, which cost {lost} points."] if lost else []
    output = printable("\n".join([*lines, *(each["note"] for each in results if "note" in each)]))
    return {"score": score, "output": output, "tests": tests, "leaderboard": leaderboard}


def _timing(facts: dict[str, Any]) -> Timing:
    own = ((user.get("assignment") or {}).get("due_date") for user in facts.get("users", []))
    own_date = max(filter(None, own), key=datetime.fromisoformat, default=None)  # with extensions
    usual_date = facts.get("assignment", {}).get("due_date")
    if not (due := own_date or usual_date):
        return Timing()
    time, deadline = datetime.fromisoformat(facts["created_at"]), datetime.fromisoformat(due)
    late_by = max(time - deadline, timedelta())
    return Timing(time, bool(late_by), late_by, deadline if due != usual_date else None)


def _extensions(course: Course, facts: dict[str, Any]) -> list[datetime]:
    """Those of any member of the group that sent it."""
    names = set()
    for user in facts.get("users", []):
        email = user.get("email") or ""
        names |= spellings(user.get("name") or "")
        names |= {
            letters(each) for each in (email, email.partition("@")[0], str(user.get("sid") or ""))
        }
    return [due for who, due in course.extensions.items() if letters(who) in names - {""}]


def run_autograder(root: Path) -> None:
    """The results are written after each lab, so that running out of time loses only the rest."""
    course = read_course(root / "source" / "course" / "course.toml")
    metadata_path = root / "submission_metadata.json"
    facts = json.loads(metadata_path.read_bytes()) if metadata_path.is_file() else {}
    if due := facts.get("assignment", {}).get("due_date"):
        course = replace(course, due=datetime.fromisoformat(due))
    timing, extensions = _timing(facts), _extensions(course, facts)
    results = [nothing_for(lab, "the grader stopped before this lab") for lab in course.labs]
    for index, lab in enumerate(course.labs):
        result = check_folder(lab, root / "submission", course.seed)
        results[index] = penalised(result, course.lateness(lab, timing, extensions).percent)
        write_atomically(root / "results" / "results.json", json.dumps(_results(results)).encode())


if __name__ == "__main__":
    run_autograder(Path(sys.argv[1]))
