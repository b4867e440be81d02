"""Grading a class: every lab of every student, in parallel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from carat_sim.experiments.jobs import Failure, run_jobs
from exercises.catalogue import BUNDLED, lab_in
from exercises.checking import Result, added_up, outcomes_of, penalised, result_of
from exercises.course import Course
from exercises.kit import Lab, Outcome
from exercises.lateness import Verdict
from exercises.marking.downloads import Student
from exercises.marking.finding import Found, Version, find, passed_over_note

Job = tuple[str, bytes, str]


@dataclass
class Record:
    """One student's. A lab that has no result was not marked, which is not the same as 0."""

    name: str
    id: str = ""
    results: dict[str, Result] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what an instructor should look at
    files: list[tuple[str, str]] = field(default_factory=list)  # and what became of each

    @property
    def total(self) -> float | None:
        return added_up(each["score"] for each in self.results.values()) if self.results else None


def _job(job: Job) -> list[Outcome]:
    folder, source, seed = job
    return outcomes_of(lab_in(BUNDLED / folder), source, seed)


def _job_for(lab: Lab, version: Version, seed: str) -> Job:
    """A bundled lab goes by its name, since a cluster's worker may have the package elsewhere."""
    return lab.name if lab.folder.parent == BUNDLED else str(lab.folder), version.source, seed


def _record(
    student: Student, found: Found, course: Course, done: dict[Job, list[Outcome] | Failure]
) -> Record:
    record = Record(student.name, student.id)
    for lab in course.labs:
        marked = []
        for version in found.versions.get(lab.name, []):
            outcomes = done[_job_for(lab, version, course.seed)]
            if isinstance(outcomes, Failure):
                found.problems[lab.name] = f"the check could not finish: {outcomes.reason}"
                found.pass_over(lab, version.shown, found.problems[lab.name])
                continue
            result = result_of(lab, outcomes) | {"file": version.shown}
            late = course.lateness(lab, version.upload.timing, student.extensions)
            marked.append((penalised(result, late.percent) if late.note else result, late))
        if marked:
            _keep_the_best(lab, marked, found, record)
        else:
            problem = found.problems.get(lab.name, f"not found ({lab.starter.name} is missing)")
            record.notes.append(f"{lab.name}: {problem}")
            if lab.name not in found.problems and (note := passed_over_note(lab, "", found)):
                record.notes.append(note)
    if found.is_incomplete:
        record.notes.append("something could not be opened: see files.csv")
    record.files += ((name, f"skipped: {reason}") for name, reason in found.skipped)
    return record


def _keep_the_best(
    lab: Lab, marked: list[tuple[Result, Verdict]], found: Found, record: Record
) -> None:
    best, late = max(marked, key=lambda each: each[0]["score"])
    record.results[lab.name] = best
    for result, _ in marked:
        fate = f"used for {lab.name}" if result is best else "skipped: another did as well"
        record.files.append((result["file"], fate))
    if others := ", ".join(result["file"] for result, _ in marked if result is not best):
        record.notes.append(
            f"{lab.name}: there are different files, and {best['file']} did no worse than {others}"
        )
    if note := passed_over_note(lab, best["file"], found):
        record.notes.append(note)
    if late.note:
        record.notes.append(f"{lab.name}: {late.note}")


def grade(
    students: list[Student],
    course: Course,
    scheduler: str | None,
    progress: Callable[[int], object],
) -> dict[str, Record]:
    found = {each.key: find(each.uploads, course.labs) for each in students}
    # The same file gets the same grade, so the many untouched starters are checked once.
    jobs = sorted(
        {
            _job_for(lab, version, course.seed)
            for each in found.values()
            for lab in course.labs
            for version in each.versions.get(lab.name, [])
        }
    )
    results = run_jobs(_job, jobs, scheduler, lambda job, result: progress(len(jobs)))
    done = dict(zip(jobs, results, strict=True))
    return {each.key: _record(each, found[each.key], course, done) for each in students}
