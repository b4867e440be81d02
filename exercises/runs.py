"""Real programs with a student's code in them, and the traces that drive some of those."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import carat_sim
from carat_sim import Config, Program, Simulator
from exercises.plugging import current
from exercises.submission import Wrong
from exercises.symbols import Symbols, symbols_of
from exercises.worker import MOST_SHOWN

_MOST_STEPS = 2_000_000
_HARMLESS = (
    "printf",
    "puts",
    "putchar",
    "fprintf",
    "fputs",
    "fwrite",
    "stderr",
    "abort",
    "__assert_fail",
)


@dataclass(frozen=True)
class Run:
    """A real program, with the student's code in the simulator."""

    name: str
    files: tuple[str | Path, ...]
    config: Config
    args: tuple[str, ...] = ()
    stdin: bytes = b""
    steps: int = _MOST_STEPS
    is_quiet: bool = False  # it prints nothing, so any output is the student's, to be shown

    def program(self) -> Program:
        """The file name `@` stands for the submission, when that is C."""
        files = (_own_file() if each == "@" else each for each in self.files)
        try:
            return carat_sim.load(*files, confined=current.get().folder)
        except carat_sim.LoadError as error:
            raise Wrong(_without_folder(error)) from None

    def finish(
        self,
        config: Config | None = None,
        profile: bool = False,
        prepare: Callable[[Simulator], object] = bool,
    ) -> Simulator:
        config = config or self.config
        settings = {"check.memory": "off", **config.settings}
        config = replace(config, max_steps=self.steps, settings=settings)
        program = self.program()
        simulator = Simulator(program, config, args=self.args, stdin=self.stdin, profile=profile)
        prepare(simulator)
        while simulator.run(max(20_000, simulator.instructions // 8)) is None:
            if len(simulator.output) > 1 << 20:
                raise Wrong("the program printed more than 1 MB")
        if self.is_quiet:
            printed = simulator.output + simulator.buffered + simulator.error_output
            current.get().printed = printed[-MOST_SHOWN:].decode(errors="replace")
        return simulator


@dataclass(frozen=True)
class Trace:
    """The inputs of a test, which `lab trace` prints and `lab open` replays."""

    lines: Sequence[str]  # one for each step
    run: Run | None = None  # a driver that takes the steps, and counts them in `driver_done`
    marker: str = ""  # text on the line of the driver where a step calls the student's code

    def breakpoint(self, step: int) -> tuple[str, int, str]:
        """A file, a line and a condition, to stop before a step. The first is step 1."""
        assert self.run
        driver = Path(self.run.files[0])
        lines = driver.read_text(encoding="utf-8").splitlines()
        line = next(number for number, text in enumerate(lines, 1) if self.marker in text)
        return driver.name, line, f"driver_done == {step - 1}"


def replay_advice(lab: str, trace: str, seed: int, step: int = 0) -> str:
    which = f"{lab} {trace}" + (f" --seed {seed}" if seed else "")
    stop = f" --at {step}" if step else ""
    return f"The trace: carat-sim lab trace {which}\nSee it: carat-sim lab open {which}{stop}"


def driver_variable(simulator: Simulator, name: str) -> bytes:
    (found,) = (each for each in simulator.allocations() if each.name == f"global 'driver_{name}'")
    return simulator.read(found.address, found.size)


def _without_folder(error: Exception) -> str:
    return str(error).replace(str(current.get().folder / "x")[:-1], "")[:1500]


def _own_file() -> Path:
    return current.get().folder / current.get().name


def _own_symbols() -> Symbols:
    try:
        return symbols_of(_own_file())
    except carat_sim.LoadError as error:
        raise Wrong(_without_folder(error)) from None


def allow_only(*calls: str) -> None:
    """The student's C may call these outside itself, and a few that help with debugging."""
    if others := sorted(_own_symbols().undefined - {*calls, *_HARMLESS}):
        raise Wrong(f"it uses {others[0]}; this lab allows only {', '.join(calls)} and printf")


def global_bytes() -> int:
    """What the variables of the student's C take, static ones included."""
    return _own_symbols().variable_bytes


def ending(simulator: Simulator) -> str:
    if not simulator.faults:
        return f"exits with {simulator.status}"
    fault = simulator.faults[0]
    if fault.kind == "steps":
        return f"runs for more than {simulator.instructions:,} instructions"
    place = fault.location
    return f"has a {fault.kind} fault{f' at {Path(place.file).name}:{place.line}' if place else ''}"
