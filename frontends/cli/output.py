"""Writing a result in the format that `--format` or the name after `-o` asks for."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from carat_sim import UsageError
from carat_sim.files import write_atomically
from frontends.cli.options import check_output

if TYPE_CHECKING:
    from rich.console import Console

IMAGES = ("svg", "png", "jpg", "pdf")
_OTHER_SUFFIXES = {"htm": "html", "jpeg": "jpg", "markdown": "md"}
_TEXT_SUFFIXES = ("", "txt", "text", "log", "out")
Makers = Mapping[str, Callable[[], str | bytes]]  # by format
_WIDE = 140  # columns, when a table does not go to a terminal


def check(options: argparse.Namespace, inputs: list[str | Path | None]) -> None:
    """Before the runs, which may be long."""
    check_output(options.output, inputs)
    if _format(options) in ("png", "jpg", "pdf") and not options.output and sys.stdout.isatty():
        raise UsageError(f"a terminal cannot show a {options.format}; name a file with -o")


def _format(options: argparse.Namespace) -> str:
    """A file's name must not promise one format and hold another, unless the user insists."""
    suffix = options.output.suffix[1:].lower() if options.output else ""
    named = "table" if suffix in _TEXT_SUFFIXES else _OTHER_SUFFIXES.get(suffix, suffix)
    if not options.format and named not in options.formats:
        known = ", ".join(".txt" if each == "table" else f".{each}" for each in options.formats)
        raise UsageError(f"cannot write a .{suffix} file; end its name in {known}, or add --format")
    return str(options.format or named)


def write(
    options: argparse.Namespace, makers: Makers, print_table: Callable[[Console], None]
) -> str:
    """Returns the format that it chose."""
    from rich.console import Console  # slow to import

    chosen = _format(options)
    if chosen == "table" and not options.output and sys.stdout.isatty():
        print_table(Console())
        return chosen
    if chosen == "table":
        print_table(Console(file=(table := io.StringIO()), width=_WIDE))
        made: str | bytes = "".join(f"{line.rstrip()}\n" for line in table.getvalue().splitlines())
    else:
        made = makers[chosen]()
    if options.output:
        data = made if isinstance(made, bytes) else made.encode(errors="replace")
        write_atomically(options.output, data)
    elif isinstance(made, bytes):
        sys.stdout.buffer.write(made)
    else:
        sys.stdout.write(made)
    return chosen
