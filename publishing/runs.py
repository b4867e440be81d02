"""The runs that the book's outputs and numbers come from. They start in `docs/book/programs`."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import cache
from types import SimpleNamespace
from typing import Any

from carat_sim import Config, Simulator, instrumented_ir, load
from carat_sim.debugger import Session
from carat_sim.reports.timing import IDEAL
from publishing.listings import ROOT, fenced, table

PROGRAMS = ROOT / "docs" / "book" / "programs"


@cache
def printed(command: str) -> str:
    """What `carat-sim COMMAND` writes to a terminal, on either stream."""
    done = subprocess.run(
        [sys.executable, "-m", "frontends.cli", *shlex.split(command)],
        env=os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode not in (2, 125), done.stdout
    return done.stdout


def console(*commands: str, most: int = 99) -> str:
    lines = []
    for command in commands:
        output = [line.rstrip() for line in printed(command).splitlines()]
        lines += [f"$ carat-sim {command}", *output[:most], *["..."] * (len(output) > most)]
    return fenced("console", "\n".join(lines))


def addresses(command: str) -> list[int]:
    return [int(each, 16) for each in re.findall(r"0x[0-9a-f]+", printed(command))]


def _config(options: dict[str, Any]) -> Config:
    """`set` has the settings, as they are typed: "a=1 b=2"."""
    pairs = (each.split("=") for each in options.pop("set", "").split())
    return Config(settings=dict(pairs), **options)


def start(program: str, *args: object, **options: Any) -> Simulator:
    return Simulator(load(program), _config(options), args=list(map(str, args)))


@cache
def run(program: str, *args: object, **options: Any) -> Simulator:
    simulator = start(program, *args, **options)
    simulator.run()
    return simulator


def stats(program: str, *args: object, phase: str | None = None, **options: Any) -> Any:
    """With attributes for keys."""
    found = run(program, *args, **options).stats(phase)
    assert found["exit_status"] == 0, found["fault"]
    return json.loads(json.dumps(found), object_hook=lambda each: SimpleNamespace(**each))


def overhead(figures: Any) -> float:
    """The share by which a run's cycles exceed those of the ideal machine."""
    ideal = sum(getattr(figures.cycles, each) for each in IDEAL)
    return float(figures.cycles.total / ideal - 1)


def stopped(program: str, text: str, **options: Any) -> Session:
    """A run that is about to do the first line with this text in it."""
    session = Session(load(program), _config(options), stdin=b"")
    ((file, source),) = session.program.sources.items()
    session.break_at(file, source[: source.index(text)].count("\n") + 1)
    while session.stopped_by != "breakpoint":
        assert session.status is None
        session.step("breakpoint")
    return session


def rows_of(session: Session | Simulator, title: str) -> list[tuple[str, ...]]:
    return list(next(each for each in session.describe() if each.title == title).rows)


def described(session: Session | Simulator, title: str) -> str:
    """One of the back end's own tables."""
    found = next(each for each in session.describe() if each.title == title)
    return table(found.columns, found.rows)


def with_guards(program: str, function: str, **options: Any) -> str:
    """A function's IR, without its debug information."""
    text = instrumented_ir(load(program), _config(options))
    found = re.search(rf"^define [^\n]*@{function}\(.*?^}}", text, re.DOTALL | re.MULTILINE)
    assert found
    return fenced("llvm", re.sub(r",? (!dbg !\d+|#\d+|align \d+|noundef|internal)", "", found[0]))


def working_set(program: str, window: int) -> list[tuple[int, int]]:
    simulator = Simulator(load(program), Config(backend="paging"), working_set=True)
    points = []
    while simulator.run(window) is None:
        points.append((simulator.instructions, simulator.pages_used()))
    return points


def after_a_crash(program: str, instructions: int, *args: object) -> str:
    """What a second run prints, when the first lost power."""
    with tempfile.TemporaryDirectory() as folder:
        start(program, *args, mount=folder, set=f"toast.crash_at={instructions}").run()
        second = start(program, mount=folder)
        second.run()
    return second.output.decode().strip()


def entries(simulator: Simulator, addresses: Iterable[int]) -> list[tuple[int, int, int, str]]:
    """What walks of the page table would read: each step's address, level, slot and meaning."""
    pages = simulator._kernel.bus.backend.table  # type: ignore[attr-defined]
    steps = ((address, step) for address in addresses for step in pages.steps(1, address))
    return [(at, e.level, e.slot, pages.describe_entry(e.entry, e.level)) for at, e in steps]
