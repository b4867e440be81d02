"""One problem for practice, or a sheet and a key for each student of a class."""

from __future__ import annotations

import hmac
from collections.abc import Callable
from pathlib import Path
from random import Random

from carat_sim import UsageError
from carat_sim.config import choose
from carat_sim.files import write_atomically
from carat_sim.reports.text import printable
from exercises.marking.results import file_names
from exercises.marking.roster import Roster
from exercises.quizzes import contiguous, guards, moving, paging, tables
from exercises.quizzes.problem import Problem
from visualize.spreadsheets import as_csv

TOPICS: dict[str, Callable[[Random], Problem]] = {
    "page-expansion": moving.page_expansion,
    "patching": moving.patching,
    "guard-placement": guards.guard_placement,
    "page-walks": tables.page_walk,
    "mini-sst": tables.mini_sst,
    "plb-tags": tables.plb_tag,
    "permission-entries": tables.permission_entries,
    "replacement": paging.replacement,
    "tlb-reach": paging.tlb_reach,
    "page-table-size": paging.page_table_size,
    "access-time": paging.access_time,
    "segments": contiguous.segments,
    "fragmentation": contiguous.fragmentation,
}
# A seed must keep its question, so the forms that are harder to guess are only for a class.
_FOR_A_CLASS = TOPICS | {
    "page-expansion": moving.page_expansion_with_holes,
    "guard-placement": guards.longer_guard_placement,
    "permission-entries": tables.permission_entries_that_fit,
}


def topic_named(name: str) -> str:
    typed = name.strip().lower().replace("_", "-").replace(" ", "-").removesuffix("-entries")
    begun = [topic for topic in TOPICS if topic.startswith(typed.rstrip("s"))]
    return begun[0] if len(begun) == 1 else choose("topic", name.strip(), TOPICS)


def for_practice(topic: str, seed: int) -> Problem:
    return TOPICS[topic](Random(f"{topic} {seed}"))


def practice(topics: list[str], seed: int, is_solved: bool) -> str:
    parts = []
    for number, topic in enumerate(topics, 1):
        problem = for_practice(topic, seed)
        heading = [f"{number}. {topic}", ""] if len(topics) > 1 else []
        answer = ["", "Answer:", *problem.answer] if is_solved else []
        parts.append("\n".join([*heading, *problem.question, *answer]))
    return "\n\n".join(parts)


def for_student(topic: str, who: str, secret: str) -> Problem:
    """No `--seed` gives this stream, and neither does another student's sheet give it away."""
    key, message = (each.encode(errors="replace") for each in (secret, f"{topic} {who}"))
    return _FOR_A_CLASS[topic](Random(hmac.digest(key, message, "sha256")))


def _page(name: str, problems: dict[str, Problem], is_key: bool) -> str:
    lines = [f"{'Key' if is_key else 'Quiz'} for {name}"]
    for number, (topic, problem) in enumerate(problems.items(), 1):
        lines += ["", f"{number}. {topic}", "", *problem.question]
        lines += ["", "Answer:", *problem.answer] if is_key else []
    return printable("\n".join(lines)) + "\n"


def write(roster: Roster, topics: list[str], secret: str, folder: Path) -> None:
    files = {}
    rows = []
    labels = list(map(roster.label, roster.people))
    for person, label, name in zip(roster.people, labels, file_names(labels), strict=True):
        problems = {topic: for_student(topic, person.identity, secret) for topic in topics}
        files[folder / "sheets" / name] = _page(label, problems, is_key=False).encode()
        files[folder / "keys" / name] = _page(label, problems, is_key=True).encode()
        rows.append({"student": label} | {t: each.result for t, each in problems.items()})
    files[folder / "keys" / "answers.csv"] = as_csv(rows).encode()
    for path, data in files.items():
        # A late enrolment only adds lines.
        if path.exists() and not set(path.read_bytes().splitlines()) <= set(data.splitlines()):
            raise UsageError(f"{path} is there already, and is different; choose another -o")
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
