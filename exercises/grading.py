"""Grading a class: every lab of every submission, in parallel."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from carat_sim import UsageError
from carat_sim.experiments.jobs import Failure, run_jobs
from carat_sim.files import write_atomically
from carat_sim.reports.text import printable
from exercises.catalogue import labs_named
from exercises.checking import Result, as_text, check, nothing_for, source_in
from exercises.kit import Lab
from exercises.submission import Wrong
from visualize.spreadsheets import as_csv

Grades = dict[str, list[Result]]


def submissions_in(folder: Path, output: Path) -> dict[str, Path]:
    """Each folder or zip is one student's."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    found: dict[str, Path] = {}
    for each in sorted(folder.iterdir()):
        is_submission = each.is_dir() or each.suffix.lower() == ".zip"
        if (
            is_submission
            and not each.name.startswith((".", "__"))
            and each.resolve() != output.resolve()
        ):
            name = each.name if each.is_dir() or each.stem in found else each.stem
            found[name] = each
    if not found:
        raise UsageError(
            f"{folder} has no submissions: it needs a folder or a zip for each student"
        )
    return found


def _job(job: tuple[str, bytes, str]) -> Result:
    name, source, seed = job
    return check(labs_named([name])[0], source, seed)


def grade(
    submissions: dict[str, Path],
    labs: list[Lab],
    seed: str,
    scheduler: str | None,
    progress: Callable[[int], object],
) -> Grades:
    sources: dict[tuple[str, str], bytes | Wrong] = {}
    for student, path in submissions.items():
        for lab in labs:
            try:
                sources[student, lab.name] = source_in(path, lab)
            except Wrong as wrong:
                sources[student, lab.name] = wrong
    # The same file gets the same grade, so the many untouched starters are checked once.
    jobs = sorted({(lab, s, seed) for (_, lab), s in sources.items() if isinstance(s, bytes)})
    results = run_jobs(_job, jobs, scheduler, lambda job, result: progress(len(jobs)))
    done = dict(zip(jobs, results, strict=True))

    def result_for(student: str, lab: Lab) -> Result:
        if isinstance(source := sources[student, lab.name], Wrong):
            return nothing_for(lab, str(source))
        result = done[lab.name, source, seed]
        if isinstance(result, Failure):
            return nothing_for(lab, f"the check could not finish: {result.reason}")
        return result

    return {student: [result_for(student, lab) for lab in labs] for student in submissions}


def write(grades: Grades, output: Path) -> None:
    (output / "reports").mkdir(parents=True, exist_ok=True)
    rows, leaders = [], []
    for student, results in grades.items():
        total, most = (sum(each[key] for each in results) for key in ("score", "max_score"))
        scores = {each["name"]: each["score"] for each in results}
        rows.append({"student": student, **scores, "total": total, "max_total": most})
        leaders += [(r["name"], r["measure"], student) for r in results if r["measure"]]
        report = "\n\n".join([f"{student}: {total}/{most}", *map(as_text, results)])
        write_atomically(output / "reports" / f"{student}.txt", f"{printable(report)}\n".encode())
    write_atomically(output / "grades.csv", as_csv(rows).encode(errors="replace"))
    board = [
        {"lab": lab, "student": who, "modelled_cost": cost} for lab, cost, who in sorted(leaders)
    ]
    write_atomically(output / "leaderboard.csv", as_csv(board).encode(errors="replace"))
