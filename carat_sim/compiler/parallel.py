"""Several compilations at once, on every core."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def build_all(build: Callable[[Job], Result], jobs: Sequence[Job], title: str = "") -> list[Result]:
    """Threads will do, since each mostly waits for clang. With a title, a terminal shows a bar."""
    is_shown = bool(title and jobs and sys.stderr and sys.stderr.isatty())
    if len(jobs) < 2 and not is_shown:
        return list(map(build, jobs))
    from concurrent.futures import ThreadPoolExecutor, as_completed  # slow to import

    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        futures = [pool.submit(build, job) for job in jobs]
        if is_shown:
            from rich.console import Console
            from rich.progress import track

            console = Console(stderr=True)
            list(track(as_completed(futures), title, len(jobs), console=console, transient=True))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)
