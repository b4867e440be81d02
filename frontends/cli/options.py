"""The options that every command which compiles or runs a program shares."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import carat_sim
from carat_sim import Config, LoadError, Program, UsageError
from carat_sim.compiler.flags import split_flags
from carat_sim.files import read_toml
from carat_sim.reports.text import printable
from carat_sim.simulator.setup import plug_in_files

# Options that a --config file may also give, at its top level.
_RUN_OPTIONS: dict[str, type] = {
    "backend": str,
    "memory": str,
    "move_every": int,
    "move_unit": str,
    "move_policy": str,
    "seed": int,
    "max_steps": int,
    "mount": str,
}
_READERS = ("scanf", "__isoc99_scanf", "vscanf", "getchar", "getchar_unlocked", "gets", "read")


def say(message: str) -> None:
    """Standard output belongs to the guest, so the simulator speaks on standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def add_compiler_options(parser: argparse.ArgumentParser, files: str = "+") -> None:
    parser.add_argument(
        "files", nargs=files, metavar="FILE", help=".c, .cpp, .ll, .bc, .carat or example:NAME"
    )
    add = parser.add_argument_group("compiling").add_argument
    add(
        "-O",
        dest="optimize",
        default="g",
        choices="g0123",
        help="-Og (default) runs the program as written; -O0 to -O3 are clang's",
    )
    add(
        "-I",
        dest="include",
        action="append",
        default=[],
        metavar="DIR",
        help="look for headers here",
    )
    add(
        "-D",
        dest="define",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="define a macro",
    )
    add("--cflags", action="append", default=[], metavar="FLAGS", help="more flags for clang")
    add = parser.add_argument_group("settings").add_argument
    add(
        "--backend",
        metavar="NAME",
        help="carat (default), none, paging, segments, mmp, dvm, toast, bounds, or file.py:Class",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="`carat-sim backends` lists the keys",
    )
    add("--config", type=Path, metavar="FILE.toml", help="settings and options from a file")


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--memory", metavar="SIZE", help="physical memory (default 256M)")
    add("--move-every", type=int, metavar="N", help="attempt a move every N instructions")
    add("--move-unit", metavar="UNIT", help="page (default) or allocation")
    add(
        "--move-policy",
        metavar="POLICY",
        help="random (default), worst (the most escapes) or file.py:function",
    )
    add("--seed", type=int, metavar="N", help="for moves and scheduling (default 0)")
    add("--max-steps", type=int, metavar="N", help="stop after N instructions")
    add("--mount", metavar="DIR", help="a host folder, as the guest's working directory")
    add(
        "--spawn",
        action="append",
        default=[],
        metavar="FILE",
        help="also run this program, as another process",
    )


def add_suite_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--suite", type=Path, metavar="FILE.toml", help="your own programs")


def add_phase_option(add: Callable[..., object]) -> None:
    add("--phase", metavar="NAME", help="count only the part that sim_phase(NAME) begins")


def add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("results").add_argument
    add("--stats", type=Path, metavar="FILE", help="write statistics as JSON")
    add("--trace", type=Path, metavar="FILE", help="write events as JSON Lines")
    add("--profile", type=Path, metavar="FILE", help="write costs by line, in Callgrind's format")
    add("--accesses", type=Path, metavar="FILE", help="write each data access, in Lackey's format")


def load_program(options: argparse.Namespace, files: list[str]) -> Program:
    cflags = split_flags(options.cflags, "--cflags")
    for word in files[1:]:
        if ":" not in word and not Path(word).suffix[1:].isalpha() and not Path(word).exists():
            raise LoadError(f"cannot read {word}: no such file. A program's arguments go after --")
    return carat_sim.load(
        *files,
        optimize=options.optimize,
        include=options.include,
        define=options.define,
        cflags=cflags,
    )


def piped_input(programs: list[Program]) -> bytes:
    """Every run needs the same input, so read it all first; but only if a program can want any."""
    modules = [program.module for program in programs]
    reads = any(
        each.variables.keys() & {"stdin", "_ZNSt3__13cinE"} or each.declared.keys() & _READERS
        for each in modules
    )
    if reads and sys.stdin and sys.stdin.isatty():
        say("note: every run gets empty input; redirect a file to give them some")
    return sys.stdin.buffer.read() if reads and sys.stdin and not sys.stdin.isatty() else b""


def config_from(options: argparse.Namespace) -> Config:
    """The command line overrides the file."""
    settings = dict(_flatten(read_toml(options.config))) if options.config else {}
    fields: dict[str, Any] = {}
    for key in list(settings):
        if (name := key.lower().replace("-", "_")) in _RUN_OPTIONS:
            value = settings.pop(key)
            if _RUN_OPTIONS[name] is int and type(value) is not int:
                raise UsageError(f"{options.config}: {key} must be a whole number, not {value!r}")
            fields[name] = _RUN_OPTIONS[name](value)
    fields |= {
        name: given for name in _RUN_OPTIONS if (given := getattr(options, name, None)) is not None
    }
    for assignment in options.set:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, not '{assignment}'")
        settings[key] = value
    return Config(**fields, settings=settings)


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def check_output(path: Path | None, inputs: list[str | Path | None]) -> None:
    """Refuse early an output that cannot be written, or that would replace someone's work."""
    if path is None:
        return
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(
            f"cannot write {path}: {'it is a folder' if path.is_dir() else 'no such folder'}"
        )
    is_input = any(each and path.resolve() == Path(each).resolve() for each in inputs)
    if is_input or path.suffix.lower() in (".c", ".h", ".cpp", ".cc", ".cxx", ".hpp"):
        why = "is an input" if is_input else "is named like C source"
        raise UsageError(f"will not write over {path}, which {why}")


def check_outputs(paths: list[Path | None], options: argparse.Namespace, config: Config) -> None:
    """Those of a command that runs a program."""
    inputs = [*options.files, *options.spawn, options.config, *plug_in_files(config)]
    given = [each.resolve() for each in paths if each]
    for path in filter(None, paths):
        check_output(path, inputs)
        if given.count(path.resolve()) > 1 and (path.is_file() or not path.exists()):
            raise UsageError(f"two results would be written to {path}")


def add_scheduler_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="send the jobs to a Dask cluster")
