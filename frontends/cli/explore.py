"""`carat-sim explore`."""

from __future__ import annotations

import argparse
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from carat_sim import UsageError
from carat_sim.files import cache_folder, unused_path, write_atomically
from carat_sim.reports.text import printable
from frontends.cli import options as shared

if TYPE_CHECKING:
    from carat_sim.testing import Exploration


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_compiler_options(parser)
    shared.add_run_options(parser)
    add = parser.add_argument_group("searching").add_argument
    add("-o", dest="output", type=Path, metavar="OUT.caratrec", help="where a recording goes")
    add("--check", default="output", metavar="WHAT", help="output (default), or only the status")
    add("--seconds", type=float, default=40, metavar="N", help="the time budget (default 40)")
    add("--runs", type=int, default=1000, metavar="N", help="schedules to try (default 1000)")
    parser.usage = "carat-sim explore FILE... [options] [-- ARGS]"


def _show_progress(so_far: Exploration) -> None:
    doing = "shrinking" if so_far.difference else "searching"
    line = f"{doing}: {so_far.runs:,} schedules in {so_far.seconds:.0f} s (Ctrl-C stops)"
    print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)


def command(options: argparse.Namespace) -> int:
    from hypothesis.configuration import set_hypothesis_home_dir  # slow to import

    set_hypothesis_home_dir(cache_folder() / "hypothesis")
    from carat_sim.testing import explore
    from visualize.narration import count

    if not options.seconds > 0 or options.runs < 1:
        raise UsageError("--seconds and --runs must be more than 0")
    if options.output and options.output.suffix.lower() not in (".caratrec", ""):
        raise UsageError(f"a recording's name must end in .caratrec, and {options.output} does not")
    config = shared.config_from(options)
    shared.check_outputs([options.output], options, config)
    program = shared.load_program(options, options.files)
    others = [shared.load_program(options, [each]) for each in options.spawn]
    is_terminal = sys.stderr.isatty()
    try:
        found = explore(
            program, config, args=options.guest_arguments, others=others,
            stdin=shared.piped_input([program, *others]), check=options.check,
            seconds=options.seconds, runs=options.runs,
            progress=_show_progress if is_terminal else bool,
        )  # fmt: skip
    finally:
        print("\r\x1b[K" if is_terminal else "", end="", file=sys.stderr, flush=True)

    tried = f"{count(found.runs, 'schedule')}, with {count(found.events, 'event')}"
    tried += f", in {found.seconds:.1f} s"
    if not found.difference:
        budget = " That used up the time budget." if found.is_out_of_time else ""
        print(f"No run differs from the plain one. Tried {tried}.{budget}")
        return 0
    path = options.output or unused_path(Path(program.name).name, "caratrec")
    write_atomically(path, found.recording)
    events = "; ".join(found.schedule)
    cause = f"Found: {events}. Then" if events else "Found: with no added event,"
    print(printable(f"{cause} the program {found.difference}."))
    print(found.report, end="\n" if found.report else "")
    print(f"Tried {tried}. Step through it with: carat-sim tui {shlex.quote(str(path))}")
    return 1
