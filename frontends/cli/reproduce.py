"""`carat-sim reproduce`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from carat_sim.config import choose
from frontends.cli import options as shared
from frontends.cli import output
from frontends.cli.progress import progress_bar

_FORMATS = ("table", "csv", "json", "html", "md")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="the default is all of them")
    parser.add_argument("--list", action="store_true", help="list the experiments")
    parser.add_argument("--quick", action="store_true", help="use smaller inputs")
    parser.add_argument("--format", choices=_FORMATS, help="the default follows -o, or is table")
    parser.add_argument("-o", dest="output", type=Path, metavar="OUT", help="write to a file")
    shared.add_scheduler_option(parser)


def command(options: argparse.Namespace) -> int:
    # These are slow to import, and no other command needs them.
    from carat_sim.experiments.reproduce import EXPERIMENTS, reproduce
    from visualize import reproduction, spreadsheets

    names = dict.fromkeys(choose("experiment", each, EXPERIMENTS) for each in options.names)
    chosen = [EXPERIMENTS[name] for name in names or EXPERIMENTS]
    if options.list:
        print("\n".join(f"{each.name:<18} {each.source}" for each in chosen))
        return 0
    shared.check_output(options.output, [])
    with progress_bar(f"{len(chosen)} experiments") as advance:
        reports = reproduce(chosen, options.quick, options.scheduler, advance)
    claims = [claim for report in reports for claim in report["claims"]]
    typed = " ".join(["carat-sim reproduce", *names, *["--quick"] * options.quick, "--format md"])
    texts = {
        "csv": lambda: spreadsheets.as_csv(claims),
        "json": lambda: json.dumps(claims, indent=2) + "\n",
        "html": lambda: reproduction.as_html(reports),
        "md": lambda: reproduction.as_markdown(reports, typed),
    }
    output.write(options, texts, lambda console: reproduction.print_tables(reports, console))
    for error in (errors := [error for report in reports for error in report["errors"]]):
        shared.say(f"error: {error}")
    return int(bool(errors))
