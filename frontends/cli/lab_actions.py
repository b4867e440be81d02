"""What each action of `carat-sim lab` does."""

from __future__ import annotations

import json
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from carat_sim import UsageError
from carat_sim.config import choose
from carat_sim.debugger import Session
from carat_sim.files import write_atomically
from carat_sim.reports.text import printable
from exercises import checking, gradescope
from exercises.catalogue import BUNDLED, PRIVATE, folder_name
from exercises.checking import added_up
from exercises.course import Course, read_course
from exercises.kit import Lab, Trace, plugged_in
from exercises.marking.roster import Roster
from exercises.quizzes import banks, sheets
from exercises.workspace import Workspace
from frontends.cli import lab_grade, tui
from frontends.cli import options as shared

_MOST_VARIANTS = 200
_POLL_SECONDS = 0.4  # file events do not arrive on WSL's mounts


def _here() -> Workspace:
    return Workspace.around(Path.cwd())


def _workspace_if_any() -> Workspace | None:
    try:
        return _here()
    except UsageError:
        return None


def _course(options: Namespace, workspace: Workspace | None = None) -> Course:
    """The command line overrides the course, which a lab folder remembers."""
    path, seed = getattr(options, "course", None), getattr(options, "seed", None)
    course = workspace.course() if workspace and not path else read_course(path)
    names = getattr(options, "labs", [])
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",") if name.strip()]
    return replace(course.only(names), seed=course.seed if seed is None else seed)


def init_action(options: Namespace) -> None:
    workspace = Workspace(options.folder)
    course = _course(options, workspace)
    if options.course:
        workspace.remember(course)
    added, kept = workspace.fill(course)
    left = f", and left {kept} as they were" if kept else ""
    print(f"{options.folder}: added {added} files{left}.")
    if own := [lab.name for lab in course.labs if options.course and lab.folder.parent != BUNDLED]:
        print(f"It has a copy of the tests of {', '.join(own)}, but for those in {PRIVATE}/.")
    print(f"Go there, read a lab's handout, such as {folder_name(course.labs[0])}/README.md,")
    print("and run `carat-sim lab watch`.")


def list_action(options: Namespace) -> None:
    workspace = _workspace_if_any()
    course = _course(options, workspace)
    rows = [
        {
            "name": lab.name,
            "number": lab.number,
            "title": lab.title,
            "file": f"{folder_name(lab)}/{lab.starter.name}",
            "max_score": lab.points,
            "started": bool(workspace and workspace.is_started(lab)),
        }
        for lab in course.labs
    ]
    if options.format == "json":
        return print(json.dumps(rows, indent=2))
    if course.title != Course.title:
        print(printable(course.title))
    for row, lab in zip(rows, course.labs, strict=True):
        points = "" if lab.worth is None else f", {lab.points} points"
        started = "  (started)" if row["started"] else ""
        print(f"{lab.number:>2}  {lab.name:<11} {lab.title}{points}{started}")
    return None


def check_action(options: Namespace) -> int:
    workspace = _here()
    results = []
    course = _course(options, workspace)
    for lab in course.labs:
        results.append(checking.check_folder(lab, workspace.root, course.seed))
        if options.format == "text":
            print(printable(checking.as_text(results[-1])), flush=True)
    if options.format == "json":
        print(json.dumps(results, indent=2))
    return int(any(map(checking.has_lost_marks, results)))


def _current(workspace: Workspace) -> Lab:
    """The lab whose folder we are in, or else the first that is not finished."""
    labs = workspace.course().labs
    for lab in labs:
        if Path.cwd().name == folder_name(lab):
            return lab
    for lab in labs:
        if not workspace.is_started(lab):
            return lab
        if checking.has_lost_marks(checking.check_folder(lab, workspace.root)):
            return lab
    return labs[-1]


def hint_action(options: Namespace) -> None:
    workspace = _here()
    for lab in _course(options, workspace).labs if options.labs else [_current(workspace)]:
        for number, hint in enumerate(workspace.next_hints(lab), 1):
            print(f"{lab.name}, hint {number} of {len(lab.hints)}: {hint}")


def watch_action(options: Namespace) -> None:
    workspace = _here()
    labs = _course(options, workspace).labs

    def contents(lab: Lab) -> bytes | None:
        try:
            return workspace.file_of(lab).read_bytes()
        except OSError:  # an editor is replacing it
            return None

    seen = {lab.name: contents(lab) for lab in labs}
    due = labs if options.labs else [_current(workspace)]
    while True:
        for lab in due:
            print(printable(checking.as_text(checking.check_folder(lab, workspace.root))))
            print("Waiting for you to save a file. Ctrl-C stops.\n", flush=True)
        time.sleep(_POLL_SECONDS)
        before = seen
        seen = {lab.name: contents(lab) or seen[lab.name] for lab in labs}
        due = [lab for lab in labs if seen[lab.name] != before[lab.name]]


def reset_action(options: Namespace) -> None:
    for lab in _course(options, _here()).labs:
        backup = _here().reset(lab)
        kept = f" Your file is now {folder_name(lab)}/{backup.name}." if backup else ""
        print(f"{lab.name} has its starter again.{kept}")


def open_action(options: Namespace) -> int:
    (lab,) = _here().course().only([options.lab]).labs
    if not lab.runs:
        raise UsageError(f"{lab.name} has no program to open")
    runs = {run.name: run for run in lab.runs}
    name = choose("program", options.run or lab.runs[0].name, [*runs, *lab.traces])
    trace = lab.traces[name](options.seed) if name in lab.traces else Trace([], runs[name])
    if not (run := trace.run):
        raise UsageError(f"{name} is no program; `lab trace {lab.name} {name}` prints it")
    if options.at and not 0 < options.at <= len(trace.lines):
        raise UsageError(f"--at is a step of a trace, and {name} has {len(trace.lines)} steps")
    source, _ = checking.source_in(_here().root, lab)
    with plugged_in(checking.submission_of(lab, source)):
        config = replace(run.config, seed=options.seed)
        session = Session(run.program(), config, args=run.args, stdin=run.stdin or None)
        if options.at:
            _go_to_step(session, trace.breakpoint(options.at), lab.starter.name)
        return tui.show(session)


def _go_to_step(session: Session, stop: tuple[str, int, str], own_file: str) -> None:
    """To its first line in the student's file, or else to the driver's line before it."""
    session.break_at(*stop)
    session.step("breakpoint")
    session.clear(*stop[:2])
    start = session.moment
    while session.status is None and session.evaluate(stop[2]).text in ("1", "true"):
        if Path(session.frames()[0].file).name == own_file:
            return
        session.step("line into")
    session.go_to(start)


def trace_action(options: Namespace) -> None:
    (lab,) = _course(options, _workspace_if_any()).only([options.lab]).labs
    if not lab.traces:
        raise UsageError(f"{lab.name} has no traces")
    if not options.trace:
        return print("\n".join(lab.traces))
    trace = lab.traces[choose("trace", options.trace, lab.traces)](options.seed)
    numbered = (f"{number:>5}  {line}" for number, line in enumerate(trace.lines, 1))
    return print("\n".join(numbered if trace.run else trace.lines))


def quiz_action(options: Namespace) -> None:
    named = [each for each in (options.topic or "").split(",") if each.strip()]
    topics = list(dict.fromkeys(map(sheets.topic_named, named))) or list(sheets.TOPICS)
    if options.format != "text":
        _export_quiz(options, topics)
    elif options.roster or options.secret:
        if not (options.roster and options.secret):
            raise UsageError("a class's sheets need both --roster and --secret")
        roster, folder = Roster(options.roster), options.output or Path("quiz")
        sheets.write(roster, topics, options.secret, folder)
        print(f"Wrote {len(roster.people)} sheets and their keys to {folder}.")
    else:
        print(sheets.practice(topics, options.seed, options.solve) if named else "\n".join(topics))


def _export_quiz(options: Namespace, topics: list[str]) -> None:
    if not options.secret:
        raise UsageError("a question bank needs --secret TEXT, or any student could make its key")
    if options.roster:
        raise UsageError(f"with --format {options.format}, the platform deals the questions out")
    if not 0 < options.variants <= _MOST_VARIANTS:
        raise UsageError(f"--variants is from 1 to {_MOST_VARIANTS}")
    suffix, write = banks.FORMATS[options.format]
    output = options.output or Path(f"quiz{suffix}")
    if output.suffix.lower() != suffix:
        raise UsageError(f"--format {options.format} writes a {suffix} file, not {output}")
    shared.check_output(output, [])
    write_atomically(output, write(banks.bank(topics, options.secret, options.variants)))
    print(f"Wrote {output}, with {options.variants} questions on each of: {', '.join(topics)}.")


def grade_action(options: Namespace) -> None:
    lab_grade.grade(options, _course(options))


def export_action(options: Namespace) -> None:
    shared.check_output(options.output, [options.course])
    course = _course(options)
    write_atomically(options.output, gradescope.autograder(course))
    points = added_up(lab.points for lab in course.labs)
    print(f"Wrote {options.output}. Give the assignment {points} points.")
