"""`carat-sim run`."""

from __future__ import annotations

import argparse
import json
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, cast

from carat_sim import Config, Event, LoadError, Simulator, UsageError
from carat_sim.files import replacing, write_atomically
from carat_sim.kernel.files.terminal import CHANNELS
from carat_sim.reports.callgrind import as_callgrind
from frontends.cli import options as shared
from frontends.cli import working_set
from frontends.cli.options import say

TRACE_FORMAT = 1
_QUIET_SECONDS = 2.0  # before the progress line first appears
_SECONDS_PER_SLICE = 0.25


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_compiler_options(parser)
    shared.add_run_options(parser)
    shared.add_output_options(parser)
    add = parser.add_argument
    add("--syscalls", type=Path, metavar="FILE", help="write each system call, as strace does")
    shared.add_phase_option(add)
    working_set.add_arguments(parser)
    parser.usage = "carat-sim run FILE... [options] [-- ARGS]"


class _Progress:
    """One line on a terminal, cleared whenever the guest is about to write."""

    def __init__(self) -> None:
        self._started = self._last_output = time.monotonic()
        self._is_shown = False
        self._at_line_start = True

    def show(self, instructions: int) -> None:
        now = time.monotonic()
        if self._at_line_start and now - self._last_output > _QUIET_SECONDS:
            rate = instructions / (now - self._started) / 1e6
            sys.stderr.write(
                f"\r{instructions:,} instructions, {rate:.1f} million a second (Ctrl-C stops)\x1b[K"
            )
            sys.stderr.flush()
            self._is_shown = True

    def clear(self, coming: bytes = b"\n") -> None:
        if self._is_shown:
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()
        self._is_shown, self._at_line_start = False, coming.endswith(b"\n")
        self._last_output = time.monotonic()


class _SharedTerminal:
    """A guest stream that shares its terminal with the progress line."""

    def __init__(self, stream: BinaryIO, progress: _Progress) -> None:
        self._stream, self._progress = stream, progress
        self.flush, self.isatty = stream.flush, stream.isatty

    def write(self, data: bytes) -> int:
        self._progress.clear(data)
        return self._stream.write(data)


def command(options: argparse.Namespace) -> int:
    config = _with_terminal(shared.config_from(options))
    outputs = [options.stats, options.trace, options.profile, options.accesses, options.syscalls]
    shared.check_outputs([*outputs, options.working_set], options, config)
    if options.phase and not options.stats:
        raise UsageError("--phase says what --stats is to count, so give that too")
    watcher = working_set.Watcher(options) if options.working_set else None
    program, *others = (
        shared.load_program(options, files)
        for files in (options.files, *([f] for f in options.spawn))
    )
    for each in (program, *others):
        if each.warnings:
            say(each.warnings)
    progress = _Progress() if sys.stderr.isatty() else None
    stdout, stderr = (
        cast(BinaryIO, _SharedTerminal(stream, progress))
        if progress and stream.isatty()
        else stream
        for stream in (sys.stdout.buffer, sys.stderr.buffer)
    )
    stdin = sys.stdin.buffer if sys.stdin else b""
    with ExitStack() as cleanup:
        endings = cleanup.enter_context(_ending_by_signals())
        trace, accesses, syscalls = (
            cleanup.enter_context(replacing(path)) if path else None
            for path in (options.trace, options.accesses, options.syscalls)
        )
        results = options.stats, options.profile, options.working_set
        places = {path: path.resolve() for path in results if path}
        simulator = Simulator(
            program, config, args=options.guest_arguments, stdin=stdin, stdout=stdout,
            stderr=stderr, profile=bool(options.profile), accesses=accesses, syscalls=syscalls,
            working_set=bool(watcher),
        )  # fmt: skip
        for other in others:
            simulator.spawn(other)
        if trace:
            _start_trace(simulator, trace)
        try:
            _run(simulator, watcher.run if watcher else Simulator.run, progress)
        finally:
            simulator.interrupt()  # does nothing if the run ended by itself
            phase = options.phase if options.phase in simulator.phases else None
            if options.stats and phase == options.phase:
                text = json.dumps(simulator.stats(phase), indent=2) + "\n"
                _write_result(options.stats, places, text.encode())
            if watcher:
                _write_result(options.working_set, places, watcher.result(program.name))
            if options.profile:
                text = as_callgrind(simulator.profile(), options.typed)
                _write_result(options.profile, places, text.encode(errors="replace"))
    for report in simulator.reports():
        say(report)
    for name, reason in simulator.lost_writes.items():
        say(f"error: some of what the program wrote to {name} is lost: {reason}")
    if options.phase and not endings:
        simulator.stats(options.phase)  # if there was none, this says so
    if endings:
        return 128 + endings[0]
    return simulator.status or (LoadError.status if simulator.lost_writes else 0)


def _with_terminal(config: Config) -> Config:
    """Which streams are a terminal is an input of the run, so a setting can overrule it."""
    found = [name for name in CHANNELS if (stream := getattr(sys, name)) and stream.isatty()]
    return replace(config, settings={"kernel.terminal": found or "none", **config.settings})


@contextmanager
def _ending_by_signals() -> Iterator[list[int]]:
    """`kill`, or closing the terminal, ends a run as Ctrl-C does. Yields the signals that came."""
    endings: list[int] = []

    def end(number: int, frame: object) -> None:
        endings.append(number)
        if len(endings) == 1:  # a second must not cut short the saving
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    known = (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name))
    numbers = [each for each in known if is_main and signal.getsignal(each) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, end)
    try:
        yield endings
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _write_result(path: Path, places: dict[Path, Path], data: bytes) -> None:
    if path.resolve() != places[path]:  # the guest can make links, if the folder is mounted
        raise LoadError(f"will not write {path}, which became a link during the run")
    write_atomically(path, data)


def _start_trace(simulator: Simulator, trace: BinaryIO) -> None:
    def write(event: Event) -> None:
        record = {"event": event.kind, "instruction": event.instruction, **event.data}
        trace.write(json.dumps(record).encode() + b"\n")

    write(Event("start", 0, {"format": TRACE_FORMAT}))
    for each in simulator.allocations():
        facts = {"type": each.kind, "address": each.address, "size": each.size, "name": each.name}
        write(Event("allocate", 0, {"allocation": each.id, **facts}))
    simulator.subscribe(write)


def _run(
    simulator: Simulator,
    run: Callable[[Simulator, int | None], int | None],
    progress: _Progress | None,
) -> None:
    with suppress(KeyboardInterrupt):
        count = 10_000 if progress else None
        started = time.monotonic()
        while run(simulator, count) is None and progress and count:
            progress.show(simulator.instructions)
            elapsed = time.monotonic() - started
            started = time.monotonic()
            count = count * 2 if elapsed < _SECONDS_PER_SLICE else count // 2 + 1
    if progress:
        progress.clear()
