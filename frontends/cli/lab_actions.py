"""What each action of `carat-sim lab` does."""

from __future__ import annotations

import json
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from random import Random

from carat_sim import UsageError
from carat_sim.config import choose
from carat_sim.debugger import Session
from carat_sim.files import write_atomically
from carat_sim.reports.text import printable
from exercises import checking, gradescope, grading, quiz
from exercises.catalogue import all_labs, folder_name, labs_named
from exercises.kit import Lab, plugged_in
from exercises.workspace import Workspace
from frontends.cli import options as shared
from frontends.cli import tui
from frontends.cli.progress import progress_bar

_POLL_SECONDS = 0.4  # file events do not arrive on WSL's mounts


def _here() -> Workspace:
    return Workspace.around(Path.cwd())


def init_action(options: Namespace) -> None:
    added, kept = Workspace(options.folder).fill(all_labs())
    print(f"{options.folder}: added {added} files{f', and left {kept} as they were' * bool(kept)}.")
    print(f"Go there, read {folder_name(all_labs()[0])}/README.md, and run `carat-sim lab watch`.")


def list_action(options: Namespace) -> None:
    try:
        started = {lab.name for lab in all_labs() if _here().is_started(lab)}
    except UsageError:  # the list is of use outside a lab folder too
        started = set()
    rows = [
        {
            "name": lab.name,
            "number": lab.number,
            "title": lab.title,
            "file": f"{folder_name(lab)}/{lab.starter.name}",
            "max_score": lab.points,
            "started": lab.name in started,
        }
        for lab in all_labs()
    ]
    if options.format == "json":
        return print(json.dumps(rows, indent=2))
    for row in rows:
        print(
            "{number:>2}  {name:<11} {title}".format(**row) + "  (started)" * bool(row["started"])
        )
    return None


def check_action(options: Namespace) -> int:
    workspace, results = _here(), []
    for lab in labs_named(options.labs):
        results.append(checking.check_folder(lab, workspace.root, options.seed))
        if options.format == "text":
            print(printable(checking.as_text(results[-1])), flush=True)
    if options.format == "json":
        print(json.dumps(results, indent=2))
    return int(any(each["score"] < each["max_score"] for each in results))


def _current(workspace: Workspace) -> Lab:
    """The lab whose folder we are in, or else the first that is not finished."""
    labs = all_labs()
    for lab in labs:
        if Path.cwd().name == folder_name(lab):
            return lab
    for lab in labs:
        if not workspace.is_started(lab):
            return lab
        if checking.check_folder(lab, workspace.root)["score"] < lab.points:
            return lab
    return labs[-1]


def hint_action(options: Namespace) -> None:
    workspace = _here()
    for lab in labs_named(options.labs) if options.labs else [_current(workspace)]:
        for number, hint in enumerate(workspace.next_hints(lab), 1):
            print(f"{lab.name}, hint {number} of {len(lab.hints)}: {hint}")


def watch_action(options: Namespace) -> None:
    workspace, labs = _here(), labs_named(options.labs)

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
        before, seen = seen, {lab.name: contents(lab) or seen[lab.name] for lab in labs}
        due = [lab for lab in labs if seen[lab.name] != before[lab.name]]


def reset_action(options: Namespace) -> None:
    for lab in labs_named(options.labs):
        backup = _here().reset(lab)
        kept = f" Your file is now {folder_name(lab)}/{backup.name}." if backup else ""
        print(f"{lab.name} has its starter again.{kept}")


def open_action(options: Namespace) -> int:
    (lab,) = labs_named([options.lab])
    runs = {run.name: run for run in lab.runs}
    run = runs[choose("program", options.run or lab.runs[0].name, runs)]
    with plugged_in(checking.submission_of(lab, checking.source_in(_here().root, lab))):
        config = replace(run.config, seed=options.seed)
        return tui.show(Session(run.program(), config, args=run.args))


def quiz_action(options: Namespace) -> None:
    if not options.topic:
        return print("\n".join(quiz.TOPICS))
    typed = options.topic.lower().replace("_", "-").replace(" ", "-").removesuffix("-entries")
    begun = [name for name in quiz.TOPICS if name.startswith(typed.rstrip("s"))]
    topic = begun[0] if len(begun) == 1 else choose("topic", options.topic, quiz.TOPICS)
    question, answer = quiz.TOPICS[topic](Random(f"{topic} {options.seed}"))
    return print("\n".join([*question, *(["", "Answer:", *answer] if options.solve else [])]))


def _assigned(options: Namespace) -> list[Lab]:
    return labs_named([name.strip() for name in options.labs.split(",") if name.strip()])


def grade_action(options: Namespace) -> None:
    submissions = grading.submissions_in(options.folder, options.output)
    options.output.mkdir(parents=True, exist_ok=True)
    with progress_bar(f"{len(submissions)} submissions") as advance:
        grades = grading.grade(
            submissions, _assigned(options), options.seed, options.scheduler, advance
        )
    grading.write(grades, options.output)
    print(f"Graded {len(grades)} submissions into {options.output / 'grades.csv'}, with reports.")


def export_action(options: Namespace) -> None:
    shared.check_output(options.output, [])
    write_atomically(
        options.output, gradescope.autograder(labs := _assigned(options), options.seed)
    )
    print(f"Wrote {options.output}. Give the assignment {sum(lab.points for lab in labs)} points.")
