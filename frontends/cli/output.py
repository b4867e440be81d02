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

IMAGES = ("svg", "png", "pdf")
Makers = Mapping[str, Callable[[], str | bytes]]  # by format
_WIDE = 140  # columns, when a table does not go to a terminal


def check(options: argparse.Namespace, inputs: list[str | Path | None]) -> None:
    """Before the runs, which may be long."""
    check_output(options.output, inputs)
    if options.format in ("png", "pdf") and not options.output and sys.stdout.isatty():
        raise UsageError(f"a terminal cannot show a {options.format}; name a file with -o")


def write(
    options: argparse.Namespace, makers: Makers, print_table: Callable[[Console], None]
) -> str:
    """Returns the format that it chose."""
    from rich.console import Console  # slow to import

    suffix = options.output.suffix[1:].lower() if options.output else ""
    chosen: str = options.format or (suffix if suffix in makers else "table")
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
