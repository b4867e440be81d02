"""`carat-sim reproduce`."""

from __future__ import annotations

import argparse
import json
from functools import partial
from pathlib import Path

from carat_sim import UsageError
from carat_sim.config import choose
from frontends.cli import options as shared
from frontends.cli import output
from frontends.cli.progress import progress_bar

_FORMATS = ("table", "csv", "json", "html", "md", *output.IMAGES)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="the default is all of them")
    parser.add_argument("--list", action="store_true", help="list the experiments")
    parser.add_argument("--quick", action="store_true", help="use smaller inputs")
    shared.add_suite_option(parser)
    parser.add_argument("--format", choices=_FORMATS, help="the default follows -o, or is table")
    parser.add_argument("-o", dest="output", type=Path, metavar="OUT", help="write to a file")
    parser.set_defaults(formats=_FORMATS)
    shared.add_scheduler_option(parser)


def command(options: argparse.Namespace) -> int:
    # These are slow to import, and no other command needs them.
    from carat_sim.experiments.reproduce import EXPERIMENTS, reproduce
    from carat_sim.experiments.scale import Scale
    from carat_sim.experiments.suites import read_suite
    from visualize import reproduction, spreadsheets
    from visualize.pages import Origin

    usable = [name for name, each in EXPERIMENTS.items() if each.takes_suite or not options.suite]
    names = dict.fromkeys(choose("experiment", each, EXPERIMENTS) for each in options.names)
    if unusable := [each for each in names if each not in usable]:
        raise UsageError(
            f"{unusable[0]} has programs of its own; --suite is for {', '.join(usable)}"
        )
    chosen = [EXPERIMENTS[name] for name in names or usable]
    if options.list:
        print("\n".join(f"{each.name:<19} {each.source}" for each in chosen))
        return 0
    output.check(options, [options.suite])
    scale = Scale(options.quick, tuple(read_suite(options.suite)) if options.suite else ())
    with progress_bar(f"{len(chosen)} experiments") as advance:
        reports = reproduce(chosen, scale, options.scheduler, advance)

    claims = [claim for report in reports for claim in report["claims"]]
    own = f"our own programs at -O2, with {scale.pick('small, quick', 'full-size')} inputs"
    origin = Origin(options.typed, f"the programs of {options.suite}" if options.suite else own)
    makers: output.Makers = {
        "csv": lambda: spreadsheets.as_csv(list(map(reproduction.as_row, claims))),
        "json": lambda: json.dumps(claims, indent=2) + "\n",
        "html": lambda: reproduction.as_html(reports, origin),
        "md": lambda: reproduction.as_markdown(reports, origin),
        **{kind: partial(reproduction.as_image, reports, kind) for kind in output.IMAGES},
    }
    output.write(options, makers, lambda console: reproduction.print_tables(reports, console))
    errors = dict.fromkeys(error for report in reports for error in report["errors"])
    for error in errors:
        shared.say(f"error: {error}")
    return int(bool(errors))
