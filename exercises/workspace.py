"""A student's folder of labs. Nothing here ever writes over a student's file."""

from __future__ import annotations

import json
from dataclasses import replace
from itertools import count
from pathlib import Path

from carat_sim import UsageError
from carat_sim.files import write_atomically
from exercises.catalogue import folder_name
from exercises.course import Course, read_course
from exercises.handouts import handout
from exercises.kit import Lab

FORMAT = 1
_MARKER = ".carat-labs.json"
_COURSE = ".carat-course"
_WELCOME = """Each folder is one lab: read its README.md, and edit the file beside it. Then:

    carat-sim lab list           the labs
    carat-sim lab check NAME     your score, and what is wrong
    carat-sim lab watch          check each time that you save
    carat-sim lab hint NAME      the next hint
    carat-sim lab open NAME      a program in the terminal UI, with your code plugged in
    carat-sim lab trace NAME     the inputs of a test, for the labs that have traces
    carat-sim lab reset NAME     start again; your file is kept as a backup

Your Python runs in a process of its own, and cannot import the simulator. The file is run afresh
for each call, so a global variable does not last from one call to the next. You may add helper
functions. What your code printed is shown with a failure. It can read only its lab's own files.
"""


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def around(cls, folder: Path) -> Workspace:
        for each in (folder, *folder.parents):
            if (each / _MARKER).is_file():
                return cls(each)
        raise UsageError("this is not a lab folder; make one with `carat-sim lab init DIR`")

    def file_of(self, lab: Lab) -> Path:
        return self.root / folder_name(lab) / lab.starter.name

    def course(self) -> Course:
        """The one that it was made for. Its seed and its extensions are never kept here."""
        path = self.root / _COURSE / "course.toml"
        return read_course(path if path.is_file() else None)

    def remember(self, course: Course) -> None:
        for name, data in course.for_students().items():
            (path := self.root / _COURSE / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, data)

    def fill(self, course: Course) -> tuple[int, int]:
        """Add whatever is missing. Returns how many files were added, and how many kept."""
        files = {self.root / _MARKER: json.dumps({"format": FORMAT, "hints": {}}).encode()}
        files[self.root / "README.md"] = f"# {course.title}\n\n{_WELCOME}".encode()
        for lab in course.labs:
            folder = self.file_of(lab).parent
            files[folder / "README.md"] = handout(lab, course).encode()
            for name in (lab.starter.name, *lab.extras):
                files[folder / name] = (lab.folder / name).read_bytes()
        missing = [path for path in files if not path.exists() and not path.is_symlink()]
        for path in missing:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, files[path])
        return len(missing), len(files) - len(missing)

    def is_started(self, lab: Lab) -> bool:
        path = self.file_of(lab)
        return path.is_file() and path.read_bytes().split() != lab.starter.read_bytes().split()

    def reset(self, lab: Lab) -> Path | None:
        """Returns where the student's work went."""
        path = self.file_of(lab)
        backup = None
        if path.is_file() and path.read_bytes() != lab.starter.read_bytes():
            names = (path.with_name(f"{path.name}.backup-{number}") for number in count(1))
            path.rename(backup := next(each for each in names if not each.exists()))
        self.fill(replace(self.course(), labs=[lab]))
        return backup

    def next_hints(self, lab: Lab) -> list[str]:
        """All the hints that have been given, and one more."""
        try:
            state = json.loads((self.root / _MARKER).read_text(encoding="utf-8-sig"))
            version = state["format"]
            given = int(state["hints"].get(lab.name, 0))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UsageError(f"{_MARKER} is damaged; delete it, and run `lab init .`") from None
        if version != FORMAT:
            raise UsageError(f"this lab folder is from a newer carat-sim (its format is {version})")
        state["hints"][lab.name] = given = min(given + 1, len(lab.hints))
        write_atomically(self.root / _MARKER, json.dumps(state).encode())
        return list(lab.hints[:given])
