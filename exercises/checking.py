"""Checking one submission of one lab."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

from carat_sim import CaratSimError
from exercises.catalogue import folder_name
from exercises.kit import Lab, Outcome, Withheld, plugged_in, tidy
from exercises.marking.archives import Item
from exercises.marking.finding import Upload, find, passed_over_note
from exercises.submission import Submission, Wrong

Result = dict[str, Any]


def source_in(folder: Path, lab: Lab) -> tuple[bytes, str]:
    """The lab's file in one student's folder, and a note of any other that was passed over."""
    usual = folder / folder_name(lab) / lab.starter.name
    place = usual if usual.is_file() else folder
    found = find([Upload(Item.at(place), place.name)], [lab])
    versions = found.versions.get(lab.name, [])
    if len(versions) > 1:
        places = ", ".join(each.shown for each in versions)
        raise Wrong(f"there are different files named {lab.starter.name}: {places}")
    if not versions:
        raise Wrong(found.problems.get(lab.name, f"{lab.starter.name} is missing"))
    return versions[0].source, passed_over_note(lab, versions[0].shown, found)


def submission_of(lab: Lab, source: bytes) -> Submission:
    extras = {name: (lab.folder / name).read_bytes() for name in lab.extras}
    return Submission(lab.starter.name, source, lab.seconds, lab.preamble, extras)


def outcomes_of(lab: Lab, source: bytes, seed: str = "") -> list[Outcome]:
    outcomes: list[Outcome] = []
    with plugged_in(submission := submission_of(lab, source)):
        for test in lab.tests:
            submission.printed = ""
            earlier = zip(lab.tests, outcomes[: test.needs], strict=False)
            if failed := next((each for each, outcome in earlier if outcome.share < 1), None):
                outcomes.append(Outcome(0, f"this counts only once '{failed.name}' passes"))
                continue
            try:
                outcome = test(lab, Random(f"{seed} {lab.name} {test.name}")) or Outcome(1)
            except CaratSimError as error:
                outcome = Outcome(0, str(error))
            if outcome.message and (printed := submission.printed.rstrip()):
                outcome = replace(
                    outcome, message=f"{outcome.message}\nYour code printed: {printed}"
                )
            outcomes.append(outcome)
    return outcomes


def check(lab: Lab, source: bytes, seed: str = "") -> Result:
    return result_of(lab, outcomes_of(lab, source, seed))


def check_folder(lab: Lab, folder: Path, seed: str = "") -> Result:
    try:
        source, note = source_in(folder, lab)
        return check(lab, source, seed) | ({"note": note} if note else {})
    except Wrong as wrong:
        return nothing_for(lab, str(wrong))


def nothing_for(lab: Lab, why: str) -> Result:
    return result_of(lab, [Outcome(0, why)] * len(lab.tests))


def added_up(scores: Iterable[float]) -> float:
    return tidy(sum(scores))


def _part_of(points: float, share: float) -> float:
    """Rounded down to a hundredth, so that only a whole share gets all the points."""
    return points if share >= 1 else tidy(math.floor(round(100 * points * share, 6)) / 100)


def result_of(lab: Lab, outcomes: list[Outcome]) -> Result:
    tests: list[Result] = [
        {
            "name": test.name,
            "score": _part_of(points, outcome.share),
            "max_score": points,
            "message": outcome.message,
        }
        for test, points, outcome in zip(lab.tests, lab.test_points, outcomes, strict=True)
    ]
    for test, entry in zip(lab.tests[::-1][: lab.private], tests[::-1], strict=False):
        entry["private"] = "withheld" if isinstance(test, Withheld) else "run"
    # A place on the leaderboard is only for code that passes every test that is not a measure.
    is_correct = all(each.share == 1 or each.measure is not None for each in outcomes)
    return {
        "name": lab.name,
        "title": lab.title,
        "score": added_up(each["score"] for each in tests),
        "max_score": lab.points,
        "measure": next((o.measure for o in outcomes if o.measure and is_correct), None),
        "tests": tests,
    }


def has_lost_marks(result: Result) -> bool:
    """In the tests that could be run."""
    tests = (each for each in result["tests"] if each.get("private") != "withheld")
    return any(each["score"] < each["max_score"] for each in tests)


def penalised(result: Result, percent: float) -> Result:
    score = tidy(round(result["score"] * (100 - percent) / 100, 2)) if percent else result["score"]
    return result | {"score": score, "late_penalty": tidy(result["score"] - score)}


def as_text(result: Result) -> str:
    late = (
        f", after {result['late_penalty']} off for lateness" if result.get("late_penalty") else ""
    )
    lines = [f"{result['name']}: {result['score']}/{result['max_score']}{late}"]
    lines += [f"  {result['note']}"] if "note" in result else []
    told = set()
    for test in result["tests"]:
        verdict = "part" if test["score"] else "FAIL"
        if test["score"] == test["max_score"]:
            verdict = "ok  "
        elif test.get("private") == "withheld":
            verdict = "?   "
        lines.append(f"  {verdict} {test['score']:>2}/{test['max_score']:<2} {test['name']}")
        message = "(as above)" if test["message"] in told else test["message"]
        lines += (f"             {line}" for line in message.splitlines())
        told |= {test["message"]} - {""}
    return "\n".join(lines)
