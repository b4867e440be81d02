"""`carat-sim compare`."""

from __future__ import annotations

import argparse
import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from carat_sim import Config, LoadError, UsageError
from carat_sim.schemes.registry import BACKENDS
from frontends.cli import options as shared
from frontends.cli import output
from frontends.cli.progress import progress_bar

if TYPE_CHECKING:
    from carat_sim.experiments.compare import Workload

_FORMATS = ("table", "csv", "json", "html", *output.IMAGES)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_compiler_options(parser, files="*")
    shared.add_suite_option(parser)
    shared.add_run_options(parser)
    shared.add_scheduler_option(parser)
    add = parser.add_argument_group(
        "comparing (--backend takes a comma list; the default is all)"
    ).add_argument
    add("--sweep", action="append", default=[], metavar="KEY=A,B,C", help="vary a setting")
    shared.add_phase_option(add)
    add("--format", choices=_FORMATS, help="the default follows -o's extension, or is table")
    add("-o", dest="output", type=Path, metavar="OUT", help="write to a file")
    parser.set_defaults(formats=_FORMATS)


def _sweeps(texts: list[str]) -> dict[str, list[str]]:
    """A key that is swept twice gets both lists."""
    sweeps: dict[str, list[str]] = {}
    for text in texts:
        key, _, values = text.partition("=")
        if not values:
            raise UsageError(f"--sweep takes KEY=A,B,C, not '{text}'")
        sweeps.setdefault(key.strip().lower(), []).extend(map(str.strip, values.split(",")))
    return sweeps


def _workloads(options: argparse.Namespace) -> list[Workload]:
    from carat_sim.experiments.compare import Workload
    from carat_sim.experiments.suites import read_suite

    if bool(options.files) == bool(options.suite):
        raise UsageError("compare takes a program's files, or else --suite FILE.toml")
    if not options.suite:
        programs = [shared.load_program(options, options.files)]
        programs += (shared.load_program(options, [each]) for each in options.spawn)
        arguments = tuple(options.guest_arguments)
        return [
            Workload(programs[0].name, tuple(programs), arguments, shared.piped_input(programs))
        ]
    if any(
        (options.guest_arguments, options.include, options.define, options.cflags, options.spawn)
    ):
        raise UsageError("a suite's programs get their arguments and flags from its file")
    return [
        Workload(each.name, (each.load(options.optimize),), each.args, each.stdin)
        for each in read_suite(options.suite)
    ]


def command(options: argparse.Namespace) -> int:
    # This is slow to import, and no other command needs it.
    from carat_sim.experiments.compare import compare, variants

    output.check(options, [*options.files, *options.spawn, options.config, options.suite])
    config = shared.config_from(options)
    sweeps = _sweeps(options.sweep)
    backends = options.backend.split(",") if options.backend else list(BACKENDS)
    chosen = variants(replace(config, backend=backends[0]), backends, sweeps)
    for key in sweeps:
        if not any(key in each.swept for each in chosen):
            shared.say(f"warning: none of these back ends has {key}, so it is not swept")
    workloads = [replace(each, phase=options.phase) for each in _workloads(options)]
    name = options.suite.stem if options.suite else workloads[0].name
    total = len(chosen) * len(workloads)
    with progress_bar(f"{total} runs") as advance:
        comparison = compare(name, workloads, chosen, lambda: advance(total), options.scheduler)
    if all(run["error"] for run in comparison["runs"]):
        raise LoadError(comparison["runs"][0]["error"])
    _write(comparison, options, config)
    return 0 if comparison["agree"] else 1


def _settings(config: Config) -> str:
    usual = vars(Config()) | {"backend": config.backend, "settings": config.settings}
    given = {key: value for key, value in vars(config).items() if value != usual[key]}
    listed = [f"{key} = {value}" for key, value in {**given, **config.settings}.items()]
    return "; ".join([*listed, "otherwise the defaults"]) if listed else "the defaults"


def _write(comparison: dict[str, Any], options: argparse.Namespace, config: Config) -> None:
    from visualize import comparison as drawing
    from visualize.pages import Origin

    makers: output.Makers = {
        "csv": lambda: drawing.as_csv(comparison),
        "json": lambda: json.dumps(comparison, indent=2) + "\n",
        "html": lambda: drawing.as_html(comparison, Origin(options.typed, _settings(config))),
        **{kind: partial(drawing.as_image, comparison, kind) for kind in output.IMAGES},
    }
    chosen = output.write(options, makers, lambda console: drawing.print_table(comparison, console))
    if chosen != "table" and not comparison["agree"]:
        shared.say(f"warning: the output differs under {', '.join(comparison['differing'])}")
