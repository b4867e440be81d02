"""Checking one submission of one lab."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from carat_sim import CaratSimError
from exercises.kit import Lab, Outcome, plugged_in
from exercises.submission import Submission, Wrong

MAX_SOURCE = 1 << 20
_DEEPEST = 6  # folders, between a submission and its files
Result = dict[str, Any]


def _named(folder: Path | zipfile.Path, name: str, depth: int) -> Iterator[Path | zipfile.Path]:
    inside: list[Path | zipfile.Path] = [*folder.iterdir()]
    for each in sorted(inside, key=lambda each: each.name):
        if each.name.startswith((".", "__")) or (isinstance(each, Path) and each.is_symlink()):
            continue
        if each.is_file() and each.name.lower() == name.lower():
            yield each
        elif each.is_dir() and depth and not (each / "pyvenv.cfg").exists():
            yield from _named(each, name, depth - 1)


def source_in(submission: Path, lab: Lab) -> bytes:
    """The lab's file, wherever in a folder or a zip it is, and however it was saved."""
    name, versions = lab.starter.name, dict[bytes, str]()
    try:
        root = submission if submission.is_dir() else zipfile.Path(submission)
        for each in _named(root, name, _DEEPEST):
            with each.open("rb") as stream:
                if len(data := stream.read(MAX_SOURCE + 1)) > MAX_SOURCE:
                    raise Wrong(f"{name} is larger than the limit of {MAX_SOURCE >> 20} MB")
            place = str(each).removeprefix(str(root)).lstrip("/\\")
            versions[data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")] = place
    except (OSError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise Wrong(f"the submission cannot be read: {error}") from None
    if len(versions) > 1:  # an untouched starter beside the work is no rival to it
        versions.pop(lab.starter.read_bytes().replace(b"\r\n", b"\n"), None)
    if len(versions) > 1:
        raise Wrong(f"there are different files named {name}: {', '.join(versions.values())}")
    if not versions:
        raise Wrong(f"{name} is missing")
    if (source := next(iter(versions))).startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Wrong(f"{name} is saved as UTF-16; save it as UTF-8")
    return source


def submission_of(lab: Lab, source: bytes) -> Submission:
    return Submission(lab.starter.name, source, lab.seconds, lab.preamble)


def check(lab: Lab, source: bytes, seed: str = "") -> Result:
    outcomes = []
    with plugged_in(submission := submission_of(lab, source)):
        for test in lab.tests:
            submission.printed = ""
            try:
                outcome = test(lab, Random(f"{seed} {lab.name} {test.name}")) or Outcome(1)
            except CaratSimError as error:
                printed = f"\nYour code printed: {submission.printed.rstrip()}"
                outcome = Outcome(0, f"{error}{printed * bool(submission.printed)}")
            outcomes.append(outcome)
    return result_of(lab, outcomes)


def check_folder(lab: Lab, folder: Path, seed: str = "") -> Result:
    try:
        return check(lab, source_in(folder, lab), seed)
    except Wrong as wrong:
        return nothing_for(lab, str(wrong))


def nothing_for(lab: Lab, why: str) -> Result:
    return result_of(lab, [Outcome(0, why)] * len(lab.tests))


def result_of(lab: Lab, outcomes: list[Outcome]) -> Result:
    tests: list[Result] = [
        {
            "name": test.name,
            "score": int(test.points * outcome.share),
            "max_score": test.points,
            "message": outcome.message,
        }
        for test, outcome in zip(lab.tests, outcomes, strict=True)
    ]
    # A place on the leaderboard is only for code that passes every test that is not a measure.
    is_correct = all(each.share == 1 or each.measure is not None for each in outcomes)
    return {
        "name": lab.name,
        "title": lab.title,
        "score": sum(each["score"] for each in tests),
        "max_score": lab.points,
        "measure": next((o.measure for o in outcomes if o.measure and is_correct), None),
        "tests": tests,
    }


def as_text(result: Result) -> str:
    lines, told = [f"{result['name']}: {result['score']}/{result['max_score']}"], set()
    for test in result["tests"]:
        verdict = "ok  " if test["score"] == test["max_score"] else "FAIL"
        lines.append(f"  {verdict} {test['score']:>2}/{test['max_score']:<2} {test['name']}")
        message = "(as above)" if test["message"] in told else test["message"]
        lines += (f"             {line}" for line in message.splitlines())
        told |= {test["message"]} - {""}
    return "\n".join(lines)
