"""`carat-sim lab`: its arguments. `lab_actions.py` does the work, and is slow to import."""

from __future__ import annotations

import argparse
from pathlib import Path

from frontends.cli import options as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str, labs: str | None = None) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=summary, description=summary)
        if labs:
            added.add_argument("labs", nargs=labs, metavar="NAME", help="a lab's name or number")
        return added

    starting = action("init", "make a folder of labs, or add what it lacks")
    starting.add_argument("folder", type=Path, metavar="DIR")
    listing, checking = action("list", "list the labs"), action("check", "score your work", "*")
    for each in (listing, checking):
        each.add_argument("--format", choices=("text", "json"), default="text")
    action("hint", "show the next hint", "*")
    action("watch", "check a lab each time that its file is saved", "*")
    action("reset", "put the starter back, and keep your file as a backup", "+")
    opening = action("open", "open a program in the terminal UI, with your code plugged in")
    opening.add_argument("lab", metavar="NAME")
    opening.add_argument("run", nargs="?", metavar="PROGRAM")
    opening.add_argument("--at", type=int, metavar="STEP", help="stop before this step of a trace")
    tracing = action("trace", "print the inputs of a test, one step to a line")
    tracing.add_argument("lab", metavar="NAME")
    tracing.add_argument("trace", nargs="?", metavar="TRACE", help="without it, they are listed")
    quiz = action("quiz", "print pencil-and-paper problems, or write a class's sheets or a bank")
    quiz.add_argument("topic", nargs="?", metavar="TOPIC", help="one, or a comma list")
    quiz.add_argument("--secret", metavar="TEXT", help="what a class's questions follow from")
    quiz.add_argument("-o", dest="output", type=Path, help="default quiz, quiz.xml or quiz.zip")
    quiz.add_argument(
        "--format",
        choices=("text", "moodle", "qti"),
        default="text",
        help="write a question bank, as Moodle XML or as QTI for Canvas",
    )
    quiz.add_argument(
        "--variants", type=int, default=20, metavar="N", help="of each topic in a bank; default 20"
    )
    quiz.add_argument("--solve", action="store_true", help="also print the worked answer")
    for each in (opening, tracing, quiz):
        each.add_argument("--seed", type=int, default=0, metavar="N")
    grading = action("grade", "grade a class's download, zipped or not")
    grading.add_argument("folder", type=Path, metavar="DOWNLOAD")
    grading.add_argument(
        "--only", action="append", metavar="STUDENT", help="regrade this one, and keep the rest"
    )
    for each in (grading, quiz):
        each.add_argument("--roster", type=Path, metavar="FILE.csv", help="the gradebook's export")
    grading.add_argument(
        "--column",
        metavar="NAME",
        help="the gradebook's column to fill; the default is the lab's name, or the course's title",
    )
    shared.add_scheduler_option(grading)
    export = action("export", "write an autograder")
    export.add_argument("platform", choices=("gradescope",))
    for each, default in ((grading, "grades"), (export, "autograder.zip")):
        each.add_argument(
            "-o", dest="output", type=Path, default=default, help=f"default {default}"
        )
        each.add_argument("--labs", default="", metavar="A,B", help="the default is all of them")
    for each in (checking, grading, export):
        each.add_argument("--seed", help="any text; a secret one gives unseen cases")
    for each in (starting, listing, checking, grading, export):
        each.add_argument("--course", type=Path, metavar="FILE.toml", help="a course's own labs")


def command(options: argparse.Namespace) -> int:
    from frontends.cli import lab_actions

    status: int | None = getattr(lab_actions, f"{options.action}_action")(options)
    return status or 0
