"""Writing a result in the format that `--format` or the name after `-o` asks for."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from carat_sim.files import write_atomically

if TYPE_CHECKING:
    from rich.console import Console

_WIDE = 140  # columns, when a table does not go to a terminal


def write(
    options: argparse.Namespace,
    texts: Mapping[str, Callable[[], str]],
    print_table: Callable[[Console], None],
) -> str:
    """Returns the format that it chose."""
    from rich.console import Console  # slow to import

    suffix = options.output.suffix[1:].lower() if options.output else ""
    chosen: str = options.format or (suffix if suffix in texts else "table")
    if chosen == "table" and not options.output and sys.stdout.isatty():
        print_table(Console())
        return chosen
    if chosen == "table":
        print_table(Console(file=(table := io.StringIO()), width=_WIDE))
        text = "".join(f"{line.rstrip()}\n" for line in table.getvalue().splitlines())
    else:
        text = texts[chosen]()
    if options.output:
        write_atomically(options.output, text.encode(errors="replace"))
    else:
        sys.stdout.write(text)
    return chosen
