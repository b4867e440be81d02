"""`carat-sim compare`."""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from carat_sim import LoadError, Program, UsageError
from carat_sim.protection.registry import BACKENDS
from frontends.cli import options as shared
from frontends.cli import output
from frontends.cli.progress import progress_bar

_FORMATS = ("table", "csv", "json", "html")
_READERS = ("scanf", "__isoc99_scanf", "vscanf", "getchar", "getchar_unlocked", "gets", "read")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_compiler_options(parser)
    shared.add_run_options(parser)
    shared.add_scheduler_option(parser)
    add = parser.add_argument_group(
        "comparing (--backend takes a comma list; the default is all)"
    ).add_argument
    add("--sweep", action="append", default=[], metavar="KEY=A,B,C", help="vary a setting")
    add("--format", choices=_FORMATS, help="the default follows -o's extension, or is table")
    add("-o", dest="output", type=Path, metavar="OUT", help="write to a file")


def _sweeps(texts: list[str]) -> dict[str, list[str]]:
    sweeps = {}
    for text in texts:
        key, _, values = text.partition("=")
        if not values:
            raise UsageError(f"--sweep takes KEY=A,B,C, not '{text}'")
        sweeps[key.strip()] = [each.strip() for each in values.split(",")]
    return sweeps


def _input_for(programs: list[Program]) -> bytes:
    """Every run needs the same input, so read it all first; but only if a program can want any."""
    modules = [program.module for program in programs]
    reads = any(
        each.variables.keys() & {"stdin", "_ZNSt3__13cinE"} or each.declared.keys() & _READERS
        for each in modules
    )
    if reads and sys.stdin and sys.stdin.isatty():
        shared.say("note: every run gets empty input; redirect a file to give them some")
    return sys.stdin.buffer.read() if reads and sys.stdin and not sys.stdin.isatty() else b""


def command(options: argparse.Namespace) -> int:
    # This is slow to import, and no other command needs it.
    from carat_sim.experiments.compare import Workload, compare, variants

    shared.check_output(options.output, [*options.files, *options.spawn, options.config])
    config = shared.config_from(options)
    backends = options.backend.split(",") if options.backend else list(BACKENDS)
    chosen = variants(replace(config, backend=backends[0]), backends, _sweeps(options.sweep))
    programs = [
        shared.load_program(options, files)
        for files in (options.files, *([each] for each in options.spawn))
    ]
    workload = Workload(tuple(programs), tuple(options.guest_arguments), _input_for(programs))
    with progress_bar(f"{len(chosen)} runs") as advance:
        comparison = compare(workload, chosen, lambda: advance(len(chosen)), options.scheduler)
    if all(run["error"] for run in comparison["runs"]):
        raise LoadError(comparison["runs"][0]["error"])
    _write(comparison, options)
    return 0 if comparison["agree"] else 1


def _write(comparison: dict[str, Any], options: argparse.Namespace) -> None:
    from visualize import comparison as drawing

    texts = {
        "csv": lambda: drawing.as_csv(comparison),
        "json": lambda: json.dumps(comparison, indent=2) + "\n",
        "html": lambda: drawing.as_html(comparison),
    }
    chosen = output.write(options, texts, lambda console: drawing.print_table(comparison, console))
    if chosen != "table" and not comparison["agree"]:
        shared.say(f"warning: the output differs under {', '.join(comparison['differing'])}")
