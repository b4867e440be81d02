"""A progress bar on standard error, if that is a terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int], None]]:
    """Yields a function to call as each job ends, with how many there are in all."""
    from rich.console import Console  # slow to import, and a plain run needs no bar
    from rich.progress import Progress

    is_hidden = not sys.stderr.isatty()
    bar = Progress(
        console=Console(stderr=True), transient=True, auto_refresh=False, disable=is_hidden
    )
    with bar:
        task = bar.add_task(title, total=None)
        yield lambda total: bar.update(task, total=total, advance=1, refresh=True)
