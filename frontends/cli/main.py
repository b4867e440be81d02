"""The entry point: picks the command, and turns errors into messages and exit statuses."""

from __future__ import annotations

import argparse
import os
import shlex
import sys
from collections.abc import Callable, Sequence

from carat_sim import CaratSimError, LoadError
from frontends.cli import compare, demo, explore, lab, listings, reproduce, run, streams, tui
from frontends.cli import compile as compiling
from frontends.cli.options import say

_ALWAYS_ON = ("-g", "-lm", "-lpthread", "-pthread")  # what people type from habit
_INTERRUPTED, _PIPE_CLOSED = 130, 141

_Command = tuple[
    str, Callable[[argparse.Namespace], int], Callable[[argparse.ArgumentParser], None] | None
]
_COMMANDS: dict[str, _Command] = {
    "demo": ("run a bundled program and narrate one page move", demo.command, None),
    "run": ("run C, C++, LLVM IR or a signed program", run.command, run.add_arguments),
    "compile": (
        "write a signed program or instrumented IR",
        compiling.command,
        compiling.add_arguments,
    ),
    "tui": ("step through a run, forwards and backwards", tui.command, tui.add_arguments),
    "compare": ("run a program under several back ends", compare.command, compare.add_arguments),
    "explore": (
        "search for a schedule that breaks a program",
        explore.command,
        explore.add_arguments,
    ),
    "reproduce": ("rerun the papers' experiments", reproduce.command, reproduce.add_arguments),
    "lab": ("do, check or grade the labs", lab.command, lab.add_arguments),
    "key": (
        "export your signing key, or trust someone else's",
        compiling.key_command,
        compiling.add_key_arguments,
    ),
    "examples": ("list the bundled programs", listings.examples, listings.add_example_arguments),
    "backends": ("list the back ends and all settings", listings.backends, None),
    "doctor": ("check that everything is installed and works", listings.doctor, None),
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *ignored: object) -> None:
        print(f"carat-sim {listings.version('carat-sim')}")
        parser.exit()


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "carat-sim",
        description="Run C on simulated physical memory, guarded, while a kernel moves it.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (summary, command, add_arguments) in _COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=summary, description=summary.capitalize() + ".", allow_abbrev=False
        )
        subparser.set_defaults(command=command, parser=subparser)
        if add_arguments:
            add_arguments(subparser)
    split = arguments.index("--") if "--" in arguments else len(arguments)
    own, guest = arguments[:split], arguments[split + 1 :]
    # A file whose name starts with a dash is not an option.
    own = [
        os.path.join(".", e) if e[:1] == "-" and "." in e and os.path.isfile(e) else e for e in own
    ]
    # argparse would take the value of --cflags, which starts with a dash, for another option.
    while "--cflags" in own[:-1]:
        at = own.index("--cflags")
        own[at : at + 2] = [f"--cflags={own[at + 1]}"]
    options, rest = parser.parse_known_args([each for each in own if each not in _ALWAYS_ON])
    if rest and (not hasattr(options, "files") or any(each.startswith("-") for each in rest)):
        options.parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:  # files may also come between options
        options.files += rest
    options.guest_arguments, options.arguments = guest, arguments
    options.typed = shlex.join(["carat-sim", *arguments])
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    streams.prepare()
    options = _parse(list(sys.argv[1:] if arguments is None else arguments))
    try:
        status: int = options.command(options)
        sys.stdout.flush()
    except CaratSimError as error:
        say(f"error: {error}")
        return error.status
    except KeyboardInterrupt:
        say("interrupted")
        return _INTERRUPTED
    except OSError as error:
        if streams.is_closed_pipe(error):
            streams.discard_output()
            return _PIPE_CLOSED
        say(f"error: {error.filename or 'input or output'}: {error.strerror}")
        return LoadError.status
    return status
