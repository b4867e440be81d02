"""The entry point: picks the command, and turns errors into messages and exit statuses."""

from __future__ import annotations

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from carat_sim import CaratSimError, LoadError
from frontends.cli import streams
from frontends.cli.options import say

_ALWAYS_ON = ("-g", "-lm", "-lpthread", "-pthread")  # what people type from habit
_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _Command(NamedTuple):
    """Its functions are named, and not imported, so that a command loads only its own module."""

    summary: str
    module: str
    run: str = "command"
    add_arguments: str = "add_arguments"


_COMMANDS = {
    "demo": _Command("run a bundled program and narrate one page move", "demo", add_arguments=""),
    "run": _Command("run C, C++, LLVM IR or a signed program", "run"),
    "compile": _Command("write a signed program or instrumented IR", "compile"),
    "tui": _Command("step through a run, forwards and backwards", "tui"),
    "compare": _Command("run a program under several back ends", "compare"),
    "explore": _Command("search for a schedule that breaks a program", "explore"),
    "reproduce": _Command("rerun the papers' experiments", "reproduce"),
    "lab": _Command("do, check or grade the labs", "lab"),
    "key": _Command(
        "export your signing key, or trust someone else's",
        "compile",
        "key_command",
        "add_key_arguments",
    ),
    "examples": _Command(
        "list the bundled programs", "listings", "examples", "add_example_arguments"
    ),
    "backends": _Command("list the back ends and all settings", "listings", "backends", ""),
    "cache": _Command("show the size of the cache, or empty it", "cache"),
    "doctor": _Command("check that everything is installed and works", "listings", "doctor", ""),
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *ignored: object) -> None:
        from frontends.cli import listings

        print(f"carat-sim {listings.version('carat-sim')}")
        parser.exit()


def _parser(arguments: list[str]) -> argparse.ArgumentParser:
    """It knows the options of the command that was typed, and only the names of the others."""
    parser = argparse.ArgumentParser(
        "carat-sim",
        description="Run C on simulated physical memory, guarded, while a kernel moves it.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    typed = next((each for each in arguments if each in _COMMANDS), None)
    for name, command in _COMMANDS.items():
        description = command.summary.capitalize() + "."
        subparser = subparsers.add_parser(
            name, help=command.summary, description=description, allow_abbrev=False
        )
        if name == typed:
            module = import_module(f"frontends.cli.{command.module}")
            subparser.set_defaults(command=getattr(module, command.run), parser=subparser)
            if command.add_arguments:
                getattr(module, command.add_arguments)(subparser)
    return parser


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = _parser(arguments)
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
